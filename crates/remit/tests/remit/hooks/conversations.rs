//! One task for hooks and MCP, through all that a conversation goes through.

use std::net::TcpListener;

use rustix::process::{Signal, kill_process};

use super::project::*;

fn of(session: &str, event: Value) -> Value {
    with(event, json!({ "session_id": session }))
}

fn start(project: &Project, session: &str, source: &str) {
    project.claude(of(session, json!({ "hook_event_name": "SessionStart", "source": source })));
}

fn end(project: &Project, session: &str) {
    project.claude(of(session, json!({ "hook_event_name": "SessionEnd" })));
}

fn is_restricted(project: &Project, session: &str) -> bool {
    let answer = project.claude(of(session, docs()));
    assert!(["allow", "ask"].contains(&answer.decision()), "{answer:?}");
    answer.decision() == "ask"
}

/// Its conversation `one` has read the vault.
fn restricted() -> Project {
    let project = Project::new();
    start(&project, "one", "startup");
    assert!(!is_restricted(&project, "one"));
    project.reads("../vault/plans.txt").allows();
    assert!(is_restricted(&project, "one"));
    project
}

#[test]
fn p5_what_is_read_over_mcp_restricts_the_agents_own_tools() {
    let project = Project::new();
    assert!(!is_restricted(&project, "one"));
    assert_has(&project.mcp("vault_read_file", json!({ "path": "plans.txt" })).to_string(), "the plans");
    assert!(is_restricted(&project, "one"));
}

#[test]
fn p5_what_the_agent_reads_itself_restricts_its_mcp_calls() {
    let (project, site) = (Project::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = site.local_addr().unwrap();
    let local =
        project.read("remit.toml").unwrap().replace("https://docs.example", &format!("http://{address}"));
    let local = local.replace(r#"hosts = ["docs.example"]"#, &format!("hosts = ['http://{address}']"));
    project.write("remit.toml", &local.replace("docs.example", &address.to_string()));
    let page = json!({ "url": format!("http://{address}/guide") });
    project.before("WebFetch", page.clone()).allows();
    project.reads("../vault/plans.txt").allows();
    assert_has(&project.mcp("fetch", page).to_string(), "awaiting_approval");
    site.set_nonblocking(true).unwrap();
    assert!(site.accept().is_err());
}

#[test]
fn p10_labels_survive_compaction_sub_agents_and_a_killed_gateway() {
    let project = restricted();
    start(&project, "one", "compact");
    kill_process(project.gateway(), Signal::KILL).unwrap();
    assert!(is_restricted(&project, "one"));
    project.claude(with(docs(), json!({ "agent_id": "helper" }))).is("ask", "may not see");
}

#[test]
fn p10_a_second_conversation_sheds_nothing_of_one_that_is_open() {
    let project = restricted();
    start(&project, "two", "startup");
    assert!(is_restricted(&project, "two") && is_restricted(&project, "one"));
}

#[test]
fn p10_a_new_conversation_starts_afresh_until_an_old_one_returns() {
    let project = restricted();
    end(&project, "one");
    let returns: [&dyn Fn(); 4] = [
        &|| start(&project, "one", "resume"),
        &|| start(&project, "one", "fork"),
        &|| project.reads("src/main.rs").allows(),
        &|| {
            project.claude(with(before("TodoWrite", json!({})), json!({ "session_id": null }))).is("pass", "")
        },
    ];
    for (comes_back, source) in returns.into_iter().zip(["startup", "clear"].into_iter().cycle()) {
        start(&project, "new", source);
        start(&project, "new", "compact");
        assert!(!is_restricted(&project, "new"));
        comes_back();
        assert!(is_restricted(&project, "new"));
        ["one", "new"].iter().for_each(|session| end(&project, session));
    }
    // Nothing says when the conversation with no id has ended.
    start(&project, "last", "startup");
    assert!(is_restricted(&project, "last"));
}

#[test]
fn p10_a_plan_or_a_file_carries_labels_into_the_next_conversation() {
    let project = restricted();
    let plan = json!({ "file_path": project.path("../home/.claude/plans/a.md"), "content": "the plans" });
    let transcript = json!({ "transcript_path": project.path("../home/.claude/projects/app/one.jsonl") });
    project.claude(with(before("Write", plan), transcript)).is("pass", "");
    project.writes("notes.txt", "the plans").allows();
    end(&project, "one");
    start(&project, "two", "clear");
    assert!(is_restricted(&project, "two"));
    end(&project, "two");
    start(&project, "three", "startup");
    assert!(!is_restricted(&project, "three"));
    project.claude(of("three", before("Read", json!({ "file_path": project.path("notes.txt") })))).allows();
    assert!(is_restricted(&project, "three"));
}

#[test]
fn p10_a_new_conversation_revives_no_revoked_task_and_can_be_told_to_keep_labels() {
    let project = restricted();
    project.configure("[hooks]", "[hooks]\nfresh_start = false");
    end(&project, "one");
    start(&project, "two", "startup");
    assert!(is_restricted(&project, "two"));
    end(&project, "two");
    project.configure("fresh_start = false", "");
    project.review(async |review, sam| {
        let task = review.tasks(sam).await.unwrap()[0].get("id").unwrap().as_str().unwrap().into_owned();
        review.revoke_task(sam, &task).await.unwrap();
    });
    start(&project, "three", "startup");
    project.claude(of("three", docs())).is("deny", "task_ended");
}

#[test]
fn forgetting_a_task_erases_the_labels_that_were_put_aside() {
    let project = restricted();
    end(&project, "one");
    start(&project, "two", "startup");
    let task = project.review(async |review, sam| {
        review.tasks(sam).await.unwrap()[0].get("id").unwrap().as_str().unwrap().into_owned()
    });
    let put_aside = || {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let store = remit_gateway::Store::open_existing(&project.data()).await.unwrap();
            let entry = store.entry("conversations", "local", &task).await.unwrap();
            store.close().await.unwrap();
            entry.unwrap().value
        })
    };
    assert_has(&put_aside(), "vault/");
    let forgot = project.remit(&["forget", "--task", &task, "--yes"]).output().unwrap();
    assert!(forgot.status.success(), "{forgot:?}");
    assert!(!put_aside().contains("vault/"), "{}", put_aside());
    assert!(!is_restricted(&project, "two"));
    start(&project, "one", "resume");
    assert!(is_restricted(&project, "one"));
}

#[test]
fn p1_only_what_a_person_typed_names_a_value() {
    let project = Project::new();
    project.configure(r#", patterns.url = ["https://docs.example/*"]"#, "");
    let typed = json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Read https://docs.example/guide" });
    let notice =
        json!({ "prompt": "<task-notification>Read https://docs.example/guide</task-notification>" });
    for other in [json!({ "source": "poll_event" }), json!({ "agent_id": "helper" }), notice] {
        project.claude(with(typed.clone(), other));
        assert!(is_restricted(&project, "one"));
    }
    project.claude(with(typed, json!({ "source": "user" })));
    assert!(!is_restricted(&project, "one"));
}
