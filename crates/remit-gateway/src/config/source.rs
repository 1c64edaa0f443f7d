//! The configuration's text: reading it, expanding `${VAR}`, and pointing at its lines.

mod holding;
mod optional;

use std::fmt;
use std::path::{Path, PathBuf};

use remit_core::{Place, Problem};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::Environment;
use super::file::File;
use crate::visible;

/// A mistake in a file: where it is, and how to put it right.
#[derive(Clone, Debug)]
pub struct ConfigError {
    pub file: PathBuf,
    /// The line's number and text.
    pub line: Option<(usize, String)>,
    pub message: String,
    pub fix: Option<String>,
}

impl ConfigError {
    pub(super) fn of_file(file: &Path, message: String, fix: &str) -> Self {
        Self { file: file.to_owned(), line: None, message, fix: Some(fix.to_owned()) }
    }

    pub(super) fn unread(file: &Path, error: &std::io::Error) -> Self {
        Self::of_file(file, error.to_string(), "check that it is there, and saved as UTF-8")
    }
}

impl std::error::Error for ConfigError {}

impl fmt::Display for ConfigError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A message may quote a name that an upstream chose.
        let (file, message) = (self.file.display(), visible(&self.message));
        match &self.line {
            Some((number, text)) if text.is_empty() => write!(out, "{file}:{number}: {message}")?,
            Some((number, text)) => {
                write!(out, "{file}:{number}: {message}\n  {number} | {}", visible(text))?
            }
            None => write!(out, "{file}: {message}")?,
        }
        self.fix.iter().try_for_each(|fix| write!(out, "\n  fix: {}", visible(fix)))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
}

pub(crate) fn read_text(path: &Path) -> std::io::Result<String> {
    std::fs::read_to_string(path).map(|text| without_bom(&text).to_owned())
}

