//! Revocations, and the rules that people have written for projects.

use remit_gateway::{Approver, Revocable};
use remit_json::Object;

use crate::http::asked::Asked;
use crate::http::inputs::Body;
use crate::http::reply::Refusal;
use crate::http::route::Route;
use crate::http::{shapes, views};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/revocations", "list_revocations", "Lists the revocations in force")
            .answers::<shapes::Revocations>()
            .to(revocations),
        Route::post("/v1/revocations", "revoke", "Revokes a user, a tool, a host or an approver")
            .answers::<shapes::Revoked>()
            .to(revoke),
        Route::post("/v1/revocations/lift", "lift_revocation", "Lifts a revocation, and lists the rest")
            .answers::<shapes::Revocations>()
            .to(lift),
        Route::get("/v1/rules", "list_rules", "Lists the rules for projects")
            .answers::<shapes::Rules>()
            .to(rules),
        Route::post("/v1/rules/{id}/remove", "remove_rule", "Removes a rule, and lists the rest")
            .answers::<shapes::Rules>()
            .to(remove_rule),
    ]
}

async fn revocations(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    Ok(views::revocations(asked.gateway.review().revocations(&approver).await?))
}

async fn revoke(asked: Asked, approver: Approver, Body(what): Body<Revocable>) -> Result<Object, Refusal> {
    Ok(views::revoked(asked.gateway.review().revoke(&approver, what).await?))
}

async fn lift(asked: Asked, approver: Approver, Body(what): Body<Revocable>) -> Result<Object, Refusal> {
    asked.gateway.review().restore(&approver, what).await?;
    revocations(asked, approver, ()).await
}

async fn rules(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    Ok(views::rules(asked.gateway.review().project_rules(&approver).await?))
}

async fn remove_rule(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    asked.gateway.review().remove_project_rule(&approver, asked.id()).await?;
    rules(asked, approver, ()).await
}
