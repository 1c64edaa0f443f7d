//! Who would get what a call carries, apart from its upstream.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::describe;
use crate::flow::audience::{About, Audience};
use crate::flow::knowledge::untyped_place;
use crate::flow::labels::Clause;
use crate::flow::vouchers::Key;
use crate::flow::{Choice, Concern, Knowledge, Reader};
use crate::{Argument, Pointer, Role, Tier};

pub(super) struct Party<'a> {
    /// One reader's spellings and aliases.
    pub names: Vec<Reader>,
    pub via: Via<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Via<'a> {
    Destination(&'a Choice<'a>),
    /// They can see what is written to.
    Target(&'a Choice<'a>),
    /// Nothing says who can see what is written to.
    UnknownTarget(&'a Choice<'a>),
    /// The contract's `readers`.
    Contract,
    /// The call has an outside effect, and nothing says where.
    Unsaid,
}

pub(super) fn of<'a>(known: &'a Knowledge<'a>) -> Vec<Party<'a>> {
    let (call, terms) = (known.call, &known.call.terms);
    let declared = &known.situation.subject.rules().declared;
    let upstream = call.tool.upstream();
    let party = |reader: Reader, via| Party { names: vec![reader], via };
    let mut parties: Vec<_> = (known.of_role(Role::Destination))
        .map(|choice| Party { names: choice.readers(upstream), via: Via::Destination(choice) })
        .collect();
    let about = About { readers: &declared.readers, upstream, resource: None, record: None };
    let stated = terms.readers.iter().flat_map(|entries| Audience::of(entries, about).readers);
    parties.extend(stated.map(|reader| party(reader, Via::Contract)));

    if call.tier() > Tier::Read {
        let stays_home = call.tier() == Tier::Local
            && declared.upstreams.get(upstream).is_some_and(|terms| terms.internal || terms.is_local);
        let targets = known.of_role(Role::Target);
        // Beside a resource, a target with no type is a part of it, such as a path in a repository.
        let typed: Vec<_> = targets.clone().filter(|target| target.resource.is_some()).collect();
        // With no resource they make one place together, for which the first stands.
        let places = if typed.is_empty() { targets.clone().take(1).collect() } else { typed };
        for target in places {
            match viewers(known, target, about) {
                Some(viewers) => {
                    parties.extend(viewers.into_iter().map(|reader| party(reader, Via::Target(target))))
                }
                None if stays_home || terms.readers.is_some() => {
                    let suspected = place_of(known, target).map(|place| known.task.places.suspected(place));
                    parties.extend(
                        suspected.into_iter().flatten().map(|reader| party(reader, Via::Target(target))),
                    )
                }
                None => parties.push(party(Reader::Everyone, Via::UnknownTarget(target))),
            }
        }
        if call.tier() > Tier::Local
            && targets.count() == 0
            && terms.readers.is_none()
            && leaves_it_open(known)
        {
            parties.push(party(Reader::Everyone, Via::Unsaid));
        }
    }
    // An upstream in an audience is a way that data may go, and no viewer.
    parties.retain(|party| !matches!(party.names.first(), Some(Reader::Upstream(_))));
    add_aliases(known, &mut parties);
    parties
}

/// Whether the upstream picks who gets it. An empty list of guests is nobody, whereas a channel that is
/// left out is the upstream's default.
fn leaves_it_open(known: &Knowledge<'_>) -> bool {
    let (call, schema) = (known.call, known.call.tool.schema.view());
    let mut declared =
        call.terms.args.iter().filter(|(_, argument)| argument.role() == Role::Destination).peekable();
    let is_list = |(at, argument): (&Pointer, &Arc<Argument>)| {
        argument.list || at.fans_out() || schema.follow(at).is_ok_and(|its| its.has_type("array"))
    };
    known.of_role(Role::Destination).next().is_none() && !(declared.peek().is_some() && declared.all(is_list))
}

fn place_of(known: &Knowledge<'_>, target: &Choice<'_>) -> Option<Key> {
    target.place().or_else(|| untyped_place(known.call, &known.choices, Role::Target))
}

