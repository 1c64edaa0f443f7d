//! Opening tasks, and looking after them.

use hyper::StatusCode;
use remit_gateway::{Approver, Ending, Event, Host, NewTask, OpenedTask, Period, format_time};
use remit_json::Object;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::asked::Asked;
use crate::http::callers::Keeper;
use crate::http::inputs::Body;
use crate::http::reply::{Refusal, Reply};
use crate::http::route::Route;
use crate::http::shapes::{self, Task};

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/tasks", "open_task", "Opens a task, or a sub-agent's")
            .creates::<shapes::OpenedTask>()
            .to(open),
        Route::get("/v1/tasks", "list_tasks", "Lists the newest tasks").answers::<shapes::Tasks>().to(list),
        Route::get("/v1/tasks/{id}", "show_task", "Shows a task").answers::<Task>().to(show),
        Route::post("/v1/tasks/{id}/tokens", "renew_token", "Gives another token for a task")
            .creates::<shapes::OpenedTask>()
            .to(renew),
        Route::post("/v1/tasks/{id}/events", "report_event", "Reports what happened outside Remit")
            .answers::<shapes::AcceptedEvent>()
            .to(report),
        Route::post("/v1/tasks/{id}/close", "close_task", "Ends a finished task").answers::<Task>().to(close),
        Route::post("/v1/tasks/{id}/revoke", "revoke_task", "Ends a task that must not go on")
            .answers::<Task>()
            .to(revoke),
        Route::post("/v1/tasks/{id}/reset", "reset_task", "Forgets what a task has read")
            .answers::<Task>()
            .to(reset),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Renewal {
    expires_in: Option<Period>,
}

async fn open(asked: Asked, host: Host, Body(task): Body<NewTask>) -> Result<Reply, Refusal> {
    Ok(created(asked.gateway.open_task(&host, task).await?))
}

async fn renew(asked: Asked, host: Host, Body(renewal): Body<Renewal>) -> Result<Reply, Refusal> {
    Ok(created(asked.gateway.renew_token(&host, asked.id(), renewal.expires_in).await?))
}

async fn report(asked: Asked, host: Host, Body(event): Body<Event>) -> Result<Object, Refusal> {
    let accepted = asked.gateway.report(&host, asked.id(), event).await?;
    Ok(warned(Object::new().with("id", accepted.id).with_some("text", accepted.text), accepted.warnings))
}

async fn list(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    Ok(Object::new().with("tasks", asked.gateway.review().tasks(&approver).await?))
}

async fn show(asked: Asked, keeper: Keeper, (): ()) -> Result<Object, Refusal> {
    Ok(match keeper {
        Keeper::Approver(approver) => asked.gateway.review().task(&approver, asked.id()).await?,
        Keeper::Host(host) => asked.gateway.task(&host, asked.id()).await?,
    })
}

async fn close(asked: Asked, host: Host, (): ()) -> Result<Object, Refusal> {
    end(&asked, &host, Ending::Closed).await
}

async fn revoke(asked: Asked, keeper: Keeper, (): ()) -> Result<Object, Refusal> {
    match keeper {
        Keeper::Approver(approver) => Ok(asked.gateway.review().revoke_task(&approver, asked.id()).await?),
        Keeper::Host(host) => end(&asked, &host, Ending::Revoked).await,
    }
}

async fn reset(asked: Asked, approver: Approver, (): ()) -> Result<Object, Refusal> {
    Ok(asked.gateway.review().reset_task(&approver, asked.id()).await?)
}

async fn end(asked: &Asked, host: &Host, ending: Ending) -> Result<Object, Refusal> {
    asked.gateway.end_task(host, asked.id(), ending).await?;
    Ok(asked.gateway.task(host, asked.id()).await?)
}

fn created(task: OpenedTask) -> Reply {
    let opened = Object::new()
        .with("id", task.id)
        .with("token", task.token)
        .with("expires_at", format_time(task.expires_at));
    Reply::json(StatusCode::CREATED, warned(opened, task.warnings).to_bytes())
}

fn warned(answer: Object, warnings: Vec<String>) -> Object {
    answer.with_some("warnings", Some(warnings).filter(|all| !all.is_empty()))
}
