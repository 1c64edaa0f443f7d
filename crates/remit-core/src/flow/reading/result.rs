//! Labelling the result of a call, record by record.

use std::borrow::Cow;
use std::sync::Arc;

use remit_json::Node;

use super::vouching::Vouching;
use super::{Reading, Record, Scene};
use crate::flow::audience::{About, Said};
use crate::flow::knowledge::untyped_place;
use crate::flow::vouchers::{self, Level};
use crate::flow::{
    Choice, Clause, Footprint, Labels, MarkKey, Provenance, Reader, Sensitivity, Tells, Trust,
    keys_of_targets, places,
};
use crate::{Call, Kind, ResourceType, Role, Subject, Tier};

struct Labeller<'a> {
    subject: &'a Subject,
    call: &'a Call,
    scene: &'a Scene,
    choices: Vec<Choice<'a>>,
    /// What the call's targets and its upstream say, where the result does not.
    outer: Vec<Said>,
    vouching: Vouching<'a>,
    reading: Reading,
    /// What was added last, and its trust. The records of a list mostly say the same.
    latest: Option<(Said, Trust)>,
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
        let source = format!("an error or note of {}", scene.from.source);
        let scene = &Scene { from: Arc::new(Provenance::new(&scene.from.decision, source)), ..scene.clone() };
        let mut labeller = Labeller::new(subject, call, scene);
        labeller.label(None);
        labeller.reading.labels.expose(&scene.from);
        labeller.reading.footprint = labeller.footprint(&[]);
        labeller.reading
    }
}

impl<'a> Labeller<'a> {
    fn new(subject: &'a Subject, call: &'a Call, scene: &'a Scene) -> Self {
        let upstream = Some(call.tool.upstream().to_owned());
        let reading = Reading { at: scene.at, steered: scene.steered, upstream, ..Reading::default() };
        let vouching = Vouching::new(call, scene);
        let mut labeller = Self {
            subject,
            call,
            scene,
            choices: Choice::all_of(call),
            outer: Vec::new(),
            vouching,
            reading,
            latest: None,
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
        if let Some((_, trust)) = self.latest.as_ref().filter(|(latest, _)| *latest == said) {
            return Said { trust: Some(*trust), ..said };
        }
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
        self.latest = Some((said.clone(), trust));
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
        self.reading.resources.push([type_name, ":", &id].concat());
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
        let (is_target, tells) = (self.targets().any(|target| target == (type_name, &*id)), self.tells());
        let is_whole = result.created
            || (is_target && tells.labels)
            || (of_result.audience.is_none() && of_result.sensitivity.is_none());
        let speaks_for_it = result.created || if is_target { tells.viewers } else { result.layer().points() };
        let described_by =
            if of_type.audience.is_some() { Some(&of_type) } else { speaks_for_it.then_some(&of_result) };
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

    fn identify<'r>(&self, record: &'r Record) -> Option<(&'r str, &'a ResourceType, Cow<'r, str>)> {
        let type_name = record.type_name.as_deref()?;
        let described = self.subject.rules().declared.resources.get(type_name)?;
        Some((type_name, described, described.id.as_ref()?.get(record.json.node())?.scalar()?))
    }

    fn tells(&self) -> Tells {
        self.call.terms.tells.get().copied().unwrap_or_default()
    }

    /// A read that gives one record may describe what it was asked for.
    fn own_targets(&mut self, said: &Said) {
        let mut typed = self.targets().map(|(type_name, id)| places::of_resource(type_name, id));
        let place = match (typed.next(), typed.next(), untyped_place(self.call, &self.choices, Role::Target))
        {
            (Some(only), None, None) | (None, None, Some(only)) => only,
            _ => return,
        };
        drop(typed);
        let tells = self.tells();
        self.reading.handles.extend(tells.labels.then(|| (vouchers::read_key(place), Level::Inside)));
        self.reading
            .places
            .extend(said.viewers().filter(|_| tells.viewers).map(|viewers| (place, viewers.clone())));
    }

    fn footprint(&self, records: &[Record]) -> Option<Footprint> {
        let result = &self.call.terms.result;
        let says_nothing = self.call.tier() > Tier::Read && self.reading.labels.is_empty();
        if result.created || says_nothing {
            return None;
        }
        let of_records = records.iter().filter_map(|record| self.identify(record));
        let of_records = of_records.map(|(type_name, _, id)| MarkKey::new(type_name, &id));
        let keys = match keys_of_targets(self.call, &self.choices) {
            Some(keys) if !keys.is_empty() || result.resource.is_some() => {
                Some(keys.into_iter().chain(of_records).collect())
            }
            _ => None,
        };
        Some(Footprint { stores: vec![self.call.store(self.subject.rules()).to_owned()], keys })
    }

    fn finish(mut self, records: &[Record]) -> Reading {
        let is_empty_list = records.is_empty() && self.call.terms.result.resource.is_some();
        self.reading.footprint = self.footprint(records).filter(|_| !is_empty_list);
        if self.scene.was_clean && self.call.tier() == Tier::Read {
            let targets = self.choices.iter().filter(|choice| choice.role == Role::Target);
            let keys = targets.flat_map(|choice| choice.keys(self.call.tool.upstream()));
            self.reading.handles.extend(keys.map(|key| (key, Level::Vouched)));
        }
        self.reading.handles.append(&mut self.vouching.handles);
        Reading { values: self.vouching.values, ..self.reading }
    }
}
