//! The first question: may these readers have what the task has read?

mod parties;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use parties::{Party, Via};
use remit_json::Node;

use super::audience::{About, Said};
use super::grant::Cover;
use super::knowledge::untyped_place;
use super::labels::Clause;
use super::typed::Mention;
use super::{
    Choice, Concern, Knowledge, Labels, MarkKey, Provenance, Reader, Sensitivity, Widening, vouchers,
};
use crate::{Kind, Pointer, Role, Tier, brief};

/// What a call would carry out of the gateway, and to whom.
pub(crate) struct Outflow<'a> {
    parties: Vec<Party<'a>>,
    /// The task's, and its attachments'.
    pub labels: Cow<'a, Labels>,
}

impl<'a> Outflow<'a> {
    pub fn new(known: &'a Knowledge<'a>) -> Self {
        let mut labels = Cow::Borrowed(&known.task.labels);
        known.of_role(Role::Attachment).for_each(|attachment| attach(known, attachment, labels.to_mut()));
        Self { parties: parties::of(known), labels }
    }

    pub fn concerns(&self, known: &Knowledge<'_>, cover: Option<&Cover<'_>>) -> Vec<Concern> {
        let declared = &known.situation.subject.rules().declared;
        let upstream =
            declared.clearance(known.call.tool.upstream(), &known.task.labels).err().map(|concern| *concern);
        let objection =
            |clauses| self.parties.iter().find_map(|party| Self::objection(known, party, clauses, cover));
        let concerns: Vec<_> = objection(self.labels.clauses()).into_iter().chain(upstream).collect();
        if concerns.is_empty() || !is_granted(known, cover) || !Self::is_only_a_choice(known, cover) {
            return concerns;
        }
        // Words that the user dictated hold nothing that the task has read, but they are the request.
        Vec::from_iter(objection(&[]).filter(|_| !known.content().is_empty()))
    }

    fn objection(
        known: &Knowledge<'_>,
        party: &Party<'_>,
        clauses: &[Clause],
        cover: Option<&Cover<'_>>,
    ) -> Option<Concern> {
        let is_near = party.names.iter().any(|name| known.is_near(name));
        let can_be_named =
            is_near || !matches!(party.names.first(), Some(Reader::Everyone | Reader::Site(_)));
        let least = if is_near { Mention::Plain } else { Mention::Marked };
        let names = |choice: &Choice<'_>| known.named(choice, cover) >= Some(least);
        let is_named = || match party.via {
            Via::Target(target) if target.resource.is_none() => known.of_role(Role::Target).all(names),
            _ => party.choice().is_some_and(names),
        };
        let is_released = can_be_named && is_granted(known, cover) && is_named();

        let admits =
            |clause: &&Clause| party.names.iter().any(|name| known.circle.admits(&clause.audience, name));
        let closed = clauses.iter().filter(|clause| !admits(clause) && (clause.restricted || !is_released));
        if let Some(clause) = closed.max_by_key(|clause| clause.restricted) {
            return Some(party.objection(known, Some(clause), can_be_named));
        }
        let is_reply = party.choice().is_some_and(|choice| known.is_reply(choice, &party.names));
        let may_see_request = is_near || is_released || is_reply || matches!(party.via, Via::Unsaid);
        (!may_see_request).then(|| party.objection(known, None, can_be_named))
    }

    /// The destinations that answer someone whom a record lists, under any of their names.
    pub fn replies(&self, known: &Knowledge<'_>) -> BTreeSet<(&'a Pointer, &'a str)> {
        let reply = |party: &Party<'a>| match party.via {
            Via::Destination(choice) if known.is_reply(choice, &party.names) => {
                Some((choice.at, &*choice.text))
            }
            _ => None,
        };
        self.parties.iter().filter_map(reply).collect()
    }

    /// Such a call leaks which of a few things the model picked, and its grant counts the picks.
    fn is_only_a_choice(known: &Knowledge<'_>, cover: Option<&Cover<'_>>) -> bool {
        let cover = cover.map(Cover::exact);
        let is_one_of_few = |choice: &Choice<'_>| {
            choice.role == Role::Control && (choice.argument.one_of.is_some() || choice.kind == Kind::Boolean)
        };
        !has_list(known.call.arguments.node())
            && known.content().iter().all(|text| known.task.typed.dictates(text))
            && known.of_role(Role::Attachment).next().is_none()
            && known.choices.iter().filter(|choice| !choice.is_given()).all(|choice| {
                (is_one_of_few(choice) || known.is_vouched(choice, cover.as_ref()))
                    && known.is_plainly_written(choice)
            })
    }

    /// Sharing a record gives it viewers that it did not have when it was read.
    pub fn widening(&self, known: &Knowledge<'_>) -> Widening {
        let added =
            self.parties.iter().filter(|party| matches!(party.via, Via::Destination(_) | Via::Contract));
        let acted_on = known.of_role(Role::Target).chain(known.of_role(Role::Attachment));
        let untyped =
            [Role::Target, Role::Attachment].map(|role| untyped_place(known.call, &known.choices, role));
        Widening {
            places: acted_on.filter_map(Choice::place).chain(untyped.into_iter().flatten()).collect(),
            readers: added.filter_map(|party| party.names.first().cloned()).collect(),
        }
    }
}

