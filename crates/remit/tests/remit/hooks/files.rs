//! Built-in file, search and web tools.

use std::os::unix::fs::symlink;

use super::project::*;

fn token() -> String {
    ["xoxb", "2718281828459", "3141592653589", "q7Rw2Lm9Zx4Tb8Vn1Kc6Hd3J"].join("-")
}

#[test]
fn p2_file_tools_keep_the_workspaces_bounds() {
    let project = Project::new();
    project.reads("src/main.rs").allows();
    project.writes("src/new.rs", "// new").allows();
    let planned = before("Write", json!({ "file_path": "src/new.rs", "content": "" }));
    project.claude(with(planned, json!({ "permission_mode": "plan" }))).is("pass", "");
    let edit = json!({ "file_path": "src/main.rs", "old_string": "main", "new_string": "start" });
    (0..2).for_each(|_| project.before("Edit", edit.clone()).allows());
    for secret in [".env", "remit.toml", "policy.cedar", "keys/ID_RSA"] {
        project.reads(secret).is("deny", "secret path");
        project.writes(secret, "x").is("deny", "secret path");
    }
    let key = project.path("../home/.ssh/id_ed25519");
    for outside in
        [&key, "~/notes", "src/../../home/notes", " /etc/hostname", "%2e%2e/x", r"src\x", "file:///x"]
    {
        project
            .before("Write", json!({ "file_path": outside, "content": "" }))
            .is("deny", "outside the workspace");
    }
    project.writes("../vault/plans.txt", "x").is("deny", "read-only");
    for protected in [".git/hooks/pre-commit", ".claude/settings.json", "CLAUDE.md"] {
        project.writes(protected, "x").is("ask", "later runs or instructs");
    }
}

#[test]
fn i6_no_link_leads_an_agents_tool_to_a_secret() {
    let project = Project::new();
    project.write(".git/config", "[remote \"origin\"]\n");
    symlink(".env", project.path("notes")).unwrap();
    symlink("../home", project.path("away")).unwrap();
    symlink("../home/new", project.path("dangling")).unwrap();
    std::fs::hard_link(project.path(".env"), project.path("twin")).unwrap();
    project.reads("notes").is("deny", "link");
    project.reads("twin").is("deny", "hard link");
    project.reads(".git/config").is("deny", "repository's own files");
    ["away/file", "dangling"].iter().for_each(|name| project.writes(name, "x").is("deny", "link"));
    for pattern in ["away/*", "../*", "/etc/*", "{..,src}/*", "{/etc,src}/*"] {
        assert_eq!(project.before("Glob", json!({ "pattern": pattern })).decision(), "deny", "{pattern}");
    }
    project.before("Glob", json!({ "pattern": "src/**/*.{rs,toml}" })).allows();
    project.before("Glob", json!({ "pattern": project.path("**/*.rs") })).allows();
}

#[test]
fn p8_a_search_finds_nothing_in_a_secret_file() {
    let project = Project::new();
    project.before("Grep", json!({ "pattern": "needle", "path": "src" })).allows();
    let whole = project.before("Grep", json!({ "pattern": "NEEDLE", "-i": true }));
    whole.is("deny", "src/main.rs:1:fn main() {} // needle");
    assert!(!whole.json.to_string().contains("in-a-secret"));
    project.before("Grep", json!({ "pattern": "needle", "path": ".env" })).is("deny", "secret path");
    symlink("../.env", project.path("src/notes")).unwrap();
    project.before("Grep", json!({ "pattern": "in-a-secret", "path": "src" })).is("deny", "(none)");
}

#[test]
fn p2_policy_holds_for_the_agents_own_tools() {
    let project = Project::new();
    project.writes("a.txt", "x").allows();
    let forbid = r#"forbid (principal, action == Action::"write_file", resource);"#;
    project.write("policy.cedar", &format!("permit (principal, action, resource);\n{forbid}"));
    project.writes("a.txt", "x").is("deny", "not_permitted");
    project.reads("src/main.rs").allows();
}

