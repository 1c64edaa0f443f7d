//! An approver's commands, on a data folder and through `--url`.

use super::hosting::{check, with_unknown_operation};
use super::terminal::Terminal;
use crate::harness::*;

const NO_TERMINAL: &str = "needs a person at a terminal";

#[tokio::test]
async fn p6_a_batch_covers_only_the_calls_that_were_shown() {
    for place in 0..2 {
        let (site, server) = Site::served().await;
        let (sam, at) = (server.agent().await, &server.whereabouts()[place]);
        let send = async |subject| sam.call(&server, "send_email", mail(subject)).await;
        let ids = [send("one").await.approval(), send("two").await.approval()];

        let mut refusing = Terminal::start(&site, &format!("approvals approve {} {at}", ids.join(" ")));
        refusing.answer("Approve these 2 calls? [y/N] ", "").await;
        assert_eq!(refusing.exit_code().await, 1);
        assert_eq!(send("one").await.approval(), ids[0]);

        let mut terminal = Terminal::start(&site, &format!("approvals approve --task {} {at}", sam.task));
        let shown = terminal.until("Approve these 2 calls? [y/N] ").await;
        for id in &ids {
            assert_has(&shown, server.approval(id).await["text"].as_str().unwrap());
        }
        let late = send("late").await.approval();
        terminal.press("y\n").await;
        assert_eq!(terminal.exit_code().await, 0);
        assert_eq!(site.subjects_mailed().len(), [0, 2][place], "only a gateway runs them at once");
        send("one").await;
        send("two").await;
        assert_eq!(site.subjects_mailed(), ["one", "two"]);
        assert_eq!(send("late").await.approval(), late);
        assert_has(&site.remit(&format!("approvals --task {} {at}", sam.task)).await.success(), &late);

        assert_eq!(
            site.remit(&format!("approvals deny --task {} {at}", sam.task)).await.success(),
            "Denied.\n"
        );
        send("late").await.assert_denied("declined");
    }
}

#[tokio::test]
async fn p6_always_shows_its_rule_and_then_writes_it() {
    for place in 0..2 {
        let (site, server) = Site::served().await;
        let at = &server.whereabouts()[place];
        let in_project = async || server.open(json!({ "project": "printers" })).await;
        let sam = in_project().await;
        let tier_3 = sam.call(&server, "refund_invoice", refund(1)).await.approval();
        site.remit(&format!("approvals approve {tier_3} --for task {at}"))
            .await
            .fails_with("cannot be allowed");

        let id = sam.call(&server, "send_email", mail("asked")).await.approval();
        let rule = server.approval(&id).await["offers"][1]["rule"].as_str().unwrap().to_owned();
        let mut terminal = Terminal::start(&site, &format!("approvals approve {id} --for project {at}"));
        assert_has(&terminal.answer("Approve this call and this rule? [y/N] ", "y").await, &rule);
        assert_eq!(terminal.exit_code().await, 0);
        sam.call(&server, "send_email", mail("asked")).await;
        in_project().await.call(&server, "send_email", mail("by rule")).await;

        let listed = site.remit(&format!("rules {at}")).await.success();
        assert_has(&listed, &rule);
        site.remit(&format!("rules remove {} {at}", listed.split(' ').next().unwrap())).await.success();
        in_project().await.call(&server, "send_email", mail("asked again")).await.approval();
        assert_eq!(site.subjects_mailed(), ["asked", "by rule"]);
    }
}

