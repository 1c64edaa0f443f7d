//! One method and path of an API, and where each of its tool's arguments goes.

use std::collections::{BTreeMap, BTreeSet};

use http::Method;
use serde_json::{Map, Value, json};

use super::style::Style;
use super::template::Template;
use crate::ToolSpec;

pub(super) struct Route {
    pub name: String,
    pub description: String,
    pub method: Method,
    pub template: Template,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    /// The media type to ask for.
    pub accept: Option<String>,
    /// What the parameters' schemas refer to.
    pub definitions: Map<String, Value>,
    /// Parameters that the model may not set.
    pub left_out: Vec<String>,
}

pub(super) struct Parameter {
    /// Its name for the model.
    pub argument: String,
    /// Its name for the server.
    pub name: String,
    pub place: Place,
    pub style: Style,
    pub required: bool,
    pub schema: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Path,
    Query,
    Header,
    /// One member of the body.
    Member,
    /// All of the body.
    Body,
}

pub(super) struct Body {
    pub format: Format,
    pub media_type: String,
    pub required: bool,
    /// The members that its schema lists. The model made up any other.
    pub members: BTreeSet<String>,
    /// For a form's fields.
    pub styles: BTreeMap<String, Style>,
    /// The fields of a multipart form that are sent as files.
    pub files: BTreeSet<String>,
}

/// In order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    Json,
    Form,
    Multipart,
    Text,
}

impl Format {
    pub fn of(media_type: &mime::Mime) -> Self {
        match media_type.essence_str() {
            "application/x-www-form-urlencoded" => Self::Form,
            "multipart/form-data" => Self::Multipart,
            _ if media_type.subtype() == mime::JSON || media_type.suffix() == Some(mime::JSON) => Self::Json,
            _ => Self::Text,
        }
    }
}

impl Place {
    pub fn word(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Member => "body",
            Self::Body => "request",
        }
    }
}

impl Route {
    pub fn tool(&self) -> ToolSpec {
        let properties: Map<_, _> =
            self.parameters.iter().map(|p| (p.argument.clone(), p.schema.clone())).collect();
        let required: Vec<_> = self.parameters.iter().filter(|p| p.required).map(|p| &p.argument).collect();
        let mut schema = Map::new();
        schema.insert("type".into(), json!("object"));
        schema.insert("properties".into(), properties.into());
        schema.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
        schema.insert("additionalProperties".into(), json!(false));
        schema.extend(
            (!self.definitions.is_empty()).then(|| ("$defs".into(), self.definitions.clone().into())),
        );
        ToolSpec::new(&self.name, &self.description, schema.into())
    }
}