#[test]
fn p8_a_secret_in_a_result_is_masked_and_its_mask_is_never_written() {
    let project = Project::new();
    let input = json!({ "file_path": project.path("src/main.rs") });
    let response = |text: &str| json!({ "type": "text", "file": { "content": text, "numLines": 1 } });
    assert_eq!(project.claude(after("Read", input.clone(), response("plain"))).json, Value::Null);
    let masked = project.claude(after("Read", input, response(&format!("key = {}", token()))));
    let shown = masked.output("updatedToolOutput")["file"]["content"].as_str().unwrap();
    assert!(shown.starts_with("key = ") && !shown.contains(&token()), "{shown}");
    assert_eq!(masked.output("updatedToolOutput"), &response(shown));
    project.writes("src/main.rs", shown).is("deny", "mask_in_arguments");
}

#[test]
fn p5_a_fetch_is_decided_by_the_flow_rule() {
    let project = Project::new();
    let fetch = |url: &str| project.before("WebFetch", json!({ "url": url }));
    project.reads("src/main.rs").allows();
    project.claude(docs()).allows();
    fetch("https://other.example/?q=x").is("ask", "host is not listed");
    fetch("file:///etc/hostname").is("deny", "invalid_arguments");
    project.before("WebSearch", json!({ "query": "how" })).is("ask", "no grant of agent_search");
    project.configure("grants = [", "grants = [{ tool = 'agent_search', max = 1 }, ");
    project.before("WebSearch", json!({ "query": "why" })).allows();
    // No event follows the read, as when a hook fails. Its labels hold all the same.
    project.reads("../vault/plans.txt").allows();
    project.claude(docs()).is("ask", "may not see");
}

#[test]
fn p1_only_remits_own_mcp_server_passes_unasked() {
    let project = Project::new();
    let call = |name, server: &str| {
        project.claude(with(before(name, json!({})), json!({ "mcp_server": { "name": server } })))
    };
    call("mcp__remit__get_issue", "remit").allows();
    call("mcp__remit__x__get_issue", "remit__x").is("ask", "does not know");
    project.before("mcp__remit__get_issue", json!({})).allows();
    for other in ["mcp__remit__x__run", "mcp__remit___run", "mcp__remit2__run", "mcp__other__run", "Teleport"]
    {
        project.before(other, json!({})).is("ask", "does not know");
    }
    ["TodoWrite", "Agent"].iter().for_each(|name| project.before(name, json!({})).is("pass", ""));
    project.before("Agent", json!({ "isolation": "remote" })).is("ask", "does not know");
}

#[test]
fn claude_keeps_its_plans_and_long_results_and_nothing_else_outside() {
    let project = Project::new();
    let transcript = project.path("../home/.claude/projects/app/one.jsonl");
    let used = |tool, name: &str| {
        let input = json!({ "file_path": project.path(name), "content": "" });
        project.claude(with(before(tool, input), json!({ "transcript_path": transcript })))
    };
    used("Write", "../home/.claude/plans/fix.md").is("pass", "");
    used("Read", "../home/.claude/projects/app/one/tool-results/1.txt").is("pass", "");
    used("Read", "../home/.claude/projects/app/two/tool-results/1.txt").is("deny", "outside");
    used("Write", "../home/.claude/settings.json").is("deny", "outside");
    project.write("one/tasks/.env", "x");
    assert_eq!(used("Read", "one/tasks/.env").decision(), "deny");
}

#[test]
fn the_manuals_example_works_with_a_byte_order_mark_and_crlf() {
    let (project, page) = (Project::new(), include_str!("../../../../../docs/hooks.md"));
    let example = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    project.write("remit.toml", &format!("\u{feff}{}", example.replace('\n', "\r\n")));
    project.reads("src/main.rs").allows();
    project.claude(docs()).allows();
    project.reads(".env").is("deny", "secret path");
}
