//! A viewer sees only their own tenants.

use super::*;

#[tokio::test]
async fn p3_another_tenants_calls_are_on_no_page_and_in_no_search_or_export() {
    let (site, server) = Site::served_with_strangers().await;
    let sam = server.agent().await;
    let id = held_mail(&server, &sam, "hello").await;
    let decision = server.approval(&id).await["decision"].as_str().unwrap().to_owned();
    server.open(json!({ "user": "hank", "tenant": "globex" })).await;
    let lead = Person::with_key(&server, APPROVER_KEY).await;
    let globex = Person::with_key(&server, GLOBEX_APPROVER_KEY).await;

    let lists = [
        "",
        "overview",
        "tasks",
        "records",
        "records?tenant=acme",
        "export?format=csv",
        "export?format=jsonl&tenant=acme",
    ];
    for list in lists {
        let tells = |text: String| text.contains("alice@wonderland") || text.contains(&sam.task);
        assert!(tells(lead.text(list).await), "{list}");
        assert!(!tells(globex.text(list).await), "{list}");
    }
    assert_has(&globex.text("export?format=csv").await, "hank");
    assert_has(&globex.text("pulse").await, "\"count\":0");
    for (page, id) in [("approval", &id), ("batch", &id), ("task", &sam.task), ("decision", &decision)] {
        lead.text(&format!("{page}?id={id}")).await;
        let forbidden = globex.get(&format!("{page}?id={id}")).await;
        let missing = globex.get(&format!("{page}?id={}", "0".repeat(32))).await;
        assert_eq!((forbidden.status, forbidden.text), (404, missing.text), "{page}");
    }
    let answer = [("verdict", "approve"), ("call", &lead.quotes(&id).await[0])];
    assert_eq!(globex.post("answer", &answer).await.status, 404);
    assert!(site.subjects_mailed().is_empty());
}

#[tokio::test]
async fn i8_only_an_approver_of_all_tenants_accepts_a_definition() {
    let (site, server) = Site::served_with_strangers().await;
    site.write("remit.lock", &site.remit("pins export").await.success());
    site.edit("remit.lock", "Read an invoice.", "As it was reviewed.");
    server.reload().await;
    let lead = Person::with_key(&server, APPROVER_KEY).await;
    let globex = Person::with_key(&server, GLOBEX_APPROVER_KEY).await;
    let page = lead.get("definitions").await;
    assert_has(&page.text, "As it was reviewed.");
    assert!(!globex.text("definitions").await.contains("As it was reviewed."));

    let form = [("upstream", "desk"), ("version", page.fields("version")[0])];
    assert_eq!(globex.post("accept", &form).await.status, 409);
    assert_eq!(lead.post("accept", &[("upstream", "desk"), ("version", "00")]).await.status, 409);
    assert_has(&site.remit("pins export").await.success(), "As it was reviewed.");
    assert_eq!(lead.post("accept", &form).await.status, 303);
    assert_has(&site.remit("pins export").await.success(), "Read an invoice.");
}

#[tokio::test]
async fn p3_a_cross_tenant_attempt_does_not_name_the_owner() {
    let (_site, server) = Site::served_with_strangers().await;
    let hank = server.open(json!({ "user": "hank", "tenant": "globex" })).await;
    let call = json!({ "tool": "get_ticket", "arguments": ticket("A1") });
    let (_, denied) = server.api(&hank.token, "/v1/calls", Some(call)).await;
    let globex = Person::with_key(&server, GLOBEX_APPROVER_KEY).await;
    let decision = format!("decision?id={}", denied["decision"].as_str().unwrap());
    for page in [&decision, "export?format=csv", "export?format=jsonl"] {
        let text = globex.text(page).await;
        assert!(text.contains("ticket:A1 belongs to") && !text.contains("acme"), "{text}");
    }
}
