//! Whether a read speaks for its target. A ticket's staff notes say nothing of who sees the ticket,
//! and an invoice's status nothing of how secret the invoice is.

use std::collections::BTreeMap;

use super::{AudienceEntry, Layer, Reader, Sensitivity};
use crate::contract::Terms;
use crate::{Declared, Role, Tier};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tells {
    /// Its audience is everyone who can see the target.
    pub viewers: bool,
    /// A task that has read it holds the target's own labels.
    pub labels: bool,
}

/// Two tools mean the same thing by `ticket_id`, and may not by these.
pub(super) const GENERIC_NAMES: [&str; 5] = ["id", "ids", "key", "name", "number"];

/// Works it out for each read, from the other reads of the same kind of target.
pub(crate) fn compare_reads<'a>(declared: &Declared, all: impl Iterator<Item = (&'a str, &'a Terms)>) {
    let mut families: BTreeMap<_, Vec<&Terms>> = BTreeMap::new();
    for (position, (upstream, terms)) in all.filter(|(_, terms)| terms.tier == Tier::Read).enumerate() {
        let targets = terms
            .args
            .iter()
            .filter(|(_, argument)| argument.role() == Role::Target && !argument.is_hidden());
        let names: Vec<_> = targets.map(|(at, _)| at.to_string()).collect();
        let family = match terms.target_type() {
            Some(type_name) => (Some(type_name), "", Vec::new(), 0),
            None if names.iter().all(|name| GENERIC_NAMES.contains(&name.as_str())) => {
                (None, "", Vec::new(), position)
            }
            None => (None, upstream, names, 0),
        };
        // A list of what is in the target does not describe it.
        if !terms.result.is_many()
            || terms.result.resource.as_ref() == terms.target_type() && terms.target_type().is_some()
        {
            families.entry(family).or_default().push(terms);
        }
    }
    for ((type_name, ..), family) in families {
        let of_type =
            type_name.and_then(|name| declared.resources.get(name)).map(|described| described.layer());
        let of_type = of_type.unwrap_or_default();
        for terms in &family {
            let own = terms.result.layer();
            let others = || family.iter().map(|other| other.result.layer());
            // Readers that the record itself lists outrank a fixed audience, unless that is the public.
            let outranks = |other: Layer<'_>| own.points() && !other.points() && !is_public(other);
            let viewers = of_type.audience.is_none()
                && others().all(|other| other.audience == own.audience || outranks(other));
            let labels = match of_type.audience.is_some() || of_type.sensitivity.is_some() {
                true => own.audience.is_none() && own.sensitivity.is_none() || is_as_strict(own, of_type),
                false => others().all(|other| is_as_strict(own, other)),
            };
            _ = terms.tells.set(Tells { viewers, labels });
        }
    }
}

fn is_public(layer: Layer<'_>) -> bool {
    layer.entries().any(|entry| *entry == AudienceEntry::Reader(Reader::Everyone))
}

fn is_as_strict(one: Layer<'_>, other: Layer<'_>) -> bool {
    let is_within = one.entries().all(|entry| other.entries().any(|theirs| theirs == entry));
    let is_private = |layer: Layer<'_>| layer.sensitivity == Some(Sensitivity::Private);
    (is_public(other) && other.cases.is_empty()) || (is_within && (!is_private(one) || is_private(other)))
}