pub(super) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Ok(Self {
            path: path.to_owned(),
            text: read_text(path).map_err(|error| ConfigError::unread(path, &error))?,
        })
    }

    pub(super) fn parse(&self, environment: Environment<'_>) -> Result<File, ConfigError> {
        let mut table = DeTable::parse(&self.text).map_err(|error| self.toml_error(&error))?;
        let mut lacking = optional::set_aside(table.get_mut(), environment);
        let mut file: File = self.expanded(table, |_| true, environment)?;
        file.upstreams.iter_mut().for_each(|(name, upstream)| upstream.lacks = lacking.remove(name));
        super::upstreams::add_packs(&mut file).map_err(|problem| self.locate(problem))?;
        Ok(file)
    }

    /// For a file that has no variables and holds no secrets.
    pub fn parse_as_written<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(&self.text).map_err(|error| self.toml_error(&error))
    }

    /// Expands variables only under the top-level keys that are `wanted`.
    pub fn parse_keys<T: DeserializeOwned>(
        &self,
        wanted: fn(&str) -> bool,
        environment: Environment<'_>,
    ) -> Result<T, ConfigError> {
        let table = DeTable::parse(&self.text).map_err(|error| self.toml_error(&error))?;
        self.expanded(table, wanted, environment)
    }

    fn expanded<T: DeserializeOwned>(
        &self,
        mut table: Spanned<DeTable<'_>>,
        wanted: fn(&str) -> bool,
        environment: Environment<'_>,
    ) -> Result<T, ConfigError> {
        table
            .get_mut()
            .iter_mut()
            .filter(|(key, _)| wanted(key.get_ref()))
            .try_for_each(|(_, value)| self.expand_within(value, environment))?;
        holding::Holder { base: &self.path.with_file_name(""), environment }.table("", table.get_ref());
        T::deserialize(Deserializer::from(table)).map_err(|error| self.toml_error(&error))
    }

    /// Expansion comes after parsing, so a variable's value stays text, whatever it holds.
    fn expand_within(
        &self,
        value: &mut Spanned<DeValue<'_>>,
        environment: Environment<'_>,
    ) -> Result<(), ConfigError> {
        let offset = value.span().start;
        match value.get_mut() {
            DeValue::String(text) if text.contains("${") => {
                *text =
                    expand(text, environment).map_err(|problem| self.error_at(Some(offset), problem))?.into();
                Ok(())
            }
            DeValue::Array(items) => {
                items.iter_mut().try_for_each(|item| self.expand_within(item, environment))
            }
            DeValue::Table(table) => {
                table.iter_mut().try_for_each(|(_, inner)| self.expand_within(inner, environment))
            }
            _ => Ok(()),
        }
    }

    fn toml_error(&self, error: &toml::de::Error) -> ConfigError {
        let message = error.message();
        let written = error.span().and_then(|span| self.text.get(span)).unwrap_or_default();
        let is_private =
            written.contains("${") || error.span().is_some_and(|span| self.line_at(span.start).1.is_empty());
        let mut quoted = message.split('`').skip(1).step_by(2);
        let problem = match (message.starts_with("unknown "), quoted.next()) {
            _ if message.ends_with("expected one of `env`, `file`, `secret`") => {
                Problem::new("a secret cannot be written here")
                    .fix("use `{ env = \"NAME\" }` or `{ file = \"PATH\" }`")
            }
            // Serde quotes the value that it found, which may be a credential.
            _ if is_private
                && !message.starts_with("unknown field")
                && let Some((_, expected)) = message.rsplit_once(", expected ") =>
            {
                Problem::new(format!("expected {expected}"))
            }
            (true, Some(wrong)) => Problem::new(message).nearest(wrong, quoted),
            (false, Some(field)) if message.starts_with("missing field") => {
                Problem::new(message).fix(format!("add `{field}`"))
            }
            _ if self.text.contains('\r') && !self.text.contains('\n') => {
                Problem::new("its lines end in CR alone").fix("save it with LF or CRLF line ends")
            }
            _ => Problem::new(message),
        };
        let mut located = self.error_at(error.span().map(|span| span.start), problem);
        // An unknown key may be a guess at where a credential goes, such as `token = "…"`.
        if let Some((_, text)) = located.line.as_mut().filter(|_| message.starts_with("unknown field"))
            && let Some(quote) = text.find(['"', '\''])
        {
            text.replace_range(quote.., "…");
        }
        located
    }

    /// Points at the deepest of the problem's keys that the file has.
    pub fn locate(&self, problem: Problem) -> ConfigError {
        let keys = match &problem.place {
            Place::Policy(offset) => return self.error_at(Some(*offset), problem),
            Place::Keys(keys) => keys,
        };
        let Ok(root) = DeTable::parse(&self.text) else { return self.error_at(None, problem) };
        let root = DeValue::Table(root.into_inner());
        let (mut value, mut offset) = (&root, None);
        // To the rules, a workspace is an upstream.
        let is_workspace =
            |name: &str| root.get("workspaces").is_some_and(|all| all.get_ref().get(name).is_some());
        let mut keys = keys.clone();
        if let [table, name, ..] = keys.as_mut_slice()
            && table == "upstreams"
            && is_workspace(name)
        {
            *table = "workspaces".into();
        }
        for key in &keys {
            let same = |written: &str| written == key || written.strip_prefix('/') == Some(key);
            let found = match value {
                DeValue::Table(table) => table
                    .iter()
                    .find(|(name, _)| same(name.get_ref()))
                    .map(|(name, inner)| (name.span(), inner)),
                DeValue::Array(items) => {
                    key.parse::<usize>().ok().and_then(|n| items.get(n)).map(|item| (item.span(), item))
                }
                _ => None,
            };
            let Some((span, inner)) = found else { break };
            (value, offset) = (inner.get_ref(), Some(span.start));
        }
        self.error_at(offset, problem)
    }

    fn error_at(&self, offset: Option<usize>, problem: Problem) -> ConfigError {
        let line = offset.map(|offset| self.line_at(offset));
        ConfigError { file: self.path.clone(), line, message: problem.message, fix: problem.fix }
    }

    /// The line's number, and its text unless it may hold a credential that was pasted in.
    fn line_at(&self, offset: usize) -> (usize, String) {
        let before = self.text.as_bytes().iter().take(offset).filter(|byte| **byte == b'\n').count();
        let text = self.text.lines().nth(before).unwrap_or_default().trim();
        let earlier = self.text.lines().take(before).map(str::trim);
        let table = earlier.clone().filter(|line| line.starts_with('[')).last().unwrap_or_default();
        // An inline table or an array may go on for several lines after the key that makes it private.
        let opener = earlier.filter(|line| line.ends_with(['{', '[']) || line.starts_with(['}', ']'])).last();
        let hidden = !text.starts_with('[')
            && [text, opener.unwrap_or_default(), table].into_iter().any(names_a_private_key);
        (before + 1, if hidden { String::new() } else { remit_core::brief(text) })
    }
}

/// Whether a key on this line is one under which credentials are written. An argument's name is not.
fn names_a_private_key(line: &str) -> bool {
    const PRIVATE: [&str; 12] = [
        "secret", "key", "bearer", "basic", "url", "headers", "params", "env", "command", "postgres",
        "store", "password",
    ];
    const ENDS: [char; 6] = ['=', ':', '{', ',', '[', ']'];
    line.split_inclusive(ENDS).any(|piece| {
        // Elsewhere a quoted word is a value, as in `kind = "url"`.
        let quotes: &[char] = if piece.ends_with('=') || line.starts_with('[') { &['"', '\''] } else { &[] };
        let keys = piece.trim_end_matches(ENDS).split('.').map(|key| key.trim().trim_matches(quotes));
        keys.take_while(|key| !matches!(*key, "args" | "tools")).any(|key| PRIVATE.contains(&key))
    })
}

/// `$${` stands for a literal `${`.
fn expand(text: &str, environment: Environment<'_>) -> Result<String, Problem> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (name, after) = after
            .split_once('}')
            .ok_or_else(|| Problem::new("a `${` is never closed").fix("write `$${` for a literal `${`"))?;
        let value = variable(name, environment)?;
        holding::hold_setting(name, &value);
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}

pub(super) fn variable(name: &str, environment: Environment<'_>) -> Result<String, Problem> {
    environment(name).ok_or_else(|| {
        Problem::new(format!("the environment variable `{name}` is not set"))
            .fix("set it before starting Remit")
    })
}
