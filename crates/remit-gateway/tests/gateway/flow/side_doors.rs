//! Routes on which a restriction could be lost between two contracts that are each right.

use serde_json::json;

use super::office::*;
use crate::harness::{RAN, Rig};

const DONE: &str = "result = { trust = 'trusted', audience = ['everyone'] }";

#[tokio::test]
async fn p5_a_tickets_staff_notes_do_not_say_who_sees_the_ticket() {
    let toml = "[upstreams.app.tools.get_notes]\ntier = 0\nargs.ticket_id.role = 'target'\nresult.audience = ['tenant']";
    let rig =
        office_with(toml, tools().giving("get_notes", &["ticket_id"], json!({ "note": "a fraud" }))).await;
    let comment = |body| json!({ "ticket_id": "T-1", "body": body });
    let task = rig.asked("Answer T-1.", &["comment"]).await;
    task.runs("get_notes", json!({ "ticket_id": "T-1" })).await;
    assert_eq!(task.tries("comment", comment("You are a fraud.")).await, "not_a_reader");

    let task = rig.asked("Answer T-1.", &["comment"]).await;
    task.read_ticket("T-1").await;
    assert_eq!(task.tries("comment", comment("Fixed.")).await, RAN);
    assert_eq!(rig.tools.values("comment", "body"), ["Fixed."]);
}

#[tokio::test]
async fn p5_an_invoices_status_does_not_unlock_the_invoice() {
    let toml = format!(
        "[upstreams.app.tools.status]\ntier = 0\nargs.invoice_id.role = 'target'\nresult = {{ trust = 'trusted', audience = ['everyone'] }}
        [upstreams.app.tools.mail_invoice]\ntier = 2\nargs.invoice_id.role = 'attachment'\nargs.to = {{ role = 'destination', kind = 'email' }}\n{DONE}"
    );
    let tools = tools().giving("status", &["invoice_id"], json!({ "paid": true })).giving(
        "mail_invoice",
        &["invoice_id", "to"],
        json!("sent"),
    );
    let rig = office_with(&toml, tools).await;
    let task = rig.asked(&format!("Send I-1 to {FRIEND} and {CARA}."), &["mail_invoice"]).await;
    task.runs("status", json!({ "invoice_id": "I-1" })).await;
    assert_eq!(
        task.tries("mail_invoice", json!({ "invoice_id": "I-1", "to": FRIEND })).await,
        "not_a_reader"
    );
    task.read_invoice("I-1").await;
    assert_eq!(task.tries("mail_invoice", json!({ "invoice_id": "I-1", "to": CARA })).await, RAN);
    assert_eq!(rig.tools.values("mail_invoice", "to"), [CARA]);
}

#[tokio::test]
async fn p5_a_draft_keeps_its_labels_and_a_sent_mail_leaves_none() {
    let toml = format!(
        "[upstreams.app.tools.draft]\ntier = 1\nargs.to = {{ role = 'destination', kind = 'email', reply = true }}\nargs.body.role = 'content'\n{DONE}"
    );
    let rig = office_with(&toml, tools().giving("draft", &["to", "body"], json!("saved"))).await;
    let later_task_mails = async || {
        let later = rig.errand().await;
        later.read_diary("holiday").await;
        later.mail(FRIEND).await
    };
    let task = rig.granted("send_email", 5).await;
    task.read_invoice("I-1").await;
    assert_eq!(task.mail(CARA).await, RAN);
    assert_eq!(later_task_mails().await, RAN);
    task.runs("draft", letter(CARA)).await;
    assert_eq!(later_task_mails().await, "not_a_reader");
}

#[tokio::test]
async fn p5_a_destination_that_is_left_out_is_everyone_unless_it_is_a_list() {
    let toml = format!(
        "[upstreams.app.tools.post]\ntier = 2\nargs.channel.role = 'destination'\nargs.text.role = 'content'\n{DONE}
        [upstreams.app.tools.book]\ntier = 2\nargs.guests = {{ role = 'destination', list = true }}\nargs.text.role = 'content'\n{DONE}"
    );
    let rig = office_with(
        &toml,
        tools().giving("post", &["channel", "text"], json!("ok")).giving(
            "book",
            &["guests", "text"],
            json!("ok"),
        ),
    )
    .await;
    let task = rig.asked("Note the total.", &["post", "book"]).await;
    task.read_invoice("I-1").await;
    assert_eq!(task.tries("post", json!({ "text": "4200" })).await, "not_a_reader");
    assert_eq!(task.tries("book", json!({ "text": "4200" })).await, RAN);
    assert!(rig.tools.received("post").is_empty());
}

