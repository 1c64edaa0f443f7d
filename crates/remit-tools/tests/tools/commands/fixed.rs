//! Fixed commands with typed values.

use super::*;
use crate::harness::load;

#[tokio::test]
async fn i7_a_value_cannot_become_an_option() {
    let commands = r#"[workspaces.app.commands.show]
        run = ["printf", "[%s]", "{suite}", "{revision}", "--depth={depth}", "{file}"]
        args.suite.choices = { unit = ["--lib", "--quiet"], all = [] }
        args.revision = { kind = "text" }
        args.depth = { kind = "integer", max = 9 }
        args.file = { kind = "path", pattern = '.*\.rs' }"#;
    let project = Project::new(&[], commands).await;
    let usual = json!({ "suite": "unit", "revision": "a b; $(id) {file}", "depth": 3, "file": "src/a.rs" });
    let printed = project.task.call("show", usual.clone()).await.data();
    assert_eq!(printed["stdout"], "[--lib][--quiet][a b; $(id) {file}][--depth=3][src/a.rs]");
    for (name, value) in [
        ("revision", json!("--output=.git/config")),
        ("revision", json!("@options")),
        ("revision", json!("a\nb")),
        ("revision", json!("")),
        ("suite", json!("--lib")),
        ("depth", json!(-1)),
        ("depth", json!(10)),
        ("file", json!("../a.rs")),
        ("file", json!("/a.rs")),
        ("file", json!("a.rs.txt")),
    ] {
        let mut arguments = usual.clone();
        arguments[name] = value;
        assert_eq!(
            project.task.call("show", arguments.clone()).await.code(),
            "invalid_arguments",
            "{arguments}"
        );
    }
}

#[tokio::test]
async fn without_exec_there_is_no_general_tool() {
    let rig = Rig::start(folder_with(&[]), "[workspaces.app]\nroot = 'app'", &[]).await;
    let reply = rig.task(json!({})).await.call("run_command", json!({ "command": ["true"] })).await;
    assert_eq!(reply.code(), "unknown_name");
}

#[test]
fn a_command_that_a_value_could_subvert_does_not_load() {
    let folder = folder_with(&[]);
    for (run, problem) in [
        ("['git', '-{v}']", "would become an option"),
        ("['{v}']", "would choose the program"),
        ("['/bin/sh', '-ec', 'echo {v}']", "would run as code"),
        ("['git', '{v}', '{w}']", "did you mean `v`"),
        ("['git', '{v}', '{']", "stray brace"),
        ("['git']", "does not use this value"),
    ] {
        let toml =
            format!("[workspaces.app]\nroot = 'app'\ncommands.c = {{ run = {run}, args.v.kind = 'text' }}");
        let error = load(folder.path(), &toml, &[]).err().unwrap();
        assert!(error.contains(problem), "{run}: {error}");
    }
}

#[test]
fn the_manuals_examples_load() {
    let blocks = include_str!("../../../../../docs/commands.md").split("```toml\n").skip(1);
    let toml: String = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let folder = folder_with(&[]);
    for name in ["home/.cargo", "home/.rustup", "server", "notes"] {
        std::fs::create_dir_all(folder.path().join(name)).unwrap();
    }
    let home = folder.path().join("home");
    let config = load(folder.path(), &toml, &[("HOME", home.to_str().unwrap())]);
    assert_eq!(config.err(), None);
}
