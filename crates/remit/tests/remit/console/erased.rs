//! Pages about what was forgotten, or is past its retention.

use super::*;

#[tokio::test]
async fn what_was_forgotten_is_on_no_page_and_is_said_to_be_erased() {
    let (site, server) = Site::served().await;
    let (sam, lead) = (server.agent().await, Person::with_key(&server, APPROVER_KEY).await);
    let id = held_mail(&server, &sam, "hello").await;
    let decision = server.approval(&id).await["decision"].as_str().unwrap().to_owned();
    let own = [format!("approval?id={id}"), format!("decision?id={decision}")];
    let pages = [&own[..], &[format!("task?id={}", sam.task), "records".into(), "overview".into()]].concat();
    for page in &pages {
        assert_has(&lead.text(page).await, "alice@wonderland");
    }
    site.remit(&format!("forget --task {} --yes", sam.task)).await.success();
    for page in &pages {
        let text = lead.text(page).await;
        assert!(!text.contains("alice@wonderland"), "{page}");
        assert_eq!(text.contains("Its content was erased"), own.contains(page), "{page}");
    }
}

#[tokio::test]
async fn a_user_whom_another_process_forgot_is_named_on_no_page() {
    let (site, server) = Site::served().await;
    let agent = server.open(json!({ "user": "zebedee" })).await;
    agent.call(&server, "get_ticket", ticket("B1")).await;
    server.api(&agent.token, "/v1/calls", Some(json!({ "tool": "no such tool" }))).await;
    let (lead, task) = (Person::with_key(&server, APPROVER_KEY).await, format!("task?id={}", agent.task));
    let pages = [&task, "tasks", "records", "overview"];
    for page in pages {
        assert_has(&lead.text(page).await, "zebedee");
    }
    site.remit("forget --user zebedee --yes").await.success();
    for page in pages {
        let text = lead.text(page).await;
        assert!(!text.contains("zebedee") && text.contains("someone"), "{page}");
        assert_eq!(text.contains("An unnamed call"), page != "tasks", "{page}");
    }
    assert_has(&lead.text(&task).await, "recipients erased");
}

#[tokio::test]
async fn a_page_links_only_to_an_erasure_that_its_viewer_may_open() {
    let (site, server) = Site::served_with_strangers().await;
    let hank = server.open(json!({ "user": "hank", "tenant": "globex" })).await;
    let call = json!({ "tool": "get_ticket", "arguments": ticket("A1") });
    let (_, denied) = server.api(&hank.token, "/v1/calls", Some(call)).await;
    let page = format!("decision?id={}", denied["decision"].as_str().unwrap());
    let lead = Person::with_key(&server, APPROVER_KEY).await;
    let globex = Person::with_key(&server, GLOBEX_APPROVER_KEY).await;
    site.append("remit.toml", "[retention]\ndetails = '1s'\nevery = '1s'");
    server.reload().await;
    eventually("it is erased", async || lead.text(&page).await.contains("See the erasure")).await;
    let text = globex.text(&page).await;
    assert!(text.contains("Its content was erased") && !text.contains("See the erasure"), "{text}");
}
