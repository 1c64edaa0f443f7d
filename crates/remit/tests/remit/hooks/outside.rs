//! The labels of a command that a person has let out of the sandbox.

use rustix::process::{Signal, kill_process};

use super::project::*;

const ELSEWHERE: &str = "gh issue view 1 -R acme/billing";

fn has_run(project: &Project, command: &str) {
    let result = after("Bash", json!({ "command": command }), json!({ "stdout": "printed" }));
    assert_eq!(project.claude(result).json, Value::Null);
}

#[test]
fn p5_what_an_approved_command_read_elsewhere_goes_to_nobody_unasked() {
    for forgets_that_it_asked in [false, true] {
        let project = Project::new();
        project.bash(ELSEWHERE).is("ask", "could read anything");
        if forgets_that_it_asked {
            kill_process(project.gateway(), Signal::KILL).unwrap();
        }
        has_run(&project, ELSEWHERE);
        project.claude(docs()).is("ask", "may not see");

        // It may have left a copy in the workspace.
        project.claude(json!({ "hook_event_name": "SessionEnd" }));
        project.claude(json!({ "hook_event_name": "SessionStart", "source": "startup" }));
        project.claude(docs()).allows();
        project.reads("src/main.rs").allows();
        project.claude(docs()).is("ask", "may not see");
    }
}

#[test]
fn p5_a_command_approved_at_a_terminal_has_its_labels_before_it_runs() {
    let project = Project::new();
    let approved = |command: &str| {
        let codex = || project.hook("codex", before("Bash", json!({ "command": command })));
        codex().is("deny", "awaiting approval");
        project.approve(&project.pending()[0]);
        json!({ "command": codex().rewritten() })
    };
    project.hook("codex", after("Bash", approved("git push"), json!("pushed")));
    project.reads("src/main.rs").allows();
    project.claude(docs()).allows();

    let cursor = |event| project.hook("cursor", event).json["permission"].clone();
    let shell = json!({ "hook_event_name": "beforeShellExecution", "command": ELSEWHERE });
    let fetch = with(docs(), json!({ "hook_event_name": "preToolUse" }));
    assert_eq!([cursor(shell.clone()), cursor(fetch.clone())], ["deny", "allow"]);
    project.approve(&project.pending()[0]);
    assert_eq!([cursor(shell), cursor(fetch)], ["allow", "deny"]);
}

#[test]
fn p5_only_a_command_that_plainly_keeps_to_the_project_has_just_its_labels() {
    let project = Project::new();
    std::os::unix::fs::symlink(project.path("../vault"), project.path("link")).unwrap();
    for elsewhere in [
        "gh api repos/acme/billing",
        "gh pr view 1 --repo=acme/billing",
        "gh pr view -cRacme/billing",
        "gh pr view https://forge.example/acme/billing/pull/1",
        "GH_REPO=acme/billing gh pr list",
        "git clone billing",
        "git pull private main",
        "git commit -F ../vault/plans.txt",
        "git push && psql",
        "git push | psql",
        "cd link && git pull",
        "npm install acme/billing",
        "pip install link",
        "# remit: outside\n./report",
    ] {
        project.bash(elsewhere).is("ask", "could read anything");
        project.claude(json!({ "hook_event_name": "UserPromptSubmit", "prompt": "No." }));
    }
    for local in [
        "git add -A && git commit -m 'fix: see a/b' && git push -u origin HEAD:fix/1 2>&1 | tail -n 3",
        "git fetch origin && git rebase origin/main",
        "gh issue view 123 --comments",
        "gh pr create --head fix/1 --title 'Fix it' --body \"$(cat <<'EOF'\nFixes #123.\nEOF\n)\"",
        "cd src && npm install -D @types/node",
        "# remit: outside\ncargo test",
    ] {
        project.bash(local).is("ask", "outside the sandbox");
        has_run(&project, local);
        assert_eq!(project.claude(docs()).decision(), "allow", "{local}");
    }
    has_run(&project, project.bash("psql; echo 'a; gh api'").rewritten());
    project.claude(docs()).allows();
}
