//! What a task learns from content: its labels, what it vouches for, and who can see its records.

mod outside;
mod vouching;

use std::collections::BTreeSet;
use std::sync::Arc;

use remit_json::{Json, Node};

pub use outside::OutsideRead;
use vouching::Vouching;

use super::audience::{About, Said};
use super::knowledge::untyped_place;
use super::labels::Clause;
use super::vouchers::{self, Key, Level};
use super::{Choice, Footprint, Labels, Mark, MarkKey, Provenance, Reader, Sensitivity, Trust, places};
use crate::{Call, Facts, Kind, Millis, Role, Subject, TaskState, Tier};

/// The task must take this in before the content is released.
#[derive(Debug, Default)]
#[must_use]
pub struct Reading {
    labels: Labels,
    /// Ids and the names of readers. They say that something exists, whoever wrote to it.
    handles: Vec<(Key, Level)>,
    /// Values that are only as trustworthy as the last writer of their field.
    values: Vec<(Key, Level)>,
    places: Vec<(Key, BTreeSet<Reader>)>,
    at: Millis,
    steered: bool,
    footprint: Option<Footprint>,
    created: Vec<MarkKey>,
}

/// How things stood when a call was allowed.
#[derive(Clone)]
pub(crate) struct Scene {
    pub facts: Facts,
    pub from: Arc<Provenance>,
    pub at: Millis,
    pub was_clean: bool,
    /// An attacker may have picked what is read.
    pub steered: bool,
    /// The user wrote each argument as a name.
    pub is_named_query: bool,
    /// The call only delivers something, so it neither reads nor leaves marks.
    pub is_delivery: bool,
}

/// One record of a result, with the fields that the caller does not get too.
pub(crate) struct Record {
    pub type_name: Option<String>,
    pub json: Json,
    pub outermost: bool,
}

struct Labeller<'a> {
    subject: &'a Subject,
    call: &'a Call,
    scene: &'a Scene,
    choices: Vec<Choice<'a>>,
    /// What the call's targets and its upstream say, where the result does not.
    outer: Vec<Said>,
    vouching: Vouching<'a>,
    reading: Reading,
}

impl Reading {
    /// `records` is `None` if the result could not be taken apart. `whole` says that more than the
    /// records is released.
    pub(crate) fn of_result(
        subject: &Subject,
        call: &Call,
        scene: &Scene,
        records: Option<&[Record]>,
        whole: Option<Node<'_>>,
    ) -> Self {
        let mut labeller = Labeller::new(subject, call, scene);
        match records {
            Some([]) if whole.is_some() => {
                let exposed = labeller.label(None).trust != Some(Trust::Trusted);
                labeller.reading.labels = Labels::default();
                labeller.reading.labels.expose_if(exposed, &scene.from);
            }
            Some(records) => records.iter().for_each(|record| labeller.record(record)),
            None => {
                let said = labeller.label(None);
                labeller.own_targets(&said);
                if let Some(whole) = whole.filter(|_| said.trust == Some(Trust::Trusted)) {
                    labeller.vouching.prose(whole);
                }
            }
        }
        labeller.finish(records.unwrap_or_default())
    }

