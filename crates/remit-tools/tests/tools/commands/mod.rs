//! Commands and servers in the real sandbox.

mod bounds;
mod fixed;
mod git;
mod killed;
mod masks;
mod network;
mod servers;
mod spare;
mod work;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use remit_gateway::Outcome;
use remit_tools::commands::Report;
use serde_json::{Value, json};

use crate::harness::{Reply, Rig, Task};

const NOBODY: u32 = 65534;

/// What `scripts/setup` installed.
fn test_tool(relative: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools").join(relative);
    path.canonicalize().expect("run scripts/setup")
}

fn bubblewrap() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let on_path = std::env::split_paths(&path).map(|dir| dir.join("bwrap")).find(|program| program.exists());
    on_path.unwrap_or_else(|| test_tool("bubblewrap/bin/bwrap"))
}

/// The live processes that have a sandbox of this workspace waiting at its gate.
fn spares_of(root: &Path) -> Vec<PathBuf> {
    let root = root.canonicalize().unwrap();
    let is_spare = |process: &PathBuf| {
        let mut open = process.join("fd").read_dir().into_iter().flatten().flatten();
        // Its own root has changed, so the path may have gained a prefix.
        let is_root = |path: PathBuf| path.ends_with(root.strip_prefix("/").unwrap());
        process.join("root/newroot/.command").exists()
            && open.any(|fd| fd.path().read_link().is_ok_and(is_root))
    };
    std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_spare).collect()
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let since = std::time::Instant::now();
    while !holds() {
        assert!(since.elapsed().as_secs() < 90, "it never came about that {what}");
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("app")).unwrap();
    for (path, content) in files {
        let path = folder.path().join("app").join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

/// The workspace `app`, in which any command may run.
struct Project {
    rig: Rig,
    task: Task,
}

impl Project {
    /// `more` continues the workspace's table.
    async fn new(files: &[(&str, &str)], more: &str) -> Self {
        Self::in_folder(folder_with(files), "app", more).await
    }

    async fn in_folder(folder: tempfile::TempDir, root: &str, more: &str) -> Self {
        let program = bubblewrap();
        let toml = format!(
            "[workspaces.app]\nroot = '{root}'\nexec = {{}}\nsandbox.bubblewrap = {program:?}\n{more}"
        );
        let rig = Rig::start(folder, &toml, &[]).await;
        Self { task: rig.task(json!({})).await, rig }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.rig.path("app").join(relative)
    }

    fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    async fn sh(&self, script: &str) -> Report {
        report(&self.task.call("run_command", json!({ "command": ["sh", "-c", script] })).await)
    }

    async fn ok(&self, script: &str) -> String {
        let report = self.sh(script).await;
        assert!(report.is_success(), "{script}: {report:?}");
        report.stdout
    }

    /// Each must fail by itself, and not for want of a program.
    async fn refuses(&self, scripts: &[&str]) {
        for script in scripts {
            let report = self.sh(script).await;
            assert!(![0, 127].contains(&report.exit_code), "{script}: {report:?}");
            assert!(!report.stdout.contains("hunter2"), "{script}: {report:?}");
        }
    }

    /// As the user would, outside the sandbox.
    fn outside(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.path("")).env_clear();
        shell.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "Ann").env(format!("GIT_{role}_EMAIL"), "ann@example.com");
        }
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

fn report(reply: &Reply) -> Report {
    let Outcome::Done(result) = &reply.0 else { panic!("it did not run: {}", reply.text()) };
    let result: Value = serde_json::from_str(&result.to_string()).unwrap();
    serde_json::from_value(result["structuredContent"].clone()).unwrap()
}

/// The other tests run as whoever runs the suite, which in CI is root. This one runs those about
/// escapes again, without root, and with a secret in Remit's environment.
#[test]
fn the_sandbox_holds_for_an_ordinary_user() {
    let folder = tempfile::tempdir().unwrap();
    for (name, source) in [("tests", std::env::current_exe().unwrap()), ("bwrap", bubblewrap())] {
        let copy = folder.path().join(name);
        std::fs::hard_link(&source, &copy).or_else(|_| std::fs::copy(&source, &copy).map(drop)).unwrap();
    }
    let mut tests = Command::new(folder.path().join("tests"));
    tests.args(["commands::bounds", "commands::masks", "commands::git", "commands::network"]);
    tests.args(["commands::spare", "commands::killed"]);
    tests.env_clear().env("HOME", folder.path()).env("API_KEY", "hunter2").current_dir(folder.path());
    tests.env("PATH", format!("{}:/usr/bin:/bin", folder.path().display()));
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        tests.uid(NOBODY).gid(NOBODY);
    }
    let output = tests.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("i7_a_git_hook_cannot_be_written ... ok"), "{said}");
}
