//! What a task has read, as running intersections.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Reader;

/// Where content came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// The decision that let it in.
    pub decision: String,
    /// Such as `desk/get_ticket`.
    pub source: String,
    /// An earlier task read it, and this one has read what that task then wrote.
    pub(crate) is_stored: bool,
}

impl Provenance {
    pub fn new(decision: &str, source: String) -> Self {
        Self { decision: decision.to_owned(), source, is_stored: false }
    }

    pub(crate) fn stored(&self) -> Arc<Self> {
        Arc::new(Self { is_stored: true, ..self.clone() })
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let route = if self.is_stored { ", by way of a stored label" } else { "" };
        write!(out, "{} (decision {}){route}", self.source, self.decision)
    }
}

/// One condition on a reader. A reader of everything must meet them all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Clause {
    pub audience: BTreeSet<Reader>,
    /// Otherwise it is private, and the user may disclose it.
    pub restricted: bool,
    /// It is restricted only because the read was made while the task was exposed.
    pub steered: bool,
    pub from: Arc<Provenance>,
}

impl Clause {
    pub fn hardened(&self, by_steering: bool) -> Self {
        Self { restricted: true, steered: self.steered || (by_steering && !self.restricted), ..self.clone() }
    }

    fn implies(&self, other: &Self) -> bool {
        self.restricted >= other.restricted && self.audience.is_subset(&other.audience)
    }
}

/// They only ever tighten.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    /// The first untrusted content.
    exposed: Option<Arc<Provenance>>,
    /// Kept apart, since the intersection of `tenant` and one of its members, as sets, is nobody.
    clauses: Vec<Clause>,
}

const MOST_CLAUSES: usize = 16;
const MOST_READERS: usize = 1024;

impl Labels {
    pub fn exposed_by(&self) -> Option<&Provenance> {
        self.exposed.as_deref()
    }

    pub fn is_exposed(&self) -> bool {
        self.exposed.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.exposed.is_none() && self.clauses.is_empty()
    }

    pub(crate) fn clauses(&self) -> &[Clause] {
        &self.clauses
    }

    /// For people: each condition's sensitivity, audience and source.
    pub fn conditions(&self) -> impl Iterator<Item = (&'static str, Vec<String>, &Provenance)> {
        self.clauses.iter().map(|clause| {
            let sensitivity = if clause.restricted { "restricted" } else { "private" };
            (sensitivity, clause.audience.iter().map(Reader::to_string).collect(), &*clause.from)
        })
    }

    pub(crate) fn expose(&mut self, from: &Arc<Provenance>) {
        self.exposed.get_or_insert_with(|| Arc::clone(from));
    }

    pub(crate) fn expose_if(&mut self, is_untrusted: bool, from: &Arc<Provenance>) {
        if is_untrusted {
            self.expose(from);
        }
    }

    /// Whether that tightened anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut tightened = self.exposed.is_none() && other.exposed.is_some();
        other.exposed.iter().for_each(|from| self.expose(from));
        for clause in &other.clauses {
            if !self.implies(clause) {
                self.restrict(clause.clone());
                tightened = true;
            }
        }
        tightened
    }

    fn implies(&self, clause: &Clause) -> bool {
        clause.audience.contains(&Reader::Everyone) || self.clauses.iter().any(|own| own.implies(clause))
    }

    /// Both bounds are kept by dropping readers, never a condition.
    pub(crate) fn restrict(&mut self, mut clause: Clause) {
        if self.implies(&clause) {
            return;
        }
        if clause.audience.len() > MOST_READERS {
            clause.audience = clause.audience.into_iter().take(MOST_READERS).collect();
        }
        self.clauses.retain(|own| !clause.implies(own));
        self.clauses.push(clause);
        if self.clauses.len() > MOST_CLAUSES {
            let restricted = self.clauses.iter().filter(|own| own.restricted).count() > MOST_CLAUSES / 2;
            let mut take = || {
                Some(self.clauses.remove(self.clauses.iter().rposition(|own| own.restricted == restricted)?))
            };
            if let (Some(later), Some(earlier)) = (take(), take()) {
                self.restrict(Clause { audience: &later.audience & &earlier.audience, ..later });
            }
        }
    }

    /// Of what came in by these decisions, drops the source's name and each reader who is a person.
    /// An audience only shrinks by it.
    pub(crate) fn erase(&mut self, is_erased: &dyn Fn(&str) -> bool) {
        let blank = |from: &mut Arc<Provenance>| Arc::make_mut(from).source = "erased content".into();
        self.exposed.iter_mut().filter(|from| is_erased(&from.decision)).for_each(blank);
        for clause in self.clauses.iter_mut().filter(|clause| is_erased(&clause.from.decision)) {
            clause.audience.retain(|reader| !reader.is_individual());
            blank(&mut clause.from);
        }
    }

    /// The same labels, with nothing left that the user may disclose.
    pub(crate) fn hardened(&self, stays: fn(&Reader) -> bool) -> Self {
        let mut hardened = Self { exposed: self.exposed.clone(), clauses: Vec::new() };
        for mut clause in self.clauses.iter().map(|clause| clause.hardened(false)) {
            clause.audience.retain(stays);
            hardened.restrict(clause);
        }
        hardened
    }
}
