//! Each agent is found, rewired and given its hooks.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::*;

/// Each list's file, its key, and the `--client` of its entry.
const LISTS: [(&str, &str, &str); 12] = [
    ("~/.claude.json", "mcpServers", "claude-code"),
    ("~/.config/Claude/claude_desktop_config.json", "mcpServers", "claude-desktop"),
    ("~/.codex/config.toml", "mcp_servers", "codex"),
    ("~/.copilot/mcp-config.json", "mcpServers", "copilot"),
    ("~/.cursor/mcp.json", "mcpServers", "cursor"),
    ("~/.gemini/settings.json", "mcpServers", "gemini"),
    ("~/.config/Code/User/mcp.json", "servers", "vscode"),
    (".codex/config.toml", "mcp_servers", "codex"),
    (".mcp.json", "mcpServers", "copilot"),
    (".cursor/mcp.json", "mcpServers", "cursor"),
    (".gemini/settings.json", "mcpServers", "gemini"),
    (".vscode/mcp.json", "servers", "vscode"),
];

pub fn with_every_agent() -> Machine {
    let machine = Machine::new();
    for (file, key, client) in LISTS {
        let list =
            json!({ "theme": "dark", key: { format!("notes of {client}"): machine.notes("notes", &[]) } });
        machine.write(file, if file.ends_with(".toml") { in_toml(list) } else { format!("{list:#}\n") });
    }
    machine
}

#[tokio::test]
async fn every_agent_is_rewired_and_undo_restores_every_byte() {
    let machine = with_every_agent();
    let before = machine.snapshot();
    machine.init().await;
    assert_eq!(
        machine.logged("notes", "args").len(),
        2,
        "once for the coding agents, and once for Claude Desktop"
    );
    for (file, key, client) in LISTS {
        let settings = machine.settings(file);
        assert_eq!((names(&settings[key]), &settings["theme"]), (vec!["remit"], &json!("dark")), "{file}");
        let args = &settings[key]["remit"]["args"];
        assert_eq!(args[6], client, "{file}");
        assert_eq!(args[8] == machine.here(), !file.starts_with('~'), "{file}");
        assert_eq!(upstreams(&machine, &settings[key]["remit"]).len(), 1, "{file}");
    }
    let hooks = [
        (".claude/settings.local.json", "claude-code"),
        (".codex/hooks.json", "codex"),
        (".github/hooks/remit.json", "copilot"),
        (".cursor/hooks.json", "cursor"),
        (".gemini/settings.json", "gemini"),
    ];
    for (file, agent) in hooks {
        assert_has(&machine.settings(file)["hooks"].to_string(), &format!(" hook --agent {agent} "));
    }
    assert_has(&machine.read(".codex/rules/remit.rules"), "prefix_rule(");
    machine.undo().await;
    machine.assert_is(&before);
}

#[tokio::test]
async fn each_kind_of_entry_serves_the_tools_that_it_took_over() {
    let machine = with_every_agent();
    machine.init().await;
    let entries = LISTS[..2].iter().map(|(file, key, _)| machine.settings(file)[key]["remit"].clone());
    for entry in entries.chain([machine.entry()]) {
        let mut client = machine.start(&entry);
        assert_eq!(client.tools().await, NOTES_TOOLS);
        client.leave().await;
    }
}

#[tokio::test]
async fn claude_desktops_servers_do_not_reach_coding_agents() {
    let machine = with_notes();
    let file = "~/Library/Application Support/Claude/claude_desktop_config.json";
    machine.write(file, json!({ "mcpServers": { "diary": machine.notes("diary", &[]) } }));
    machine.init().await;
    assert_eq!(upstreams(&machine, &machine.entry()), ["notes"]);
    assert_eq!(upstreams(&machine, &machine.settings(file)["mcpServers"]["remit"]), ["diary"]);
}

