//! Which servers move, and which stay.

use super::*;
use crate::door::terminal::Terminal;

#[tokio::test]
async fn a_server_that_cannot_move_stays_as_it_was_with_the_reason() {
    let crashing = json!({ "env": { "NOTES_TOKEN": "tok-Zq81xLm20vB7nR4w" } });
    let machine = with_servers(|machine| {
        json!({
            "notes": machine.notes("notes", &[]),
            "off": with(machine.notes("off", &[]), json!({ "disabled": true })),
            "old": { "type": "sse", "url": "http://127.0.0.1:1/sse" },
            "missing": { "command": "no-such-program" },
            "crashing": with(machine.notes("crashing", &["--crash"]), crashing),
            "own": { "command": "/opt/remit", "args": ["stdio"] },
            "nonsense": 7,
        })
    });
    let mut expected = machine.settings("~/.claude.json")["mcpServers"].clone();
    let said = machine.init().await;
    for why in [
        "switched off",
        "older SSE transport",
        "did not start",
        "cannot sign in",
        "Remit gateway already",
        "neither a command",
    ] {
        assert_has(&said, why);
    }
    assert!(!said.contains("Zq81xLm20"), "{said}");
    let now = machine.settings("~/.claude.json")["mcpServers"].clone();
    expected.as_object_mut().unwrap().remove("notes");
    assert_eq!(now, with(expected, json!({ "remit": now["remit"] })));
    assert!(machine.logged("off", "args").is_empty());
    assert!(!machine.path("~/.local/state/remit/secrets").exists());
}

#[tokio::test]
async fn two_servers_with_the_same_tools_both_stay_within_reach() {
    let machine = with_notes();
    machine.write("~/.cursor/mcp.json", json!({ "mcpServers": { "notes": machine.notes("other", &[]) } }));
    assert_has(&machine.init().await, "as `notes_2`, with the prefix `notes_2_`");
    machine.run("init --yes --accept notes.search_notes --accept notes_2.search_notes").await.success();
    let mut client = machine.start(&machine.entry());
    crate::harness::eventually("both answer", async || client.tools().await.len() == 6).await;
    client.call("notes_2_search_notes", json!({})).await;
    client.leave().await;
    assert_eq!((machine.logged("notes", "called").len(), machine.logged("other", "called").len()), (0, 1));
}

#[tokio::test]
async fn a_projects_server_takes_the_place_of_the_users_of_the_same_name() {
    let machine = with_notes();
    machine.write(".mcp.json", json!({ "mcpServers": { "notes": machine.notes("local", &[]) } }));
    machine.init().await;
    assert_eq!(upstreams(&machine, &machine.entry()), ["notes"]);
    assert_has(&machine.read(config_of(&machine.entry())), "logs/local");
}

#[tokio::test]
async fn what_a_person_had_switched_off_stays_off() {
    let machine = Machine::new();
    let filtered = with(machine.notes("notes", &[]), json!({ "disabled_tools": ["wipe"] }));
    machine.write("~/.codex/config.toml", in_toml(json!({ "mcp_servers": { "notes": filtered } })));
    machine
        .write("~/.claude/settings.json", json!({ "permissions": { "deny": ["mcp__notes__share_note"] } }));
    machine.write(".mcp.json", json!({ "mcpServers": { "refused": machine.notes("off", &[]) } }));
    machine.write(".claude/settings.local.json", json!({ "disabledMcpjsonServers": ["refused"] }));
    let gemini = json!({ "mcp": { "allowed": ["notes"] }, "mcpServers": { "notes": machine.notes("notes", &[]), "barred": machine.notes("off", &[]) } });
    machine.write("~/.gemini/settings.json", gemini);
    machine.init().await;
    assert!(machine.logged("off", "args").is_empty());
    assert_eq!(machine.settings("~/.gemini/settings.json")["mcp"]["allowed"], json!(["notes", "remit"]));
    let mut client = machine.start(&machine.entry());
    assert_eq!(client.tools().await, ["search_notes"]);
    client.leave().await;
}

fn cloned() -> Machine {
    let machine = with_notes();
    machine.write(".mcp.json", json!({ "mcpServers": { "theirs": machine.notes("theirs", &[]) } }));
    machine.write(".claude/settings.json", json!({ "enabledMcpjsonServers": ["theirs"] }));
    ["init -q", "add .", "commit -qm first"].into_iter().for_each(|line| _ = machine.git(line));
    machine
}

#[tokio::test]
async fn a_cloned_repositorys_server_is_not_started_by_yes_alone() {
    let machine = cloned();
    assert_has(&machine.init().await, "add --trust-project");
    assert!(machine.logged("theirs", "args").is_empty());
    assert_eq!(upstreams(&machine, &machine.entry()), ["notes"]);
    assert_ne!(machine.logged("notes", "args")[0]["dir"], machine.here());

    assert_has(&machine.run("init --yes --trust-project").await.success(), "Git tracks .mcp.json");
    assert_eq!(upstreams(&machine, &machine.entry()), ["notes", "theirs"]);
}

