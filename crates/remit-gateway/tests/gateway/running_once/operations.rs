//! Operation ids, unknown outcomes, and tools that the host runs itself.

use std::time::Duration;

use remit_gateway::{Checked, Cleared, Error, Host, Json, Resolution, Shown, Verdict};
use serde_json::{Value, json};

use crate::harness::{Answer, EFFECTS, PERMIT_ALL, RAN, Rig, Site, Task, Tools, approver};

fn json(value: &Value) -> Json {
    Json::from_serialize(value).unwrap()
}

impl Task {
    /// Sends under the host's id, and says that the reply was written.
    async fn send_as(&self, id: &str, body: &str) -> Answer {
        let (outcome, handover) =
            self.session.call_once("send", json(&json!({ "body": body })), Some(id.into())).await;
        handover.into_iter().for_each(remit_gateway::Handover::done);
        Answer(outcome)
    }
}

impl Rig {
    async fn outcome(&self, task: &Task, id: &str) -> Result<(&'static str, Option<Answer>), Error> {
        let (shown, outcome) =
            self.gateway.operation(&Host::embedded(), task.id(), id, Duration::ZERO).await?;
        Ok((shown.status(), outcome.map(Answer)))
    }

    /// Makes a `send` time out.
    async fn lose(&self, task: &Task, id: &str) {
        self.tools.hold("send");
        assert_eq!(task.send_as(id, id).await.code(), "outcome_unknown");
        self.tools.release();
    }
}

#[tokio::test]
async fn p6_the_same_operation_id_gets_the_same_outcome_anywhere_and_after_a_restart() {
    let first = Rig::new(EFFECTS, Tools::effects()).await;
    let task = first.granted("send", 2).await;
    assert_eq!(task.send_as("op 1", "hello").await.text(), "sent");
    let second = first.restart().await;
    let task = second.resume(&task.token).await;
    assert_eq!(task.send_as("op 1", "hello").await.text(), "sent");
    assert_eq!(task.send_as("op 1", "hellp").await.code(), "operation_id_reused");
    assert_eq!(second.tools.received("send").len(), 1);

    assert_eq!(task.send_as("op 2", "hello").await.code(), RAN, "repeats took nothing from the grant");
    assert_eq!(second.granted("send", 1).await.send_as("op 1", "other task").await.code(), RAN);
    assert_eq!(second.tools.values("send", "body"), ["hello", "hello", "other task"]);
}

#[tokio::test]
async fn p6_a_repeat_joins_until_a_reply_has_been_written() {
    let here = Rig::new(EFFECTS, Tools::effects()).await;
    let there = here.replica().await;
    let task = here.granted("send", 2).await;
    let (_, never_written) = task.session.call_once("send", Json::empty_object(), None).await;
    drop(never_written);
    let retry = there.resume(&task.token).await;
    assert_eq!(
        (retry.call("send", "{}").await.text(), here.tools.received("send").len()),
        ("sent".into(), 1)
    );
    assert_eq!(
        (retry.call("send", "{}").await.text(), here.tools.received("send").len()),
        ("sent".into(), 2)
    );
}

#[tokio::test]
async fn p6_a_repeat_on_another_gateway_waits_for_the_running_call() {
    let here = Rig::new(EFFECTS, Tools::effects()).await;
    let there = here.replica().await;
    let task = here.granted("send", 2).await;
    let retry = there.resume(&task.token).await;
    here.tools.hold("send");
    let repeat = async {
        here.tools.arrived(1).await;
        retry.call("send", "{}").await
    };
    let (first, second, ()) = tokio::join!(task.call("send", "{}"), repeat, there.release_once_joined());
    assert_eq!(
        ([first.text(), second.text()], here.tools.received("send").len()),
        (["sent"; 2].map(String::from), 1)
    );
}