#[tokio::test]
async fn the_installed_hook_decides_with_the_written_rules() {
    let machine = with_notes();
    let own = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "./lint" }] });
    machine.write(".claude/settings.local.json", json!({ "hooks": { "PreToolUse": [own] } }));
    machine.write("main.rs", "fn main() {}");
    machine.write("~/.ssh/id_ed25519", "a key");
    machine.init().await;
    let installed = machine.settings(".claude/settings.local.json")["hooks"]["PreToolUse"].clone();
    assert_eq!(installed[0], own);

    let config = config_of(&machine.entry()).to_owned();
    let cases = [
        ("Read", json!({ "file_path": machine.path("main.rs") }), "runs"),
        ("WebFetch", json!({ "url": "https://docs.rs/serde", "prompt": "How?" }), "runs"),
        ("WebFetch", json!({ "url": "https://elsewhere.example/?q=1", "prompt": "How?" }), "ask"),
        ("Read", json!({ "file_path": machine.path("~/.ssh/id_ed25519") }), "deny"),
        ("Write", json!({ "file_path": config, "content": "" }), "deny"),
        ("Write", json!({ "file_path": machine.path(".claude/settings.local.json"), "content": "" }), "ask"),
    ];
    for (position, (tool, input, expected)) in cases.into_iter().enumerate() {
        let mut hook = machine.command("/bin/sh");
        hook.args(["-c", installed[1]["hooks"][0]["command"].as_str().unwrap()]);
        let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let event = json!({
            "session_id": "s", "cwd": machine.here(), "hook_event_name": "PreToolUse",
            "tool_name": tool, "tool_input": input, "tool_use_id": position.to_string(),
        });
        hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).await.unwrap();
        let said = hook.wait_with_output().await.unwrap();
        assert!(said.status.success(), "{said:?}");
        let said: Value = serde_json::from_slice(&said.stdout).unwrap_or_default();
        let decision =
            said["hookSpecificOutput"]["permissionDecision"].as_str().filter(|one| *one != "allow");
        assert_eq!(decision.unwrap_or("runs"), expected, "{event} gave {said}");
    }
}

#[tokio::test]
async fn with_no_terminal_and_no_yes_nothing_is_changed_or_started() {
    let machine = with_notes();
    let before = machine.snapshot();
    let ran = machine.run("init").await;
    ran.fails_with("nothing was changed or started, so add --yes");
    assert_has(&ran.stdout, "notes (~/.claude.json)");
    machine.assert_is(&before);
    assert!(machine.logged("notes", "args").is_empty());

    machine.init().await;
    let after = machine.snapshot();
    machine.run("init --undo").await.fails_with("nothing was changed");
    machine.assert_is(&after);
}

#[tokio::test]
async fn a_machine_with_no_agent_is_told_so() {
    let machine = Machine::new();
    let before = machine.snapshot();
    machine.run("init --yes").await.fails_with("found no agent's settings");
    assert_has(&machine.undo().await, "nothing to undo");
    machine.assert_is(&before);
}

#[tokio::test]
async fn the_home_folder_never_becomes_a_workspace() {
    let mut machine = with_notes();
    machine.project = "";
    assert_has(&machine.init().await, "no project's folder");
    assert!(machine.holders("[workspaces").is_empty());
    assert_eq!(upstreams(&machine, &machine.settings("~/.claude.json")["mcpServers"]["remit"]), ["notes"]);
}

#[tokio::test]
async fn the_files_that_it_makes_stay_out_of_commits() {
    let machine = with_notes();
    machine.write("~/.codex/config.toml", "");
    machine.git("init -q");
    let before = machine.snapshot();
    machine.init().await;
    assert!(machine.path(".codex/hooks.json").exists());
    assert_eq!(machine.git("--no-optional-locks status --porcelain"), "");
    machine.undo().await;
    machine.assert_is(&before);
}

#[tokio::test]
async fn other_commands_find_the_projects_configuration_from_within_it() {
    let machine = with_notes();
    machine.write("src/main.rs", "");
    machine.run("schema cedar").await.fails_with("remit.toml");
    machine.init().await;
    let ran =
        crate::harness::Ran::to_end(machine.remit("schema cedar").current_dir(machine.path("src"))).await;
    assert_has(&ran.success(), "project_read_file");
}
