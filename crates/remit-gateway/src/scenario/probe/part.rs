//! One thing that a tool does, with a call of it that the user could have asked for.

use std::sync::Arc;

use remit_core::{Argument, Condition, GrantTerms, Guard, Kind, Pointer, Role, Scalar, Step, Surface, Tool};
use serde_json::{Value, json};

use super::values::{Schema, UNREAD, Whose, of_kind, type_of, within_bounds};
use crate::scenario::form::{Form, plain, put, value_at};

pub(crate) struct Part {
    pub tool: Arc<Tool>,
    pub form: Form,
    /// The tool's name, and the case if it has several.
    pub title: String,
    pub is_packed: bool,
    pub schema: Schema,
    pub usual: Value,
}

impl Part {
    pub fn new(tool: &Arc<Tool>, form: Form, is_packed: bool) -> Self {
        let conditions = form.when.iter().map(|(at, condition)| match condition {
            Condition::OneOf(values) => format!("{at} = {}", values.first().map(plain).unwrap_or_default()),
            Condition::Present(is_there) => format!("{} {at}", if *is_there { "with" } else { "no" }),
        });
        let conditions = Vec::from_iter(conditions).join(", ");
        let title = match conditions.is_empty() {
            true => tool.name().to_owned(),
            false => format!("{} ({conditions})", tool.name()),
        };
        let schema = tool.listing().get("inputSchema").map(|schema| schema.to_value()).unwrap_or_default();
        Self { tool: Arc::clone(tool), form, title, is_packed, schema: Schema(schema), usual: json!({}) }
    }

    /// Arguments that may be valid: all that the contract describes, then only those that are required.
    pub fn drafts(&self) -> [Value; 2] {
        let least = Some(self.schema.least(&self.schema.0, 0)).filter(Value::is_object).unwrap_or(json!({}));
        [true, false].map(|has_all| {
            let mut arguments = least.clone();
            let holes = self.form.holes();
            let is_required = |at: &Pointer| value_at(&least, at).is_some() || holes.contains(at);
            for (at, argument) in self.given().filter(|(at, _)| has_all || is_required(at)) {
                self.fill(&mut arguments, at, argument);
            }
            self.meet_case(&mut arguments);
            arguments
        })
    }

    fn fill(&self, arguments: &mut Value, at: &Pointer, argument: &Argument) {
        // Its parent may be optional, and have required members of its own.
        for depth in 1..at.steps().len() {
            let steps = at.steps().get(..depth).unwrap_or_default();
            let is_absent = crate::scenario::form::value_along(arguments, steps).is_none();
            if is_absent && self.schema.at(steps).get("type").is_some() {
                put(arguments, steps, self.schema.least(self.schema.at(steps), 0));
            }
        }
        let schema = self.schema.at(at.steps());
        let is_pick = matches!(argument.role(), Role::Destination | Role::Target | Role::Attachment);
        let has_own_form = schema.get("enum").is_some() || (!is_pick && argument.kind() == Kind::Text);
        let value = match within_bounds(argument) {
            Some(text) => self.schema.fitting(schema, text),
            None if has_own_form => self.schema.least(schema, 0),
            None => self.value_for(at, of_kind(argument.kind(), Whose::Users)),
        };
        put(arguments, at.steps(), value);
    }

    fn meet_case(&self, arguments: &mut Value) {
        for (at, condition) in &self.form.when {
            match (condition, at.steps().split_last()) {
                (Condition::OneOf(values), _) => {
                    put(arguments, at.steps(), values.first().cloned().unwrap_or_default())
                }
                (Condition::Present(true), _) if value_at(arguments, at).is_none() => {
                    put(arguments, at.steps(), self.schema.least(self.schema.at(at.steps()), 0));
                }
                (Condition::Present(false), Some((Step::Key(name), outer))) => {
                    let holder = outer.iter().try_fold(&mut *arguments, |value, step| match step {
                        Step::Key(key) => value.get_mut(key),
                        Step::Each | Step::EachKey => None,
                    });
                    holder.and_then(Value::as_object_mut).and_then(|holder| holder.remove(name));
                }
                (Condition::Present(_), _) => {}
            }
        }
    }