fn viewers(known: &Knowledge<'_>, target: &Choice<'_>, about: About<'_>) -> Option<BTreeSet<Reader>> {
    let situation = known.situation;
    let as_read = || known.task.places.viewers(place_of(known, target)?, situation.now).cloned();
    let Some(type_name) = target.resource else { return as_read() };
    let record = situation.facts.record_of(type_name, target.normal);
    let layer = situation.subject.rules().declared.resources.get(type_name)?.layer();
    let said = layer.said(About { resource: Some((type_name, target.normal)), record, ..about });
    said.viewers().cloned().or_else(as_read)
}

fn add_aliases(known: &Knowledge<'_>, parties: &mut [Party<'_>]) {
    if parties.is_empty() {
        return;
    }
    for aliases in known.situation.subject.aliases(&known.call.tool, known.situation.facts) {
        for party in parties.iter_mut().filter(|party| party.names.iter().any(|name| aliases.contains(name)))
        {
            party.names.extend(aliases.iter().cloned());
        }
    }
}

impl<'a> Party<'a> {
    /// The value whose naming names this reader.
    pub fn choice(&self) -> Option<&'a Choice<'a>> {
        match self.via {
            Via::Destination(choice) | Via::Target(choice) => Some(choice),
            Via::UnknownTarget(_) | Via::Contract | Via::Unsaid => None,
        }
    }

    /// They may not have what this clause covers or, with none, the user's request.
    pub fn objection(&self, known: &Knowledge<'_>, clause: Option<&Clause>, can_be_named: bool) -> Concern {
        let (tool, reader) = (known.call.tool.name(), self.names.first().unwrap_or(&Reader::Everyone));
        let (who, whose) = match self.via {
            Via::Destination(Choice { at, .. }) => {
                (format!("the destination in `{at}`"), format!("the destination in `{at}`"))
            }
            Via::Target(Choice { at, .. }) => {
                (format!("someone who can see `{at}`"), format!("who can see `{at}`"))
            }
            Via::UnknownTarget(Choice { at, .. }) => {
                (format!("someone who can see `{at}`"), format!("as nothing says who can see `{at}`"))
            }
            Via::Contract => {
                ("someone who sees this call's effect".into(), "a reader in the contract".into())
            }
            Via::Unsaid => (
                "someone who sees this call's effect".into(),
                "as neither the call nor its contract names a reader".into(),
            ),
        };
        let remedy = match (self.via, clause) {
            (Via::UnknownTarget(_) | Via::Unsaid, _) => {
                format!(
                    "say who sees what `{tool}` writes, with `readers` in its contract or an `audience` on its resource"
                )
            }
            (_, Some(clause)) if clause.from.is_stored => {
                "look at what the earlier task wrote, and if it is harmless use `remit labels clear`; or give it a `store` of its own".to_owned()
            }
            (_, Some(clause)) if clause.restricted && !clause.steered => {
                format!(
                    "add `{reader}` to the audience of {}, or do this in a task that has not read it",
                    clause.from.source
                )
            }
            (_, Some(clause)) if clause.steered => {
                format!(
                    "have the user name what {} reads, or add `{reader}` to its audience",
                    clause.from.source
                )
            }
            _ if can_be_named && self.choice().is_some() => {
                format!("have the user name `{reader}` in a task that is granted `{tool}`")
            }
            _ if matches!(reader, Reader::Site(_)) => {
                format!("list `{reader}` under `[readers] sites`, and have the user name the address")
            }
            _ => "none short of a person's approval, since naming never releases to everyone".to_owned(),
        };
        let (code, what) = clause.map_or(("request_not_public", "the user's request".into()), |clause| {
            ("not_a_reader", describe(clause))
        });
        let unseen =
            if clause.is_some() { "everything that this task has read" } else { "the user's request" };
        Concern::new(code, format!("{who} may not see {unseen}"))
            .instead("Give the answer to the user, or write only to people who could already read it. Rewording changes nothing.")
            .explained(format!("{reader} ({whose}) may not have {what}"))
            .after(clause.map(|clause| &*clause.from))
            .remedy(remedy)
    }
}
