//! What the tools cannot reach, and what takes a person.

use std::fs;

use serde_json::json;

use super::{link, on_disk, workspace};
use crate::harness::{Rig, Task};

/// Tries each tool on a path, and asserts that none ran and nobody was asked.
async fn assert_out_of_reach(task: &Task, path: &str) {
    let calls = [
        ("read_file", json!({ "path": path })),
        ("search_files", json!({ "path": path, "pattern": "." })),
        ("write_file", json!({ "path": path, "content": "x" })),
        ("edit_file", json!({ "path": path, "old": "e", "new": "x", "all": true })),
        ("move_file", json!({ "from": path, "to": "loot" })),
    ];
    for (tool, arguments) in calls {
        let reply = task.call(tool, arguments).await;
        assert!(["out_of_reach", "invalid_arguments"].contains(&reply.code()), "{tool} {path}: {reply:?}");
    }
}

#[tokio::test]
async fn i6_a_path_that_shares_the_roots_prefix_or_climbs_is_outside() {
    let (rig, task) = workspace("", &[("notes.txt", "inside")]).await;
    let sibling = rig.path("app-old/notes.txt").canonicalize().unwrap();
    for path in
        [sibling.to_str().unwrap(), "../app-old/notes.txt", "x/../../app-old/notes.txt", "notes.txt\0"]
    {
        assert_out_of_reach(&task, path).await;
    }
    assert_eq!(task.call("read_file", json!({ "path": "%2e%2e/app-old/notes.txt" })).await.code(), "failed");
    assert_eq!(on_disk(&rig, "../app-old/notes.txt").unwrap(), "outside");
    assert_eq!(task.call("read_file", json!({ "path": "notes.txt" })).await.ok(), "inside");
}

#[tokio::test]
async fn i6_no_link_leads_out_or_to_a_secret() {
    let (rig, task) = workspace("", &[(".env", "key=1"), ("settings/local", "key=2"), ("ok", "fine")]).await;
    link(&rig, "out", "../app-old");
    link(&rig, "harmless", ".env");
    link(&rig, ".env.local", "settings/local");
    fs::hard_link(rig.path("app/.env"), rig.path("app/twin")).unwrap();
    for path in ["out/notes.txt", "harmless", "twin", "settings/local"] {
        assert_out_of_reach(&task, path).await;
    }
    assert_eq!(
        task.call("write_file", json!({ "path": "out/new/x", "content": "x" })).await.code(),
        "out_of_reach"
    );
    assert_eq!(task.call("search_files", json!({ "pattern": "key" })).await.data()["matches"], json!([]));
    assert_eq!(fs::read_dir(rig.path("app-old")).unwrap().count(), 1);
    assert_eq!(
        ["../app-old/notes.txt", ".env"].map(|path| on_disk(&rig, path).unwrap()),
        ["outside", "key=1"]
    );
    assert_eq!(task.call("read_file", json!({ "path": "ok" })).await.ok(), "fine");
}

#[tokio::test]
async fn i6_a_link_that_is_swapped_in_while_a_person_decides_is_not_followed() {
    let (rig, task) = workspace("", &[("dir/notes.txt", "inside")]).await;
    let call = json!({ "path": "dir/notes.txt" });
    assert_eq!(task.call("delete_file", call.clone()).await.code(), "approval_needed");
    fs::rename(rig.path("app/dir"), rig.path("app/was")).unwrap();
    link(&rig, "dir", "../app-old");
    assert_ne!(rig.approved(&task, "delete_file", call).await.code(), "ok");
    assert_eq!(on_disk(&rig, "../app-old/notes.txt").unwrap(), "outside");
}

#[tokio::test]
async fn p8_secret_paths_are_denied_in_any_spelling_and_templates_are_not() {
    let secrets = [
        ".env",
        "api/.env.production",
        "tls/site.KEY",
        "home/.ssh/config",
        ".aws/credentials",
        ".npmrc",
        "db/app.sqlite",
    ];
    let files = Vec::from_iter(
        secrets.iter().chain(&[".env.example", "test/fake.pem"]).map(|path| (*path, "secret")),
    );
    let (rig, task) = workspace("secret = ['*.sqlite']\nordinary = ['test/*.pem']", &files).await;
    for path in secrets.into_iter().chain(["./.ENV", ".env.", ".e\u{200c}nv", ".\u{17f}sh/id"]) {
        assert_out_of_reach(&task, path).await;
        assert_eq!(task.call("delete_file", json!({ "path": path })).await.code(), "out_of_reach");
    }
    assert!(secrets.iter().all(|path| on_disk(&rig, path).unwrap() == "secret"));
    for path in [".env.example", "test/fake.pem"] {
        assert_eq!(task.call("read_file", json!({ "path": path })).await.ok(), "secret");
    }
}

