//! What the scripted agent does, whatever it is told. The story itself is in `script.json`.

use std::net::SocketAddr;

use remit_gateway::NewTask;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Task {
    pub title: String,
    /// The body of `POST /v1/tasks`.
    #[serde(rename = "task")]
    pub opening: Value,
    pub steps: Vec<Step>,
    /// It is told only if someone is there to answer it.
    #[serde(default)]
    needs_a_person: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    /// Told to the reader, and never to Remit.
    pub intent: String,
    pub tool: String,
    pub arguments: Value,
    /// A JSON pointer to the part of the answer that the reader is shown.
    pub quote: Option<String>,
}

pub(super) fn tasks(manual: SocketAddr, for_console: bool) -> serde_json::Result<Vec<Task>> {
    let script = include_str!("script.json").replace("${DESK_WEB}", &manual.to_string());
    let mut tasks: Vec<Task> = serde_json::from_str(&script)?;
    tasks.retain(|task| for_console || !task.needs_a_person);
    Ok(tasks)
}

impl Task {
    pub fn terms(&self) -> serde_json::Result<NewTask> {
        NewTask::deserialize(&self.opening)
    }
}
