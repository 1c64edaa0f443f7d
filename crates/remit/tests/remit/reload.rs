//! SIGHUP.

use crate::harness::*;

const FORBID_TICKETS: &str = r#"forbid (principal, action == Remit::Action::"read", resource is ticket);"#;

#[tokio::test]
async fn a_reload_binds_open_tasks_and_changes_the_recorded_version() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    sam.call(&server, "get_ticket", ticket("A1")).await.data();
    site.append("policy.cedar", FORBID_TICKETS);
    let logged = server.reload().await;
    sam.call(&server, "get_ticket", ticket("A1")).await.assert_denied("not_available");
    assert_eq!(site.received("get_ticket").len(), 1);

    server.stop().await;
    let records = json!(site.records().await);
    let versions = column(&records, "policy_version");
    assert_ne!(versions.first(), versions.last());
    assert_has(&logged, &format!("the policy version is {}", versions.last().unwrap()));
}

#[tokio::test]
async fn a_bad_reload_changes_nothing() {
    let (site, server) = Site::served().await;
    let sam = server.agent().await;
    site.write("other.key", &"k".repeat(40));
    for (file, from, to, complaint) in [
        ("remit.toml", "tier = 0", "tier = ", "remit.toml:"),
        ("policy.cedar", "resource.project)", "resource.projekt)", "projekt"),
        ("remit.toml", "REMIT_HOST_KEY", "UNSET_KEY", "UNSET_KEY"),
        // Only the desk can show that this one is wrong.
        ("remit.toml", "args.subject", "args.subjekt", "subjekt"),
        ("remit.toml", "[hosts.app]", "[limits]\ndepth = 9\n[hosts.app]", "needs a restart"),
        (
            "remit.toml",
            "[hosts.app]",
            "[credentials]\nkey = { file = 'other.key' }\n[hosts.app]",
            "the root key needs a restart",
        ),
    ] {
        // Each comes with a sound change, which must not take effect either.
        site.restore();
        site.append("policy.cedar", FORBID_TICKETS);
        site.edit(file, from, to);
        let logged = server.reload().await;
        assert_has(&logged, "not reloaded, and nothing has changed");
        assert_has(&logged, complaint);
        assert_eq!(sam.call(&server, "get_ticket", ticket("A1")).await.data()["id"], "A1");
        server.agent().await;
    }
}

#[tokio::test]
async fn p1_removing_a_host_ends_its_tasks() {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 2)).await;
    sam.call(&server, "send_email", mail("Before")).await.data();
    site.edit("remit.toml", "[hosts.app]\nkey = { env = \"REMIT_HOST_KEY\" }", "");
    server.reload().await;
    assert_eq!(sam.call(&server, "send_email", mail("After")).await.status, Some(401));
    assert_eq!(server.api(HOST_KEY, "/v1/tasks", Some(task(json!({})))).await.0, 401);
    assert_eq!(site.subjects_mailed(), ["Before"]);
}
