//! How to reach one upstream.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use remit_core::Problem;
use remit_mcp::QuestionKind;
use remit_mcp::upstream::{Endpoint, Launch, Launched, Options};
use remit_tools::api::Constant;
use remit_tools::sandbox::{Ended, Running, Server};
use remit_tools::{OwnFiles, Secret, Setting, Toolbox};
use secrecy::ExposeSecret;

use super::Lending;
use super::file::{Allowed, Upstream};
use super::secrets::Reader;

/// Two of these are equal exactly when a reload can keep the connection. It has no `Debug`, since it
/// holds credentials.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Reach {
    transport: Transport,
    allow: Vec<Allowed>,
    limits: remit_json::Limits,
    pub lending: Arc<Lending>,
    pub timeout: Duration,
    pub slots: usize,
    pub is_host_run: bool,
}

#[derive(Clone, PartialEq, Eq)]
enum Transport {
    Http {
        url: http::Uri,
        headers: HeaderMap,
        ca_pem: Option<Vec<u8>>,
    },
    Command {
        program: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        dir: PathBuf,
        sandbox: Option<Box<Server>>,
    },
    /// It is optional, and this variable is not set.
    Lacking(String),
    Library,
    BuiltIn(BuiltIn),
}

/// Each load builds its own, so a reload always replaces it.
#[derive(Clone)]
struct BuiltIn(Arc<dyn Toolbox>);

impl PartialEq for BuiltIn {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for BuiltIn {}

impl Reach {
    pub(super) fn new(
        written: &Upstream,
        toolboxes: Vec<Arc<dyn Toolbox>>,
        limits: remit_json::Limits,
        setting: &Setting<'_>,
        reader: &Reader<'_>,
    ) -> Result<Self, Problem> {
        if let Some(variable) = &written.lacks {
            let bare = Upstream { library: true, ..Upstream::default() };
            let transport = Transport::Lacking(variable.clone());
            return Ok(Self { transport, ..Self::new(&bare, toolboxes, limits, setting, reader)? });
        }
        let base = setting.base;
        let for_http = [
            ("bearer", written.bearer.is_some()),
            ("headers", !written.headers.is_empty()),
            ("ca", written.ca.is_some()),
        ];
        let for_command = [
            ("env", !written.env.is_empty()),
            ("dir", written.dir.is_some()),
            ("sandbox", written.sandbox.is_some()),
        ];
        let stray = (for_http.iter().filter(|_| written.url.is_none()).map(|key| (key, "url")))
            .chain(for_command.iter().filter(|_| written.command.is_none()).map(|key| (key, "command")))
            .find(|((_, is_set), _)| *is_set);
        if let Some(((key, _), needs)) = stray {
            return Err(Problem::new(format!("`{key}` goes with `{needs}`"))
                .fix(format!("remove `{key}`"))
                .under(&[key]));
        }
        let dir = written.dir.as_ref().map_or_else(|| base.to_owned(), |dir| base.join(dir));
        let variable = |(name, value): (&String, _)| {
            Ok((name.clone(), text(value, setting).map_err(|p| p.under(&[&"env", name]))?))
        };
        let env: BTreeMap<_, _> = written.env.iter().map(variable).collect::<Result<_, Problem>>()?;
        let sandbox = written.sandbox.as_ref().map(|sandbox| sandbox.build(base, &dir, &env));
        let sandbox = sandbox.transpose().map_err(|problem| problem.under(&[&"sandbox"]))?.map(Box::new);
        let transport =
            match (&written.url, written.command.as_deref(), written.library, toolboxes.as_slice()) {
                (Some(url), None, false, []) => http(&super::address::read(url, setting)?, written, setting)?,
                (None, Some([program, args @ ..]), false, []) => Transport::Command {
                    program: if program.contains('/') {
                        base.join(program).to_string_lossy().into_owned()
                    } else {
                        program.clone()
                    },
                    args: args.to_vec(),
                    env,
                    dir,
                    sandbox,
                },
                (None, None, true, []) => Transport::Library,
                (None, None, false, [toolbox]) => Transport::BuiltIn(BuiltIn(Arc::clone(toolbox))),
                _ => {
                    let problem = Problem::new("an upstream is reached in exactly one way");
                    return Err(problem
                        .fix("set either `url = \"https://…\"` or `command = [\"program\", \"argument\"]`"));
                }
            };
        let patience = toolboxes.first().map_or(Duration::from_secs(60), |toolbox| toolbox.patience());
        Ok(Self {
            transport,
            allow: written.allow.clone(),
            limits,
            is_host_run: written.host.is_some(),
            lending: Arc::new(Lending::new(written, setting, reader)?),
            timeout: written.timeout.map_or(patience, |period| period.duration()),
            slots: written.slots.map_or(256, |slots| slots.get().into()),
        })
    }

    pub fn is_sandboxed(&self) -> bool {
        matches!(self.transport, Transport::Command { sandbox: Some(_), .. })
    }

