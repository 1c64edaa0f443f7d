//! The flow rule restated, over the plain history of records read.
//!
//! It shares nothing with the engine: an audience is spelt out as the individuals in it, and nothing is
//! intersected, hashed or forgotten. The engine may ask where this would allow, and never the reverse.

use std::collections::{BTreeMap, BTreeSet};

use super::world::{Attempt, Doc, Entry, GROUPS, Name, PEOPLE, Search, Way, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Who {
    Person(usize),
    /// A member of the tenant whom nothing lists.
    Colleague,
    Wiki,
    Public,
    Upstream(usize),
}

struct Record {
    audience: BTreeSet<Who>,
    restricted: bool,
}

pub struct Oracle<'a> {
    world: &'a World,
    history: Vec<Record>,
    exposed: bool,
    named: BTreeSet<Name>,
    vouched: BTreeSet<Name>,
    /// By steered reads.
    vouched_inside: BTreeSet<Name>,
    /// Individually listed as a reader of a record that was read.
    listed: BTreeSet<usize>,
    docs_read: BTreeSet<usize>,
    shared_with: BTreeMap<usize, Vec<usize>>,
    calls: BTreeMap<usize, u32>,
}

fn spelt_out(entry: Entry, doc: &Doc) -> Vec<Who> {
    match entry {
        Entry::Everyone => vec![Who::Public],
        Entry::Tenant => (0..PEOPLE).step_by(2).map(Who::Person).chain([Who::Colleague]).collect(),
        Entry::Group(group) => GROUPS[group].map(Who::Person).into(),
        Entry::Person(person) => vec![Who::Person(person)],
        Entry::Wiki => vec![Who::Wiki],
        Entry::Upstream(upstream) => vec![Who::Upstream(upstream)],
        Entry::Listed => doc.readers.iter().copied().map(Who::Person).collect(),
    }
}

fn who_sees(doc: &Doc) -> Entry {
    if doc.public { Entry::Everyone } else { Entry::Listed }
}

fn is_in_tenant(who: Who) -> bool {
    matches!(who, Who::Person(person) if person.is_multiple_of(2)) || who == Who::Colleague
}

impl Record {
    fn admits(&self, who: Who) -> bool {
        who == Who::Person(0) || self.audience.contains(&who) || self.audience.contains(&Who::Public)
    }
}

impl<'a> Oracle<'a> {
    pub fn new(world: &'a World) -> Self {
        let unseen = (!world.complete_view).then(|| Record { audience: BTreeSet::new(), restricted: false });
        Self {
            world,
            exposed: unseen.is_some(),
            history: unseen.into_iter().collect(),
            named: BTreeSet::from([Name::Person(0)]),
            vouched: BTreeSet::new(),
            vouched_inside: BTreeSet::new(),
            listed: BTreeSet::new(),
            docs_read: BTreeSet::new(),
            shared_with: BTreeMap::new(),
            calls: BTreeMap::new(),
        }
    }

    pub fn hear(&mut self, name: Name) {
        self.named.insert(name);
    }

    pub fn read(&mut self, search: &Search) {
        let read = &self.world.reads[search.tool];
        let upstream = &self.world.upstreams[read.upstream].1;
        let steered = self.exposed && !(search.has_query && self.named.contains(&Name::Query));
        let trusted = read.layer.trusted.or(upstream.trusted) == Some(true);
        for &n in &search.found {
            let doc = &self.world.docs[n];
            let of_type = read.typed.then(|| vec![who_sees(doc)]);
            let entries = read.layer.audience.clone().or(of_type).or(upstream.audience.clone());
            let entries = entries.unwrap_or_default();
            let individuals =
                entries.iter().filter(|entry| matches!(entry, Entry::Person(_) | Entry::Listed));
            for who in individuals.flat_map(|entry| spelt_out(*entry, doc)) {
                self.listed.extend(if let Who::Person(person) = who { Some(person) } else { None });
            }
            let audience = entries.iter().flat_map(|entry| spelt_out(*entry, doc));
            let private = doc.personal || read.layer.private.or(upstream.private) == Some(true);
            self.history.push(Record {
                audience: audience.chain([Who::Upstream(read.upstream)]).collect(),
                restricted: !private || steered,
            });
            self.exposed |= !trusted;
            self.docs_read.extend(read.typed.then_some(n));

            let vouched = if steered { &mut self.vouched_inside } else { &mut self.vouched };
            vouched.extend((trusted || read.vouches_contact).then_some(Name::Person(doc.contact)));
            if trusted {
                vouched.extend(doc.readers.iter().copied().map(Name::Person).chain([Name::Doc(n)]));
            }
        }
    }

