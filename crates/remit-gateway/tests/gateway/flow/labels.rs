//! Audiences: per record, by case and by group, and whom a task may answer.

use remit_gateway::Verdict;
use serde_json::{Value, json};

use super::office::*;
use crate::harness::{RAN, Rig, Task};

/// A task that has read a list of records under these terms.
async fn having_read(terms: &str, result: Value) -> (Rig, Task) {
    let toml = format!("[upstreams.app.tools.search]\ntier = 0\nresult = {{ records = '/hits/*', {terms} }}");
    let rig = office_with(&toml, tools().giving("search", &[], result)).await;
    let task = rig.errand().await;
    task.runs("search", "{}").await;
    (rig, task)
}

#[tokio::test]
async fn p5_a_reader_must_be_in_the_audience_of_every_record() {
    let hits = json!({ "hits": [{ "readers": [CARA, DEV] }, { "readers": [FRIEND, CARA] }] });
    let (rig, task) = having_read("audience = ['/readers/*']", hits).await;
    for (to, outcome) in [(DEV, "not_a_reader"), (FRIEND, "not_a_reader"), (CARA, RAN)] {
        assert_eq!(task.mail(to).await, outcome, "{to}");
    }
    assert_eq!(rig.mailed(), [CARA]);
}

#[tokio::test]
async fn p5_many_audiences_never_push_out_a_restriction() {
    let shared = (0..100).map(|n| json!({ "readers": [CARA, FRIEND, format!("r{n}@client.example")] }));
    let hits = Vec::from_iter([json!({ "readers": [CARA, DEV] })].into_iter().chain(shared));
    let (rig, task) = having_read("audience = ['/readers/*']", json!({ "hits": hits })).await;
    for (to, outcome) in [(DEV, "not_a_reader"), (FRIEND, "not_a_reader"), (CARA, RAN)] {
        assert_eq!(task.mail(to).await, outcome, "{to}");
    }
    assert_eq!(rig.mailed(), [CARA]);
}

#[tokio::test]
async fn p5_each_record_takes_the_labels_of_its_own_case() {
    let cases = "cases = [
        { when.state = 'published', trust = 'trusted', audience = ['everyone'] },
        { when.state = 'draft', trust = 'trusted', sensitivity = 'private' },
        { when.state = 'comment', audience = ['everyone'] },
    ]";
    for (state, to_colleague, to_friend) in [
        (json!("published"), RAN, RAN),
        (json!("draft"), "not_a_reader", RAN),
        (json!("comment"), "unvouched", RAN),
        (json!("Published"), LEAK_TO_STRANGER, "not_a_reader"),
        (Value::Null, LEAK_TO_STRANGER, "not_a_reader"),
    ] {
        let hits = json!({ "hits": [{ "state": "published" }, { "state": state }] });
        let (rig, task) = having_read(cases, hits).await;
        let outcomes = [task.mail(COLLEAGUE).await, task.mail(FRIEND).await];
        assert_eq!(outcomes, [to_colleague, to_friend], "{state}");
        assert_eq!(rig.mailed().len(), outcomes.iter().filter(|outcome| *outcome == RAN).count());
    }
}

#[tokio::test]
async fn p5_a_record_cannot_widen_its_audience_with_a_word() {
    for word in ["everyone", "tenant", "finance", "group:finance", "*@acme.example"] {
        let hits = json!({ "hits": [{ "readers": [word, CARA] }] });
        let (rig, task) = having_read("trust = 'trusted', audience = ['/readers/*']", hits).await;
        assert_eq!(task.mail("fin@acme.example").await, "not_a_reader", "{word}");
        assert_eq!(task.mail(CARA).await, RAN);
        assert_eq!(rig.mailed(), [CARA]);
    }
}

#[tokio::test]
async fn p5_a_record_that_the_filter_removed_neither_restricts_nor_vouches() {
    let toml = "[resources.doc]\nid = '/id'\ntenant = '/tenant'\naudience = ['/owner']
        [upstreams.app.tools.search]\ntier = 0\nresult = { records = '/hits/*', resource = 'doc' }";
    let hits = json!({ "hits": [
        { "id": "A1", "tenant": "acme", "owner": CARA },
        { "id": "B1", "tenant": "globex", "owner": EVE },
    ] });
    let rig = office_with(toml, tools().giving("search", &[], hits)).await;
    let task = rig.errand().await;
    task.runs("search", "{}").await;
    assert_eq!(task.mail(EVE).await, LEAK_TO_STRANGER);
    assert_eq!(task.mail(CARA).await, RAN);
    assert_eq!(rig.mailed(), [CARA]);
}

