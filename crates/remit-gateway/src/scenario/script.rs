//! What the stand-in upstreams answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use remit_core::{
    Lookup, LookupArgument, Order, Request, ResultTerms, Rules, Shape, Source, Step, Surface, Template,
};
use remit_json::{Draft, Json};
use serde_json::{Value, json};

use super::form::{Form, nested, plain, put, value_at};

/// What look-ups find, by type and id.
pub(crate) type Records = BTreeMap<String, BTreeMap<String, Value>>;

/// What an upstream answers to a call.
#[derive(Clone, Default)]
pub(crate) enum Reply {
    /// The looked-up record if the contract returns its type, and otherwise nothing much.
    #[default]
    Usual,
    /// A string is text, and anything else is structured content too.
    Result(Value),
    Error(String),
}

pub(crate) struct Script {
    rules: Arc<Rules>,
    /// The types that each upstream's tool looks up.
    types: BTreeMap<(String, String), Vec<String>>,
    /// The ways in which contracts build each type's ids.
    templates: BTreeMap<String, BTreeSet<Template>>,
    cue: Mutex<Cue>,
}

/// The call that is being played.
#[derive(Default)]
struct Cue {
    /// The first that has a record counts.
    records: Vec<Arc<Records>>,
    reply: Reply,
    found: BTreeMap<String, Value>,
    sent: Option<Value>,
}

impl Script {
    pub fn new(rules: &Arc<Rules>) -> Self {
        let (mut types, mut templates) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for (name, lookup) in rules.declared().lookups() {
            types.entry((lookup.upstream.clone(), lookup.tool.clone())).or_default().push(name.clone());
        }
        let contracts = rules.declared().upstreams.values().flat_map(|terms| terms.contracts.values());
        for pattern in contracts.flat_map(Form::all_of).filter_map(|form| form.resource) {
            templates.entry(pattern.type_name).or_default().insert(pattern.id);
        }
        Self { rules: Arc::clone(rules), types, templates, cue: Mutex::default() }
    }

    pub fn cue(&self, records: &[Arc<Records>], reply: &Reply) {
        *self.cue.lock() = Cue { records: records.to_vec(), reply: reply.clone(), ..Cue::default() };
    }

    /// The arguments that reached the upstream since the cue, if the call did.
    pub fn sent(&self) -> Option<Value> {
        self.cue.lock().sent.clone()
    }

    pub fn answer(&self, order: &Order) -> Json {
        let text = |key| order.params().get(key).and_then(Draft::as_str).unwrap_or_default().into_owned();
        let arguments = order.params().get("arguments").and_then(|arguments| arguments.to_json().ok());
        let arguments = arguments.map_or_else(|| json!({}), |arguments| arguments.node().to_value());
        match order.request() {
            _ if order.is_look_up() => self.look_up(order.upstream(), &text("name"), &arguments),
            Request::Use(Surface::Resource) => {
                self.reply(order.upstream(), Surface::Resource, &text("uri"), arguments)
            }
            Request::Use(surface) => self.reply(order.upstream(), surface, &text("name"), arguments),
            Request::Complete => Json::empty_object(),
        }
    }

    /// `name` is the upstream's own, or a URI.
    pub fn reply(&self, upstream: &str, surface: Surface, name: &str, arguments: Value) -> Json {
        let mut cue = self.cue.lock();
        let terms = self.result_terms(upstream, surface, name, &arguments);
        let is_next_page = cue.sent.is_some();
        cue.sent.get_or_insert(arguments);
        let data = match &cue.reply {
            Reply::Error(text) => return failure(text),
            Reply::Result(data) if !is_next_page => data.clone(),
            Reply::Usual | Reply::Result(_) => {
                let found = terms.resource.as_ref().and_then(|name| cue.found.get(name));
                holding(&terms, found.filter(|_| !is_next_page).cloned())
            }
        };
        as_json(&match surface {
            Surface::Tool => tool_result(data),
            Surface::Prompt => {
                json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": plain(&data) } }] })
            }
            Surface::Resource => json!({ "contents": [{ "uri": name, "text": plain(&data) }] }),
        })
    }

    fn result_terms(&self, upstream: &str, surface: Surface, name: &str, arguments: &Value) -> ResultTerms {
        let contract = self.rules.declared().upstreams.get(upstream).and_then(|terms| {
            let fits = |template: &str| template.parse::<Template>().is_ok_and(|it| it.split(name).is_some());
            let mut of_uris = terms.contracts.range((Surface::Resource, String::new())..);
            match surface {
                Surface::Resource => Some(of_uris.find(|((_, template), _)| fits(template))?.1),
                Surface::Tool | Surface::Prompt => terms.contracts.get(&(surface, name.to_owned())),
            }
        });
        let form = contract.into_iter().flat_map(Form::all_of).find(|form| form.applies_to(arguments));
        form.map(|form| form.result).unwrap_or_default()
    }

