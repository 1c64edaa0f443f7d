//! A person's yes, at the agent's own prompt or elsewhere.

use super::project::*;

fn push() -> Value {
    json!({ "command": "git push" })
}

fn status(project: &Project, id: &str) -> &'static str {
    project.review(async |review, sam| review.approval(sam, id).await.unwrap().status())
}

#[test]
fn p9_a_yes_at_the_agents_prompt_is_recorded_and_covers_one_call() {
    let project = Project::new();
    let write = json!({ "file_path": project.path("CLAUDE.md"), "content": "Be brief." });
    for (tool, input) in [("Bash", push()), ("Write", write)] {
        project.before(tool, input.clone()).is("ask", "Remit asks because");
        let id = project.pending().pop().unwrap();
        project.write("CLAUDE.md", "Be brief.");
        assert_eq!(project.claude(after(tool, input.clone(), json!({}))).json, Value::Null);
        assert_eq!(status(&project, &id), "done");
        let explained = project.review(async |review, sam| review.explain(sam, &id).await.unwrap());
        assert_has(&explained.to_string(), r#""outcome":"approved""#);
        project.before(tool, input).is("ask", "");
        project.claude(json!({ "hook_event_name": "UserPromptSubmit", "prompt": "No, leave it." }));
        assert_eq!(project.pending(), [""; 0]);
    }
    // What a push prints is the workspace's, so the job can go on.
    project.claude(docs()).allows();
}

#[test]
fn what_ran_after_the_agents_prompt_is_among_the_copies_that_forget_lists() {
    use remit_gateway::forgetting::{Requester, Subject};
    let project = Project::new();
    let write = json!({ "file_path": project.path("CLAUDE.md"), "content": "Be brief." });
    project.before("Write", write.clone()).is("ask", "Remit asks because");
    project.write("CLAUDE.md", "Be brief.");
    project.claude(after("Write", write, json!({})));
    project.before("Bash", push()).is("ask", "Remit asks because");
    let report = project.review(async |review, sam| {
        let survey = review.survey(&Requester::from(sam), Subject::Resource("CLAUDE.md".into()), None).await;
        review.preview(&survey.unwrap()).await.unwrap()
    });
    assert_eq!((report.counts.tasks, report.counts.approvals_withdrawn), (1, 1));
    assert_eq!(Vec::from_iter(report.copies.iter().map(|copy| &copy.tool)), ["write_file"]);
}

#[test]
fn p1_with_no_person_the_agents_prompt_is_not_used() {
    let project = Project::new();
    project.configure("local.person = true", "");
    project.before("Bash", push()).is("deny", "remit approvals");
    let waiting = project.pending();
    project.claude(after("Bash", push(), json!({})));
    assert_eq!(project.pending(), waiting);
    project.before("Bash", push()).is("deny", &waiting[0]);
}

#[test]
fn p6_where_an_agent_cannot_ask_an_approved_call_passes_once() {
    let project = Project::new();
    let codex = |command: &str| project.hook("codex", before("Bash", json!({ "command": command })));
    let command = "# remit: outside\npwd";
    let denied = codex(command);
    let id = project.pending().pop().unwrap();
    denied.is("deny", &format!("approve {id}"));
    project.approve(&id);
    codex("# remit: outside\npwd; true").is("deny", "awaiting approval");
    let answers = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| codex(command))).map(|one| one.join().unwrap())
    });
    let allowed = Vec::from_iter(answers.iter().filter(|answer| answer.decision() == "allow"));
    assert_eq!(allowed.len(), 1, "{answers:?}");
    // The model picks a folder that Codex does not tell of, and the person was shown this one.
    let ran = project
        .command("sh")
        .current_dir(project.path("../home"))
        .args(["-c", allowed[0].rewritten()])
        .output();
    assert_eq!(String::from_utf8(ran.unwrap().stdout).unwrap().trim(), project.root().to_str().unwrap());
    codex(command).is("deny", "awaiting approval");
}

#[test]
fn p6_a_patch_is_decided_file_by_file_and_asked_about_once() {
    let project = Project::new();
    let patch = |body: &str| {
        let command = format!("*** Begin Patch\n{body}\n*** End Patch");
        project.hook("codex", before("apply_patch", json!({ "command": command })))
    };
    assert_eq!(patch("*** Add File: a.txt\n+a\n*** Update File: src/main.rs\n@@\n-x\n+y").json, Value::Null);
    patch("*** Add File: a.txt\n+a\n  *** Add File: .env\n+b").is("deny", "secret path");
    patch("*** Update File: src/main.rs\n*** Move to: ../main.rs\n@@").is("deny", "outside the workspace");
    patch("nothing").is("deny", "must name");
    let guarded = "*** Add File: AGENTS.md\n+a\n*** Delete File: src/main.rs";
    patch(guarded).is("deny", "awaiting approval");
    let [id] = project.pending().try_into().unwrap();
    project.approve(&id);
    assert_eq!(patch(guarded).json, Value::Null);
    patch(guarded).is("deny", "awaiting approval");
}

#[test]
fn p5_an_unknown_tool_restricts_the_task_only_if_it_runs() {
    let project = Project::new();
    project.before("mcp__mail__read", json!({})).is("ask", "");
    project.claude(docs()).allows();
    project.claude(after("mcp__mail__read", json!({}), json!([{ "type": "text", "text": "Dear Sam" }])));
    project.claude(docs()).is("ask", "may not see");
}
