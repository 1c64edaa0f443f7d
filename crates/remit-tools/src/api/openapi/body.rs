//! An operation's request body, as arguments.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::document::{Document, entries, flag, items, text};
use super::operation::{Importer, style};
use crate::api::route::{Body, Format, Parameter, Place};
use crate::api::style::Style;

/// What a schema and those that it is made of say of an object's members.
#[derive(Default)]
struct Members<'a> {
    schemas: BTreeMap<&'a str, Vec<&'a Value>>,
    required: BTreeSet<&'a str>,
    /// It is more than a list of members, so it cannot be taken apart.
    is_irregular: bool,
    visited: usize,
}

impl<'a> Members<'a> {
    fn gather(&mut self, document: &'a Document, schema: &'a Value, is_branch: bool) -> Result<(), String> {
        const MOST_PARTS: usize = 256;
        self.visited += 1;
        if self.visited > MOST_PARTS {
            self.is_irregular = true;
            return Ok(());
        }
        if let Some(reference) = text(schema, "$ref") {
            self.gather(document, document.target(reference)?, is_branch)?;
            if document.is_3_0 {
                return Ok(());
            }
        }
        for (name, member) in entries(schema, "properties") {
            self.schemas.entry(name).or_default().push(member);
            self.is_irregular |= is_branch;
        }
        self.required.extend(items(schema, "required").filter_map(Value::as_str).filter(|_| !is_branch));
        self.is_irregular |= text(schema, "type").is_some_and(|name| name != "object")
            || schema.get("additionalProperties").is_some_and(|others| *others != false)
            || ["patternProperties", "if"].iter().any(|keyword| schema.get(keyword).is_some());
        items(schema, "allOf").try_for_each(|part| self.gather(document, part, is_branch))?;
        items(schema, "anyOf")
            .chain(items(schema, "oneOf"))
            .try_for_each(|branch| self.gather(document, branch, true))
    }
}

impl<'a> Importer<'a> {
    /// A plain object's members each become an argument, so that each gets a role. Anything else is one argument.
    pub(super) fn body(&mut self, request: &'a Value) -> Result<Option<Body>, String> {
        let request = self.document.resolve(request)?;
        let offered = entries(request, "content").filter_map(|(media_type, content)| {
            let media_type = if media_type.contains('*') { "application/json" } else { media_type };
            Some((
                Format::of(&media_type.parse().ok()?),
                media_type != "application/json",
                media_type,
                content,
            ))
        });
        let Some((format, _, media_type, content)) =
            offered.min_by_key(|(format, is_special, ..)| (*format, *is_special))
        else {
            return Ok(None);
        };
        let (required, schema) = (flag(request, "required"), content.get("schema").unwrap_or(&Value::Null));
        let mut members = Members::default();
        members.gather(self.document, schema, false)?;
        self.budget.spend(members.schemas.keys().map(|name| name.len()).sum())?;
        let parameter = |name: &str, place, required, schema| Parameter {
            argument: String::new(),
            name: name.to_owned(),
            place,
            style: Style::Field,
            required,
            schema,
        };
        if format == Format::Text {
            let schema = json!({ "type": "string", "description": format!("The body, as {media_type}") });
            self.parameters.push(parameter("body", Place::Body, required, schema));
        } else if members.is_irregular || members.schemas.is_empty() {
            let schema = self.converter.argument(schema, text(request, "description"))?;
            self.parameters.push(parameter("body", Place::Body, required, schema));
        } else {
            for (name, schemas) in &members.schemas {
                if schemas.iter().any(|schema| self.converter.is_read_only(schema))
                    || !self.admit(Place::Member, name)
                {
                    continue;
                }
                let all = schemas.iter().map(|schema| self.converter.argument(schema, None));
                let schema = match <[Value; 1]>::try_from(all.collect::<Result<Vec<_>, _>>()?) {
                    Ok([only]) => only,
                    Err(several) => json!({ "allOf": several }),
                };
                self.parameters.push(parameter(
                    name,
                    Place::Member,
                    required && members.required.contains(name),
                    schema,
                ));
            }
        }
        let styled =
            entries(content, "encoding").filter(|(_, how)| how.get("style").or(how.get("explode")).is_some());
        let is_file = |schema: &&Value| {
            let schema = self.document.resolve(schema).unwrap_or(schema);
            let schema = schema.get("items").unwrap_or(schema);
            text(schema, "format") == Some("binary") || schema.get("contentMediaType").is_some()
        };
        let files = members.schemas.iter().filter(|(_, schemas)| schemas.iter().any(is_file));
        Ok(Some(Body {
            format,
            media_type: media_type.to_owned(),
            required,
            styles: styled
                .map(|(name, how)| Ok((name.clone(), style(how, Place::Member)?)))
                .collect::<Result<_, String>>()?,
            files: files.map(|(name, _)| (*name).to_owned()).collect(),
            members: members.schemas.into_keys().map(str::to_owned).collect(),
        }))
    }
}