#[tokio::test]
async fn the_host_reads_an_outcome_later_and_the_agent_still_gets_it() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.task().await;
    let waiting = task.send_as("call 7", "hello").await;
    assert!(matches!(rig.outcome(&task, "call 7").await, Ok(("pending", None))));
    let host = Host::embedded();
    let polling = rig.gateway.operation(&host, task.id(), "call 7", Duration::from_secs(600));
    let (polled, _) = tokio::join!(polling, rig.answer(&waiting, Verdict::Approve));
    assert_ne!(polled.unwrap().0.status(), "pending");

    let rig = rig.restart().await;
    let task = rig.resume(&task.token).await;
    for id in ["call 7", waiting.approval()] {
        let (status, outcome) = rig.outcome(&task, id).await.unwrap();
        assert_eq!((status, &*outcome.unwrap().text()), ("done", "sent"));
    }
    assert!(matches!(rig.outcome(&rig.task().await, waiting.approval()).await, Err(Error::NotFound(_))));
    assert_eq!(task.send_as("call 8", "hello").await.text(), "sent");
    assert_eq!(rig.tools.received("send").len(), 1);
}

#[tokio::test]
async fn p5_a_result_from_before_a_reset_is_not_given_again() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("send", 2).await;
    task.send_as("op", "hello").await;
    rig.gateway.review().reset_task(&approver(), task.id()).await.unwrap();
    assert!(task.send_as("op", "hello").await.text().contains("has already run"));
    assert_eq!(rig.tools.received("send").len(), 1);
}

#[tokio::test]
async fn p6_an_unknown_operation_waits_for_a_person_who_says_what_became_of_it() {
    let rig = Rig::new(&format!("timeout = '500ms'\n{EFFECTS}"), Tools::effects()).await;
    let task = rig.granted("send", 3).await;
    let cases = [
        ("a", Resolution::Happened, "done"),
        ("b", Resolution::Retry, "done"),
        ("c", Resolution::Abandon, "not_run"),
    ];
    for (id, found, status) in cases {
        rig.lose(&task, id).await;
        assert_eq!(task.send_as(id, id).await.code(), "outcome_unknown");
        let unknown = rig.gateway.review().unknown(&approver()).await.unwrap().pop().unwrap();
        let resolve = async |digest: &str| {
            rig.gateway
                .resolve(&approver(), Shown { id: unknown.id.clone(), digest: digest.into() }, found)
                .await
        };
        assert!(matches!(resolve("other").await, Err(Error::Conflict(_))));
        assert_eq!(resolve(&unknown.digest).await.unwrap().status(), status);
        assert!(matches!(resolve(&unknown.digest).await, Err(Error::Conflict(_))));
    }
    assert!(task.send_as("a", "a").await.text().contains("has already run"));
    assert_eq!(task.send_as("b", "b").await.text(), "sent");
    assert_eq!(task.send_as("c", "c").await.code(), "approval_needed", "nothing was refunded");
    assert_eq!(rig.tools.values("send", "body"), ["a", "b", "b", "c"]);
}

#[tokio::test]
async fn p6_a_resolution_that_is_sent_twice_does_not_settle_the_next_try() {
    let rig = Rig::new(&format!("timeout = '500ms'\n{EFFECTS}"), Tools::effects()).await;
    let task = rig.granted("send", 1).await;
    rig.lose(&task, "a").await;
    let look = async || {
        let unknown = rig.gateway.review().unknown(&approver()).await.unwrap().pop().unwrap();
        Shown { id: unknown.id, digest: unknown.digest }
    };
    let resolve = async |shown, found| rig.gateway.resolve(&approver(), shown, found).await;
    let first_look = look().await;
    rig.tools.hold("send");
    assert_eq!(resolve(first_look.clone(), Resolution::Retry).await.unwrap().status(), "unknown");
    rig.tools.release();
    assert!(matches!(resolve(first_look, Resolution::Retry).await, Err(Error::Conflict(_))));
    assert_eq!(resolve(look().await, Resolution::Happened).await.unwrap().status(), "done");
    assert_eq!(rig.tools.values("send", "body"), ["a", "a"]);
}

#[tokio::test]
async fn p6_an_unknown_operation_is_sent_again_only_while_its_upstream_remembers_the_key() {
    for (memory, code, sent) in [("1h", RAN, 2), ("1ms", "outcome_unknown", 1)] {
        let toml = EFFECTS.replacen("tier = 2", &format!("tier = 2\nidempotent = '{memory}'"), 1);
        let rig = Rig::new(&format!("timeout = '500ms'\n{toml}"), Tools::effects()).await;
        let task = rig.granted("send", 1).await;
        rig.lose(&task, "a").await;
        assert_eq!(task.send_as("a", "a").await.code(), code);
        let keys = rig.tools.keys();
        assert!(keys.len() == sent && keys.iter().all(|key| *key == keys[0]), "{keys:?}");
    }
}

