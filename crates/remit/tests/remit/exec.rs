//! `remit exec`.

use std::path::Path;
use std::process::{Command, Stdio};

fn exec(folder: &Path, policy: &str, script: &str) -> Command {
    std::fs::create_dir_all(folder.join("app")).unwrap();
    std::fs::write(folder.join("policy.cedar"), policy).unwrap();
    std::fs::write(
        folder.join("remit.toml"),
        "policy = 'policy.cedar'\nworkspaces.app = { root = 'app', exec = {} }",
    )
    .unwrap();
    let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools/bubblewrap/bin");
    let mut remit = Command::new(env!("CARGO_BIN_EXE_remit"));
    remit.args(["exec", "--data-dir", "data", "--", "sh", "-c", script]).current_dir(folder).env_clear();
    remit.env("PATH", format!("{}:{tools}", std::env::var("PATH").unwrap())).env("API_KEY", "hunter2");
    remit
}

const PERMIT: &str = "permit (principal, action, resource);";

#[test]
fn p2_a_command_passes_policy_and_gives_its_output_and_status() {
    let folder = tempfile::tempdir().unwrap();
    let script = "touch ran; echo out$API_KEY; echo err >&2; exit 3";
    let denied = exec(folder.path(), "forbid (principal, action, resource);", script).output().unwrap();
    assert_eq!((denied.status.code(), folder.path().join("app/ran").exists()), (Some(125), false));
    let ran = exec(folder.path(), PERMIT, script).output().unwrap();
    assert_eq!(
        (ran.status.code(), &*ran.stdout, &*ran.stderr),
        (Some(3), &b"out\n"[..], &b"err\n"[..]),
        "{ran:?}"
    );
}

#[test]
fn f10_a_command_ends_with_remit() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [Signal::TERM, Signal::KILL] {
        let folder = tempfile::tempdir().unwrap();
        let script = "flock held sh -c 'touch CLAUDE.md; sleep 6000'";
        let mut remit = exec(folder.path(), PERMIT, script).stderr(Stdio::null()).spawn().unwrap();
        let made = folder.path().join("app/CLAUDE.md");
        while !made.exists() {
            assert_eq!(remit.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        kill_process(Pid::from_child(&remit), signal).unwrap();
        remit.wait().unwrap();
        // The lock comes free only when the command's processes have gone.
        let freed =
            Command::new("flock").args(["-w", "60", "app/held", "true"]).current_dir(&folder).status();
        assert!(freed.unwrap().success());
        assert!(signal == Signal::KILL || !made.exists());
    }
}