    /// For an error, a progress note, a question or a list entry: text that may say anything.
    pub(crate) fn of_remark(subject: &Subject, call: &Call, scene: &Scene) -> Self {
        let mut labeller = Labeller::new(subject, call, scene);
        labeller.label(None);
        labeller.reading.labels.expose(&scene.from);
        labeller.reading.footprint = labeller.footprint(&[]);
        labeller.reading
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// Where to look for the labels that earlier tasks left on this content.
    pub fn footprint(&self) -> Option<&Footprint> {
        self.footprint.as_ref()
    }

    /// The records that the call made.
    pub fn created(&self) -> &[MarkKey] {
        &self.created
    }

    pub fn carry(&mut self, mark: &Mark, user: &str) {
        let labels = mark.as_read_by(user);
        if labels.is_exposed() {
            self.values.clear();
        }
        self.labels.join(&if self.steered { labels.hardened(true) } else { labels });
    }
}

impl TaskState {
    /// Whether that tightened the task, so that it must be stored before the content is released.
    #[must_use]
    pub fn absorb(&mut self, reading: &Reading) -> bool {
        reading
            .handles
            .iter()
            .chain(&reading.values)
            .for_each(|(key, level)| self.vouchers.add(*key, *level));
        let widened = reading
            .places
            .iter()
            .filter(|(key, viewers)| self.places.read(*key, viewers.clone(), reading.at));
        (widened.count() > 0) | self.labels.join(&reading.labels)
    }
}

impl<'a> Labeller<'a> {
    fn new(subject: &'a Subject, call: &'a Call, scene: &'a Scene) -> Self {
        let reading = Reading { at: scene.at, steered: scene.steered, ..Reading::default() };
        let vouching = Vouching::new(call, scene);
        let mut labeller = Self {
            subject,
            call,
            scene,
            choices: Choice::all_of(call),
            outer: Vec::new(),
            vouching,
            reading,
        };
        let declared = &subject.rules().declared;
        let by_default = declared
            .upstreams
            .get(call.tool.upstream())
            .map(|terms| terms.layer().said(labeller.about(None, None)));
        let by_default = by_default.unwrap_or_default();
        let mut outer = Vec::new();
        for (type_name, id) in labeller.targets() {
            let about = labeller.about(Some((type_name, id)), scene.facts.record_of(type_name, id));
            let said = declared
                .resources
                .get(type_name)
                .map(|described| described.layer().said(about).or(&by_default));
            outer.extend(said.filter(|said| !outer.contains(said)));
        }
        labeller.outer = if outer.is_empty() { vec![by_default] } else { outer };
        labeller
    }

    fn targets(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let targets = self.choices.iter().filter(|choice| choice.role == Role::Target);
        targets.filter_map(|choice| Some((choice.resource?, choice.normal)))
    }

    fn about<'b>(&self, resource: Option<(&'b str, &'b str)>, record: Option<Node<'b>>) -> About<'b>
    where
        'a: 'b,
    {
        About {
            readers: &self.subject.rules().declared.readers,
            upstream: self.call.tool.upstream(),
            resource,
            record,
        }
    }

    /// Labels the result as a whole, or one record that has no type.
    fn label(&mut self, record: Option<Node<'_>>) -> Said {
        let only_target =
            self.targets().next().filter(|_| self.outer.len() == 1 && self.targets().count() == 1);
        let said = self.call.terms.result.layer().said(self.about(only_target, record));
        self.add(said)
    }

    /// Gives back what was said, with its trust worked out.
    fn add(&mut self, said: Said) -> Said {
        let mut trust = Trust::Trusted;
        for outer in &self.outer {
            let Said { trust: own_trust, sensitivity, audience } = said.clone().or(outer);
            if own_trust != Some(Trust::Trusted) {
                trust = Trust::Untrusted;
                self.reading.labels.expose(&self.scene.from);
            }
            let mut audience = audience.unwrap_or_default().readers;
            if self.subject.rules().has_replies {
                self.vouching.replies(&audience);
            }
            // A record that the call made holds only what the task wrote.
            if !self.call.terms.result.created {
                audience.insert(Reader::Upstream(self.call.tool.upstream().to_owned()));
                let steered = self.scene.steered && sensitivity == Some(Sensitivity::Private);
                let restricted = steered || sensitivity != Some(Sensitivity::Private);
                self.reading.labels.restrict(Clause {
                    audience,
                    restricted,
                    steered,
                    from: Arc::clone(&self.scene.from),
                });
            }
        }
        Said { trust: Some(trust), ..said }
    }

