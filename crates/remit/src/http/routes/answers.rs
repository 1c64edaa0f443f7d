//! Making the model's answer safe to display.
#![expect(dead_code, reason = "only the answer's schema is used")]

use remit_gateway::{Host, ModelAnswer};
use remit_json::Object;
use schemars::JsonSchema;

use crate::http::asked::Asked;
use crate::http::inputs::Body;
use crate::http::reply::Refusal;
use crate::http::route::Route;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/tasks/{id}/render", "render_answer", "Makes the model's answer safe to display")
            .answers::<Rendered>()
            .to(render),
    ]
}

#[derive(JsonSchema)]
struct Rendered {
    /// Its id in the audit record.
    id: String,
    html: String,
    markdown: String,
    /// The addresses that are live, in order.
    links: Vec<String>,
    images: Vec<String>,
    inert: Vec<Inert>,
    markup_removed: u32,
}

/// Links or images that are only text.
#[derive(JsonSchema)]
struct Inert {
    #[schemars(extend("enum" = ["link", "image"]))]
    kind: String,
    #[schemars(extend("enum" = ["not_web", "unlisted", "unvouched", "too_many"]))]
    reason: String,
    count: u32,
}

async fn render(asked: Asked, host: Host, Body(answer): Body<ModelAnswer>) -> Result<Object, Refusal> {
    Ok(asked.gateway.render(&host, asked.id(), answer).await?.into_object())
}