    pub fn toolbox(&self) -> Option<&Arc<dyn Toolbox>> {
        match &self.transport {
            Transport::BuiltIn(BuiltIn(toolbox)) => Some(toolbox),
            _ => None,
        }
    }

    /// `None` for tools in this process.
    pub fn mcp(&self, name: &str, own: &OwnFiles) -> Option<(Endpoint, Options)> {
        let endpoint = match self.transport.clone() {
            Transport::Http { url, headers, ca_pem } => Endpoint::Http { url, headers, ca_pem },
            Transport::Command { program, args, env, dir, sandbox } => {
                let env = env.into_iter().map(|(name, value)| (name, value.into())).collect();
                match sandbox {
                    None => Endpoint::Command { program, args, env, dir },
                    Some(server) => {
                        let argv = [program].into_iter().chain(args).collect();
                        Endpoint::Launched { launch: sandboxed(*server, argv, own.clone()), env }
                    }
                }
            }
            Transport::Lacking(variable) => {
                let why = format!("the environment variable `{variable}` is not set");
                let launch: Launch = Arc::new(move || Err(std::io::Error::other(why.clone())));
                Endpoint::Launched { launch, env: Default::default() }
            }
            Transport::Library | Transport::BuiltIn(_) => return None,
        };
        let question = |allowed: &Allowed| match allowed {
            Allowed::Elicitation => Some(QuestionKind::Elicitation),
            Allowed::Sampling => Some(QuestionKind::Sampling),
            Allowed::Roots => Some(QuestionKind::Roots),
            Allowed::Logging => None,
        };
        let options = Options {
            name: name.to_owned(),
            limits: self.limits,
            questions: self.allow.iter().filter_map(question).collect(),
            logging: self.allow.contains(&Allowed::Logging),
            // A first `npx` run downloads its package before it answers.
            connect_timeout: self.timeout.max(Duration::from_secs(30)),
        };
        Some((endpoint, options))
    }
}

fn sandboxed(server: Server, argv: Vec<String>, own: OwnFiles) -> Launch {
    Arc::new(move || {
        let Running { stdin, stdout, stderr, leash, ended } = server.start(argv.clone(), own.clone())?;
        let ended = Box::pin(async {
            match ended.await {
                Ok(Ended { stopped: Some(why), .. }) => format!("killed, since {why}"),
                Ok(Ended { code, .. }) => format!("exit status: {code}"),
                Err(failure) => failure.to_string(),
            }
        });
        Ok(Launched { stdin, stdout, stderr, leash: Box::new(leash), ended })
    })
}

pub(super) fn text(value: &Constant, setting: &Setting<'_>) -> Result<String, Problem> {
    match value {
        Constant::Text(text) => Ok(text.clone()),
        Constant::Secret(secret) => Ok((setting.secret)(secret)?.expose_secret().to_owned()),
    }
}

/// Named secrets are left to [`Lending`]. No error quotes a URL or a header's value, since either may hold
/// a credential.
fn http(url: &str, written: &Upstream, setting: &Setting<'_>) -> Result<Transport, Problem> {
    let usable = |url: &http::Uri| {
        matches!(url.scheme_str(), Some("http" | "https"))
            && url.authority().is_some_and(|host| !host.as_str().contains('@'))
    };
    let url = url.parse().ok().filter(usable).ok_or_else(|| {
        let problem = Problem::new("`url` is not an http or https address with no user name in it");
        problem
            .fix("write it like `https://example.com/mcp`, and put a credential in `bearer`")
            .under(&[&"url"])
    })?;
    let sensitive = |text: &str| {
        let mut value = HeaderValue::from_str(text)
            .map_err(|_| Problem::new("a header cannot hold this value").fix("remove line breaks from it"))?;
        value.set_sensitive(true);
        Ok::<_, Problem>(value)
    };
    let mut headers = HeaderMap::new();
    for (name, value) in &written.headers {
        let place = |problem: Problem| problem.under(&[&"headers", name]);
        let header = name
            .parse::<HeaderName>()
            .map_err(|_| place(Problem::new(format!("`{name}` is no header name"))))?;
        if !matches!(value, Constant::Secret(Secret::Handle(_))) {
            headers.insert(header, text(value, setting).and_then(|text| sensitive(&text)).map_err(place)?);
        }
    }
    if let Some(secret @ (Secret::Env(_) | Secret::File(_))) = &written.bearer {
        let value = (setting.secret)(secret)
            .and_then(|token| sensitive(&format!("Bearer {}", token.expose_secret())));
        headers.insert(AUTHORIZATION, value.map_err(|problem| problem.under(&[&"bearer"]))?);
    }
    let read = |path: &PathBuf| (setting.text)(path).map(String::into_bytes).map_err(|p| p.under(&[&"ca"]));
    Ok(Transport::Http { url, headers, ca_pem: written.ca.as_ref().map(read).transpose()? })
}
