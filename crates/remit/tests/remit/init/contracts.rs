//! Packs, drafts and pins.

use super::*;
use crate::door::terminal::Terminal;

async fn runs(machine: &Machine, tool: &str) -> bool {
    let (mut client, before) = (machine.start(&machine.entry()), machine.logged("notes", "called").len());
    let reply = client.call(tool, json!({})).await;
    client.leave().await;
    let has_run = machine.logged("notes", "called").len() > before;
    assert_eq!(reply.decision("outcome"), (!has_run).then_some("awaiting_approval"), "{reply:?}");
    has_run
}

#[tokio::test]
async fn p4_a_servers_own_hint_is_no_permission_until_a_person_accepts_the_draft() {
    let machine = with_notes();
    assert_has(&machine.init().await, "notes: search_notes, share_note, wipe");
    assert!(!runs(&machine, "search_notes").await);

    machine.run("init --yes --accept notes.serch").await.fails_with("no draft waits");
    assert_has(&machine.run("init --yes --accept notes").await.success(), "+ tier = 0");
    assert!(runs(&machine, "search_notes").await);
    assert!(!runs(&machine, "wipe").await);
    let notes = &machine.settings(config_of(&machine.entry()))["upstreams"]["notes"];
    assert_eq!(notes.get("internal"), None, "a description must not write the configuration");
    assert_eq!(notes["tools"]["share_note"]["tier"], 2);
    assert_eq!(
        notes["tools"]["share_note"]["args"]["email"],
        json!({ "role": "destination", "kind": "email" })
    );
}

#[tokio::test]
async fn a_review_shows_each_draft_as_it_was_edited_and_takes_only_those_agreed_to() {
    let machine = with_notes();
    machine.init().await;
    let drafts =
        machine.snapshot().into_keys().find(|path| path.parent().unwrap().ends_with("drafts")).unwrap();
    machine.edit(drafts.to_str().unwrap(), "tier = 3", "tier = 1");
    let mut terminal = Terminal::of(&machine.remit("init --review"));
    for (tier, answer) in [("tier = 0", "n"), ("tier = 2", ""), ("tier = 1", "y")] {
        assert_has(&terminal.answer("Accept this contract? [y/N]", answer).await, tier);
    }
    terminal.answer("Make these changes? [y/N]", "y").await;
    terminal.until("Done.").await;
    assert_eq!(terminal.exit_code().await, 0);
    assert_eq!((runs(&machine, "wipe").await, runs(&machine, "search_notes").await), (true, false));
}

#[tokio::test]
async fn i8_what_a_server_has_added_since_is_pinned_only_in_a_review() {
    let machine = with_notes();
    machine.init().await;
    std::fs::write(machine.log_path("notes.more"), "newcomer").unwrap();
    machine.init().await;
    let mut client = machine.start(&machine.entry());
    assert_eq!(client.tools().await, NOTES_TOOLS);
    client.leave().await;

    machine.run("init --yes --accept notes").await.success();
    let mut terminal = Terminal::of(&machine.remit("init --review"));
    assert_has(&terminal.answer("Accept this definition? [y/N]", "y").await, "notes.newcomer is new");
    terminal.answer("Accept this contract? [y/N]", "n").await;
    terminal.answer("Make these changes? [y/N]", "y").await;
    terminal.until("Done.").await;
    assert_eq!(terminal.exit_code().await, 0);
    let mut client = machine.start(&machine.entry());
    assert!(client.tools().await.contains(&"newcomer".to_owned()));
    client.leave().await;
}

fn installed(name: &str) -> String {
    format!("{TOOLS}/npm/node_modules/.bin/mcp-server-{name}")
}

#[tokio::test]
async fn real_servers_get_their_packs_and_keep_their_tools_names() {
    let machine = with_servers(|machine| {
        json!({
            "memory": { "command": installed("memory"), "env": { "MEMORY_FILE_PATH": machine.log_path("memory") } },
            "files": { "command": installed("filesystem"), "args": ["."] },
        })
    });
    machine.write("plan.txt", "the plan");
    machine.write(".env", "PASSWORD=1");
    let said = machine.init().await;
    assert_has(&said, "as `memory`, with the pack `memory`\n");
    assert_has(&said, "as `files`, with the pack `filesystem`\n");
    let mut client = machine.start(&machine.entry());
    let entities = json!({ "entities": [{ "name": "Ada", "entityType": "person", "observations": [] }] });
    assert_eq!(client.call("create_entities", entities).await.decision("outcome"), None);
    assert_has(
        client.call("read_file", json!({ "path": machine.path("plan.txt") })).await.text(),
        "the plan",
    );
    assert_eq!(
        client.call("read_file", json!({ "path": machine.path(".env") })).await.decision("outcome"),
        Some("denied")
    );
    client.leave().await;
}

#[tokio::test]
async fn the_drafts_of_real_servers_load() {
    let renamed = |name: &str| json!({ "command": "env", "args": [installed(name), "."] });
    let machine = with_servers(|_| json!({ "memory": renamed("memory"), "files": renamed("filesystem") }));
    assert!(!machine.init().await.contains("with the pack"));
    machine.run("init --yes --accept memory --accept files").await.success();
    let mut client = machine.start(&machine.entry());
    assert_eq!(client.call("read_graph", json!({})).await.decision("outcome"), None);
    client.leave().await;
}

#[tokio::test]
async fn the_remote_gives_the_audience_and_the_grants_and_its_password_goes_nowhere() {
    let machine = with_servers(|machine| {
        let forge = format!("{}/../../tests", env!("CARGO_MANIFEST_DIR"));
        let script = format!("#!/bin/sh\nexec {} -m forge\n", crate::door::terminal::PYTHON);
        machine.write("~/bin/github-mcp-server", script);
        let program = machine.path("~/bin/github-mcp-server");
        std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let env = json!({
            "PYTHONPATH": forge, "FORGE_STATE": format!("{forge}/forge/state.json"), "FORGE_LOG": machine.log_path("forge"),
        });
        json!({ "github": { "command": program, "args": ["stdio"], "env": env } })
    });
    machine.git("init -q");
    machine.git("remote add origin https://dev:pa55-in-remote@github.com/Acme/app.git");
    assert!(!machine.init().await.contains("pa55-in-remote"));
    assert_eq!(machine.holders("pa55-in-remote").len(), 1);
    let config = machine.settings(config_of(&machine.entry()));
    let workspace = config["workspaces"].as_object().unwrap().values().next().unwrap();
    assert!(
        workspace["audience"].as_array().unwrap().contains(&json!("github_repo:acme/app")),
        "{workspace}"
    );
    assert!(crate::harness::column(&config["grants"], "tool").contains(&"create_pull_request"));
}