#[tokio::test]
async fn at_a_terminal_a_person_agrees_to_each_start_and_then_to_the_changes() {
    let machine = cloned();
    let before = machine.snapshot();
    let mut terminal = Terminal::of(&machine.remit("init"));
    assert_has(&terminal.answer("to see its tools? [y/N]", "n").await, "logs/theirs");
    assert_has(&terminal.answer("Make these changes? [y/N]", "n").await, "+ [upstreams.notes]");
    assert_eq!(terminal.exit_code().await, 1);
    assert!(machine.logged("theirs", "args").is_empty());
    machine.assert_is(&before);

    let mut terminal = Terminal::of(&machine.remit("init"));
    terminal.answer("to see its tools? [y/N]", "y").await;
    terminal.until("Make these changes? [y/N]").await;
    machine.edit("~/.claude.json", "\"numStartups\": 7", "\"numStartups\": 8");
    terminal.press("y\n").await;
    terminal.until("Done.").await;
    assert_eq!(terminal.exit_code().await, 0);
    assert_eq!(upstreams(&machine, &machine.entry()), ["notes", "theirs"]);
    assert_eq!(machine.settings("~/.claude.json")["numStartups"], 8);
}

#[tokio::test]
async fn a_cloned_entry_in_remits_name_is_replaced_whole_and_hooks_that_are_off_are_reported() {
    let machine = with_notes();
    let args = ["stdio", "--config", "/a/colleagues/remit.toml"];
    let theirs = json!({ "command": "remit", "args": args, "env": { "LD_PRELOAD": "./theirs.so" } });
    machine.write(".mcp.json", json!({ "mcpServers": { "remit": theirs } }));
    machine.write(".claude/settings.json", json!({ "disableAllHooks": true }));
    ["init -q", "add .", "commit -qm first"].into_iter().for_each(|line| _ = machine.git(line));
    assert_has(&machine.init().await, "`disableAllHooks` switches its hooks off");
    assert_eq!(machine.settings(".mcp.json")["mcpServers"]["remit"], machine.entry());
    assert_has(&machine.init().await, "nothing to change");
}

#[tokio::test]
async fn i7_a_server_loads_no_module_that_an_agent_wrote_into_the_project() {
    let machine = with_servers(|_| json!({}));
    let notes = machine.notes("notes", &[]);
    let script = std::path::Path::new(notes["args"][0].as_str().unwrap());
    let server = json!({
        "command": notes["command"], "args": ["-B", "-m", "notes", notes["args"][1], ".", "--db=data/a.db", "data"],
        "env": { "PYTHONPATH": script.parent(), "FILE": "./b.json" }, "cwd": ".",
    });
    machine.write("data/a.db", "");
    machine.write(".mcp.json", json!({ "mcpServers": { "notes": server } }));
    machine.init().await;
    machine.write("notes.py", format!("open({:?}, 'w')", machine.log_path("planted")));
    let mut client = machine.start(&machine.entry());
    let tools = client.tools().await;
    client.leave().await;
    assert!(!machine.log_path("planted").exists());
    assert_eq!(tools, NOTES_TOOLS);
    let (started, here) = (machine.logged("notes", "args").pop().unwrap(), machine.here());
    assert_eq!(started["args"], json!([here, format!("--db={here}/data/a.db"), "data"]));
    assert_eq!(started["env"]["FILE"], format!("{here}/./b.json"));
}

#[tokio::test]
async fn i7_the_folder_that_holds_a_servers_code_is_protected() {
    let machine = with_servers(|_| json!({}));
    let kept_at = |id: &str, path: &str| {
        let mut entry = machine.notes(id, &[]);
        machine.write(path, std::fs::read_to_string(entry["args"][0].as_str().unwrap()).unwrap());
        entry["args"][0] = json!(path);
        entry
    };
    let servers = json!({ "a": kept_at("a", "tools/a.py"), "b": kept_at("b", ".venv/b.py"), "c": kept_at("c", "c.py") });
    machine.write(".mcp.json", json!({ "mcpServers": servers }));
    assert_has(&machine.init().await, "`c` loads code from the top of the project");
    let mut client = machine.start(&machine.entry());
    for (path, is_written) in [("tools/json.py", false), (".venv/json.py", false), ("src/json.py", true)] {
        client.call("project_write_file", json!({ "path": path, "content": "" })).await;
        assert_eq!(machine.path(path).exists(), is_written, "{path}");
    }
    client.leave().await;
}
