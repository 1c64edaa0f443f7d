//! Taking one change back from a file that has had others since.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Map, Value};

use super::{Document, Format, Style, Tree, keys, value_at};
use crate::init::ENTRY;
use crate::init::wiring::{is_own_hook, without_own_hook};

/// One value before the change, after it, and now.
type Versions<'a> = [Option<&'a Value>; 3];

struct Reverting<'a> {
    tree: &'a mut dyn Tree,
    before: &'a str,
    is_clean: bool,
}

impl Document {
    /// Takes back the change from `before` to `after`. `false` if a later change was in the way: a
    /// value that someone has set since then stays, except inside Remit's own entry.
    pub fn revert(&mut self, format: Format, before: &str, after: &str) -> Result<bool> {
        let values =
            [Self::parse(format, before)?.value(), Self::parse(format, after)?.value(), self.value()];
        let mut reverting = Reverting { tree: &mut *self.tree, before: &Style::of(before).1, is_clean: true };
        reverting.value(&[], values.each_ref().map(Some))?;
        Ok(reverting.is_clean)
    }

    pub fn is_empty(&self) -> bool {
        self.tree.to_string().chars().all(|character| character.is_whitespace() || "{}".contains(character))
    }
}

impl Reverting<'_> {
    fn value(&mut self, at: &[String], versions: Versions<'_>) -> Result<()> {
        let [before, after, now] = versions;
        let all = |is: fn(&Value) -> bool| versions.iter().flatten().all(|one| is(one) || one.is_null());
        if before == after || before == now {
            return Ok(());
        }
        if before.is_none() && at.last().is_some_and(|key| key == ENTRY) {
            self.is_clean &= now == after;
            self.tree.remove(at);
        } else if after.is_some() && all(Value::is_object) {
            let names = versions.iter().flatten().filter_map(|one| one.as_object()).flat_map(Map::keys);
            let mut seen = BTreeSet::new();
            for name in names.filter(|name| seen.insert(*name)) {
                self.value(&keys(at, &[name]), versions.map(|one| one?.get(name)))?;
            }
            self.drop_if_made(at, before);
        } else if all(Value::is_array) && (now != after || at.is_empty()) {
            let [old, new, now] =
                versions.map(|one| one.and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
            new.iter().filter(|item| !old.contains(item)).for_each(|item| self.tree.pull(at, item));
            // One that a person has adjusted would stay, and refuse every call once its configuration is gone.
            if !old.iter().any(is_own_hook) && new.iter().any(is_own_hook) {
                let adjusted = now.iter().filter(|item| !new.contains(item));
                self.tree
                    .apply(&Vec::from_iter(adjusted.flat_map(|item| without_own_hook(at, item))), &|_| {
                        true
                    })?;
            }
            for item in old.iter().filter(|item| !new.contains(item) && !now.contains(item)) {
                self.tree.push(at, item)?;
            }
            self.drop_if_made(at, before);
        } else if now != after {
            self.is_clean = false;
        } else if before.is_some() {
            self.tree.copy(at, self.before)?;
        } else {
            self.tree.remove(at);
        }
        Ok(())
    }

    fn drop_if_made(&mut self, at: &[String], before: Option<&Value>) {
        let is_empty = |left: &Value| {
            left.as_object().is_some_and(Map::is_empty) || left.as_array().is_some_and(Vec::is_empty)
        };
        if before.is_none() && value_at(&self.tree.value(), at).is_none_or(is_empty) {
            self.tree.remove(at);
        }
    }
}
