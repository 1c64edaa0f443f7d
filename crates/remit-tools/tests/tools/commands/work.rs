//! Real tools on small projects.

use super::*;

fn printed(program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> PathBuf {
    String::from_utf8(Command::new(program).args(args).output().unwrap().stdout).unwrap().trim().into()
}

/// The first folder's `bin` goes on the `PATH`.
fn toolchain(folders: &[PathBuf]) -> String {
    format!("sandbox.read = {folders:?}\nsandbox.env.PATH = '{}/bin:/usr/bin:/bin'", folders[0].display())
}

#[tokio::test]
async fn cargo_test_runs() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'small'\nversion = '0.1.0'\nedition = '2021'"),
        ("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }"),
    ];
    let project = Project::new(&files, &toolchain(&[printed("rustc", &["--print", "sysroot"])])).await;
    assert!(project.ok("cargo test").await.contains("test adds ... ok"));
    assert!(project.path("target/debug").exists());
}

#[tokio::test]
async fn pytest_runs() {
    let venv = test_tool("venv");
    let python = printed(venv.join("bin/python"), &["-c", "import sys; print(sys.base_prefix)"]);
    let files = [("test_small.py", "def test_adds(tmp_path):\n    assert 1 + 1 == 2"), (".env", "hunter2")];
    let project = Project::new(&files, &toolchain(&[venv, python])).await;
    assert!(project.ok("python -m pytest").await.contains("1 passed"));
}

#[tokio::test]
async fn npm_test_runs() {
    let files = [
        ("package.json", r#"{ "scripts": { "test": "node --test --test-reporter=tap" } }"#),
        ("small.test.js", "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2))"),
        (".npmrc", "_authToken=hunter2"),
    ];
    let node = test_tool("bin/node").ancestors().nth(2).unwrap().to_owned();
    let project = Project::new(&files, &toolchain(&[node])).await;
    assert!(project.ok("npm test").await.contains("# pass 1"));
}
