//! Decisions, and the labels that writes have left.

use remit_gateway::{Approver, Marked};
use remit_json::Object;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::asked::Asked;
use crate::http::inputs::Body;
use crate::http::reply::Refusal;
use crate::http::route::Route;
use crate::http::shapes;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/decisions/{id}", "explain_decision", "Gives the records of a decision")
            .answers::<shapes::Decision>()
            .to(explain),
        Route::post("/v1/labels/show", "show_labels", "Shows stored labels")
            .answers::<shapes::Labels>()
            .to(show),
        Route::post("/v1/labels/clear", "clear_labels", "Clears stored labels")
            .answers::<shapes::ClearedLabels>()
            .to(clear),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LabelsToShow {
    tenant: String,
    /// A store's name, or a resource's `TYPE:ID`. Without it, every store.
    on: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LabelsToClear {
    tenant: String,
    /// A store's name, or a resource's `TYPE:ID`.
    on: String,
}

async fn explain(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    Ok(asked.gateway.review().explain(&approver, asked.id()).await?)
}

async fn show(asked: Asked, approver: Approver, Body(which): Body<LabelsToShow>) -> Result<Object, Refusal> {
    let on = which.on.as_deref().map(marked);
    Ok(Object::new().with("labels", asked.gateway.review().labels(&approver, &which.tenant, on).await?))
}

async fn clear(
    asked: Asked,
    approver: Approver,
    Body(which): Body<LabelsToClear>,
) -> Result<Object, Refusal> {
    asked.gateway.review().clear_labels(&approver, &which.tenant, marked(&which.on)).await?;
    Ok(Object::new().with("cleared", which.on))
}

/// A store's name, or `TYPE:ID`.
pub fn marked(text: &str) -> Marked<'_> {
    text.split_once(':').map_or(Marked::Store(text), |(type_name, id)| Marked::Resource { type_name, id })
}
