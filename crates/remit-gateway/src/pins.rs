//! Pinning: a definition that a person has not seen does not reach the model.

use std::collections::BTreeMap;

use remit_core::{Definition, Surface, digest};
use remit_json::{Json, Limits, Node};
use remit_store::{Change, Pin};

use crate::upstream::Offered;

pub const LOCK_FILE: &str = "remit.lock";

/// A row by this name marks an upstream as seen, even if it offered nothing then. Its `accepted` is
/// the fingerprint of the lock file's entry that the other rows were last compared with.
const SEEN: &str = "";

pub(crate) type Definitions = BTreeMap<(Surface, String), Definition>;

/// `remit.lock`: the accepted definitions, as `{"upstreams": {NAME: {"tool:NAME": DEFINITION}}}`.
#[derive(Clone, Default)]
pub struct Lock(BTreeMap<String, Definitions>);

impl Lock {
    pub fn parse(text: String) -> Result<Self, String> {
        let json = Json::parse(text, Limits::OWN).map_err(|error| error.to_string())?;
        if json.get("version").and_then(Node::as_i64) != Some(1) {
            return Err("this is not a lock file of version 1".into());
        }
        let definitions = |(upstream, entries): (std::borrow::Cow<'_, str>, Node<'_>)| {
            let read = |(name, json): (std::borrow::Cow<'_, str>, Node<'_>)| {
                definition(&name, json.to_json())
                    .map(keyed)
                    .ok_or_else(|| format!("`{name}` of `{upstream}` is no definition"))
            };
            Ok((upstream.to_string(), entries.entries().map(read).collect::<Result<_, String>>()?))
        };
        json.get("upstreams")
            .into_iter()
            .flat_map(Node::entries)
            .map(definitions)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// `None` if the upstream is not in it.
    pub fn of(&self, upstream: &str) -> Option<Vec<Definition>> {
        Some(self.0.get(upstream)?.values().cloned().collect())
    }

    pub fn pin(&mut self, upstream: &str, definitions: Vec<Definition>) {
        self.0.insert(upstream.to_owned(), definitions.into_iter().map(keyed).collect());
    }

    pub fn text(&self) -> String {
        let all = self.0.iter().flat_map(|(upstream, all)| all.values().map(move |one| (upstream, one)));
        Self::text_of(all.map(|(upstream, one)| (upstream.as_str(), one.clone())))
    }

    pub(crate) fn write(pins: &[Pin]) -> String {
        Self::text_of(
            pins.iter().filter_map(|pin| Some((&*pin.upstream, stored(&pin.name, pin.accepted.as_deref())?))),
        )
    }

    fn text_of<'a>(definitions: impl Iterator<Item = (&'a str, Definition)>) -> String {
        let mut upstreams: BTreeMap<&str, remit_json::Object> = BTreeMap::new();
        for (upstream, definition) in definitions {
            upstreams.entry(upstream).or_default().set(pin_name(&definition), definition.json().clone());
        }
        let whole = remit_json::Object::new()
            .with("version", 1)
            .with("upstreams", remit_json::Object::from_distinct(upstreams));
        whole.to_json().map(|json| json.node().pretty() + "\n").unwrap_or_default()
    }
}

pub(crate) fn keyed(definition: Definition) -> ((Surface, String), Definition) {
    ((definition.surface(), definition.name().to_owned()), definition)
}

/// Equal for equal definitions.
pub(crate) fn fingerprint(definitions: &Definitions) -> String {
    digest(&definitions.values().map(|one| one.version().as_bytes()).collect::<Vec<_>>())
}

fn pin_name(definition: &Definition) -> String {
    format!("{}:{}", definition.surface().noun(), definition.name())
}

fn definition(pin_name: &str, json: Json) -> Option<Definition> {
    let (noun, _) = pin_name.split_once(':')?;
    Definition::new(Surface::ALL.into_iter().find(|surface| surface.noun() == noun)?, json)
}

pub(crate) fn stored(pin_name: &str, text: Option<&str>) -> Option<Definition> {
    definition(pin_name, Json::parse(text?, Limits::OWN).ok()?)
}

