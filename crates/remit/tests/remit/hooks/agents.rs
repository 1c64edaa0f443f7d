//! The events and answers of the agents other than Claude Code.

use super::project::*;

fn sandboxed(project: &Project, line: &Value) -> String {
    let ran = project.command("sh").args(["-c", line.as_str().unwrap()]).output().unwrap();
    String::from_utf8(ran.stdout).unwrap()
}

const PEEK: &str = "cat .env; echo done";

#[test]
fn p2_codex_is_told_only_what_it_supports() {
    let project = Project::new();
    let codex = |event| project.hook("codex", event);
    let rewritten = codex(before("Bash", json!({ "command": PEEK })));
    assert_eq!(sandboxed(&project, &rewritten.output("updatedInput")["command"]), "done\n");
    assert_eq!(codex(before("mcp__remit__get_issue", json!({}))).json, Value::Null);
    codex(before("view_image", json!({ "path": ".env" }))).is("deny", "secret path");
    let patch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: a\n+a\n*** End Patch\nE";
    assert_eq!(codex(before("Bash", json!({ "command": patch }))).json, Value::Null);
    let more = format!("{patch}\nmake\n*** End Patch\nE");
    assert_has(codex(before("Bash", json!({ "command": more }))).rewritten(), " exec ");
}

#[test]
fn p2_gemini_is_answered_in_its_own_terms() {
    let project = Project::new();
    let gemini = |tool: &str, input: Value, more: Value| {
        let event = json!({ "hook_event_name": "BeforeTool", "tool_name": tool, "tool_input": input });
        project.hook("gemini", with(event, more)).json
    };
    let decision = |tool, input| gemini(tool, input, json!({}))["decision"].clone();
    let rewritten = gemini("run_shell_command", json!({ "command": PEEK }), json!({}));
    assert_eq!(sandboxed(&project, &rewritten["hookSpecificOutput"]["tool_input"]["command"]), "done\n");
    assert_eq!(decision("read_file", json!({ "file_path": "src/main.rs" })), "allow");
    assert_eq!(decision("read_file", json!({ "file_path": ".env" })), "deny");
    project.write(".gemini/settings.json", "{}");
    assert_eq!(
        decision("replace", json!({ "file_path": "settings.json", "old_string": "{", "new_string": "" })),
        "deny"
    );
    assert_eq!(decision("web_fetch", json!({ "prompt": "Read https://docs.example/a" })), "allow");
    let both = "Read https://docs.example/a and https://other.example/b";
    assert_ne!(decision("web_fetch", json!({ "prompt": both })), "allow");
    let server = |name| gemini("mcp_remit_x_y", json!({}), json!({ "mcp_context": { "server_name": name } }));
    assert_eq!(server("remit")["decision"], "allow");
    assert_ne!(server("remit_x")["decision"], "allow");
}

#[test]
fn p2_copilot_is_answered_in_its_own_terms() {
    let project = Project::new();
    let copilot = |tool: &str, input: Value| {
        project.hook("copilot", json!({ "sessionId": "one", "toolName": tool, "toolArgs": input })).json
    };
    for input in [json!({ "command": PEEK }), json!({ "command": PEEK }).to_string().into()] {
        assert_eq!(sandboxed(&project, &copilot("bash", input)["modifiedArgs"]["command"]), "done\n");
    }
    let as_claude = json!({ "hook_event_name": "PreToolUse", "timestamp": "now", "tool_name": "Bash" });
    assert_eq!(project.claude(as_claude).json, Value::Null);
    let decision = |tool, input| copilot(tool, input)["permissionDecision"].clone();
    assert_eq!(decision("view", json!({ "path": project.path("src") })), "allow");
    assert_eq!(decision("grep", json!({ "pattern": "x", "paths": ["src", ".env"] })), "deny");
    assert_eq!(decision("create", json!({ "path": ".github/hooks/a.json", "file_text": "" })), "ask");
    assert_eq!(
        [decision("remit-get_issue", json!({})), decision("remit-x-run", json!({}))],
        ["allow", "ask"]
    );
}

#[test]
fn p2_cursor_is_always_answered_and_nothing_is_rewritten() {
    let project = Project::new();
    let cursor = |kind: &str, more: Value| {
        let event =
            json!({ "hook_event_name": kind, "conversation_id": "one", "workspace_roots": [project.root()] });
        project.hook("cursor", with(event, more)).json
    };
    let shell = |command: &str| cursor("beforeShellExecution", json!({ "command": command }));
    assert_eq!(shell("ls src"), json!({ "permission": "allow" }));
    assert_has(shell("make")["agent_message"].as_str().unwrap(), "remit approvals");
    assert_eq!(cursor("beforeReadFile", json!({ "file_path": project.path(".env") }))["permission"], "deny");
    let write =
        json!({ "tool_name": "Write", "tool_input": { "file_path": project.path("a"), "content": "" } });
    assert_eq!(cursor("preToolUse", write)["permission"], "allow");
    let mcp = |command: String| {
        cursor("beforeMCPExecution", json!({ "tool_name": "x", "tool_input": "{}", "command": command }))
    };
    assert_eq!(
        mcp(format!("remit stdio --config {} --client cursor", project.path("remit.toml")))["permission"],
        "allow"
    );
    assert_eq!(mcp("npx other-server".into())["permission"], "deny");
    assert_eq!(cursor("beforeSubmitPrompt", json!({ "prompt": "Hello" })), json!({ "continue": true }));
}

#[test]
fn p6_gemini_is_never_left_waiting_for_an_answer() {
    let project = Project::new();
    let write = before("write_file", json!({ "file_path": "AGENTS.md", "content": "Be brief." }));
    let gemini =
        || project.hook("gemini", with(write.clone(), json!({ "hook_event_name": "BeforeTool" }))).json;
    let denied = gemini();
    let [id] = project.pending().try_into().unwrap();
    assert_eq!(denied["decision"], "deny");
    assert_has(denied["reason"].as_str().unwrap(), &format!("approve {id}"));
    project.approve(&id);
    assert_eq!([&gemini()["decision"], &gemini()["decision"]], ["allow", "deny"]);
}