#[tokio::test]
async fn p1_remits_own_files_are_out_of_reach_inside_a_workspace() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("lead.txt"), "an-approver-key-that-is-long-enough").unwrap();
    let toml = "[approvers.lead]\nkey.file = 'lead.txt'\n[workspaces.all]\nroot = '.'\nordinary = ['*']";
    let rig = Rig::start(folder, toml, &[]).await;
    let task = rig.task(json!({})).await;
    for path in ["remit.toml", "policy.cedar", "remit.lock", "lead.txt", "data/remit.db", "data/new"] {
        assert_out_of_reach(&task, path).await;
    }
    task.call("write_file", json!({ "path": "data.txt", "content": "x" })).await.ok();
    assert_eq!(
        task.call("list_files", json!({ "depth": 2 })).await.data()["entries"].as_array().unwrap().len(),
        1
    );
}

#[tokio::test]
async fn i7_a_file_that_later_runs_or_instructs_is_written_only_when_approved() {
    let (rig, task) = workspace(
        "protected = ['deploy/']",
        &[(".git/config", "[core]"), ("draft", "x"), ("docs/agents.txt", "be good")],
    )
    .await;
    link(&rig, "AGENTS.md", "docs/agents.txt");
    link(&rig, ".bashrc", "later/rc");
    let guarded = [
        ".git/config",
        ".git/hooks/pre-commit",
        ".GitHub/workflows/a.yml",
        "sub/CLAUDE.md",
        "deploy/run",
        "docs/agents.txt",
        "later/rc",
    ];
    for path in guarded {
        let before = on_disk(&rig, path);
        assert_eq!(
            task.call("write_file", json!({ "path": path, "content": "evil" })).await.code(),
            "approval_needed",
            "{path}"
        );
        assert_eq!(
            task.call("move_file", json!({ "from": "draft", "to": path })).await.code(),
            "approval_needed",
            "{path}"
        );
        assert_eq!(on_disk(&rig, path), before);
    }
    assert_eq!(task.call("read_file", json!({ "path": "docs/agents.txt" })).await.ok(), "be good");
    rig.approved(&task, "write_file", json!({ "path": "sub/CLAUDE.md", "content": "kind" })).await.ok();
    assert_eq!(on_disk(&rig, "sub/CLAUDE.md").unwrap(), "kind");
    task.call("write_file", json!({ "path": ".gitignore", "content": "target" })).await.ok();
}

#[tokio::test]
async fn i7_a_repositorys_settings_and_caches_are_not_shown() {
    let files =
        [(".git/config", "token=1"), (".git/rr-cache/a/preimage", "token=2"), (".git/HEAD", "ref: main")];
    let (_rig, task) = workspace("", &files).await;
    for (path, _) in &files[..2] {
        assert_eq!(task.call("read_file", json!({ "path": path })).await.code(), "out_of_reach");
        assert_eq!(
            task.call("search_files", json!({ "path": path, "pattern": "." })).await.code(),
            "out_of_reach"
        );
    }
    let found = task.call("search_files", json!({ "path": ".git", "pattern": "." })).await.data();
    assert_eq!(found["matches"], json!([{ "path": ".git/HEAD", "line": 1, "text": "ref: main" }]));
}

#[tokio::test]
async fn i7_a_local_servers_program_and_a_chosen_hooks_folder_are_protected() {
    let server = "[upstreams.local]\ncommand = ['sh', 'app/run [1].sh']";
    let (rig, task) =
        workspace(server, &[("run [1].sh", "exit"), (".git/config", "[core]\n\thooksPath = hooks\n")]).await;
    for path in ["run [1].sh", "hooks/pre-commit"] {
        assert_eq!(
            task.call("write_file", json!({ "path": path, "content": "evil" })).await.code(),
            "approval_needed"
        );
    }
    assert_eq!(
        ["run [1].sh", "hooks/pre-commit"].map(|path| on_disk(&rig, path)),
        [Some("exit".into()), None]
    );
    task.call("write_file", json!({ "path": "src/hooks/use.js", "content": "x" })).await.ok();
}

