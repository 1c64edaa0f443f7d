//! The pages, and the forms that they send. Each reads through `Review`, as its viewer.

mod approval;
mod batch;
mod decision;
mod definitions;
mod inbox;
mod operations;
mod overview;
mod records;
mod rules;
mod task;
mod tasks;

use remit_gateway::{Error, Object, Shown};
use serde::de::DeserializeOwned;

use super::reply::Answer;
use super::sign_in;
use super::site::Site;
use super::visit::Visit;
use crate::http::Refusal;

pub async fn show(visit: &Visit, name: &str) -> Answer {
    match name {
        "" => inbox::show(visit).await,
        "pulse" => Ok(inbox::pulse(visit)),
        "approval" => approval::show(visit).await,
        "batch" => batch::show(visit).await,
        "operations" => operations::list(visit).await,
        "definitions" => definitions::list(visit).await,
        "overview" => overview::show(visit).await,
        "tasks" => tasks::list(visit).await,
        "task" => task::show(visit).await,
        "decision" => decision::show(visit).await,
        "records" => records::search(visit).await,
        "export" => records::export(visit),
        "rules" => rules::list(visit).await,
        _ => Err(Error::NotFound("page").into()),
    }
}

pub async fn act(visit: &Visit, site: &Site<'_>, name: &str) -> Answer {
    visit.check_form()?;
    match name {
        "answer" => approval::answer(visit).await,
        "resolve" => operations::resolve(visit).await,
        "accept" => definitions::accept(visit).await,
        "remove-rule" => rules::remove(visit).await,
        "sign-out" => sign_in::sign_out(visit, site).await,
        _ => Err(Error::NotFound("page").into()),
    }
}

/// A call as a form quotes it. The digest binds the answer to what was on the page.
fn quote(id: &str, digest: &str) -> String {
    format!("{id}.{digest}")
}

fn quoted(field: &str) -> Shown {
    let (id, digest) = field.split_once('.').unwrap_or_default();
    Shown { id: id.to_owned(), digest: digest.to_owned() }
}

/// One of the views that the HTTP API gives.
fn typed<T: DeserializeOwned>(view: &Object) -> Result<T, Refusal> {
    let damaged = |error: serde_json::Error| Error::from(remit_store::Error::Unavailable(error.to_string()));
    Ok(serde_json::from_slice(&view.to_bytes()).map_err(damaged)?)
}
