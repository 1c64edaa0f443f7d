//! What a task learns from content: its labels, what it vouches for, and who can see its records.

mod outside;
mod result;
mod vouching;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use outside::OutsideRead;
use remit_json::{Json, Node};

use super::quotes::Passage;
use super::vouchers::{Key, Level};
use super::{Clause, Footprint, Labels, Mark, MarkKey, Provenance, Reader, Suspicion};
use crate::{Facts, Millis, Principal, TaskState, View};

/// The task must take this in before the content is released.
#[derive(Debug, Default)]
#[must_use]
pub struct Reading {
    labels: Labels,
    /// Ids and the names of readers. They say that something exists, whoever wrote to it.
    handles: Vec<(Key, Level)>,
    /// Values that are only as trustworthy as the last writer of their field.
    values: Vec<(Key, Level)>,
    /// Links that stand in untrusted content.
    quoted: Vec<Arc<Passage>>,
    suspicion: Suspicion,
    places: Vec<(Key, BTreeSet<Reader>)>,
    at: Millis,
    steered: bool,
    /// Where it was read. That upstream has the content already, whoever wrote it there.
    upstream: Option<String>,
    /// The conditions that earlier writers left on it.
    carried: Vec<Clause>,
    footprint: Option<Footprint>,
    created: Vec<MarkKey>,
    resources: Vec<String>,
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
}

/// One record of a result, with the fields that the caller does not get too.
pub(crate) struct Record {
    pub type_name: Option<String>,
    pub json: Json,
    pub outermost: bool,
}

impl Reading {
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

    /// The records in it that have a type and an id, as `type:id`.
    pub fn resources(&self) -> &[String] {
        &self.resources
    }

    /// Notes the links in content that is written as JSON, for the answer to cite. It must come before [`Reading::carry`].
    pub fn quote(&mut self, json: &[u8], arguments: Option<Node<'_>>) {
        self.quoted = Passage::all_in(json, arguments);
    }

    pub fn suspect(&mut self, score: Suspicion) {
        self.suspicion.raise_to(score);
    }

    pub fn carry(&mut self, mark: &Mark, reader: &Principal) {
        let labels = mark.as_read_by(reader);
        if labels.is_exposed() {
            self.values.clear();
            self.quoted.clear();
        }
        labels.exposed_by().into_iter().for_each(|from| self.labels.expose(&from.stored()));
        self.carried.extend(
            labels.clauses().iter().map(|clause| Clause { from: clause.from.stored(), ..clause.clone() }),
        );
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
        reading.quoted.iter().for_each(|passage| self.vouchers.quoted.add(passage));
        let widened = reading
            .places
            .iter()
            .filter(|(key, viewers)| self.places.read(*key, viewers.clone(), reading.at));
        let tightened = (widened.count() > 0) | self.labels.join(&reading.labels);
        let mut carried = Labels::default();
        for clause in &reading.carried {
            // A partial view already stands for all that is the user's alone, so there is nothing to pick.
            let is_held = self.view() == View::Partial && clause.audience.is_empty();
            let mut clause = if reading.steered && !is_held { clause.hardened(true) } else { clause.clone() };
            clause.audience.extend(reading.upstream.clone().map(Reader::Upstream));
            carried.restrict(clause);
        }
        self.labels.join(&carried) | self.suspicion.raise_to(reading.suspicion) | tightened
    }
}