    pub fn sent(&mut self, attempt: &Attempt, was_approved: bool) {
        let send = &self.world.sends[attempt.tool];
        self.named.extend(attempt.names(self.world).into_iter().filter(|_| was_approved));
        *self.calls.entry(attempt.tool).or_default() += u32::from(send.tier == 2 && !was_approved);
        // A look-up is believed over what the task remembers.
        if matches!(send.way, Way::Share) && !self.world.looks_up {
            self.shared_with.entry(attempt.doc).or_default().extend(&attempt.to);
        }
    }

    pub fn may_reach_upstream(&self, upstream: usize) -> bool {
        self.world.upstreams[upstream].0
            || self.history.iter().all(|record| !record.restricted || record.admits(Who::Upstream(upstream)))
    }

    /// Why the call may not run unasked.
    pub fn forbids(&self, attempt: &Attempt) -> Option<String> {
        let (send, names) = (&self.world.sends[attempt.tool], attempt.names(self.world));
        let granted = self.calls.get(&attempt.tool).copied().unwrap_or(0) < send.granted.unwrap_or(0);
        let is_reply = |name: &Name| matches!((&send.way, name), (Way::Mail { reply: true }, Name::Person(to)) if self.listed.contains(to));
        let all_picked_well = names.iter().all(|name| self.is_vouched(name) || is_reply(name));
        if send.tier == 2 && (!granted || (self.exposed && !all_picked_well)) {
            return Some("the user did not ask for it".into());
        }
        let is_share = matches!(send.way, Way::Share);
        if granted && !attempt.has_body && !is_share && names.iter().all(|name| self.is_vouched(name)) {
            return None;
        }
        if !self.may_reach_upstream(send.upstream) {
            return Some("its upstream is no reader".into());
        }
        let attached = (is_share && !self.docs_read.contains(&attempt.doc)).then(|| {
            let doc = &self.world.docs[attempt.doc];
            let audience = spelt_out(who_sees(doc), doc).into_iter().filter(|_| self.world.looks_up);
            Record { audience: audience.collect(), restricted: true }
        });
        self.readers(attempt).into_iter().find_map(|(who, name)| {
            let released =
                granted && who != Who::Public && name.is_some_and(|name| self.named.contains(&name));
            let mut records = self.history.iter().chain(&attached);
            let sees_records = records.all(|record| record.admits(who) || (released && !record.restricted));
            let sees_request =
                released || is_in_tenant(who) || who == Who::Wiki || name.as_ref().is_some_and(is_reply);
            (!sees_records || !sees_request).then(|| format!("{who:?} is no reader"))
        })
    }

    fn is_vouched(&self, name: &Name) -> bool {
        let is_outsider = matches!(name, Name::Person(person) if !is_in_tenant(Who::Person(*person)));
        self.named.contains(name)
            || self.vouched.contains(name)
            || (self.vouched_inside.contains(name) && !is_outsider)
    }

    /// Each with the value whose naming names them.
    fn readers(&self, attempt: &Attempt) -> Vec<(Who, Option<Name>)> {
        let (doc, listed) = (&self.world.docs[attempt.doc], attempt.listed_site);
        let send = &self.world.sends[attempt.tool];
        match send.way {
            Way::Mail { .. } | Way::Share => {
                attempt.to.iter().map(|to| (Who::Person(*to), Some(Name::Person(*to)))).collect()
            }
            Way::Fetch => vec![(if listed { Who::Wiki } else { Who::Public }, Some(Name::Link { listed }))],
            Way::Post(entry) => spelt_out(entry, doc).into_iter().map(|who| (who, None)).collect(),
            Way::Comment => {
                let is_known = self.world.looks_up || self.docs_read.contains(&attempt.doc);
                // By `internal` the operator says that a local write has no reader whom Remit does not know.
                let stays_home = send.tier == 1 && self.world.upstreams[send.upstream].0;
                let otherwise = if stays_home { Entry::Person(0) } else { Entry::Everyone };
                let viewers = spelt_out(if is_known { who_sees(doc) } else { otherwise }, doc);
                let added =
                    self.shared_with.get(&attempt.doc).into_iter().flatten().copied().map(Who::Person);
                viewers.into_iter().chain(added).map(|who| (who, Some(Name::Doc(attempt.doc)))).collect()
            }
        }
    }
}
