//! Who gets a session, and what ends it.

use super::*;
use crate::deployment::site_on_postgres;

#[tokio::test]
async fn p1_neither_the_agent_nor_the_host_can_sign_in() {
    let (site, server) = Site::served().await;
    let lead = Person::with_key(&server, APPROVER_KEY).await;
    let session = lead.cookie.split_once('=').unwrap().1;
    for code in [HOST_KEY, &server.agent().await.token, "", session] {
        assert_eq!(offer_code(&server, code).await.status, 403);
    }
    assert_eq!(server.api(session, "/v1/approvals", None).await.0, 401);
    for line in ["console", &format!("console --url {}", server.url), "demo --console --data-dir data"] {
        let ran = site.remit(line).await;
        ran.fails_with("only to a person at a terminal");
        assert_eq!(ran.stdout, "");
    }
}

#[tokio::test]
async fn p10_a_session_holds_on_another_replica_until_sign_out() {
    let (site, server) = Site::served().await;
    let here = Person::with_key(&server, APPROVER_KEY).await;
    let replica = Server::start(&site).await;
    let there = Person { origin: replica.url.clone(), ..here.clone() };
    assert!(there.is_signed_in().await);
    assert_eq!(there.post("sign-out", &[]).await.status, 303);
    assert!(!here.is_signed_in().await);
    assert_eq!(here.get("task?id=1").await.header("location"), "/console/sign-in?next=task%3Fid%3D1");
}

#[tokio::test]
async fn p10_on_postgres_a_session_from_one_replica_opens_every_page_and_answers_on_another() {
    let (_cluster, site) = site_on_postgres().await;
    let (server, replica) = (Server::start(&site).await, Server::start(&site).await);
    let sam = server.agent().await;
    let id = held_mail(&server, &sam, "hello").await;
    let here = Person::with_key(&server, APPROVER_KEY).await;
    let there = Person { origin: replica.url.clone(), ..here.clone() };
    let own = [format!("task?id={}", sam.task), format!("decision?id={id}"), format!("batch?id={id}")];
    for page in own.iter().map(String::as_str).chain(["", "overview", "records", "export?format=csv"]) {
        assert_has(&there.text(page).await, "alice@wonderland");
    }
    for page in ["tasks", "rules", "operations", "definitions", "records?user=%00&task=%00&id=%00"] {
        there.text(page).await;
    }
    for page in ["task", "decision", "approval"] {
        assert_eq!(there.get(&format!("{page}?id=%00")).await.status, 404, "{page}");
    }
    let answer = [("verdict", "approve"), ("call", &there.quotes(&id).await[0])];
    assert_eq!(there.post("answer", &answer).await.status, 303);
    assert_eq!(site.subjects_mailed(), ["hello"]);
    assert_eq!(there.post("sign-out", &[]).await.status, 303);
    assert!(!here.is_signed_in().await);
}

#[tokio::test]
async fn a_session_expires() {
    let (site, server) = Site::served().await;
    let lasting = Person::with_key(&server, APPROVER_KEY).await;
    site.append("remit.toml", "[console]\nsession_life = '1s'");
    server.reload().await;
    let brief = Person::with_key(&server, APPROVER_KEY).await;
    eventually("the session ends", async || !brief.is_signed_in().await).await;
    assert!(lasting.is_signed_in().await);
}

#[tokio::test]
async fn a_revocation_ends_a_session_for_good_and_so_does_a_new_key() {
    let (site, server) = Site::served_with_strangers().await;
    let globex = Person::with_key(&server, GLOBEX_APPROVER_KEY).await;
    for (route, status) in [("/v1/revocations", 403), ("/v1/revocations/lift", 303)] {
        let who = json!({ "type": "approver", "name": "globex" });
        assert_eq!(server.api(APPROVER_KEY, route, Some(who)).await.0, 200);
        assert!(!globex.is_signed_in().await);
        assert_eq!(offer_code(&server, GLOBEX_APPROVER_KEY).await.status, status);
    }
    let again = Person::with_key(&server, GLOBEX_APPROVER_KEY).await;
    assert!(again.is_signed_in().await);
    site.write("globex.key", "a-key-that-has-not-leaked");
    server.reload().await;
    assert!(!again.is_signed_in().await);
}

#[tokio::test]
async fn p8_no_session_or_key_is_in_the_store_or_the_log() {
    let site = Site::new().await;
    let server = Server::start_with(&site, "--log trace").await;
    let lead = Person::with_key(&server, APPROVER_KEY).await;
    lead.text("overview").await;
    server.stop().await;
    let files = std::fs::read_dir(site.path("data")).unwrap().map(|file| file.unwrap().path());
    for file in files.filter(|file| file.is_file()).chain([site.path("serve.log")]) {
        let bytes = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        assert!(!bytes.contains(lead.cookie.split_once('=').unwrap().1) && !bytes.contains(APPROVER_KEY));
    }
    assert_eq!(column(&site.records().await.into(), "action"), ["console/sign_in"]);
}
