//! Removing the records that a caller may not read, and the fields that are not kept.

use remit_json::{Draft, Json, Node, Object, Type};

use crate::contract::Spot;
use crate::flow::Record;
use crate::policy::Screen;
use crate::syntax::Tree;
use crate::{Call, Cause, Denial, Subject};

/// Gives the listing of a tool on the same upstream, by the upstream's name for it, if the caller sees it.
pub type Listings<'a> = &'a dyn Fn(&str) -> Option<Json>;

pub(super) struct Filter<'a> {
    screen: Screen<'a>,
    call: &'a Call,
    listings: Listings<'a>,
    pub kept: usize,
    /// Every record that stays, at any depth.
    pub records: Vec<Record>,
    /// Why each outermost record that was removed was.
    pub removed: Vec<Denial>,
    pub removed_within: usize,
}

impl<'a> Filter<'a> {
    pub fn new(subject: &'a Subject, call: &'a Call, listings: Listings<'a>) -> Self {
        Self {
            screen: Screen::new(subject, &call.tool),
            call,
            listings,
            kept: 0,
            records: Vec::new(),
            removed: Vec::new(),
            removed_within: 0,
        }
    }

    /// What is left of one document. An error means that it is not shaped as the contract says.
    pub fn document(&mut self, document: Node<'_>) -> Result<Option<Draft>, String> {
        let records = &self.call.terms.result.records;
        let fixed_part =
            records.steps().iter().take_while(|step| matches!(step, crate::syntax::Step::Key(_)));
        if crate::Pointer::from_steps(fixed_part.cloned().collect()).find(document).is_none() {
            return Err(format!("the result has nothing at `{records}`"));
        }
        self.visit(document, &self.call.terms.plan, false)
    }

    fn visit(
        &mut self,
        node: Node<'_>,
        plan: &'a Tree<Spot>,
        keep_rest: bool,
    ) -> Result<Option<Draft>, String> {
        let keep_rest = plan.value.as_ref().and_then(|spot| spot.keep_rest).unwrap_or(keep_rest);
        if let Some(rule) = plan.value.as_ref().and_then(|spot| spot.record.as_ref()) {
            match (self.admit(node, rule.resource.as_deref(), rule.outermost), rule.outermost) {
                (Ok(Some(listing)), _) => return Ok(Some(listing.into())),
                (Ok(None), _) => {}
                (Err(denial), true) => {
                    self.removed.push(denial);
                    return Ok(None);
                }
                (Err(_), false) => {
                    self.removed_within += 1;
                    return Ok(None);
                }
            }
        }
        if plan.is_leaf() && keep_rest {
            return Ok(Some(node.into()));
        }
        match (node.json_type(), plan.each.as_deref()) {
            (Type::Null, _) => Ok(Some(Draft::Null)),
            (Type::Array, Some(each)) => {
                let items = node.items().filter_map(|item| self.visit(item, each, keep_rest).transpose());
                Ok(Some(Draft::Array(items.collect::<Result<_, _>>()?)))
            }
            (Type::Object, _) => {
                let mut members = Vec::new();
                for (key, value) in node.entries() {
                    let left = match plan.child(&key) {
                        Some(child) => self.visit(value, child, keep_rest)?,
                        None => keep_rest.then(|| value.into()),
                    };
                    members.extend(left.map(|value| (key, value)));
                }
                Ok(Some(Object::from_distinct(members).into()))
            }
            _ if plan.any_below(&|spot| spot.record.is_some()) => {
                Err("the records are not where the contract says".to_owned())
            }
            _ => Ok(None),
        }
    }

    /// Checks one record. For a record that describes a tool, gives what stands in its place.
    fn admit(
        &mut self,
        record: Node<'_>,
        type_name: Option<&'a str>,
        outermost: bool,
    ) -> Result<Option<Json>, Denial> {
        if record.is(Type::Null) {
            return Err(Cause::Missing.because("the upstream returned no record"));
        }
        if let Some(type_name) = type_name {
            self.screen.admit(type_name, record)?;
        }
        // The pinned listing replaces the upstream's text, which no person has reviewed.
        let listing = self.call.terms.result.tool_name.as_ref().filter(|_| outermost).map(|at| {
            let listing = at.get(record).and_then(Node::as_str).and_then(|name| (self.listings)(&name));
            listing.ok_or_else(|| {
                Cause::Unreadable.because("the record describes a tool that this user does not see")
            })
        });
        let listing = listing.transpose()?;
        self.kept += usize::from(outermost);
        // A pinned listing is no more the upstream's word here than it is in the list of tools.
        if listing.is_none() {
            self.records.push(Record {
                type_name: type_name.map(str::to_owned),
                json: record.to_json(),
                outermost,
            });
        }
        Ok(listing)
    }
}

/// Joins two pages of which only the records are left.
pub(super) fn merge(earlier: Draft, later: Draft) -> Draft {
    match (earlier, later) {
        (Draft::Array(mut items), Draft::Array(more)) => {
            items.extend(more);
            Draft::Array(items)
        }
        (Draft::Object(mut members), Draft::Object(more)) => {
            for (key, value) in more.iter() {
                let joined = members
                    .remove(key)
                    .into_iter()
                    .fold(value.clone(), |later, earlier| merge(earlier, later));
                members.set(key.to_owned(), joined);
            }
            members.into()
        }
        (Draft::Null, later) => later,
        (earlier, _) => earlier,
    }
}