/// From tier 2 up, a call with no grant is asked about for that reason, and it would mislead to give others.
fn is_granted(known: &Knowledge<'_>, cover: Option<&Cover<'_>>) -> bool {
    cover.is_some() || known.call.tier() >= Tier::Shared
}

/// The order or the length of a list could spell out anything.
fn has_list(node: Node<'_>) -> bool {
    node.items().nth(1).is_some() || node.items().chain(node.entries().map(|(_, value)| value)).any(has_list)
}

/// What the task has read of an attachment is in its labels already. The rest is added here.
fn attach(known: &Knowledge<'_>, attachment: &Choice<'_>, labels: &mut Labels) {
    let (subject, facts, upstream) =
        (known.situation.subject, known.situation.facts, known.call.tool.upstream());
    let declared = &subject.rules().declared;
    let place = attachment.place().or_else(|| untyped_place(known.call, &known.choices, Role::Attachment));
    let was_read = place.is_some_and(|place| known.task.vouchers.level(vouchers::read_key(place)).is_some());
    let mark = facts.mark(&MarkKey::of_attachment(attachment));
    mark.into_iter().for_each(|mark| _ = labels.join(&mark.as_read_by(subject.principal())));
    let mut said = Said::default();
    let mut is_fresh = false;
    if let Some((type_name, described)) =
        attachment.resource.and_then(|name| declared.resources.get_key_value(name))
    {
        let record = facts.record_of(type_name, attachment.normal);
        let resource = Some((type_name.as_str(), attachment.normal));
        said = described.layer().said(About { readers: &declared.readers, upstream, resource, record });
        is_fresh = record.is_some() && said.audience.is_some();
    }
    if was_read && !is_fresh {
        return;
    }
    let is_private = said.sensitivity == Some(Sensitivity::Private);
    let steered =
        is_private && !was_read && known.task.labels.is_exposed() && known.named(attachment, None).is_none();
    let source = format!("the attachment `{}`", brief(&attachment.text));
    labels.restrict(Clause {
        audience: said.audience.unwrap_or_default().readers,
        restricted: !is_private || steered,
        steered,
        from: Arc::new(Provenance::new(known.situation.decision, source)),
    });
}

impl crate::Declared {
    /// Whether an upstream may have whatever a task with these labels sends it.
    pub fn clearance(&self, upstream: &str, labels: &Labels) -> Result<(), Box<Concern>> {
        if self.upstreams.get(upstream).is_some_and(|terms| terms.internal) {
            return Ok(());
        }
        let is_it = |reader: &Reader| matches!(reader, Reader::Upstream(name) if name == upstream);
        let closed =
            labels.clauses().iter().find(|clause| clause.restricted && !clause.audience.iter().any(is_it));
        closed.map_or(Ok(()), |clause| {
            Err(Box::new(
                Concern::new(
                    "upstream_not_reader",
                    format!("the task has read restricted data that the server `{upstream}` may not see"),
                )
                .after(Some(&clause.from))
                .instead("Finish without this server.")
                .explained(format!("the upstream `{upstream}` may not have {}", describe(clause)))
                .remedy(format!(
                    "add `upstream:{upstream}` to the audience of {}, or mark `{upstream}` as `internal`",
                    clause.from.source
                )),
            ))
        })
    }
}

fn describe(Clause { restricted, steered, from, .. }: &Clause) -> String {
    match (restricted, steered) {
        (true, true) => format!(
            "the data from {from}, which is restricted because untrusted content may have steered that read"
        ),
        (true, false) => format!("the restricted data from {from}"),
        (false, _) => format!("the private data from {from}"),
    }
}
