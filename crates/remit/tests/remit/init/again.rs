//! Running it again.

use super::*;

#[tokio::test]
async fn a_second_run_changes_nothing() {
    let machine = agents::with_every_agent();
    machine.init().await;
    let once = machine.snapshot();
    assert_has(&machine.init().await, "nothing to change");
    machine.assert_is(&once);
}

#[tokio::test]
async fn a_new_server_is_added_and_a_persons_edits_are_kept() {
    let machine = with_servers(
        |machine| json!({ "notes": machine.notes("notes", &[]), "unwanted": machine.notes("unwanted", &[]) }),
    );
    machine.init().await;
    let config = config_of(&machine.entry()).to_owned();
    let mut edited: toml_edit::DocumentMut =
        machine.read(&config).replace("max = 200", "max = 7 # plenty").parse().unwrap();
    edited["upstreams"].as_table_mut().unwrap().remove("unwanted");
    let by_hand = machine.notes("by-hand", &[]);
    let command = json!([by_hand["command"], by_hand["args"][0], by_hand["args"][1]]);
    let edited = format!("\u{feff}{edited}\n[upstreams.mine]\nprefix = 'my_'\ncommand = {command}\n")
        .replace('\n', "\r\n");
    machine.write(&config, &edited);
    machine.write(".mcp.json", json!({ "mcpServers": { "later": machine.notes("later", &[]) } }));

    machine.init().await;
    assert!(machine.read(&config).starts_with(&edited), "{}", machine.read(&config));
    assert_eq!(upstreams(&machine, &machine.entry()), ["later", "mine", "notes"]);
    let mut client = machine.start(&machine.entry());
    assert_eq!(client.tools().await.len(), 9);
    client.leave().await;
}

#[tokio::test]
async fn a_configuration_that_does_not_load_is_reported_and_nothing_changes() {
    let machine = with_notes();
    machine.init().await;
    machine.edit(config_of(&machine.entry()), "person = true", "persn = true");
    let before = machine.snapshot();
    machine.run("init --yes").await.fails_with("person");
    machine.assert_is(&before);
}

#[tokio::test]
async fn a_second_project_gets_the_users_servers_and_rules_and_not_the_firsts() {
    let mut machine = with_servers(|machine| json!({ "notes": machine.notes("notes", &["."]) }));
    machine.write(".mcp.json", json!({ "mcpServers": { "first": machine.notes("first", &[]) } }));
    machine.write("~/second/main.rs", "");
    machine.run("init --yes --accept notes.search_notes").await.success();
    let rule = "forbid (principal, action == Action::\"search_notes\", resource) when { principal.id == \"x\" };\npermit";
    machine.edit("~/.config/remit/user/policy.cedar", "permit (", &format!("{rule} ("));
    machine.project = "second";
    machine.init().await;
    let entry = machine.entry();
    assert_eq!(upstreams(&machine, &entry), ["notes"]);
    assert_has(&machine.read(&config_of(&entry).replace("remit.toml", "policy.cedar")), rule);
    let mut client = machine.start(&entry);
    assert_eq!(client.call("search_notes", json!({})).await.decision("outcome"), None);
    client.leave().await;
    assert_eq!(machine.logged("notes", "args").pop().unwrap()["args"], json!([machine.here()]));
}

#[tokio::test]
async fn a_program_that_has_moved_is_followed_and_hooks_are_not_doubled() {
    let machine = with_notes();
    let before = machine.snapshot();
    machine.init().await;
    let program = machine.entry()["command"].as_str().unwrap().to_owned();
    let files = ["~/.claude.json", ".claude/settings.local.json"];
    let wanted = files.map(|file| machine.settings(file));
    files.iter().for_each(|file| machine.write(file, machine.read(file).replace(&program, "/gone/remit")));
    machine.init().await;
    assert_eq!(files.map(|file| machine.settings(file)), wanted);
    machine.undo().await;
    assert_eq!(machine.read("~/.claude.json"), before[&machine.path("~/.claude.json")].1);
    assert!(!machine.path(".claude").exists());
}
