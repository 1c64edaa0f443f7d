//! `remit tasks`.

use crate::harness::*;

#[tokio::test]
async fn list_and_show_say_the_same_on_a_data_folder_and_over_http() {
    let (site, server) = Site::served().await;
    assert_eq!(site.remit("tasks").await.success(), "There are no tasks.\n");
    let sam = server.open(granting("send_email", 2)).await;
    let read = sam.call(&server, "get_ticket", ticket("A1")).await;
    sam.call(&server, "send_email", mail("Hello")).await.data();
    let from = format!("desk/get_ticket (decision {})", read.source());

    for place in server.whereabouts() {
        let listed = site.remit(&format!("tasks list {place}")).await.success();
        assert!(listed.starts_with(&sam.task), "{listed}");
        assert_has(&listed, "open, complete view, exposed  sam of acme\n");

        let shown = site.remit(&format!("tasks show {} {place}", sam.task)).await.success();
        assert_eq!(fields(&shown, "exposed by"), [&from]);
        assert_eq!(
            fields(&shown, "holds"),
            [format!("restricted data from {from}, for the user; upstream:desk; alice@wonderland.example")]
        );
        assert_eq!(fields(&shown, "grant")[0], "send_email from the host, 1 of 2 used");
        site.remit(&format!("tasks show nothing {place}")).await.fails_with("no such task");
    }
}

#[tokio::test]
async fn p10_revoking_stops_a_running_gateways_task_at_its_next_call() {
    let (site, server) = Site::served().await;
    let bystander = server.agent().await;
    for place in server.whereabouts() {
        let sam = server.open(granting("send_email", 9)).await;
        let child = server.sub_agent(&sam).await;
        sam.call(&server, "send_email", mail("Before")).await.data();
        child.call(&server, "get_ticket", ticket("A1")).await.data();

        let revoked = site.remit(&format!("tasks revoke {} {place}", sam.task)).await.success();
        assert_eq!(fields(&revoked, "status"), ["revoked"]);
        let calls = site.calls_received();
        child.call(&server, "get_ticket", ticket("A1")).await.assert_ended();
        sam.call(&server, "send_email", mail("After")).await.assert_ended();
        assert_eq!(site.calls_received(), calls);
        bystander.call(&server, "get_ticket", ticket("A1")).await.data();
    }
    assert_eq!(site.subjects_mailed(), ["Before"; 2]);
}

#[tokio::test]
async fn p1_a_reset_needs_a_terminal_or_an_approvers_key() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    sam.call(&server, "list_invoices", json!({})).await.data();
    let [local, remote] = server.whereabouts().map(|place| format!("tasks reset {} {place}", sam.task));
    site.remit(&local).await.fails_with("this needs a person at a terminal");
    Ran::to_end(site.command(&remote).env("REMIT_APPROVER_KEY", &sam.token)).await.fails_with("approver key");
    assert_eq!(server.shown(&sam).await["exposed"], true);
    assert_eq!(fields(&site.remit(&remote).await.success(), "exposed by"), ["nothing"]);
}

#[tokio::test]
async fn the_list_does_not_call_a_revoked_tasks_sub_agent_open() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    let child = server.sub_agent(&sam).await;
    server.post(&sam, "revoke", json!({})).await;
    assert_has(fields(&site.remit("tasks").await.success(), &child.task)[0], "parent ended");
}
