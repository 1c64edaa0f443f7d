//! `remit test --recorded`, on the traffic of a real gateway.

use crate::harness::*;

async fn after_a_days_work() -> Site {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 1)).await;
    sam.call(&server, "get_ticket", ticket("A1")).await.data();
    sam.call(&server, "get_ticket", ticket("A1")).await.data();
    sam.call(&server, "get_ticket", ticket("A2")).await.assert_denied("not_available");
    sam.call(&server, "get_ticket", ticket("B1")).await.assert_denied("not_available");
    sam.call(&server, "send_email", mail("Hello")).await;
    sam.call(&server, "refund_invoice", refund(4000)).await.approval();
    sam.call(&server, "refund_invoice", refund(60_000)).await.assert_denied("not_permitted");
    server.stop().await;
    site
}

async fn decided_again(site: &Site, code: i32) -> String {
    let ran = site.remit("test --recorded").await;
    assert_eq!(ran.code, Some(code), "{}{}", ran.stdout, ran.stderr);
    ran.stdout
}

#[tokio::test]
async fn past_calls_are_decided_again_and_what_differs_is_shown() {
    let site = after_a_days_work().await;
    let (records, requests) = (site.records().await, site.desk.journal().requests().unwrap().len());
    let said = decided_again(&site, 0).await;
    assert_has(&said, "ok    get_ticket: 3 calls decided as before");
    assert_has(&said, "skip  refund_invoice: 1 call not decided again\n      policy reads `cents`");

    for (file, from, to, tool, difference) in [
        (
            "policy.cedar",
            "principal.projects.contains(resource.project) }",
            "resource.project == \"payroll\" }",
            "get_ticket: 2 calls",
            "was permitted at tier 0, and is now denied (read_not_permitted)",
        ),
        (
            "policy.cedar",
            "when { principal.projects.contains(resource.project) }",
            "",
            "get_ticket: 1 call",
            "was denied (read_not_permitted), and is now permitted at tier 0",
        ),
        (
            "policy.cedar",
            "<= 50000",
            "<= 3999",
            "refund_invoice: 1 call",
            "was permitted at tier 3, and is now denied (not_permitted)",
        ),
        (
            "remit.toml",
            "send_email]\ntier = 2",
            "send_email]\ntier = 3",
            "send_email: 1 call",
            "was permitted at tier 2, and is now permitted at tier 3",
        ),
    ] {
        site.restore();
        site.edit(file, from, to);
        let said = decided_again(&site, 1).await;
        assert_has(
            &said,
            &format!("FAIL  {tool} decided otherwise\n      {difference}\n      the latest is decision "),
        );
    }
    assert_eq!((site.records().await, site.desk.journal().requests().unwrap().len()), (records, requests));
}

#[tokio::test]
async fn what_was_not_kept_is_not_guessed() {
    let site = after_a_days_work().await;
    site.edit(
        "remit.toml",
        "attributes.project =",
        "attributes.vip = { type = 'boolean', optional = true }\nattributes.project =",
    );
    site.append("policy.cedar", "forbid (principal, action, resource is ticket) when { resource has vip };");
    let said = decided_again(&site, 0).await;
    assert_has(
        &said,
        "get_ticket: 3 calls not decided again\n      the attribute `vip` of its `ticket` was not kept",
    );

    // Of a ticket, only the attributes that policy can read are kept, and none of another tenant's.
    let records = site.records().await;
    let of_tickets = records.iter().filter(|record| record["action"] == "get_ticket");
    let mut kept = Vec::from_iter(of_tickets.filter_map(|record| record["weighed"].as_str()));
    kept.dedup();
    let project = |id, name| format!(r#"{{"resources":{{"ticket:{id}":{{"project":"{name}"}}}}}}"#);
    assert_eq!(kept, [project("A1", "printers"), project("A2", "payroll")]);
}

#[tokio::test]
async fn no_traffic_is_no_success() {
    let (site, server) = Site::served().await;
    server.stop().await;
    for (line, message) in
        [("test --recorded", "found no call"), ("test --recorded --data-dir none", "--data-dir")]
    {
        let ran = site.remit(line).await;
        assert_eq!(ran.code, Some(2), "{ran:?}");
        assert_has(&ran.stderr, message);
    }
}

#[tokio::test]
async fn what_was_erased_is_gone_from_the_record_and_is_not_decided_again() {
    let site = after_a_days_work().await;
    site.remit("forget --user sam --tenant acme --yes").await.success();
    assert!(site.records().await.iter().all(|record| record.get("weighed").is_none()));
    let ran = site.remit("test --recorded").await;
    assert_eq!(ran.code, Some(2), "{ran:?}");
    assert_has(&ran.stdout, "its record has been erased");
}
