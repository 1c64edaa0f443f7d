//! Routes from an OpenAPI 3.0 or 3.1 description.

mod body;
pub(super) mod document;
mod operation;
mod schema;

use http::Method;
use remit_core::{Problem, glob};
use serde_json::Value;

pub(super) use self::document::Document;
use self::document::{entries, flag, items, text};
pub(super) use self::operation::Importer;
pub(super) use self::schema::{Budget, TYPES};
use super::names;
use super::reserved::Reserved;
use super::route::Route;
use super::template::Template;

/// TRACE is left out, since all it does is echo the credential.
pub(super) const METHODS: [Method; 7] =
    [Method::GET, Method::HEAD, Method::OPTIONS, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

const MOST_OPERATIONS: usize = 20_000;

pub(super) struct Operation<'a> {
    /// Its tool's.
    pub name: String,
    pub method: Method,
    pub path: &'a str,
    /// What all methods of its path share.
    pub item: &'a Value,
    pub terms: &'a Value,
}

#[derive(Default)]
pub(super) struct Imported {
    pub routes: Vec<Route>,
    /// Each operation that was picked and cannot be a tool, and why.
    pub skipped: Vec<String>,
    /// Of every operation, picked or not.
    pub paths: Vec<(Method, Template)>,
}

impl<'a> Operation<'a> {
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// Its own come first, and overrule its path's.
    fn parameters(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        items(self.terms, "parameters").chain(items(self.item, "parameters"))
    }

    fn template(&self, document: &Document) -> Result<Template, String> {
        // Some descriptions tell two operations on one path apart by a fragment.
        let mut template = Template::parse(self.path.split('#').next().unwrap_or_default())?;
        let parameters = self.parameters().filter_map(|parameter| document.resolve(parameter).ok());
        let spanning = parameters.filter(|parameter| flag(parameter, "x-multi-segment"));
        spanning.filter_map(|parameter| text(parameter, "name")).for_each(|name| template.let_span(name));
        Ok(template)
    }

    /// What a pattern can pick it by.
    fn labels(&self) -> Vec<String> {
        let tags = items(self.terms, "tags").filter_map(Value::as_str).map(|tag| format!("tag:{tag}"));
        let id = text(self.terms, "operationId").map(str::to_owned);
        [self.name.clone(), self.line()].into_iter().chain(id).chain(tags).collect()
    }
}

/// With no `wanted`, every operation is. Also reserves the names of the description's API keys.
pub(super) fn import(
    document: &Document,
    wanted: Option<&[String]>,
    unwanted: &[String],
    reserved: &mut Reserved,
) -> Result<Imported, Problem> {
    for scheme in security_schemes(document).filter(|scheme| text(scheme, "type") == Some("apiKey")) {
        text(scheme, "name").into_iter().for_each(|name| reserved.add_credential(name));
    }
    let mut imported = Imported::default();
    let operations = operations(document, &mut imported.skipped)?;
    let labels: Vec<_> = operations.iter().map(Operation::labels).collect();
    check_patterns(wanted.unwrap_or_default(), &labels).map_err(|p| p.under(&[&"operations"]))?;
    check_patterns(unwanted, &labels).map_err(|p| p.under(&[&"exclude"]))?;
    let budget = Budget::new();
    for (operation, labels) in operations.iter().zip(&labels) {
        imported
            .paths
            .extend(operation.template(document).map(|template| (operation.method.clone(), template)));
        let fits =
            |patterns: &[String]| patterns.iter().any(|one| labels.iter().any(|label| glob(one, label)));
        if !wanted.is_none_or(fits) || fits(unwanted) {
            continue;
        }
        let is_named = labels
            .iter()
            .any(|label| !label.starts_with("tag:") && wanted.is_some_and(|all| all.contains(label)));
        match Importer::new(document, reserved, &budget).route(operation) {
            Ok((route, _)) => imported.routes.push(route),
            Err(_) if budget.is_spent() => {
                let problem = Problem::new(format!(
                    "the tools' schemas add up to more than {} MiB",
                    Budget::BYTES >> 20
                ));
                return Err(problem.fix("pick fewer `operations`").under(&[&"openapi"]));
            }
            Err(why) if is_named => {
                let problem = Problem::new(format!("`{}` cannot be a tool: {why}", operation.name));
                return Err(problem.fix("write it under `routes` instead").under(&[&"operations"]));
            }
            Err(why) => imported.skipped.push(format!("{}: {why}", operation.line())),
        }
    }
    Ok(imported)
}

pub(super) fn security_schemes(document: &Document) -> impl Iterator<Item = &Value> {
    let schemes = entries(document.root.get("components").unwrap_or(&Value::Null), "securitySchemes");
    schemes.filter_map(|(_, scheme)| document.resolve(scheme).ok())
}

fn operations<'a>(document: &'a Document, skipped: &mut Vec<String>) -> Result<Vec<Operation<'a>>, Problem> {
    let mut operations = Vec::new();
    for (path, item) in entries(&document.root, "paths").filter(|(path, _)| !path.starts_with("x-")) {
        let Ok(item) = document.resolve(item).map_err(|why| skipped.push(format!("{path}: {why}"))) else {
            continue;
        };
        operations.extend(METHODS.into_iter().filter_map(|method| {
            let word = method.as_str().to_lowercase();
            let terms = item.get(&word).filter(|terms| terms.is_object())?;
            let id = text(terms, "operationId").map(names::tidy).filter(|id| !id.is_empty());
            let name = id.unwrap_or_else(|| names::tidy(&format!("{word} {path}")));
            Some(Operation { name, method, path, item, terms })
        }));
        if operations.len() > MOST_OPERATIONS {
            let problem = Problem::new(format!("the description has more than {MOST_OPERATIONS} operations"));
            return Err(problem.fix("use a part of it").under(&[&"openapi"]));
        }
    }
    let wishes: Vec<_> =
        operations.iter().map(|operation| (operation.name.clone(), operation.line())).collect();
    operations.iter_mut().zip(names::of_tools(&wishes)).for_each(|(operation, name)| operation.name = name);
    Ok(operations)
}

/// Only `*` is special, so that a path's braces stand for themselves. A pattern that fits nothing is a mistake.
fn check_patterns(patterns: &[String], labels: &[Vec<String>]) -> Result<(), Problem> {
    let labels = || labels.iter().flatten();
    match patterns.iter().find(|pattern| !labels().any(|label| glob(pattern, label))) {
        Some(pattern) => {
            Err(Problem::new(format!("`{pattern}` fits no operation")).nearest(pattern, labels()))
        }
        None => Ok(()),
    }
}
