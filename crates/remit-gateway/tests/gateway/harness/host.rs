//! The host's side of a task that is open.

use remit_gateway::{Accepted, Ending, Error, Host};
use serde_json::{Value, json};

use super::{Rig, Task};

impl Rig {
    pub async fn sub_agent(&self, parent: &Task) -> Task {
        self.open(json!({ "parent": parent.id() })).await
    }
}

impl Task {
    pub fn id(&self) -> &str {
        self.session.task_id()
    }

    /// `event` is the body of `POST /v1/tasks/ID/events`.
    pub async fn report(&self, event: Value) -> Result<Accepted, Error> {
        self.gateway.report(&Host::embedded(), self.id(), serde_json::from_value(event).unwrap()).await
    }

    pub async fn end(&self, ending: Ending) {
        self.gateway.end_task(&Host::embedded(), self.id(), ending).await.unwrap();
    }

    pub async fn shown(&self) -> Value {
        self.gateway.task(&Host::embedded(), self.id()).await.unwrap().to_json().unwrap().node().to_value()
    }

    pub async fn is_exposed(&self) -> bool {
        self.shown().await["exposed"].as_bool().unwrap()
    }
}
