//! Gives the scrubber each secret that the configuration names or holds, whichever part will use it.

use std::path::Path;

use remit_scrub::setting::{is_named_secret, is_opaque_secret};
use remit_scrub::{Masking, Scrubber};
use toml::de::{DeTable, DeValue};

use super::{Environment, read_text};

pub(super) struct Holder<'a> {
    pub base: &'a Path,
    pub environment: Environment<'a>,
}

impl Holder<'_> {
    pub fn table(&self, name: &str, table: &DeTable<'_>) {
        for (key, value) in table.iter().map(|(key, value)| (&**key.get_ref(), value.get_ref())) {
            // A condition on an argument named `env` or `file` looks just like a secret's source.
            if table.len() == 1 && name != "when" {
                self.source(key, value);
            }
            self.value(name, key, value);
        }
    }

    fn source(&self, key: &str, source: &DeValue<'_>) {
        if let Some(secret) = source.as_str().and_then(|source| self.read(key, source)) {
            hold_found(&secret);
            Scrubber::of_process().hold(&secret.into());
        }
    }

    /// One that cannot be read is reported by whatever needs it.
    fn read(&self, key: &str, source: &str) -> Option<String> {
        match key {
            "env" => (self.environment)(source),
            // A pipe can be read only once.
            "file" => read_text(&Some(self.base.join(source)).filter(|path| path.is_file())?).ok(),
            _ => None,
        }
    }

    fn value(&self, table: &str, name: &str, value: &DeValue<'_>) {
        match value {
            DeValue::String(text) if matches!(table, "env" | "headers") => {
                // A header may begin with a scheme, such as `Bearer`.
                let text =
                    if table == "headers" { text.rsplit(' ').next().unwrap_or_default() } else { text };
                hold_setting(name, text);
                if is_opaque_secret(name, text) {
                    Scrubber::of_process().hold(&text.into());
                }
            }
            DeValue::String(text) => hold_found(text),
            DeValue::Array(items) => items.iter().for_each(|item| self.value("", name, item.get_ref())),
            DeValue::Table(inner) => {
                // A named secret can turn up in a result before any call has borrowed it.
                if table == "secrets" {
                    inner.iter().for_each(|(key, source)| self.source(key.get_ref(), source.get_ref()));
                }
                self.table(name, inner);
            }
            _ => {}
        }
    }
}

/// Holding what is no secret would stop each call that names it, so this goes by the name.
pub(super) fn hold_setting(name: &str, value: &str) {
    if is_named_secret(name, value) {
        Scrubber::of_process().hold(&value.into());
    }
    hold_found(value);
}

/// Such as the password in a URL, which may later be quoted alone.
fn hold_found(text: &str) {
    let scrubber = Scrubber::of_process();
    // What is held already would hide what is within it.
    let found = Scrubber::new(&[]).find(text, Masking::SECRETS).into_iter();
    found.filter_map(|found| text.get(found.range)).for_each(|secret| scrubber.hold(&secret.into()));
}