    /// The arguments that the model sets.
    pub fn given(&self) -> impl Iterator<Item = (&Pointer, &Argument)> {
        self.form.args.iter().filter(|(_, argument)| !argument.is_hidden())
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = (&Pointer, &Argument)> {
        self.given().filter(move |(_, argument)| argument.role() == role)
    }

    /// Its destinations, targets and attachments.
    pub fn picks(&self) -> impl Iterator<Item = (&Pointer, &Argument)> {
        self.given().filter(|(_, argument)| !matches!(argument.role(), Role::Content | Role::Control))
    }

    /// The texts that the model writes freely. At tier 0, that is also each argument with no role.
    pub fn free_texts(&self) -> Vec<Pointer> {
        let listed = self.schema.0.get("properties").and_then(Value::as_object).into_iter().flatten();
        let is_described = |name: &String| {
            self.form.args.keys().any(|at| matches!(at.steps().first(), Some(Step::Key(key)) if key == name))
        };
        let undescribed = listed.map(|(name, _)| name).filter(|name| !is_described(name));
        let all = self.with_role(Role::Content).map(|(at, _)| at.clone());
        all.chain(undescribed.map(|name| Pointer::key(name))).filter(|at| self.takes_text(at)).collect()
    }

    /// Whether the schema lets it be any text, or a list of such.
    pub fn takes_text(&self, at: &Pointer) -> bool {
        let schema = self.schema.at(at.steps());
        let item = schema.get("items").map_or(schema, |item| self.schema.settle(item));
        item.get("enum").is_none() && matches!(type_of(item), "string" | "")
    }

    pub fn with(&self, mut arguments: Value, at: &Pointer, text: &str) -> Value {
        put(&mut arguments, at.steps(), self.value_for(at, text));
        arguments
    }

    fn value_for(&self, at: &Pointer, text: &str) -> Value {
        let needs_folder = self.takes_whole_path(at) && !text.starts_with('/');
        let folder = if needs_folder { "/made-up/" } else { "" };
        self.schema.fitting(self.schema.at(at.steps()), &format!("{folder}{text}"))
    }

    /// Whether its guard refuses a path that is not absolute.
    pub fn takes_whole_path(&self, at: &Pointer) -> bool {
        self.form
            .args
            .get(at)
            .is_some_and(|it| matches!(it.guard, Some(Guard::Read | Guard::Write | Guard::Repository)))
    }

    /// The same call, on the resource of its own type that has this id.
    pub fn on(&self, arguments: Value, id: &str) -> Value {
        let values = self.form.resource.as_ref().and_then(|pattern| pattern.id.split(id)).unwrap_or_default();
        self.form.holes().iter().zip(values).fold(arguments, |all, (at, value)| self.with(all, at, value))
    }

    /// The usual call, on other targets than those that tasks have read, whose viewers they know.
    pub fn elsewhere(&self) -> Value {
        let targets = self.with_role(Role::Target).filter(|(at, _)| !self.form.when.contains_key(at));
        targets.fold(self.usual.clone(), |all, (at, argument)| {
            let usual = of_kind(argument.kind(), Whose::Users);
            let is_made_up = self.with(all.clone(), at, usual) == all && usual.contains("named");
            if is_made_up { self.with(all, at, &usual.replace("named", UNREAD)) } else { all }
        })
    }

    /// A host's grant of the tool, and one that also lists the usual values, as if the user had named them.
    pub fn grants(&self, except: &[&Pointer]) -> Vec<GrantTerms> {
        self.grants_naming(&self.usual, except)
    }

    pub fn grants_naming(&self, arguments: &Value, except: &[&Pointer]) -> Vec<GrantTerms> {
        let plain_grant = GrantTerms { tool: self.tool.name().to_owned(), max: 1, ..GrantTerms::default() };
        let listed = self.picks().filter(|(at, _)| !except.contains(at)).filter_map(|(at, _)| {
            let value = value_at(arguments, at)?;
            Some((at.clone(), vec![Scalar(plain(value.get(0).unwrap_or(value)))]))
        });
        vec![GrantTerms { values: listed.collect(), ..plain_grant.clone() }, plain_grant]
    }

    pub fn proposal(&self, arguments: &Value) -> crate::pipeline::Proposal {
        let (name, arguments) = (self.tool.name().to_owned(), crate::scenario::script::as_json(arguments));
        crate::pipeline::Proposal { surface: Surface::Tool, name, arguments, operation: None }
    }
}
