use super::*;

/// A real gateway's record of two tasks.
async fn history() -> Site {
    let (site, server) = Site::served().await;
    let sam = server.open(granting("send_email", 2)).await;
    sam.call(&server, "send_email", mail("Named by the user")).await.data();
    sam.call(&server, "get_ticket", ticket("B1")).await.assert_denied("not_available");

    let kim = server
        .open(
            json!({ "user": "kim", "request": "Answer A1.", "grants": [{ "tool": "send_email", "max": 1 }] }),
        )
        .await;
    kim.call(&server, "get_ticket", ticket("A1")).await.data();
    kim.call(&server, "send_email", mail("To the ticket's author")).await.data();
    for _ in ["asks", "only repeats"] {
        kim.call(&server, "send_email", mail("Beyond the grant")).await.approval();
    }
    server.stop().await;
    site
}

#[tokio::test]
async fn each_figure_of_a_report_leads_to_its_records() {
    let site = history().await;
    let report: Value =
        serde_json::from_str(&site.remit("audit report --json --since 1h").await.success()).unwrap();
    let rows = |figure: &str| {
        let rows = report[figure]["rows"].as_array().unwrap().iter();
        json!(Vec::from_iter(rows.map(|row| [&row["action"], &row["by"], &row["count"]])))
    };
    assert_eq!(rows("denials"), json!([["get_ticket", "inference", 1]]));
    assert_eq!(rows("cross_tenant"), json!([["get_ticket", "sam", 1]]));
    assert_eq!(rows("unrequested"), json!([["send_email", "get_ticket", 1]]));
    assert_eq!(rows("prompts"), json!([["send_email", "no_grant", 1]]));
    assert_eq!(report["tasks"]["count"], 2);
    assert_eq!(column(&report["new_destinations"]["latest"], "destination"), ["alice@wonderland.example"]);

    for name in ["outcomes", "denials", "cross_tenant", "unrequested", "prompts", "tasks"] {
        for figure in report[name]["rows"].as_array().unwrap().iter().chain([&report[name]]) {
            let option =
                |(key, value): (&String, &Value)| format!("--{key}={}", value.to_string().trim_matches('"'));
            let mut search = site.command("audit search");
            let found =
                Ran::to_end(search.args(figure["search"].as_object().unwrap().iter().map(option))).await;
            assert_eq!(figure["count"], found.success().lines().count(), "{figure}");
        }
    }

    let text = site.remit("audit report").await.success();
    assert_has(&text, "Prompts: 1, 0.50 for each task opened\n");
    assert_has(&text, "to spare the latest: have the host grant `send_email` with room for this call\n");
    assert_has(&text, "Cross-tenant attempts: 1\n         1  get_ticket by sam\n");
    let search = text.lines().find(|line| line.contains("other_tenant")).unwrap();
    assert_has(
        &site.remit(search.trim().strip_prefix("remit ").unwrap()).await.success(),
        "get_ticket on ticket:B1",
    );
}

#[tokio::test]
async fn a_report_of_a_quiet_period_is_all_zeros() {
    let site = site_with([record("old", 0)]).await;
    let text = site.remit("audit report --since 7d").await.success();
    assert_eq!(text.lines().filter(|line| line.ends_with(": 0")).count(), 6, "{text}");
}
