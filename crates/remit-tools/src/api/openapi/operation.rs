//! From one operation to a route. An error says why it cannot be a tool.

use std::collections::BTreeSet;

use http::HeaderName;
use serde_json::{Value, json};

use super::Operation;
use super::document::{Document, entries, flag, items, text};
use super::schema::{Budget, Converter};
use crate::api::names::name_arguments;
use crate::api::reserved::{Reserved, fold};
use crate::api::route::{Format, Parameter, Place, Route};
use crate::api::style::Style;
use crate::api::template::Template;

const MOST_ARGUMENTS: usize = 1000;
const LONGEST_DESCRIPTION: usize = 1000;

pub(in crate::api) struct Importer<'a> {
    pub(super) document: &'a Document,
    pub(super) budget: &'a Budget,
    pub(super) converter: Converter<'a>,
    pub(super) parameters: Vec<Parameter>,
    reserved: &'a Reserved,
    left_out: Vec<String>,
}

impl<'a> Importer<'a> {
    pub fn new(document: &'a Document, reserved: &'a Reserved, budget: &'a Budget) -> Self {
        let converter = Converter::new(document, budget);
        Self { document, budget, converter, reserved, parameters: Vec::new(), left_out: Vec::new() }
    }

    /// Also gives the keywords of its schemas that were dropped.
    pub fn route(mut self, operation: &Operation<'a>) -> Result<(Route, BTreeSet<&'a str>), String> {
        let Operation { item, terms, .. } = *operation;
        let urls =
            |holder| items(holder, "servers").filter_map(|server| text(server, "url")).collect::<Vec<_>>();
        let own = [urls(terms), urls(item)].into_iter().find(|own| !own.is_empty());
        if own.is_some_and(|own| !urls(&self.document.root).iter().any(|url| own.contains(url))) {
            return Err("it is on another server".into());
        }
        let template = operation.template(self.document)?;
        self.add_parameters(operation, &template)?;
        let body = terms.get("requestBody").map(|request| self.body(request)).transpose()?.flatten();
        if self.parameters.len() > MOST_ARGUMENTS {
            return Err(format!("it has more than {MOST_ARGUMENTS} arguments"));
        }
        self.parameters.sort_by_key(|parameter| parameter.place);
        name_arguments(&mut self.parameters);
        let route = Route {
            name: operation.name.clone(),
            description: description(operation),
            method: operation.method.clone(),
            accept: self.accept(terms),
            definitions: self.converter.definitions()?,
            parameters: self.parameters,
            left_out: self.left_out,
            template,
            body,
        };
        Ok((route, self.converter.unknown))
    }

    pub(super) fn admit(&mut self, place: Place, name: &str) -> bool {
        let is_reserved = self.reserved.has(place, name);
        self.left_out.extend(is_reserved.then(|| name.to_owned()));
        !is_reserved
    }

    fn add_parameters(&mut self, operation: &Operation<'a>, template: &Template) -> Result<(), String> {
        let fixed: Vec<_> =
            url::form_urlencoded::parse(template.query.as_bytes()).map(|(name, _)| fold(&name)).collect();
        let mut seen = BTreeSet::new();
        for declared in operation.parameters() {
            let parameter = self.document.resolve(declared)?;
            let name = text(parameter, "name").ok_or("a parameter has no name")?;
            let required = flag(parameter, "required");
            self.budget.spend(name.len())?;
            let place = match text(parameter, "in") {
                Some("path") if template.holes().any(|(hole, _)| hole == name) => Place::Path,
                Some("query") if !fixed.contains(&fold(name)) => Place::Query,
                Some("path" | "query") => continue,
                Some("header") if HeaderName::try_from(name).is_ok() => Place::Header,
                Some("cookie") if !required => continue,
                _ => return Err(format!("the parameter `{name}` is in no path, query or valid header")),
            };
            let key = if place == Place::Header { name.to_lowercase() } else { name.to_owned() };
            if !seen.insert((place, key)) || !self.admit(place, name) {
                continue;
            }
            let content = entries(parameter, "content").next();
            let schema =
                content.map_or(parameter, |(_, content)| content).get("schema").unwrap_or(&Value::Null);
            let is_json = content.is_some_and(|(media_type, _)| is_json(media_type));
            self.parameters.push(Parameter {
                argument: String::new(),
                name: name.to_owned(),
                place,
                style: if is_json { Style::Json } else { style(parameter, place)? },
                required: required || place == Place::Path,
                schema: self
                    .converter
                    .argument(schema, text(declared, "description").or(text(parameter, "description")))?,
            });
        }
        let undeclared = template.holes().filter(|(hole, _)| seen.insert((Place::Path, (*hole).to_owned())));
        self.parameters.extend(undeclared.map(|(hole, _)| Parameter {
            argument: String::new(),
            name: hole.to_owned(),
            place: Place::Path,
            style: Style::Simple { explode: false },
            required: true,
            schema: json!({ "type": ["string", "integer"] }),
        }));
        Ok(())
    }

    /// JSON where it is offered, since only that can be filtered.
    fn accept(&self, terms: &Value) -> Option<String> {
        let successes = entries(terms, "responses").filter(|(status, _)| status.starts_with('2'));
        let answers = successes.filter_map(|(_, answer)| self.document.resolve(answer).ok());
        let offered = answers.flat_map(|answer| entries(answer, "content")).map(|(media_type, _)| media_type);
        offered.min_by_key(|media_type| (*media_type != "application/json", !is_json(media_type))).cloned()
    }
}

fn is_json(media_type: &str) -> bool {
    media_type.parse().is_ok_and(|media_type| Format::of(&media_type) == Format::Json)
}

pub(super) fn style(holder: &Value, place: Place) -> Result<Style, String> {
    let has_pairs = matches!(place, Place::Query | Place::Member);
    let name = text(holder, "style").unwrap_or(if has_pairs { "form" } else { "simple" });
    let explode = holder.get("explode").and_then(Value::as_bool).unwrap_or(name == "form");
    Ok(match (name, place) {
        ("simple", _) => Style::Simple { explode },
        ("label", Place::Path) => Style::Label { explode },
        ("matrix", Place::Path) => Style::Matrix { explode },
        ("deepObject", _) if has_pairs => Style::Deep,
        ("form" | "spaceDelimited" | "pipeDelimited", _) if explode => Style::Exploded,
        ("form", _) => Style::Joined(','),
        ("spaceDelimited", _) if has_pairs => Style::Joined(' '),
        ("pipeDelimited", _) if has_pairs => Style::Joined('|'),
        _ => return Err(format!("a {} parameter cannot have the style `{name}`", place.word())),
    })
}

fn description(operation: &Operation<'_>) -> String {
    let texts = ["summary", "description"].into_iter().filter_map(|key| text(operation.terms, key));
    let mut texts: Vec<_> = texts.map(str::trim).filter(|text| !text.is_empty()).collect();
    texts.dedup();
    match texts.join("\n\n") {
        whole if whole.is_empty() => operation.line(),
        whole if whole.chars().nth(LONGEST_DESCRIPTION).is_some() => {
            format!("{whole:.LONGEST_DESCRIPTION$}…")
        }
        whole => whole,
    }
}
