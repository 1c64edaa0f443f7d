//! What must be found out before a call can be decided, and what was.

use std::collections::{BTreeMap, BTreeSet};

use remit_json::{Json, Node};

use crate::flow::Choice;
use crate::{
    Call, Concern, Footprint, Labels, Lookup, Mark, MarkKey, Mode, Reader, Resource, Role, Subject, Tier,
    Tool,
};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The records that look-ups found. A resource that is not in here does not exist.
    records: BTreeMap<(String, String), Json>,
    marks: BTreeMap<MarkKey, Mark>,
    withheld: Option<Box<Concern>>,
}

impl Facts {
    /// No look-up was made, because it would itself have carried data out.
    pub fn withheld(because: Box<Concern>) -> Self {
        Self { withheld: Some(because), ..Self::default() }
    }

    pub(crate) fn withheld_because(&self) -> Option<&Concern> {
        self.withheld.as_deref()
    }

    /// Takes the record out of a look-up's result, if it holds one.
    pub fn learn(&mut self, resource: &Resource, lookup: &Lookup, result: &Json) {
        let documents = lookup.shape.documents(result.node(), None).unwrap_or_default();
        if let [document] = documents.as_slice()
            && !crate::release::is_failure(result.node())
            && let Some(record) = lookup.record.get(document.node())
        {
            self.records.insert((resource.type_name.clone(), resource.id.clone()), record.to_json());
        }
    }

    pub fn learn_mark(&mut self, key: MarkKey, mark: Mark) {
        self.marks.insert(key, mark);
    }

    pub(crate) fn record_of(&self, type_name: &str, id: &str) -> Option<Node<'_>> {
        let any = Some(&self.records).filter(|records| !records.is_empty())?;
        any.get(&(type_name.to_owned(), id.to_owned())).map(Json::node)
    }

    pub(crate) fn mark(&self, key: &MarkKey) -> Option<&Mark> {
        self.marks.get(key)
    }
}

impl Subject {
    /// Whether a task with these labels may send an upstream something that no decision covers.
    pub fn may_tell(&self, upstream: &str, labels: &Labels) -> Result<(), Box<Concern>> {
        let declared = &self.rules().declared;
        if declared.flow.mode == Mode::Observe { Ok(()) } else { declared.clearance(upstream, labels) }
    }

    /// A look-up sends an id that the model chose, before anything is decided.
    pub fn may_look_up(&self, resource: &Resource, labels: &Labels) -> Result<(), Box<Concern>> {
        self.looked_up_on(resource).map_or(Ok(()), |upstream| self.may_tell(upstream, labels))
    }

    /// Why a call's look-ups take a person's approval, whether or not they have been made.
    pub(crate) fn leaking_look_up(&self, call: &Call, labels: &Labels) -> Option<Concern> {
        let mut upstreams = call.resources.iter().filter_map(|resource| self.looked_up_on(resource));
        upstreams.find_map(|upstream| Some(*self.rules().declared.clearance(upstream, labels).err()?))
    }

    fn looked_up_on(&self, resource: &Resource) -> Option<&str> {
        Some(&self.rules().declared.resources.get(&resource.type_name)?.lookup.as_ref()?.upstream)
    }

    /// The readers in these labels whose other names could decide a call.
    pub fn aliases_wanted(&self, call: &Call, labels: &Labels) -> Vec<Resource> {
        const MOST: usize = 32;
        if call.tier() == Tier::Read && call.values_of(Role::Destination).next().is_none() {
            return Vec::new();
        }
        let readers: BTreeSet<_> = labels.clauses().iter().flat_map(|clause| &clause.audience).collect();
        let resources = readers.into_iter().filter_map(|reader| match reader {
            Reader::Within(type_name, id) if self.has_aliases(type_name) => {
                let parts = vec![Json::from_serialize(id).ok()?];
                Some(Resource { type_name: type_name.clone(), id: id.clone(), parts, bare: true })
            }
            _ => None,
        });
        let is_new = |wanted: &Resource| {
            !call.resources.iter().any(|own| (&own.type_name, &own.id) == (&wanted.type_name, &wanted.id))
        };
        resources
            .filter(|wanted| is_new(wanted) && self.may_look_up(wanted, labels).is_ok())
            .take(MOST)
            .collect()
    }

