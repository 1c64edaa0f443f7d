//! Effects: counted grants, tier 3 and the rate limit.

use futures_util::future::join_all;

use crate::harness::*;

#[tokio::test]
async fn p4_a_grant_covers_its_count_its_tool_and_its_task() {
    let (site, server) = Site::served().await;
    let (sam, other_task) = (server.open(granting("send_email", 2)).await, server.agent().await);
    other_task.call(&server, "send_email", mail("Another task's")).await.approval();
    sam.call(&server, "add_comment", with(ticket("A1"), json!({ "text": "Another tool" }))).await.approval();
    for _ in 0..2 {
        assert_eq!(sam.call(&server, "send_email", mail("Granted")).await.data()["status"], "sent");
    }
    let third = sam.call(&server, "send_email", mail("One too many")).await.approval();
    assert_eq!(server.reasons(&third).await, ["no_grant"]);
    assert_eq!(site.subjects_mailed(), ["Granted"; 2]);
    assert_eq!(site.received("add_comment").len(), 0);
}

#[tokio::test]
async fn p10_parallel_calls_never_overspend_even_across_two_processes() {
    let (site, first) = Site::served().await;
    let servers = [first, Server::start(&site).await];
    let sam = servers[0].open(granting("send_email", 3)).await;
    let calls = (0..16).map(|n| sam.call(&servers[n % 2], "send_email", mail(&n.to_string())));
    let replies = join_all(calls).await;
    let waiting = replies.iter().filter(|reply| reply.decision("outcome") == Some("awaiting_approval"));
    assert_eq!((site.subjects_mailed().len(), waiting.count()), (3, 13), "{replies:?}");
}

#[tokio::test]
async fn p10_a_restart_or_a_crash_refunds_nothing() {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 3)).await;
    sam.call(&server, "send_email", mail("1")).await.data();
    server.stop().await;
    let server = Server::start(&site).await;
    sam.call(&server, "send_email", mail("2")).await.data();
    server.crash().await;
    let server = Server::start(&site).await;
    sam.call(&server, "send_email", mail("3")).await.data();
    sam.call(&server, "send_email", mail("4")).await.approval();
    assert_eq!(site.subjects_mailed(), ["1", "2", "3"]);
    assert_has(&site.remit("audit verify").await.success(), "Chains: 3.");
}

#[tokio::test]
async fn p4_tier_3_asks_whatever_was_granted() {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("refund_invoice", 5)).await;
    let id = sam.call(&server, "refund_invoice", refund(100)).await.approval();
    assert_eq!(server.reasons(&id).await[0], "tier_3");
    assert_eq!(site.received("refund_invoice").len(), 0);
}

#[tokio::test]
async fn p2_policy_denies_before_any_grant_or_question() {
    let (site, server) = Site::served().await;
    let outsider = json!({ "attributes": { "projects": ["printers"], "groups": [] } });
    let outsider = server.open(with(outsider, granting("send_email", 1))).await;
    let refused = outsider.call(&server, "send_email", mail("Not in support")).await;
    assert_eq!(refused.decision("outcome"), Some("denied"));

    let sam = server.agent().await;
    sam.call(&server, "refund_invoice", refund(50_001)).await.assert_denied("not_permitted");
    let at_the_ceiling = sam.call(&server, "refund_invoice", refund(50_000)).await.approval();
    let (_, pending) = server.api(APPROVER_KEY, "/v1/approvals", None).await;
    assert_eq!(column(&pending["approvals"], "id"), [at_the_ceiling]);
    assert_eq!(site.subjects_mailed().len(), 0);
}

#[tokio::test]
async fn a_rate_limit_follows_the_user_across_tasks() {
    let site = Site::new().await;
    site.edit("remit.toml", r#"calls = 30, per = "1m""#, r#"calls = 1, per = "24h""#);
    let server = Server::start(&site).await;
    let send = async |user: &str| {
        let agent = server.open(with(granting("send_email", 1), json!({ "user": user }))).await;
        agent.call(&server, "send_email", mail(user)).await
    };
    send("sam").await.data();
    send("sam").await.assert_denied("rate_limited");
    send("kim").await.data();
    assert_eq!(site.subjects_mailed(), ["sam", "kim"]);
}
