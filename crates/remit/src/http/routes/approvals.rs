//! Answering the calls that wait, and settling those whose outcome is unknown.

use remit_gateway::{Approver, Cursor, MOST_IN_BATCH, Period, Resolution, Shown, Verdict};
use remit_json::Object;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::asked::Asked;
use crate::http::callers::Caller;
use crate::http::inputs::{Body, Query};
use crate::http::reply::Refusal;
use crate::http::route::Route;
use crate::http::shapes::{self, WholeOperation};
use crate::http::views;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/approvals", "list_approvals", "Lists the calls that wait, or waits for one")
            .answers::<shapes::Approvals>()
            .to(list),
        Route::post("/v1/approvals", "answer_batch", "Gives one verdict on all of these calls, or on none")
            .answers::<shapes::AnsweredBatch>()
            .to(answer_batch),
        Route::get("/v1/approvals/{id}", "show_approval", "Shows the exact call")
            .answers::<WholeOperation>()
            .to(show),
        Route::post("/v1/approvals/{id}", "answer_approval", "Approves and runs a call, or denies it")
            .answers::<WholeOperation>()
            .to(answer),
        Route::get("/v1/operations", "list_unknown", "Lists the effects whose outcome is unknown")
            .answers::<shapes::Operations>()
            .to(list_unknown),
        Route::get("/v1/operations/{id}", "show_operation", "Shows any operation")
            .answers::<WholeOperation>()
            .to(show_operation),
        Route::post("/v1/operations/{id}", "resolve_operation", "Says what became of an unknown operation")
            .answers::<WholeOperation>()
            .to(resolve),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Following {
    /// Only this task's.
    task: Option<String>,
    /// The `next` of an earlier answer.
    after: Option<String>,
    /// How long to wait for there to be any.
    wait: Option<Period>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    verdict: Verdict,
    /// The call's, or that of one of its offers.
    digest: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Batch {
    verdict: Verdict,
    #[schemars(length(min = 1, max = MOST_IN_BATCH))]
    approvals: Vec<Shown>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Finding {
    resolution: Resolution,
    digest: String,
}

async fn list(asked: Asked, approver: Approver, Query(query): Query<Following>) -> Result<Object, Refusal> {
    let after = query.after.filter(|after| !after.is_empty());
    let after: Cursor = after.map(|after| after.parse()).transpose()?.unwrap_or_default();
    let review = asked.gateway.review();
    let look = |patience| review.pending_after(&approver, query.task.as_ref(), &after, patience);
    let page = asked.long_poll(query.wait, look).await?;
    // They may have been revoked while they waited.
    Approver::authenticate(&asked).await?;
    Ok(views::page(page))
}

async fn show(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    Ok(views::whole(&asked.gateway.review().approval(&approver, asked.id()).await?))
}

async fn answer(asked: Asked, approver: Approver, Body(answer): Body<Answer>) -> Result<Object, Refusal> {
    Ok(views::whole(&asked.gateway.answer(&approver, asked.id(), answer.verdict, &answer.digest).await?))
}

async fn answer_batch(asked: Asked, approver: Approver, Body(batch): Body<Batch>) -> Result<Object, Refusal> {
    let answered = asked.gateway.answer_all(&approver, batch.verdict, batch.approvals).await?;
    Ok(views::summaries("approvals", &answered))
}

async fn list_unknown(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    Ok(views::summaries("operations", &asked.gateway.review().unknown(&approver).await?))
}

async fn show_operation(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    Ok(views::whole(&asked.gateway.review().operation(&approver, asked.id()).await?))
}

async fn resolve(asked: Asked, approver: Approver, Body(finding): Body<Finding>) -> Result<Object, Refusal> {
    let shown = Shown { id: asked.id().to_owned(), digest: finding.digest };
    Ok(views::whole(&asked.gateway.resolve(&approver, shown, finding.resolution).await?))
}