#[tokio::test]
async fn p6_watch_asks_about_each_call_and_takes_no_answer_that_was_typed_ahead() {
    for place in 0..2 {
        let (site, server) = Site::served().await;
        let (sam, line) = (server.agent().await, format!("approvals watch {}", server.whereabouts()[place]));
        let send = async |subject| sam.call(&server, "send_email", mail(subject)).await;
        site.remit(&line).await.fails_with(NO_TERMINAL);
        let mut terminal = Terminal::start(&site, &line);

        // A whole line and half of one. Their echo shows that the terminal holds them.
        terminal.until("Waiting for calls").await;
        terminal.press("y\ny").await;
        terminal.until("y\r\ny").await;
        let skipped = send("skipped").await.approval();
        assert_has(&terminal.answer("Which? ", "").await, r#""subject": "skipped""#);
        terminal.until("Which? ").await;

        // A key that is pressed twice does not answer the next call.
        send("denied").await.approval();
        terminal.press("s\ny\n").await;
        assert_has(&terminal.answer("Which? ", "d").await, r#""subject": "denied""#);
        terminal.until("Denied.").await;
        send("denied").await.assert_denied("declined");

        send("once").await.approval();
        assert_has(&terminal.answer("Which? ", "y").await, r#""subject": "once""#);
        terminal.until(["The call runs when the agent repeats it", "The call has run"][place]).await;
        send("once").await;
        send("class").await.approval();
        assert_has(&terminal.answer("Which? ", "t").await, "  t  Allow up to 10 calls of send_email");
        terminal.until("Approved.").await;
        send("class").await;
        send("unasked").await;

        assert_eq!(site.subjects_mailed(), ["once", "class", "unasked"]);
        assert_eq!(server.approval(&skipped).await["status"], "pending");
        sam.call(&server, "refund_invoice", refund(1)).await.approval();
        terminal.answer("Which? ", "q").await;
        assert_eq!(terminal.exit_code().await, 0);
    }
}

#[tokio::test]
async fn p6_only_a_person_or_a_key_resolves_an_unknown_operation() {
    let (site, server, sam, id) = with_unknown_operation().await;
    for at in server.whereabouts() {
        assert_has(&site.remit(&format!("operations {at}")).await.success(), &format!("{id}  note for sam"));
        site.remit(&format!("operations resolve {id} retry {at}")).await.fails_with(NO_TERMINAL);
    }
    let by_digest = async || {
        let shown = site.remit(&format!("operations show {id}")).await.success();
        format!("operations resolve {id} happened --digest {}", fields(&shown, "digest")[0])
    };
    let of_first_try = by_digest().await;
    site.remit(&of_first_try).await.fails_with("--digest needs --url");

    let mut terminal = Terminal::start(&site, &format!("operations resolve {id} retry"));
    assert_has(&terminal.answer("[y/N] ", "y").await, "Tool: note on bank");
    assert_eq!(terminal.exit_code().await, 0);
    assert_eq!(check(&server, &sam, "note").await["outcome"], "cleared");

    eventually("it lapses again", async || site.remit("operations").await.success().contains(&id)).await;
    site.remit(&format!("{of_first_try} --url {}", server.url)).await.fails_with("the digest is not");
    site.remit(&format!("{} --url {}", by_digest().await, server.url)).await.success();
    assert_has(check(&server, &sam, "note").await["text"].as_str().unwrap(), "has already run");
    assert_eq!(site.remit("operations list").await.success(), "No outcome is unknown.\n");
}

#[tokio::test]
async fn revoking_needs_no_terminal_and_restoring_on_a_data_folder_does() {
    let (site, server) = Site::served().await;
    let (sam, [folder, url]) = (server.agent().await, server.whereabouts());
    let read = async || sam.call(&server, "get_ticket", ticket("A1")).await;
    for at in [&folder, &url] {
        site.remit(&format!("revoke tool get_ticket {at}")).await.success();
        assert_has(&site.remit(&format!("revoke {at}")).await.success(), "tool get_ticket, by ");
        site.remit("restore tool get_ticket").await.fails_with(NO_TERMINAL);
        read().await.assert_denied("switched_off");
        if *at == folder {
            let mut terminal = Terminal::start(&site, "restore tool get_ticket");
            terminal.answer("Restore the tool get_ticket? [y/N] ", "y").await;
            assert_eq!(terminal.exit_code().await, 0);
        } else {
            site.remit(&format!("restore tool get_ticket {at}")).await.success();
        }
        assert_eq!(read().await.data()["id"], "A1");
    }
    site.remit(&format!("revoke tool get_tiket {url}")).await.fails_with("there is no tool");

    let id = sam.call(&server, "refund_invoice", refund(1)).await.approval();
    assert_has(&site.remit("revoke user sam --tenant acme").await.success(), "Waiting calls withdrawn: 1.");
    assert_eq!(server.answer(APPROVER_KEY, &id, "approve").await.0, 409);
    assert_eq!(site.received("refund_invoice").len(), 0);
}

#[tokio::test]
async fn watch_goes_on_when_a_failure_has_passed() {
    let (site, server) = Site::served().await;
    let mut watching = Terminal::start(&site, &format!("approvals watch --url {}", server.url));
    watching.until("Waiting for calls").await;
    site.remit("revoke approver lead").await.success();
    server.agent().await.call(&server, "refund_invoice", refund(1)).await.approval();
    assert!(!watching.until("Trying again").await.contains("refund_invoice"));

    let mut restoring = Terminal::start(&site, "restore approver lead");
    restoring.answer("[y/N] ", "y").await;
    assert_eq!(restoring.exit_code().await, 0);
    watching.answer("Which? ", "y").await;
    watching.until("The call has run").await;
    assert_eq!(site.received("refund_invoice"), [refund(1)]);
}
