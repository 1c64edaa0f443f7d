//! Erasing on request.

use remit_gateway::Host;
use remit_gateway::forgetting::{REWRITTEN_UP_TO, Report, Requester, Subject};
use remit_json::{Json, Object};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::asked::Asked;
use crate::http::inputs::Body;
use crate::http::reply::Refusal;
use crate::http::route::Route;

pub fn routes() -> Vec<Route> {
    let summary = "Erases what is stored of a user, a task or a resource";
    vec![Route::post("/v1/forget", "forget", summary).answers::<Report>().to(forget)]
}

/// With exactly one of `user`, `task` and `resource`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ToForget {
    tenant: String,
    user: Option<String>,
    task: Option<String>,
    /// As the audit record names it, such as `ticket:A1`.
    resource: Option<String>,
    /// Only says what would be erased.
    #[serde(default)]
    dry_run: bool,
}

async fn forget(asked: Asked, host: Host, Body(what): Body<ToForget>) -> Result<Object, Refusal> {
    let subject = match (what.user, what.task, what.resource) {
        (Some(user), None, None) => Subject::User(user),
        (None, Some(task), None) => Subject::Task(task),
        (None, None, Some(resource)) => Subject::Resource(resource),
        _ => return Err(Refusal::invalid("give one of `user`, `task` and `resource`")),
    };
    let (review, by) = (asked.gateway.review(), Requester::from(&host));
    let signer = asked.gateway.signer()?;
    let survey = review.survey(&by, subject, Some(&what.tenant)).await?;
    let report = match what.dry_run {
        true => review.preview(&survey).await?,
        // A caller who leaves does not stop it halfway.
        false => tokio::spawn(async move { review.forget(&by, &survey, &signer, REWRITTEN_UP_TO).await })
            .await
            .map_err(|error| remit_gateway::Error::Conflict(error.to_string()))??,
    };
    Ok(Object::copy_of(Json::from_serialize(&report).map_err(Refusal::invalid)?.node()))
}