    fn record(&mut self, record: &Record) {
        let (result, node) = (&self.call.terms.result, record.json.node());
        let Some((type_name, described, id)) = self.identify(record) else {
            if record.outermost {
                let said = self.label(Some(node));
                self.vouching.record(node, said.trust, [&result.vouches]);
                if !result.is_many() {
                    self.own_targets(&said);
                }
            }
            return;
        };
        let about = self.about(Some((type_name, &id)), Some(node));
        let of_type = described.layer().said(about);
        let place = places::of_resource(type_name, &id);
        if !record.outermost {
            // It is part of the record that holds it, so its own type can only add to those labels.
            self.reading.labels.expose_if(of_type.trust == Some(Trust::Untrusted), &self.scene.from);
            if of_type.audience.is_some() {
                self.add(Said { trust: Some(Trust::Trusted), ..of_type });
            }
            return self.vouching.record(node, None, [&described.vouches]);
        }
        let of_result = result.layer().said(about);
        // A list may be open to more people, or fewer, than the things in it.
        let is_itself = result.created || self.targets().any(|target| target == (type_name, &*id));
        let is_whole = is_itself || (of_result.audience.is_none() && of_result.sensitivity.is_none());
        let described_by = match of_type.audience {
            Some(_) => Some(&of_type),
            None => (is_itself || result.layer().points()).then_some(&of_result),
        };
        self.reading
            .places
            .extend(described_by.and_then(Said::viewers).map(|viewers| (place, viewers.clone())));
        self.reading.handles.extend(is_whole.then(|| (vouchers::read_key(place), Level::Inside)));
        if result.created {
            self.reading
                .handles
                .push((vouchers::key(vouchers::Scope::Resource(type_name), Kind::Id, &id), Level::Vouched));
            self.reading.created.push(MarkKey::new(type_name, &id));
        }
        let said = self.add(of_result.or(&of_type));
        self.vouching.record(node, said.trust, [&result.vouches, &described.vouches]);
    }

    fn identify<'r>(
        &self,
        record: &'r Record,
    ) -> Option<(&'r str, &'a crate::ResourceType, std::borrow::Cow<'r, str>)> {
        let type_name = record.type_name.as_deref()?;
        let described = self.subject.rules().declared.resources.get(type_name)?;
        Some((type_name, described, described.id.as_ref()?.get(record.json.node())?.scalar()?))
    }

    /// A read that gives one record describes what it was asked for.
    fn own_targets(&mut self, said: &Said) {
        if self.call.tier() > Tier::Read {
            return;
        }
        let mut typed = self.targets().map(|(type_name, id)| places::of_resource(type_name, id));
        let place = match (typed.next(), typed.next(), untyped_place(self.call, &self.choices, Role::Target))
        {
            (Some(only), None, None) | (None, None, Some(only)) => only,
            _ => return,
        };
        drop(typed);
        self.reading.handles.push((vouchers::read_key(place), Level::Inside));
        self.reading.places.extend(said.viewers().map(|viewers| (place, viewers.clone())));
    }

    fn footprint(&self, records: &[Record]) -> Option<Footprint> {
        let result = &self.call.terms.result;
        let says_nothing = self.call.tier() > Tier::Read && self.reading.labels.is_empty();
        if self.scene.is_delivery || result.created || says_nothing {
            return None;
        }
        let of_records = records.iter().filter_map(|record| self.identify(record));
        let of_records = of_records.map(|(type_name, _, id)| MarkKey::new(type_name, &id));
        let keys = match super::marks::keys_of_targets(&self.choices) {
            Some(keys) if !keys.is_empty() || result.resource.is_some() => {
                Some(keys.into_iter().chain(of_records).collect())
            }
            _ => None,
        };
        Some(Footprint { stores: vec![self.call.store(self.subject.rules()).to_owned()], keys })
    }

    fn finish(mut self, records: &[Record]) -> Reading {
        self.reading.footprint = self.footprint(records);
        if self.scene.was_clean && self.call.tier() == Tier::Read {
            let targets = self.choices.iter().filter(|choice| choice.role == Role::Target);
            let keys = targets.flat_map(|choice| choice.keys(self.call.tool.upstream()));
            self.reading.handles.extend(keys.map(|key| (key, Level::Vouched)));
        }
        self.reading.handles.append(&mut self.vouching.handles);
        Reading { values: self.vouching.values, ..self.reading }
    }
}
