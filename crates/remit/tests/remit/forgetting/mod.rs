//! `remit forget`, retention and checkpoints. Each test looks at the bytes of the data folder.

mod checkpoints;
mod retention;

use crate::deployment::site_on_postgres;
use crate::door::terminal::Terminal;
use crate::harness::*;

const WORKSPACE: &str = "[workspaces.project]\nroot = 'project'";

/// Whether any file in the data folder has these bytes.
fn is_stored(site: &Site, text: &str) -> bool {
    let files = std::fs::read_dir(site.path("data")).unwrap().map(|entry| entry.unwrap().path());
    files
        .map(|file| std::fs::read(file).unwrap_or_default())
        .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

async fn served(more_toml: &str) -> (Site, Server) {
    let site = Site::new().await;
    let server = serve(&site, more_toml).await;
    (site, server)
}

async fn serve(site: &Site, more_toml: &str) -> Server {
    std::fs::create_dir(site.path("project")).unwrap();
    site.append("remit.toml", &format!("{WORKSPACE}\n{more_toml}"));
    site.append("policy.cedar", r#"permit (principal, action == Action::"write_file", resource);"#);
    Server::start(site).await
}

/// A task that leaves `word` in its request, attributes, a grant, an outside read, a mail, a refusal, an approval
/// that waits and a diff. It reads ticket A1 first.
async fn busy(server: &Server, user: &str, word: &str) -> Agent {
    let opening = json!({
        "user": user,
        "request": format!("Help alice@wonderland.example with A1, {word}."),
        "attributes": { "projects": ["printers"], "groups": ["support", word] },
        "grants": [
            { "tool": "send_email", "max": 1 },
            { "tool": "fetch_url", "max": 1, "values": { "url": [format!("https://{word}.example/")] } },
        ],
    });
    let agent = server.open(opening).await;
    agent.call(server, "get_ticket", ticket("A1")).await.data();
    agent.call(server, "send_email", mail(word)).await.data();
    agent.call(server, "get_ticket", ticket(word)).await.decision("id").unwrap();
    agent.call(server, &format!("no_{word}"), json!({})).await.decision("id").unwrap();
    agent.call(server, "send_email", mail_to(&format!("{word}@outside.example"))).await.approval();
    let read = json!({ "type": "read", "source": word, "audience": [format!("{word}@reader.example")] });
    server.report(&agent, read).await;
    let file = json!({ "path": format!("{}.txt", user.len()), "content": format!("{word} ").repeat(2000) });
    assert_has(agent.call(server, "write_file", file).await.text(), "Wrote");
    agent
}

async fn forget(site: &Site, subject: &str) -> Value {
    serde_json::from_str(&site.remit(&format!("forget {subject} --yes --json")).await.success()).unwrap()
}

async fn verify_against_before(site: &Site) -> String {
    let key = site.remit("audit checkpoint --public-key").await.success();
    site.remit(&format!("audit verify --key {} --checkpoint before", key.trim())).await.success()
}

#[tokio::test]
async fn p9_a_forgotten_user_is_nowhere_in_the_data_folder_and_the_record_verifies() {
    let (site, server) = served("").await;
    let (zebedee, _) = (busy(&server, "zebedee", "quokka").await, busy(&server, "sam", "wombat").await);
    server.sub_agent(&zebedee).await;
    site.remit("audit index").await.success();
    site.remit("audit checkpoint --out before").await.success();
    assert!(is_stored(&site, "quokka") && is_stored(&site, "zebedee"));

    let report = forget(&site, "--user zebedee").await;
    assert!(!is_stored(&site, "quokka") && !is_stored(&site, "zebedee"));
    assert_eq!(column(&report["copies"], "kind"), ["message", "file"]);
    assert_eq!(report["copies"][0]["places"], json!(["alice@wonderland.example"]));
    assert_eq!([&report["counts"]["tasks_ended"], &report["counts"]["approvals_withdrawn"]], [2, 1]);
    assert_has(&report["elsewhere"].to_string(), "backups");

    // The gateway still has the task in memory, and stores what it can when it stops.
    zebedee.call(&server, "get_ticket", ticket("quokka")).await.assert_ended();
    let waiting = server.api(APPROVER_KEY, "/v1/approvals", None).await.1;
    assert_eq!(column(&waiting["approvals"], "user"), ["sam"]);
    server.stop().await;
    assert!(!is_stored(&site, "quokka") && !is_stored(&site, "zebedee"));
    assert!(is_stored(&site, "wombat wombat"));
    assert_has(&verify_against_before(&site).await, "Recorded erasures account for");
    site.remit("forget --user zebedee --yes").await.fails_with("nothing that is stored matches the user");
}

#[tokio::test]
async fn p9_a_forgotten_task_is_nowhere_and_its_record_still_says_who_did_what() {
    let (site, server) = served("").await;
    let (forgotten, other) =
        (busy(&server, "sam", "quokka").await, server.open(granting("send_email", 1)).await);
    forget(&site, &format!("--task {}", forgotten.task)).await;
    assert!(!is_stored(&site, "quokka"));
    other.call(&server, "send_email", mail("Still here")).await.data();
    server.stop().await;
    assert!(!is_stored(&site, "quokka"));

    let records = site.records().await;
    let changed = records.iter().find(|record| record["outcome"] == "changed").unwrap();
    assert_eq!([&changed["principal"], &changed["action"]], ["sam", "write_file"]);
    let erasure = records.iter().find(|record| record["id"] == changed["erased"]).unwrap();
    assert_eq!([&erasure["action"], &erasure["reason"]], ["forget", "task"]);
    site.remit(&format!("undo {}", changed["id"].as_str().unwrap())).await.fails_with("was erased");
    assert_has(&site.remit("audit verify").await.success(), "whole");
}

#[tokio::test]
async fn p5_forgetting_a_resource_erases_what_its_readers_stored_and_loosens_nothing() {
    let (site, server) = served("").await;
    let (reader, bystander) =
        (busy(&server, "sam", "quokka").await, server.open(granting("send_email", 1)).await);
    bystander.call(&server, "send_email", mail("wombat")).await.data();
    let report = forget(&site, "--resource ticket:A1").await;
    assert_eq!([&report["counts"]["tasks"], &report["counts"]["tasks_ended"]], [1, 0]);
    assert!(
        !is_stored(&site, "ticket:A1") && !is_stored(&site, "quokka quokka") && is_stored(&site, "wombat")
    );

    let shown = server.shown(&reader).await;
    assert_eq!((&shown["status"], &shown["exposed"]), (&json!("open"), &json!(true)));
    let again = reader.call(&server, "send_email", mail("One too many")).await.approval();
    assert!(server.reasons(&again).await.contains(&"no_grant".to_owned()));
    let on_file = json!({ "tenant": "*", "on": "project:3.txt" });
    let labels = server.api(APPROVER_KEY, "/v1/labels/show", Some(on_file)).await.1;
    assert_has(labels["labels"][0]["exposed_by"].as_str().unwrap(), "erased content");
    server.stop().await;
    assert!(!is_stored(&site, "with A1, quokka") && !is_stored(&site, "quokka@"));
    assert_eq!(site.subjects_mailed(), ["quokka", "wombat"]);
}

#[tokio::test]
async fn a_resource_is_forgotten_from_a_task_that_only_found_it_in_a_search() {
    let (site, server) = served("").await;
    for (query, word) in [("printer", "quokka"), ("no such ticket", "wombat")] {
        let agent = server.open(granting("send_email", 1)).await;
        agent.call(&server, "search_tickets", json!({ "query": query })).await.data();
        agent.call(&server, "send_email", mail_to(&format!("{word}@outside.example"))).await.approval();
    }
    assert_eq!(forget(&site, "--resource ticket:A1").await["counts"]["tasks"], 1);
    server.stop().await;
    assert!(!is_stored(&site, "quokka") && !is_stored(&site, "ticket:A1") && is_stored(&site, "wombat"));
}

#[tokio::test]
async fn a_large_store_is_written_anew_unless_that_is_declined() {
    use sqlx::Connection;
    let (site, server) = served("").await;
    busy(&server, "sam", "quokka").await;
    busy(&server, "zebedee", "wombat").await;
    server.stop().await;
    let mut writer =
        sqlx::SqliteConnection::connect(site.path("data/remit.db").to_str().unwrap()).await.unwrap();
    sqlx::raw_sql("CREATE TABLE ballast AS SELECT zeroblob(34000000)").execute(&mut writer).await.unwrap();
    writer.close().await.unwrap();
    assert_eq!(forget(&site, "--user zebedee --no-compact").await["storage"], "overwritten");
    assert_eq!(forget(&site, "--user sam").await["storage"], "rewritten");
    assert!(!is_stored(&site, "quokka"));
}

#[tokio::test]
async fn the_report_is_given_even_if_the_file_cannot_be_written_anew() {
    use sqlx::Connection;
    let (site, server) = served("").await;
    busy(&server, "sam", "quokka").await;
    server.stop().await;
    let mut writer =
        sqlx::SqliteConnection::connect(site.path("data/remit.db").to_str().unwrap()).await.unwrap();
    // Only a rewrite makes this index again, and then fails as it would on a full disk.
    let spoil = "CREATE TABLE spoilt (n); INSERT INTO spoilt VALUES (1); CREATE INDEX spoiler ON spoilt (n);
        PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = 'CREATE INDEX spoiler ON spoilt (absent(n))' WHERE name = 'spoiler'";
    sqlx::raw_sql(spoil).execute(&mut writer).await.unwrap();
    writer.close().await.unwrap();
    let run = site.remit("forget --user sam --yes").await;
    assert_has(&run.stdout, "send_email  alice@wonderland.example");
    run.fails_with("fix: run `remit forget --compact`");
}

#[tokio::test]
async fn p9_nothing_is_erased_without_the_key_that_signs_for_it() {
    let (site, server) = served("").await;
    busy(&server, "sam", "quokka").await;
    server.stop().await;
    std::fs::remove_file(site.path("data/remit.key")).unwrap();
    site.remit("forget --user sam --yes").await.fails_with("the root key of this store is not here");
    assert!(is_stored(&site, "quokka quokka"));
}

#[tokio::test]
async fn an_undelivered_webhook_and_a_rule_for_a_project_go_with_their_task_or_user() {
    for by_user in [false, true] {
        let (site, deaf) = (Site::new().await, std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        site.write("hook.txt", &format!("whsec_{}", "a2V5".repeat(8)));
        let url = format!("http://{}/", deaf.local_addr().unwrap());
        let server = serve(&site, &format!("[webhooks.chat]\nurl = '{url}'\nsecret.file = 'hook.txt'")).await;
        let agent = server.open(json!({ "user": "zebedee", "project": "site" })).await;
        let id = agent.call(&server, "send_email", mail_to("quokka@acme.example")).await.approval();
        let always =
            json!({ "verdict": "approve", "digest": server.approval(&id).await["offers"][1]["digest"] });
        assert_eq!(server.api(APPROVER_KEY, &format!("/v1/approvals/{id}"), Some(always)).await.0, 200);
        assert!(is_stored(&site, "approval.pending"));

        let subject = if by_user { "--user zebedee".into() } else { format!("--task {}", agent.task) };
        assert_eq!(forget(&site, &subject).await["counts"]["rules"], 1);
        assert_eq!(server.api(APPROVER_KEY, "/v1/rules", None).await.1["rules"], json!([]));
        server.stop().await;
        assert!(!is_stored(&site, "approval.pending") && !is_stored(&site, "quokka"));
        assert_eq!(is_stored(&site, "zebedee"), !by_user);
    }
}

#[tokio::test]
async fn p10_a_forgotten_user_stays_revoked() {
    let (site, server) = Site::served().await;
    server.agent().await;
    let sam = json!({ "type": "user", "name": "sam", "tenant": "acme" });
    assert_eq!(server.api(APPROVER_KEY, "/v1/revocations", Some(sam)).await.0, 200);
    assert_has(&forget(&site, "--user sam").await["kept"].to_string(), "their revocation");
    assert_eq!(server.api(HOST_KEY, "/v1/tasks", Some(task(json!({})))).await.0, 403);
}

#[tokio::test]
async fn nothing_is_erased_without_a_yes_or_a_single_match() {
    let (site, server) = served("").await;
    busy(&server, "sam", "quokka").await;
    server.open(json!({ "tenant": "globex" })).await;
    site.remit("forget --user sam --yes").await.fails_with("acme, globex; name one\n  fix: pass --tenant");
    for subject in ["--user Sam", "--task 1", "--resource A1", "--resource ticket:A1 --tenant globex"] {
        site.remit(&format!("forget {subject} --yes")).await.fails_with("so nothing was erased");
    }
    assert_eq!(site.remit("forget --yes").await.code, Some(2));
    assert_eq!(site.remit("forget --user sam --task 1 --yes").await.code, Some(2));
    let line = "forget --user sam --tenant acme";
    site.remit(line).await.fails_with("pass --yes");
    assert_has(
        &site.remit(&format!("{line} --dry-run")).await.success(),
        "send_email  alice@wonderland.example",
    );
    for (answer, code) in [("n", 1), ("y", 0)] {
        assert!(is_stored(&site, "quokka quokka"));
        let mut terminal = Terminal::start(&site, line);
        assert_has(&terminal.answer("[y/N]", answer).await, "This would erase, in tenant acme");
        assert_eq!(terminal.exit_code().await, code);
    }
    assert!(!is_stored(&site, "quokka"));
}

#[tokio::test]
async fn p3_a_host_forgets_only_in_its_own_tenants() {
    let site = Site::new().await;
    site.write("other.key", OTHER_HOST_KEY);
    let server = serve(&site, "[hosts.other]\nkey = { file = 'other.key' }\ntenants = ['globex']").await;
    let agent = busy(&server, "zebedee", "quokka").await;
    for (body, status) in [
        (json!({ "tenant": "acme", "user": "zebedee" }), 403),
        (json!({ "tenant": "globex", "task": agent.task }), 404),
        (json!({ "tenant": "globex", "resource": "ticket:A1" }), 404),
        (json!({ "tenant": "globex", "user": "zebedee", "task": agent.task }), 400),
    ] {
        assert_eq!(server.api(OTHER_HOST_KEY, "/v1/forget", Some(body)).await.0, status);
    }
    let body = |dry_run| Some(json!({ "tenant": "acme", "user": "zebedee", "dry_run": dry_run }));
    let preview = server.described(HOST_KEY, "/v1/forget", body(true)).await;
    assert!(is_stored(&site, "quokka quokka"));
    let report = server.described(HOST_KEY, "/v1/forget", body(false)).await;
    assert_eq!((&report["counts"], &report["storage"]), (&preview["counts"], &json!("rewritten")));
    agent.call(&server, "get_ticket", ticket("A1")).await.assert_ended();
    assert!(!is_stored(&site, "quokka") && !is_stored(&site, "zebedee"));
}

#[tokio::test]
async fn a_reader_that_keeps_the_bytes_in_the_log_is_reported_and_compacting_finishes_the_job() {
    use sqlx::Connection;
    let (site, server) = served("").await;
    busy(&server, "sam", "quokka").await;
    let mut reader =
        sqlx::SqliteConnection::connect(site.path("data/remit.db").to_str().unwrap()).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT COUNT(*) FROM tasks").execute(&mut reader).await.unwrap();
    site.remit("forget --user sam --yes").await.fails_with("fix: run `remit forget --compact`");
    reader.close().await.unwrap();
    assert_has(&site.remit("forget --compact").await.success(), "written anew");
    assert!(!is_stored(&site, "quokka"));
}

#[tokio::test]
async fn p9_a_user_is_forgotten_from_every_table_in_postgres() {
    use sqlx::Connection;
    let (cluster, site) = site_on_postgres().await;
    let server = serve(&site, "").await;
    let zebedee = busy(&server, "zebedee", "quokka").await;
    busy(&server, "sam", "wombat").await;
    site.remit("audit index").await.success();
    site.remit("audit checkpoint --out before").await.success();
    assert_eq!(forget(&site, "--user zebedee").await["storage"], "needs_vacuum");
    zebedee.call(&server, "get_ticket", ticket("quokka")).await.assert_ended();
    server.stop().await;

    let mut connection = sqlx::PgConnection::connect(&cluster.url("admin")).await.unwrap();
    let all = sqlx::query_scalar("SELECT CAST(schema_to_xml(current_schema(), true, false, '') AS TEXT)");
    let all: String = all.fetch_one(&mut connection).await.unwrap();
    assert!(all.contains("wombat") && !all.contains("quokka") && !all.contains("zebedee"));
    assert_has(&verify_against_before(&site).await, "Checkpoints that it agrees with: 1.");
}