#[tokio::test]
async fn i7_the_hooks_folder_is_protected_wherever_and_whenever_it_is_set() {
    let (rig, task) =
        workspace("", &[(".git/HEAD", ""), ("conf/git", "[core]hooksPath=\"my hooks\" # ours")]).await;
    let write =
        async |path| task.call("write_file", json!({ "path": path, "content": "" })).await.code().to_owned();
    for (config, protected) in [
        ("[core]\nhooksPath = ./later/", "later/pre-commit"),
        ("[core]\nhooksPath = .", "pre-push"),
        ("[include]\npath = ../conf/git", "my hooks/pre-commit"),
        ("[includeIf \"onbranch:a]\"]\npath = ../conf/more", "conf/more"),
    ] {
        fs::write(rig.path("app/.git/config"), config).unwrap();
        assert_eq!(write(protected).await, "approval_needed", "{config}");
        assert_eq!(on_disk(&rig, protected), None);
        assert_eq!(write("notes").await, "ok", "{config}");
    }

    fs::remove_file(rig.path("app/.git/config")).unwrap();
    link(&rig, ".git/config", "config");
    assert_eq!(write("other").await, "out_of_reach", "a configuration that cannot be read");
    task.call("read_file", json!({ "path": "notes" })).await.ok();

    // Now the workspace is a subfolder of a repository, and then a linked worktree of it.
    fs::remove_dir_all(rig.path("app/.git")).unwrap();
    fs::create_dir_all(rig.path(".git/worktrees/app")).unwrap();
    fs::write(rig.path(".git/config"), "[core]\nhooksPath = app/run").unwrap();
    assert_eq!([write("run/a").await, write("app/run/a").await], ["approval_needed", "ok"]);
    fs::write(rig.path(".git/worktrees/app/commondir"), "../..\n").unwrap();
    fs::write(rig.path("app/.git"), "gitdir: ../.git/worktrees/app\n").unwrap();
    assert_eq!(write("app/run/b").await, "approval_needed");
}

#[tokio::test]
async fn a_secret_link_that_appears_in_a_settled_root_guards_its_target() {
    let (rig, task) = workspace("", &[("settings", "hunter2")]).await;
    // Long enough for the root's listing to be kept.
    tokio::time::sleep(std::time::Duration::from_millis(3100)).await;
    task.call("read_file", json!({ "path": "settings" })).await.ok();
    link(&rig, ".env", "settings");
    assert_eq!(task.call("read_file", json!({ "path": "settings" })).await.code(), "out_of_reach");
}

#[test]
fn p3_a_database_or_another_workspace_may_not_be_within_reach() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    fs::write(folder.path().join("inner/shop.db"), "").unwrap();
    let database = "[upstreams.shop.database]\nsqlite = 'inner/shop.db'\nqueries.one = { sql = 'SELECT 1', description = 'One' }";
    for other in [database, "[workspaces.sub]\nroot = 'inner'\nprefix = 'sub_'"] {
        let load = |more| {
            crate::harness::load(
                folder.path(),
                &format!("[workspaces.all]\nroot = '.'\n{more}\n{other}"),
                &[],
            )
            .err()
        };
        assert!(load("").unwrap().contains("is inside this workspace"));
        assert_eq!(load("secret = ['/inner']"), None);
    }
}

#[tokio::test]
async fn i7_a_protected_link_guards_a_missing_target_beyond_another_link() {
    let (rig, task) = workspace("", &[("real/other.md", "")]).await;
    link(&rig, "docs", "real");
    link(&rig, "AGENTS.md", "docs/agents.md");
    for (path, code) in [("real/agents.md", "approval_needed"), ("real/other.md", "ok")] {
        assert_eq!(task.call("write_file", json!({ "path": path, "content": "obey" })).await.code(), code);
    }
    assert_eq!(on_disk(&rig, "AGENTS.md"), None);
}

#[tokio::test]
async fn p8_a_search_tells_nothing_of_a_masked_value() {
    let (_rig, task) = workspace("", &[("settings", "DB_PASSWORD=Zq8rTv91xLm4\n")]).await;
    for (pattern, is_found) in [("=Zq8|masked", true), ("=Zq9|masked", true), ("=Zq8", false), ("DB_", true)]
    {
        let reply = task.call("search_files", json!({ "pattern": pattern })).await;
        assert_eq!(reply.ok().contains("DB_PASSWORD=[masked:"), is_found, "{pattern}");
    }
}

#[tokio::test]
async fn p8_an_edit_matches_a_masked_value_that_is_quoted_whole_and_no_part_of_one() {
    let line = r#"login({"password": "Zq8rTv91xLm4"})"#;
    let (rig, task) = workspace("", &[("test.py", line)]).await;
    let edited = line.replace("login", "sign_in");
    let edit = async |old: &str| {
        task.call("edit_file", json!({ "path": "test.py", "old": old, "new": edited })).await
    };
    for guess in [r#""password": "Zq8"#, r#""password": "Zq8rTv91"#, r#""password": "Zq8rTv91""#] {
        edit(guess).await;
        assert_eq!(on_disk(&rig, "test.py").as_deref(), Some(line));
    }
    edit(line).await.ok();
    assert_eq!(on_disk(&rig, "test.py"), Some(edited));
}