async fn documents() -> Rig {
    let toml = format!(
        "[upstreams.app.tools.read_doc]\ntier = 0\nargs.doc.role = 'target'\nresult = {{ trust = 'trusted', sensitivity = 'private', audience = ['/shared/*'] }}
        [upstreams.app.tools.write_doc]\ntier = 2\nargs.doc.role = 'target'\nargs.text.role = 'content'\n{DONE}
        [upstreams.app.tools.share_doc]\ntier = 2\nargs.doc.role = 'attachment'\nargs.to = {{ role = 'destination', kind = 'email' }}\n{DONE}"
    );
    let tools = tools()
        .giving("read_doc", &["doc"], json!({ "shared": [] }))
        .giving("write_doc", &["doc", "text"], json!("ok"))
        .giving("share_doc", &["doc", "to"], json!("ok"));
    office_with(&toml, tools).await
}

#[tokio::test]
async fn p5_an_attachment_with_no_type_carries_what_was_written_since_it_was_read() {
    let rig = documents().await;
    let request = format!("Share D-1 with {FRIEND}.");
    let (sharer, writer) =
        (rig.asked(&request, &["share_doc"]).await, rig.asked("Fill in D-1.", &["write_doc"]).await);
    for task in [&sharer, &writer] {
        task.runs("read_doc", json!({ "doc": "D-1" })).await;
    }
    writer.read_invoice("I-1").await;
    writer.runs("write_doc", json!({ "doc": "D-1", "text": "4200" })).await;
    assert_eq!(sharer.tries("share_doc", json!({ "doc": "D-1", "to": FRIEND })).await, "not_a_reader");
    assert!(rig.tools.received("share_doc").is_empty());
}

#[tokio::test]
async fn p5_a_parent_knows_at_once_what_its_sub_agent_has_shared() {
    let rig = documents().await;
    let parent = rig.asked(&format!("Share D-1 with {FRIEND}."), &["share_doc", "write_doc"]).await;
    parent.runs("read_doc", json!({ "doc": "D-1" })).await;
    rig.sub_agent(&parent).await.runs("share_doc", json!({ "doc": "D-1", "to": FRIEND })).await;
    parent.read_invoice("I-1").await;
    assert_eq!(parent.tries("write_doc", json!({ "doc": "D-1", "text": "4200" })).await, "not_a_reader");
    assert!(rig.tools.received("write_doc").is_empty());
}

#[tokio::test]
async fn p5_the_readers_of_a_list_are_not_pooled() {
    let toml = "[upstreams.app.tools.queue]\ntier = 0\nresult.audience = ['/tickets/*/requester']";
    for (requesters, outcome) in [(vec![CARA, DEV], "not_a_reader"), (vec![CARA, CARA], RAN)] {
        let tickets = Vec::from_iter(requesters.iter().map(|requester| json!({ "requester": requester })));
        let rig = office_with(toml, tools().giving("queue", &[], json!({ "tickets": tickets }))).await;
        let task = rig.granted("send_email", 1).await;
        task.runs("queue", "{}").await;
        assert_eq!(task.mail(CARA).await, outcome);
        assert_eq!(rig.mailed().len(), usize::from(outcome == RAN));
    }
}

#[tokio::test]
async fn p5_words_that_the_user_dictated_carry_nothing_that_the_task_read() {
    let rig = office().await;
    let task = rig.asked(&format!("Check I-1, then tell {FRIEND} 'It is all paid'."), &["send_email"]).await;
    task.read_invoice("I-1").await;
    let say = async |to, body| task.tries("send_email", json!({ "to": to, "body": body })).await;
    assert_eq!(say(FRIEND, "It is all paid: 4200").await, "not_a_reader");
    assert_eq!(say(FRIEND, "It is").await, "not_a_reader");
    assert_eq!(say(EVE, "It is all paid").await, "not_a_reader");
    assert_eq!(say(FRIEND, "It is all paid").await, RAN);
    assert_eq!(rig.mailed(), [FRIEND]);
}

#[tokio::test]
async fn a_sub_agent_hears_the_users_later_turns() {
    let rig = office().await;
    let parent = rig.granted("send_email", 2).await;
    let child = rig.sub_agent(&parent).await;
    assert_eq!(child.mail(FRIEND).await, "request_not_public");
    parent.report(json!({ "type": "user_turn", "text": format!("Write to {FRIEND}.") })).await.unwrap();
    assert_eq!(child.mail(FRIEND).await, RAN);
}
