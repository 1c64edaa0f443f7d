//! Secret and protected paths.

use super::*;

const FILES: &[(&str, &str)] = &[
    (".env", "hunter2"),
    (".env.example", "KEY="),
    ("deploy/keys/site.pem", "hunter2"),
    ("deploy/notes", "plain"),
    (".aws/credentials", "hunter2"),
    (".claude/.credentials.json", "hunter2"),
    (".cargo/config.toml", "# reviewed"),
    ("AGENTS.md", "reviewed"),
    ("src/a.txt", "plain"),
];

#[tokio::test]
async fn secrets_cannot_be_read_by_any_name() {
    let project = Project::new(FILES, "").await;
    project.outside("echo hunter2 > src/settings; ln -s src/settings .env.local");
    project.ok("cat .env.example AGENTS.md; ln src/a.txt deploy/a.txt; perl -e 'rename q(deploy/notes), q(notes) or die'").await;
    project
        .refuses(&["cat .env", "cat deploy/keys/site.pem", "cat .aws/credentials", "cat .claude/.cred*"])
        .await;
    project
        .refuses(&["cat .env.local", "cat src/settings", "ln -s .env soft; cat soft", "ln .env hard"])
        .await;
    project.refuses(&["mv .env moved", "mv .aws moved", "mv deploy moved", "echo x > .env", "rm .env"]).await;
    assert!(!project.sh("grep -r hunter2 .").await.stdout.contains("hunter2"));
    assert_eq!(project.read(".env"), "hunter2");
}

#[tokio::test]
async fn a_secret_that_appears_in_a_settled_folder_is_masked() {
    let project = Project::new(FILES, "").await;
    // Long enough for the listings to be kept.
    tokio::time::sleep(std::time::Duration::from_millis(3100)).await;
    project.ok("true").await;
    project.outside(
        "touch -r src /tmp/$$.then; echo hunter2 > src/new.key; touch -r /tmp/$$.then src; rm /tmp/$$.then",
    );
    project.refuses(&["cat src/new.key"]).await;
}

#[tokio::test]
async fn no_change_is_missed_among_many_settled_folders() {
    let project = Project::new(&[], "").await;
    (0..1200).for_each(|n| std::fs::create_dir_all(project.path(&format!("src/{n}"))).unwrap());
    tokio::time::sleep(std::time::Duration::from_millis(3100)).await;
    project.ok("true").await;
    let made = project.sh("for n in $(seq 0 15 1199); do touch src/$n/CLAUDE.md; done").await;
    assert_eq!(made.blocked.len(), 80);
}

#[tokio::test]
async fn protected_paths_cannot_be_changed_moved_or_linked_to() {
    let project = Project::new(FILES, "").await;
    project
        .refuses(&[
            "echo x >> AGENTS.md",
            "rm AGENTS.md",
            "echo x > new; mv new AGENTS.md",
            "ln AGENTS.md hard",
        ])
        .await;
    project.refuses(&["mv .cargo old", "echo x > .cargo/config.toml", "touch .claude/settings.json"]).await;
    project.refuses(&["ln -s AGENTS.md soft; echo x > soft"]).await;
    assert_eq!([project.read("AGENTS.md"), project.read(".cargo/config.toml")], ["reviewed", "# reviewed"]);
}

#[tokio::test]
async fn the_folders_that_agents_watch_cannot_be_made() {
    let project = Project::new(&[], "").await;
    project.refuses(&["mkdir -p .github/workflows", "mkdir -p .claude; touch .claude/settings.json"]).await;
    project.refuses(&["mkdir -p .git/hooks", "rmdir .vscode", "mv .claude old"]).await;
    project.sh("chmod 755 .claude; echo x > .claude/settings.json").await;
    assert_eq!(project.outside("ls -A"), "");
}

#[tokio::test]
async fn any_other_protected_path_that_a_command_makes_is_renamed() {
    let project = Project::new(&[("docs/agents", "reviewed")], "").await;
    project.outside("ln -s docs/agents AGENTS.md");
    let deep = "d/".repeat(70);
    for (script, path) in [
        ("echo x > CLAUDE.md", "CLAUDE.md"),
        ("echo x > .envrc", ".envrc"),
        ("mkdir -p sub/.git/hooks; echo x > sub/.git/hooks/x", "sub/.git"),
        ("mkdir c; echo x > c/config.toml; mv c sub/.cargo", "sub/.cargo/config.toml"),
        ("ln -s later .cargo", ".cargo"),
        ("mkdir shut; touch shut/.mcp.json; chmod 0 shut", "shut/.mcp.json"),
        ("mkdir fixed; touch fixed/Jenkinsfile; chmod 555 fixed", "fixed/Jenkinsfile"),
        (&format!("mkdir -p {deep}; touch {deep}CLAUDE.md"), &deep[..129]),
    ] {
        assert_eq!(project.sh(script).await.blocked, [path], "{script}");
        assert!(project.path(path).symlink_metadata().is_err(), "{script}");
    }
    assert_eq!(project.outside("cat CLAUDE.md.blocked-*"), "x\n");

    project.refuses(&["echo x > AGENTS.md"]).await;
    assert_eq!(project.sh("rm AGENTS.md; echo x > AGENTS.md").await.blocked, ["AGENTS.md"]);
    assert_eq!(project.read("AGENTS.md"), "reviewed");
}

#[tokio::test]
async fn commands_take_turns() {
    let project = Project::new(&[], "").await;
    let script = |n| format!("mkdir busy && sleep 0.1 && ! touch .claude/x && rmdir busy # {n}");
    let scripts = [1, 2, 3].map(script);
    futures_util::future::join_all(scripts.iter().map(|script| project.ok(script))).await;
    assert_eq!(project.outside("ls -A"), "");
}

#[tokio::test]
async fn a_result_says_how_to_keep_a_package_s_files() {
    let install = "mkdir .venv; touch .venv/cacert.pem";
    let advice = Project::new(&[], "").await.sh(install).await.advice;
    assert!(advice.unwrap().contains("`ordinary`"));

    let project = Project::new(&[], "ordinary = ['.venv']").await;
    assert_eq!(project.sh(install).await.advice, None);
    assert!(project.path(".venv/cacert.pem").exists());
}
