//! Finding the values that a result vouches for.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, BTreeSet};

use remit_json::{Node, Type};

use super::Scene;
use crate::flow::knowledge::leaves;
use crate::flow::vouchers::{self, Key, Level, Scope, Vouch};
use crate::flow::{Reader, Trust, links};
use crate::{Call, Kind, Pointer, Tier};

/// The most keys of one result, and the most prose that is searched for them.
const MOST_KEYS: usize = 2048;
const MOST_PROSE: usize = 64 << 10;

pub(super) struct Vouching<'a> {
    call: &'a Call,
    level: Level,
    /// The call's own arguments in lower case, each between line breaks. `None` if too long to search.
    arguments: OnceCell<Option<String>>,
    /// Each test for an echo reads them all.
    echo_bytes_left: Cell<usize>,
    prose_left: usize,
    pub handles: Vec<(Key, Level)>,
    pub values: Vec<(Key, Level)>,
}

impl<'a> Vouching<'a> {
    pub fn new(call: &'a Call, scene: &Scene) -> Self {
        let level = match (scene.steered, call.terms.result.directory && scene.is_named_query) {
            (true, _) => Level::Inside,
            (false, true) => Level::Named,
            (false, false) => Level::Vouched,
        };
        Self {
            call,
            level,
            arguments: OnceCell::new(),
            echo_bytes_left: Cell::new(MOST_KEYS * MOST_PROSE / 4),
            prose_left: MOST_PROSE,
            handles: Vec::new(),
            values: Vec::new(),
        }
    }

    fn is_full(&self) -> bool {
        self.handles.len() + self.values.len() >= MOST_KEYS
    }

    /// A server that repeats what the model said does not stand behind it.
    fn is_echo(&self, kind: Kind, text: &str) -> bool {
        let arguments = self.arguments.get_or_init(|| {
            let mut found = Vec::new();
            leaves(self.call.arguments.node(), &mut found);
            let is_short = found.iter().map(|leaf| leaf.len()).sum::<usize>() <= MOST_PROSE;
            is_short.then(|| format!("\n{}\n", found.join("\n").to_lowercase()))
        });
        let text = text.to_lowercase();
        let affordable = |arguments: &&String| {
            let left = self.echo_bytes_left.get().checked_sub(arguments.len());
            left.map(|left| self.echo_bytes_left.set(left)).is_some()
        };
        arguments.as_ref().filter(affordable).is_none_or(|arguments| match kind.is_global() {
            true => arguments.contains(&text),
            false => arguments.contains(&format!("\n{text}\n")),
        })
    }

    fn add(&mut self, scope: Scope<'_>, kind: Kind, text: &str) {
        if self.is_full() || self.is_echo(kind, text) {
            return;
        }
        let is_handle = matches!(scope, Scope::Resource(_)) && self.level != Level::Named;
        let keys = vouchers::keys_of(scope, kind, text).into_iter().map(|key| (key, self.level));
        if is_handle { self.handles.extend(keys) } else { self.values.extend(keys) }
    }

    pub fn replies(&mut self, audience: &BTreeSet<Reader>) {
        for reader in audience {
            let is_echo = match reader {
                Reader::Address(name) | Reader::Within(_, name) => {
                    self.call.tier() > Tier::Read && self.is_echo(Kind::Name, name)
                }
                _ => false,
            };
            if !is_echo && !self.is_full() {
                self.handles.extend(vouchers::reply_key(reader).map(|key| (key, Level::Inside)));
            }
        }
    }

    pub fn record<const N: usize>(
        &mut self,
        record: Node<'_>,
        trust: Option<Trust>,
        fields: [&BTreeMap<Pointer, Vouch>; N],
    ) {
        let (result, upstream) = (&self.call.terms.result, self.call.tool.upstream());
        for (at, vouch) in fields.into_iter().flatten() {
            let scope = vouch.resource.as_deref().map_or(Scope::Upstream(upstream), Scope::Resource);
            for text in at.select_flat(record).into_iter().filter_map(Node::scalar) {
                match vouch.links {
                    true if self.may_search(&text) => {
                        links::links(&text).for_each(|link| self.add(scope, Kind::Url, link))
                    }
                    true => {}
                    false => self.add(scope, vouch.kind.unwrap_or(Kind::Id), &text),
                }
            }
        }
        // Only what the caller gets was declared trusted.
        if trust == Some(Trust::Trusted) && result.nested.is_empty() {
            match &result.keep {
                Some(kept) => kept.iter().for_each(|at| {
                    at.select(record).into_iter().for_each(|field| self.all_in(field, &at.to_string()))
                }),
                None => self.all_in(record, ""),
            }
        }
    }

    /// For a trusted result that is only text.
    pub fn prose(&mut self, result: Node<'_>) {
        crate::contract::texts(result).for_each(|text| self.leaf(text.trim()));
    }

    fn all_in(&mut self, node: Node<'_>, key: &str) {
        // A count or a price is no id.
        let is_id = || {
            key == "id"
                || ["_id", "/id", "Id", "ID", "id_", "ids", "number"].iter().any(|end| key.ends_with(end))
        };
        match node.json_type() {
            _ if self.is_full() => {}
            Type::Array => node.items().for_each(|item| self.all_in(item, key)),
            Type::Object => node.entries().for_each(|(key, value)| self.all_in(value, &key)),
            Type::Number if !is_id() => {}
            Type::String | Type::Number => self.leaf(&node.scalar().unwrap_or_default()),
            _ => {}
        }
    }

    fn leaf(&mut self, text: &str) {
        const LONGEST_NAME: usize = 512;
        if text.len() <= LONGEST_NAME && !self.is_echo(Kind::Text, text) {
            self.values.push((vouchers::leaf_key(self.call.tool.upstream(), text), self.level));
        }
        if self.may_search(text) {
            vouchers::values_in(text).for_each(|(kind, found)| self.add(Scope::Anywhere, kind, &found));
        }
    }

    fn may_search(&mut self, prose: &str) -> bool {
        self.prose_left.checked_sub(prose.len()).map(|left| self.prose_left = left).is_some()
    }
}
