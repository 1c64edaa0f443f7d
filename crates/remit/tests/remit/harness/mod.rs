//! A desk, a `remit serve` in front of it, and their callers. All of it is on loopback, in one
//! temporary folder, with an empty environment.

mod agent;
mod local;
mod mcp_desk;
pub mod oauth;
mod server;
mod site;

use std::time::Duration;

pub use agent::{Agent, Reply};
pub use local::LocalClient;
pub use serde_json::{Value, json};
pub use server::Server;
pub use site::{APPROVER_KEY, GLOBEX_APPROVER_KEY, HOST_KEY, OTHER_HOST_KEY, Ran, Site};

/// Only so that a fault fails the test and does not hang it.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, polling).await.unwrap_or_else(|_| panic!("never happened: {what}"));
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// The values of a command's lines that have this label.
pub fn fields<'a>(output: &'a str, label: &str) -> Vec<&'a str> {
    let value = |line: &'a str| line.trim_start().strip_prefix(label)?.strip_prefix(' ');
    output.lines().filter_map(value).map(str::trim).collect()
}

/// One field of each record in a list.
pub fn column<'a>(records: &'a Value, key: &str) -> Vec<&'a str> {
    let records = records.as_array().unwrap_or_else(|| panic!("not a list: {records}"));
    records.iter().map(|record| record[key].as_str().unwrap()).collect()
}

pub fn ticket(id: &str) -> Value {
    json!({ "ticket_id": id })
}

/// To the address that every task's request names.
pub fn mail(subject: &str) -> Value {
    json!({ "to": "alice@wonderland.example", "subject": subject, "body": "Set the scale to 100%." })
}

pub fn mail_to(address: &str) -> Value {
    with(mail(address), json!({ "to": address }))
}

pub fn refund(cents: u64) -> Value {
    json!({ "invoice_id": "INV-1", "cents": cents })
}

/// The body of every task that the tests open: Sam, in support for Acme's printers, unless
/// `changes` says otherwise.
pub fn task(changes: Value) -> Value {
    let sam = json!({
        "user": "sam",
        "tenant": "acme",
        "attributes": { "projects": ["printers"], "groups": ["support"] },
        "request": "Help alice@wonderland.example with ticket A1.",
        "view": "complete",
    });
    with(sam, changes)
}

pub fn granting(tool: &str, max: u32) -> Value {
    json!({ "grants": [{ "tool": tool, "max": max }] })
}

pub fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}
