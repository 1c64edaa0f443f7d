//! Finding the secrets in a server's entry, and the files that they move to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use remit_gateway::Config;
use remit_scrub::{Masking, Scrubber, setting};
use serde_json::Value;

use super::places::Scope;
use super::variables::{Expanded, escaped};
use super::{disk, names};

/// The value of a variable or a header.
#[derive(Clone)]
pub enum Setting {
    /// As `remit.toml` is to have it.
    Text(String),
    Secret(String),
}

impl Setting {
    pub fn new(name: &str, value: Expanded) -> Result<Self> {
        if is_secret(name, &value) { Self::secret(&value.now) } else { Ok(Self::Text(value.written)) }
    }

    pub fn shown(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Secret(_) => "(a secret)",
        }
    }

    pub fn secret(value: &str) -> Result<Self> {
        ensure!(!value.trim().contains(char::is_control), "a secret has to be one line; put it in a file");
        Ok(Self::Secret(value.trim().to_owned()))
    }
}

/// A variable's value is not in the agent's file, so it stays where it is.
fn is_secret(name: &str, value: &Expanded) -> bool {
    let text = &value.written;
    let found = Scrubber::new(&[]).find(text, Masking::SECRETS);
    let has_known =
        found.into_iter().filter_map(|found| text.get(found.range)).any(|part| !part.contains("${"));
    let is_literal = !text.contains("${") && !text.trim().is_empty();
    let is_likely = || {
        setting::is_named_secret(name, text)
            || setting::is_opaque_secret(name, text)
            || text.contains("Bearer ")
            || (name.to_ascii_lowercase().ends_with("pwd") && !text.starts_with('/'))
    };
    let in_url = Config::secrets_in_url(&value.now).iter().any(|part| text.contains(part));
    let in_json = serde_json::from_str::<Value>(text).is_ok_and(|json| has_secret_member(&json));
    value.has_input || has_known || in_url || in_json || (is_literal && is_likely())
}

fn has_secret_member(json: &Value) -> bool {
    json.as_object().into_iter().flatten().any(|(name, member)| match member.as_str() {
        Some(text) => is_secret(name, &Expanded { written: text.to_owned(), ..Expanded::literal(text) }),
        None => has_secret_member(member),
    })
}

/// The command for `remit.toml`. No handle can stand in an argument, so a secret there goes into the
/// environment, from which a shell puts it back. The shell's script holds none of the arguments' text.
pub fn command(words: &[Expanded], env: &mut BTreeMap<String, Setting>) -> Result<Vec<String>> {
    let (mut script, mut kept, mut option, before) = ("exec".to_owned(), Vec::new(), "", env.len());
    for (word, position) in words.iter().zip(1..) {
        let (start, name, value) = parts(option, word);
        if position > 1 && is_secret(name, &value) {
            let variable = format!("REMIT_ARGUMENT_{}", position - 1);
            script += &format!(" \"${{{position}}}${variable}\"");
            env.insert(variable, Setting::secret(&value.now)?);
            kept.push(escaped(start));
        } else {
            script += &format!(" \"${{{position}}}\"");
            kept.push(word.written.clone());
        }
        option = if word.now.starts_with('-') && !word.now.contains('=') { &word.now } else { "" };
    }
    let shell = ["/bin/sh".into(), "-c".into(), escaped(&script), "sh".into()];
    Ok(shell.into_iter().filter(|_| env.len() > before).chain(kept).collect())
}

/// What stands before an argument's value, what names the value, and the value. It knows `--key VALUE`,
/// `--key=VALUE`, `KEY=VALUE` and `Header: VALUE`.
fn parts<'a>(option: &'a str, word: &'a Expanded) -> (&'a str, &'a str, Expanded) {
    let text = word.now.as_str();
    let is_name = |name: &str| name.chars().all(|one| one.is_ascii_alphanumeric() || "-_".contains(one));
    let is_whole = word.has_variable() || word.has_input || setting::is_named_secret(option, text);
    let named = text.split_once(['=', ':']).filter(|(name, rest)| {
        is_name(name)
            && !rest.starts_with("//")
            && !rest.trim_matches('=').is_empty()
            && (!is_whole || name.starts_with("--") && !word.has_variable())
    });
    match named {
        Some((name, rest)) => {
            let value = rest.trim_start();
            let start = text.strip_suffix(value).unwrap_or_default();
            (start, name, Expanded { has_input: word.has_input, ..Expanded::literal(value) })
        }
        // An option is no value of the one before it, and its own name is no secret.
        None if text.starts_with("--") => ("", "name", word.clone()),
        None => ("", option, word.clone()),
    }
}

/// The secrets that are to be written.
#[derive(Default)]
pub struct Vault(BTreeMap<PathBuf, (Scope, String)>);

impl Vault {
    /// A file for this value. One that holds another is never written over.
    pub fn put(&mut self, scope: Scope, folder: &Path, name: &str, value: &str) -> PathBuf {
        let is_taken = |name: &str| self.get(&folder.join(name)).is_some_and(|held| held != value);
        let path = folder.join(names::free(name, is_taken));
        if !path.exists() {
            self.0.insert(path.clone(), (scope, value.to_owned()));
        }
        path
    }

    pub fn get(&self, path: &Path) -> Option<String> {
        let stored = || Some(disk::read(path).ok()??.trim().to_owned());
        self.0.get(path).map(|(_, value)| value.clone()).or_else(stored)
    }

    pub fn pending(&self) -> impl Iterator<Item = (&Path, Scope, &str)> {
        self.0.iter().map(|(path, (scope, value))| (path.as_path(), *scope, value.as_str()))
    }

    /// Whether a text quotes one of them.
    pub fn is_quoted_in(&self, text: &str) -> bool {
        self.pending().any(|(.., value)| text.contains(value))
    }
}