/// One upstream's definitions, sorted by whether they are the pinned ones.
#[derive(Default)]
pub(crate) struct Vetted {
    pub accepted: Definitions,
    pub withheld: Definitions,
    /// Pinned, and no longer offered.
    pub gone: Definitions,
    /// The fingerprint of the offer, once the upstream has answered.
    pub offer: Option<String>,
}

/// The definitions of tools that Remit runs come from Remit and its configuration, so they need no pin.
pub(crate) fn own(offered: Option<&Offered>) -> Vetted {
    offered.map_or_else(Vetted::default, |Offered { definitions, fingerprint, .. }| Vetted {
        accepted: definitions.clone(),
        offer: Some(fingerprint.clone()),
        ..Vetted::default()
    })
}

/// Compares what an upstream offers with what is pinned, and adds what the store should then hold.
pub(crate) fn vet(
    upstream: &str,
    offered: Option<&Offered>,
    pins: &[Pin],
    lock: Option<&Lock>,
    changes: &mut Vec<Change>,
) -> Vetted {
    let rows: BTreeMap<_, _> =
        pins.iter().filter(|pin| pin.upstream == upstream).map(|pin| (pin.name.as_str(), pin)).collect();
    let mut pinned: Definitions = match lock {
        Some(lock) => lock.0.get(upstream).cloned().unwrap_or_default(),
        None => {
            rows.values().filter_map(|pin| stored(&pin.name, pin.accepted.as_deref())).map(keyed).collect()
        }
    };
    // While an upstream is down its tools stay listed, and calls to them are `unavailable`.
    let Some(offered) = offered else { return Vetted { accepted: pinned, ..Vetted::default() } };
    let first_sight = lock.is_none() && rows.is_empty();
    let locked = lock.map(|_| fingerprint(&pinned));
    let seen = rows.get(SEEN).map(|pin| (*pin).clone());
    // Rows from before this lock file hold nobody's verdict on how the upstream differs from it.
    let lock_is_new = seen.as_ref().is_none_or(|seen| seen.accepted != locked);
    if lock_is_new {
        let to =
            Pin { upstream: upstream.to_owned(), name: SEEN.to_owned(), accepted: locked, offered: None };
        changes.push(Change::SwapPin { from: seen, to });
    }
    let mut store = |name: String, accepted: Option<&Definition>, offered: Option<&Definition>| {
        let text = |definition: &Definition| definition.json().node().canonical().to_string();
        let from = rows.get(name.as_str()).map(|pin| (*pin).clone());
        let to = Pin {
            upstream: upstream.to_owned(),
            name,
            accepted: accepted.map(text),
            offered: offered.map(text),
        };
        // Accepted by a person, and not yet exported to the lock file.
        let awaits_export = lock.is_some()
            && !lock_is_new
            && offered.is_some()
            && from.as_ref().is_some_and(|from| from.accepted == to.offered);
        if from.as_ref() != Some(&to) && !awaits_export {
            changes.push(Change::SwapPin { from, to });
        }
    };
    if lock.is_some() && lock_is_new {
        let earlier = rows.values().filter_map(|pin| stored(&pin.name, pin.accepted.as_deref())).map(keyed);
        for (key, definition) in earlier.filter(|(key, _)| !offered.definitions.contains_key(key)) {
            store(pin_name(&definition), pinned.get(&key), None);
        }
    }
    let mut vetted = Vetted { offer: Some(offered.fingerprint.clone()), ..Vetted::default() };
    for (key, definition) in &offered.definitions {
        let earlier = pinned.remove(key);
        if first_sight || earlier.as_ref().is_some_and(|earlier| earlier.version() == definition.version()) {
            store(pin_name(definition), Some(definition), None);
            vetted.accepted.insert(key.clone(), definition.clone());
        } else {
            store(pin_name(definition), earlier.as_ref(), Some(definition));
            vetted.withheld.insert(key.clone(), definition.clone());
        }
    }
    Vetted { gone: pinned, ..vetted }
}
