//! The mail tool, against Mailpit and against servers that misbehave.

mod failures;
mod mailpit;
mod secrets;
mod sending;

use serde_json::{Value, json};

use crate::harness::{Rig, Task};

const PASSWORD: &str = "correct-horse-battery";

/// `more` goes on from within `[upstreams.mail.smtp]`.
async fn gateway(server: &str, more: &str) -> Rig {
    let toml =
        format!("[upstreams.mail.smtp]\nserver = '{server}'\nfrom = 'Help <help@acme.example>'\n{more}");
    Rig::start(tempfile::tempdir().unwrap(), &toml, &[("PASSWORD", PASSWORD), ("WRONG", "incorrect-horse")])
        .await
}

async fn granted(rig: &Rig, max: u32) -> Task {
    let request = "Mail jo@example.org, kim@bücher.example and refused@example.org.";
    rig.task(json!({ "request": request, "grants": [{ "tool": "send_email", "max": max }] })).await
}

fn to_jo(more: Value) -> Value {
    let mut mail = json!({ "to": "jo@example.org", "subject": "Hello", "body": "Hello." });
    mail.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    mail
}
