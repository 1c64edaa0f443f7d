//! A task's client, which repeats each call until it has a final answer, and notes what it was told.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::dice::Dice;
use super::evidence::{Call, Ending, Expected, Grant, Story};
use super::requests::{Answer, Message};
use super::tally::Event;
use super::{Run, bank, person};
use crate::harness::{Agent, HOST_KEY, Reply};

const REVISION: &str = "2026-07-28";

pub struct Task<'a> {
    run: &'a Run,
    pub dice: Dice,
    serial: u64,
    token: String,
    story: Mutex<Story>,
}

/// A final answer, or one that waits for a person.
enum Told {
    Result(Value),
    /// It has run, and its result is not to be had.
    Ran,
    Waiting {
        approval: String,
        may_have_happened: bool,
    },
    Declined,
}

impl<'a> Task<'a> {
    pub async fn open(run: &'a Run, dice: Dice, serial: u64, grant: Grant, payees: &[&str]) -> Self {
        let terms = json!({
            "tool": grant.tool, "max": grant.max, "caps": { "cents": grant.cap }, "values": { "to": payees },
        });
        let body = json!({ "user": "sam", "tenant": "acme", "view": "complete", "grants": [terms] });
        let Agent { task, token } = Agent::from(run.balancer.api(HOST_KEY, "/v1/tasks", Some(&body)).await);
        let story = Story { task, grant, calls: Vec::new(), audiences: Vec::new(), shown: Value::Null };
        Self { run, dice, serial, token, story: Mutex::new(story) }
    }

    pub fn into_story(self) -> Story {
        self.story.into_inner().unwrap()
    }

    /// Its memo, which no other call has, is how the upstream's log knows it.
    pub fn payment(&self, tool: &'static str, to: &str, expected: Expected) -> Call {
        let memo = format!("task {} call {}", self.serial, self.dice.below(u64::MAX));
        let arguments = json!({ "to": to, "memo": memo, "cents": 1 + self.dice.below(100) });
        Call { tool, arguments, expected, ending: Ending::Waiting }
    }

    /// Leaves it waiting if Remit asks for a person.
    pub async fn pay(&self, call: Call) -> Ending {
        let told = self.call_with_id(call.tool, &call.arguments).await;
        self.note(call, told)
    }

    /// Goes on repeating the call while a person answers it.
    pub async fn pay_with_approval(&self, call: Call, is_yes: bool) {
        let repeat = async || self.call_with_id(call.tool, &call.arguments).await;
        let mut told = repeat().await;
        while let Told::Waiting { approval, .. } = &told {
            told = tokio::join!(person::answer(self.run, approval, is_yes), repeat()).1;
            if matches!(told, Told::Waiting { .. }) {
                told = repeat().await;
            }
        }
        self.note(call, told);
    }

    /// Hangs up once the upstream has the call. It repeats only when it was never given an outcome.
    pub async fn pay_without_id(&self, call: Call) {
        let (mut backoff, mut log) = (self.run.balancer.backoff(), self.run.bank.log.subscribe());
        let (body, headers) = (request(call.tool, &call.arguments, None), headers(call.tool));
        let message = Message { key: &self.token, path: "/mcp", headers: &headers, body: Some(&body) };
        let mut is_impatient = true;
        loop {
            let cue = async {
                if !is_impatient {
                    std::future::pending::<()>().await;
                }
                log.wait_for(|log| log.memos.contains(call.memo())).await.unwrap();
                is_impatient = false;
                self.run.tally.count(Event::HangUpsWithoutId);
            };
            match understand(self.run.balancer.send_and_hang_up(&message, cue).await) {
                None | Some(Told::Waiting { may_have_happened: true, .. }) => backoff.before_retry().await,
                Some(told) => {
                    self.note(call, told);
                    return;
                }
            }
        }
    }

    /// Reads a record that only the auditor and `about` may have.
    pub async fn read(&self, about: &str) {
        let arguments = json!({ "about": about, "memo": format!("task {} on {about}", self.serial) });
        let Told::Result(record) = self.call_with_id(bank::READ, &arguments).await else {
            panic!("the read of {arguments} gave no result");
        };
        self.story.lock().unwrap().audiences.push(serde_json::from_value(record["readers"].clone()).unwrap());
    }

    async fn call_with_id(&self, tool: &str, arguments: &Value) -> Told {
        let (body, headers) = (request(tool, arguments, arguments["memo"].as_str()), headers(tool));
        let message = Message { key: &self.token, path: "/mcp", headers: &headers, body: Some(&body) };
        let (send, mut backoff) = (|| self.run.balancer.send(&message), self.run.balancer.backoff());
        loop {
            let answer = match self.dice.below(10) {
                0 => tokio::select! { answer = send() => answer, () = self.dice.pause(100) => None },
                1 => tokio::join!(send(), send()).0,
                // The reply is written, and lost on its way.
                2 => send().await.and(None),
                _ => send().await,
            };
            match understand(answer) {
                Some(told) => return told,
                None => backoff.before_retry().await,
            }
        }
    }

    fn note(&self, call: Call, told: Told) -> Ending {
        let ending = match told {
            Told::Result(result) => {
                assert_eq!(result["memo"], call.memo(), "it was given another call's result");
                Ending::Done
            }
            Told::Ran => Ending::Done,
            Told::Waiting { .. } => Ending::Waiting,
            Told::Declined => Ending::Declined,
        };
        self.story.lock().unwrap().calls.push(Call { ending, ..call });
        ending
    }
}

fn request(tool: &str, arguments: &Value, id: Option<&str>) -> Value {
    let mut meta = json!({
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    if let Some(id) = id {
        meta["dev.remit/operation"] = json!(id);
    }
    let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })
}

fn headers(tool: &str) -> [(&str, &str); 3] {
    [("mcp-protocol-version", REVISION), ("mcp-method", "tools/call"), ("mcp-name", tool)]
}

/// `None` calls for another try. No fault excuses an answer that is not listed here.
fn understand(answer: Answer) -> Option<Told> {
    let (status, message) = answer?;
    let reply = Reply { status: Some(status), message };
    match (reply.decision("outcome"), reply.decision("code")) {
        (None, _) => Some(Told::Result(reply.data().clone())),
        (Some("ran"), _) | (_, Some("ran_unrecorded")) => Some(Told::Ran),
        (Some("unavailable"), _) => None,
        (Some("awaiting_approval"), _) => Some(Told::Waiting {
            approval: reply.approval(),
            may_have_happened: reply.text().contains("may already have happened"),
        }),
        (_, Some("declined")) => Some(Told::Declined),
        _ => panic!("unexpected: {reply:?}"),
    }
}