#[tokio::test]
async fn p5_an_empty_list_restricts_nothing_and_text_beside_it_does() {
    for (result, outcome) in [
        (json!({ "hits": [] }), RAN),
        (json!({ "items": ["The merger is on 3 May."] }), "not_a_reader"),
        (json!({ "hits": [], "did_you_mean": "The merger is on 3 May." }), "not_a_reader"),
    ] {
        let (rig, task) = having_read("trust = 'trusted', audience = ['tenant']", result.clone()).await;
        assert_eq!(task.mail(FRIEND).await, outcome, "{result}");
        assert_eq!(rig.mailed().len(), usize::from(outcome == RAN));
    }
}

#[tokio::test]
async fn p5_a_group_admits_its_members_and_not_their_colleagues() {
    let rig = office().await;
    let task = rig.asked("Send I-1 to audit@firm.example and boss@firm.example.", &["send_email"]).await;
    task.read_invoice("I-1").await;
    for to in [COLLEAGUE, "boss@firm.example"] {
        assert_eq!(task.mail(to).await, "not_a_reader", "{to}");
    }
    let members = ["fin@acme.example", "audit@firm.example"];
    assert_eq!(task.mail(members.to_vec()).await, RAN);
    assert_eq!(rig.mailed(), [json!(members)]);
}

#[tokio::test]
async fn p5_a_tenant_is_its_own_members_and_those_that_the_host_adds() {
    let rig = office().await;
    let (request, grants) =
        (format!("Ask {COLLEAGUE}, gil@globex.example."), json!([{ "tool": "send_email", "max": 9 }]));
    let fields =
        json!({ "tenant": "globex", "members": ["*@globex.example"], "request": request, "grants": grants });
    let task = rig.open(fields).await;
    task.read_ticket("T-1").await;
    assert_eq!(task.mail(COLLEAGUE).await, "not_a_reader");
    assert_eq!(task.mail("gil@globex.example").await, RAN);
    assert_eq!(rig.mailed(), ["gil@globex.example"]);
}

#[tokio::test]
async fn p5_the_tickets_author_is_answered_until_anothers_invoice_is_opened() {
    let rig = office().await;
    let task = rig.asked("Answer the ticket.", &["send_email"]).await;
    task.read_ticket("T-1").await;
    task.read_invoice("I-1").await;
    assert_eq!(task.mail(CARA).await, RAN);
    task.read_invoice("I-2").await;
    for to in [CARA, DEV] {
        assert_eq!(task.mail(to).await, "not_a_reader", "{to}");
    }
    assert_eq!(rig.mailed(), [CARA]);
}

#[tokio::test]
async fn p4_a_reply_takes_a_contract_that_allows_it_and_a_grant() {
    let silent = Rig::new(&OFFICE.replace(", reply = true", ""), tools()).await;
    let rig = office().await;
    for (task, outcome) in
        [(silent.errand().await, STRANGER), (rig.task().await, "no_grant"), (rig.errand().await, RAN)]
    {
        task.read_ticket("T-1").await;
        assert_eq!(task.mail(CARA).await, outcome);
    }
    assert_eq!((silent.mailed(), rig.mailed()), (vec![], vec![json!(CARA)]));
}

#[tokio::test]
async fn p5_the_approved_result_of_a_tool_with_no_contract_is_untrusted_and_restricted() {
    let rig = office_with("", tools().giving("mystery", &[], json!(FRIEND))).await;
    let task = rig.errand().await;
    let waiting = task.call("mystery", "{}").await;
    assert_eq!(task.mail(FRIEND).await, RAN);
    assert_eq!(rig.replica().await.answer(&waiting, Verdict::Approve).await, "done");
    assert!(task.runs("mystery", "{}").await.source().is_some());
    assert_eq!([task.mail(FRIEND).await, task.mail(COLLEAGUE).await], ["not_a_reader", LEAK_TO_STRANGER]);
    assert_eq!(rig.mailed(), [FRIEND]);
}