    fn look_up(&self, upstream: &str, tool: &str, arguments: &Value) -> Json {
        let mut cue = self.cue.lock();
        let mut types = self.types.get(&(upstream.to_owned(), tool.to_owned())).into_iter().flatten();
        let found = types.find_map(|name| {
            let described = self.rules.declared().resources.get(name)?;
            let lookup = described.lookup.as_ref()?;
            let mut tables = cue.records.iter().filter_map(|records| records.get(name));
            let (id, record) = tables.find_map(|table| self.find(name, lookup, arguments, table))?;
            let mut record = record.clone();
            if let Some(at) = described.id.as_ref().filter(|at| value_at(&record, at).is_none()) {
                put(&mut record, at.steps(), id.as_str().into());
            }
            Some((name, lookup, record))
        });
        let Some((name, lookup, record)) = found else { return failure("not found") };
        cue.found.insert(name.clone(), record.clone());
        looked_up(lookup, record)
    }

    fn find<'a>(
        &self,
        type_name: &str,
        lookup: &Lookup,
        arguments: &Value,
        table: &'a BTreeMap<String, Value>,
    ) -> Option<(&'a String, &'a Value)> {
        let (mut whole, mut parts) = (None, Vec::new());
        for (at, argument) in &lookup.args {
            let given = value_at(arguments, at);
            match argument {
                LookupArgument::Fixed(value) if given != Some(value) => return None,
                LookupArgument::From(Source::ResourceId) => whole = given.map(plain),
                LookupArgument::From(Source::ResourcePart(position)) => {
                    parts.push((*position, plain(given?)))
                }
                LookupArgument::Fixed(_) | LookupArgument::From(_) => {}
            }
        }
        // A look-up is sent a name as the model spelt it, and a server finds a name in any case.
        if let Some(id) = whole {
            return table.get_key_value(&id).or_else(|| table.get_key_value(&id.to_ascii_lowercase()));
        }
        let are_in = |split: Vec<&str>| {
            parts.iter().all(|(position, part)| {
                split.get(position - 1).is_some_and(|own| own.eq_ignore_ascii_case(part))
            })
        };
        let templates = || self.templates.get(type_name).into_iter().flatten();
        table.iter().find(|(id, _)| templates().filter_map(|it| it.split(id)).any(are_in) || are_in(vec![id]))
    }
}

/// The result of a look-up that has found this record.
pub(crate) fn looked_up(lookup: &Lookup, record: Value) -> Json {
    as_json(&tool_result(nested(lookup.record.steps(), record)))
}

/// Data in the shape that a contract describes, with one record or none.
pub(crate) fn holding(terms: &ResultTerms, record: Option<Value>) -> Value {
    let steps = terms.records.steps();
    match (terms.shape, &terms.line, record) {
        (Shape::Lines, Some(line), Some(record)) => line
            .fill(line.holes().iter().map(|hole| record.get(&hole.name).map(plain).unwrap_or_default()))
            .into(),
        (Shape::Lines, _, None) => "".into(),
        (Shape::Prose, _, None) => "ok".into(),
        (Shape::Lines | Shape::Prose, _, Some(record)) => plain(&record).into(),
        (Shape::Structured | Shape::Json, _, Some(record)) => nested(steps, record),
        (Shape::Structured | Shape::Json, _, None) => {
            let to_list = steps.split(|step| !matches!(step, Step::Key(_))).next().unwrap_or_default();
            nested(to_list, if terms.records.fans_out() { json!([]) } else { json!({}) })
        }
    }
}

fn tool_result(data: Value) -> Value {
    let content = json!([{ "type": "text", "text": plain(&data) }]);
    match data {
        Value::String(_) => json!({ "content": content }),
        data => json!({ "content": content, "structuredContent": data }),
    }
}

fn failure(text: &str) -> Json {
    as_json(&json!({ "content": [{ "type": "text", "text": text }], "isError": true }))
}

/// A value that is nested too deeply for the pipeline becomes an empty one.
pub(crate) fn as_json(value: &Value) -> Json {
    Json::from_serialize(value).unwrap_or_else(|_| Json::empty_object())
}