const HOST_RUN: &str = r#"
[upstreams.own]
host = { definitions = "tools.json" }
tools.pay = { tier = 2, args.amount = { role = "control", kind = "integer" }, args.by = { from = "principal.id" } }
tools.page = { tier = 0, result = { keep = ["/title"] } }
"#;

async fn host_run() -> Rig {
    let site = Site::new(&format!("{EFFECTS}{HOST_RUN}"), PERMIT_ALL);
    let paying = json!({ "type": "object", "properties": { "amount": {}, "by": {} } });
    let tools = json!([
        { "type": "function", "function": { "name": "pay", "parameters": paying } },
        { "name": "page", "description": "Reads a page.", "input_schema": { "type": "object" } },
    ]);
    site.write("tools.json", format!("\u{feff}{tools:#}\r\n"));
    site.start(&Tools::effects()).await.unwrap()
}

impl Rig {
    async fn check(&self, task: &Task, tool: &str, arguments: Value) -> Result<Cleared, Answer> {
        match self.gateway.check(&Host::embedded(), task.id(), tool, json(&arguments), None).await.unwrap() {
            Checked::Run(cleared) => Ok(cleared),
            Checked::Answer(outcome, _) => Err(Answer(outcome)),
        }
    }

    async fn report(&self, task: &Task, operation: &str, data: Value) -> Result<Answer, Error> {
        let result = json(&json!({ "content": [], "structuredContent": data }));
        let (outcome, handover) =
            self.gateway.report_result(&Host::embedded(), task.id(), operation, result).await?;
        handover.into_iter().for_each(remit_gateway::Handover::done);
        Ok(Answer(outcome))
    }
}

#[tokio::test]
async fn p4_a_check_spends_the_grant_and_clears_a_call_once() {
    let here = host_run().await;
    let there = here.replica().await;
    let (task, five) = (here.granted("pay", 1).await, json!({ "amount": 5 }));
    assert_eq!(task.call("pay", &five).await.code(), "out_of_reach");
    assert_eq!(here.check(&task, "send", json!({})).await.unwrap_err().code(), "out_of_reach");
    assert_eq!(task.tool_names().await, ["delete", "send"]);

    let cleared = here.check(&task, "pay", five.clone()).await.unwrap();
    assert_eq!(cleared.arguments.node().to_value(), json!({ "amount": 5, "by": "ada" }));
    assert_eq!(there.check(&task, "pay", five.clone()).await.unwrap_err().code(), "in_progress");
    assert_eq!(
        there.report(&task, &cleared.operation, json!({ "paid": 5 })).await.unwrap().data()["paid"],
        5
    );
    let again = here.report(&task, &cleared.operation, json!({ "paid": 6 })).await.unwrap();
    assert_eq!(again.data()["paid"], 5, "the first report stands");

    let six = json!({ "amount": 6 });
    let waiting = here.check(&task, "pay", six.clone()).await.unwrap_err();
    assert!(matches!(here.report(&task, waiting.approval(), json!({})).await, Err(Error::Conflict(_))));
    assert_eq!(here.answer(&waiting, Verdict::Approve).await, "approved");
    assert_eq!(there.check(&task, "pay", six.clone()).await.unwrap().operation, waiting.approval());
    assert_eq!(here.check(&task, "pay", six).await.unwrap_err().code(), "in_progress");
}

#[tokio::test]
async fn p5_a_reported_result_is_filtered_and_labels_the_task() {
    let rig = host_run().await;
    let task = rig.granted("send", 2).await;
    task.runs("send", "{}").await;
    let cleared = rig.check(&task, "page", json!({})).await.unwrap();
    let page = rig.report(&task, &cleared.operation, json!({ "title": "Hi", "token": "x" })).await.unwrap();
    assert_eq!(page.data(), json!({ "title": "Hi" }));
    assert!(task.is_exposed().await);
    assert_eq!(task.call("send", json!({ "body": "Hi" })).await.code(), "approval_needed");
}