    fn has_aliases(&self, type_name: &str) -> bool {
        self.rules().declared.resources.get(type_name).is_some_and(|described| !described.aliases.is_empty())
    }

    /// The marks that a decision needs: those on its attachments, and on records that give aliases.
    pub fn marks_wanted(&self, call: &Call, facts: &Facts) -> Vec<(MarkKey, Footprint)> {
        let choices =
            call.values_of(Role::Attachment).next().map(|_| Choice::all_of(call)).unwrap_or_default();
        let attached = choices.iter().filter(|choice| choice.role == Role::Attachment);
        let aliased = facts.records.keys().filter(|(type_name, _)| self.has_aliases(type_name));
        let wanted = attached
            .map(MarkKey::of_attachment)
            .chain(aliased.map(|(type_name, id)| MarkKey::new(type_name, id)));
        let footprint = |key: &MarkKey| match key.type_name.as_str() {
            "" => Footprint { stores: self.stores_on(call), keys: None },
            type_name => Footprint { stores: self.stores_of(type_name), keys: Some(vec![key.clone()]) },
        };
        BTreeSet::from_iter(wanted).into_iter().map(|key| (key.clone(), footprint(&key))).collect()
    }

    /// Every store that a call's upstream reads.
    fn stores_on(&self, call: &Call) -> Vec<String> {
        let (rules, upstream) = (self.rules(), call.tool.upstream());
        let all = rules
            .contracts
            .values()
            .filter(|entry| entry.upstream == upstream)
            .flat_map(|entry| entry.contract.all_terms());
        BTreeSet::from_iter(all.map(|terms| terms.store(rules, upstream).to_owned())).into_iter().collect()
    }

    /// Every store from which some contract or look-up reads this type.
    fn stores_of(&self, type_name: &str) -> Vec<String> {
        let rules = self.rules();
        let mut stores = BTreeSet::new();
        for entry in rules.contracts.values() {
            let reads = entry.contract.all_terms().filter(|terms| terms.tier == Tier::Read);
            let reads = reads.filter(|terms| {
                terms.resource_types().chain(&terms.result.resource).any(|name| name == type_name)
            });
            stores.extend(reads.map(|terms| terms.store(rules, &entry.upstream)));
        }
        let described = rules.declared.resources.get(type_name);
        let of_look_up = || Some(rules.declared.store_of(&described?.lookup.as_ref()?.upstream));
        stores.extend(described.and_then(|described| described.store.as_deref()).or_else(of_look_up));
        stores.into_iter().map(str::to_owned).collect()
    }

    /// The sets of names that look-ups show to be one reader. A record that a fooled task may have
    /// edited shows nothing.
    pub(crate) fn aliases<'a>(
        &'a self,
        tool: &'a Tool,
        facts: &'a Facts,
    ) -> impl Iterator<Item = Vec<Reader>> {
        facts.records.iter().filter_map(move |((type_name, id), record)| {
            let described = self
                .rules()
                .declared
                .resources
                .get(type_name)
                .filter(|described| !described.aliases.is_empty())?;
            facts.mark(&MarkKey::new(type_name, id)).filter(|mark| !mark.labels().is_exposed())?;
            self.read(tool, type_name, id, Some(record.node())).ok()?;
            let upstream = &described.lookup.as_ref()?.upstream;
            let names = described
                .aliases
                .iter()
                .flat_map(|at| at.select_flat(record.node()))
                .filter_map(Node::scalar);
            let names = names.filter(|name| !name.is_empty()).map(|name| Reader::of_value(upstream, &name));
            Some(names.chain([Reader::of_value(type_name, id)]).collect())
        })
    }
}
