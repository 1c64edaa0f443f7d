//! Where a secret is read from.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use remit_core::{Period, Problem};
use secrecy::{ExposeSecret, SecretString};

use super::SecretConfig;
use super::command::{output, read_bounded};
use super::template::{Gap, Spelling, Template};
use crate::{Identity, Scope};

pub(super) const LONGEST: usize = 16 << 10;

pub(super) enum Source {
    /// A variable that was read at load. One that was not set refuses only what needs it.
    Variable(Template, Option<SecretString>),
    File(Template),
    Command {
        program: PathBuf,
        arguments: Vec<Template>,
        timeout: Duration,
    },
}

impl Source {
    pub fn new(
        config: &SecretConfig,
        base: &Path,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Problem> {
        let source = match (&config.env, &config.file, config.command.as_deref()) {
            (Some(name), None, None) => {
                let template = template(name, Spelling::Variable)?;
                if template.head().is_empty() {
                    let problem = Problem::new("a caller's name could choose any variable");
                    return Err(problem.fix("start with fixed text, as in `DESK_KEY_{tenant}`"));
                }
                Self::Variable(template, environment(name).map(Into::into))
            }
            (None, Some(path), None) => Self::File(template(path, Spelling::Plain)?),
            (None, None, Some([program, arguments @ ..])) => {
                if !template(program, Spelling::Plain)?.is_fixed() {
                    return Err(Problem::new("a caller's name cannot choose the program")
                        .fix("pass it as an argument"));
                }
                Self::Command {
                    program: if program.contains('/') { base.join(program) } else { program.into() },
                    arguments: arguments
                        .iter()
                        .map(|text| template(text, Spelling::Plain))
                        .collect::<Result<_, _>>()?,
                    timeout: config.timeout.map_or(Duration::from_secs(10), Period::duration),
                }
            }
            _ => {
                return Err(Problem::new("a secret has exactly one source")
                    .fix("set one of `env`, `file` and `command`"));
            }
        };
        if config.timeout.is_some() && config.command.is_none() {
            return Err(Problem::new("`timeout` goes with `command`").fix("remove it").under(&[&"timeout"]));
        }
        if source.has(Gap::User) && !source.has(Gap::Tenant) {
            let problem = Problem::new("two tenants' users of one name would share this secret");
            return Err(problem.fix("use `{tenant}` beside `{user}`"));
        }
        Ok(source)
    }

    fn has(&self, gap: Gap) -> bool {
        match self {
            Self::Variable(template, _) | Self::File(template) => template.has(gap),
            Self::Command { arguments, .. } => arguments.iter().any(|template| template.has(gap)),
        }
    }

    pub fn scope(&self) -> Scope {
        match (self.has(Gap::Tenant), self.has(Gap::User)) {
            (_, true) => Scope::User,
            (true, false) => Scope::Tenant,
            (false, false) => Scope::Everyone,
        }
    }

    /// The file, the folder of all callers' files, or the program, relative to the configuration.
    pub fn own_path(&self) -> Option<&Path> {
        match self {
            Self::Variable(..) => None,
            Self::File(path) if path.is_fixed() => Some(path.head().as_ref()),
            Self::File(path) => Some(path.head().rsplit_once('/').unwrap_or_default().0.as_ref()),
            // A tool that could change it would run code outside any sandbox.
            Self::Command { program, .. } => program.is_absolute().then_some(program),
        }
    }

    /// Blocks.
    pub fn read(&self, owner: &Identity, base: &Path) -> io::Result<SecretString> {
        let fill = |template: &Template| {
            let filled = template.fill(&owner.tenant, &owner.user);
            filled.ok_or_else(|| io::Error::other("the caller's name is empty or too long"))
        };
        let unset = |name: &str| io::Error::other(format!("{name} is not set"));
        match self {
            Self::Variable(name, value) if name.is_fixed() => {
                one_line(value.as_ref().ok_or_else(|| unset(name.head()))?.expose_secret().as_bytes())
            }
            Self::Variable(name, _) => {
                let name = fill(name)?;
                one_line(std::env::var_os(&name).ok_or_else(|| unset(&name))?.as_encoded_bytes())
            }
            Self::File(path) => {
                let path = fill(path)?;
                let read = File::open(base.join(&path)).and_then(read_bounded);
                one_line(&read.map_err(|error| io::Error::other(format!("{path}: {error}")))?)
            }
            Self::Command { program, arguments, timeout } => {
                let arguments: Vec<_> = arguments.iter().map(fill).collect::<Result<_, _>>()?;
                one_line(&output(program, &arguments, base, *timeout)?)
            }
        }
    }
}

fn template(text: &str, spelling: Spelling) -> Result<Template, Problem> {
    Template::parse(text, spelling).ok_or_else(|| {
        Problem::new("two callers' names could run together here")
            .fix("put `/` or `__` between `{tenant}` and `{user}`")
    })
}

fn one_line(bytes: &[u8]) -> io::Result<SecretString> {
    let text = str::from_utf8(bytes).unwrap_or_default().trim_start_matches('\u{feff}').trim();
    if text.is_empty() || text.len() > LONGEST || text.contains(char::is_control) {
        return Err(io::Error::other(format!("it is not one line of text, of 1 to {LONGEST} bytes")));
    }
    Ok(text.into())
}
