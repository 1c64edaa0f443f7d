//! One row of the route table, from which both dispatch and the OpenAPI description come.

use std::pin::Pin;

use hyper::body::Incoming;
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use remit_budget::Tab;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::asked::Asked;
use super::callers::{Caller, Scheme};
use super::inputs::{Described, Input};
use super::reply::{Refusal, Reply};

type Answering = Pin<Box<dyn Future<Output = Result<Reply, Refusal>> + Send>>;
type Handler = dyn Fn(Asked, Incoming) -> Answering + Send + Sync;

pub const JSON: &str = "application/json";

pub struct Route {
    pub method: Method,
    /// With `{name}` for each parameter.
    pub path: &'static str,
    /// Its `operationId`, from which generated clients name their functions.
    pub name: &'static str,
    pub summary: &'static str,
    pub schemes: &'static [Scheme],
    /// Optional request headers, each with its meaning.
    pub headers: &'static [(&'static str, &'static str)],
    pub input: fn(&mut SchemaGenerator) -> Described,
    pub status: StatusCode,
    pub answer: fn(&mut SchemaGenerator) -> Schema,
    pub media_type: &'static str,
    handler: Option<Box<Handler>>,
}

impl Route {
    pub fn get(path: &'static str, name: &'static str, summary: &'static str) -> Self {
        Self {
            method: Method::GET,
            path,
            name,
            summary,
            schemes: &[],
            headers: &[],
            input: <()>::describe,
            status: StatusCode::OK,
            answer: |_| schemars::json_schema!({ "type": "object" }),
            media_type: JSON,
            handler: None,
        }
    }

    pub fn post(path: &'static str, name: &'static str, summary: &'static str) -> Self {
        Self { method: Method::POST, ..Self::get(path, name, summary) }
    }

    pub fn answers<Shape: JsonSchema>(self) -> Self {
        Self { answer: SchemaGenerator::subschema_for::<Shape>, ..self }
    }

    pub fn answers_text(self, media_type: &'static str) -> Self {
        Self { media_type, ..self.answers::<String>() }
    }

    pub fn creates<Shape: JsonSchema>(self) -> Self {
        Self { status: StatusCode::CREATED, ..self.answers::<Shape>() }
    }

    pub fn headers(self, headers: &'static [(&'static str, &'static str)]) -> Self {
        Self { headers, ..self }
    }

    /// Describes who calls it and with what, for a route that is dispatched elsewhere.
    pub fn takes<C: Caller, I: Input>(self) -> Self {
        Self { schemes: C::SCHEMES, input: I::describe, ..self }
    }

    /// The handler's parameters say who may call it and what it reads. The caller is checked first.
    pub fn to<C: Caller, I: Input, R: Into<Reply>, F>(self, handle: fn(Asked, C, I) -> F) -> Self
    where
        F: Future<Output = Result<R, Refusal>> + Send + 'static,
    {
        let handler = move |asked: Asked, body: Incoming| -> Answering {
            Box::pin(async move {
                let caller = C::authenticate(&asked).await?;
                let tab = asked.seat.admit(caller.party()).await?;
                let answering = async move {
                    let input = I::read(&asked, body).await?;
                    handle(asked, caller, input).await.map(Into::into)
                };
                Tab::scope(tab, answering).await
            })
        };
        Self { handler: Some(Box::new(handler)), ..self.takes::<C, I>() }
    }

    pub fn parameters(&self) -> impl Iterator<Item = &'static str> {
        self.path.split('/').filter_map(parameter_name)
    }

    /// Its handler and the path's parameters, if the request is for this route.
    pub fn accept(&self, method: &Method, path: &str) -> Option<(&Handler, Vec<(&'static str, String)>)> {
        let is_probe = method == Method::HEAD && self.method == Method::GET && self.schemes.is_empty();
        if method != self.method && !is_probe {
            return None;
        }
        let (mut segments, mut parameters) = (path.split('/'), Vec::new());
        for expected in self.path.split('/') {
            let segment = segments.next()?;
            match parameter_name(expected) {
                Some(name) => parameters.push((name, percent_decode_str(segment).decode_utf8().ok()?.into())),
                None if segment == expected => {}
                None => return None,
            }
        }
        Some((self.handler.as_deref().filter(|_| segments.next().is_none())?, parameters))
    }
}

fn parameter_name(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}
