//! Every failure is a denial, and the gateway looks after itself.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Signal, kill_process};

use super::project::*;

const DENIALS: [(&str, &str); 5] = [
    ("claude-code", "/hookSpecificOutput/permissionDecision"),
    ("codex", "/hookSpecificOutput/permissionDecision"),
    ("gemini", "/decision"),
    ("cursor", "/permission"),
    ("copilot", "/permissionDecision"),
];

fn read(project: &Project) -> Vec<u8> {
    with(before("Read", json!({ "file_path": project.path("src/main.rs") })), json!({ "cwd": "/" }))
        .to_string()
        .into()
}

fn is_running(pid: rustix::process::Pid) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero()));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

fn wait_for_end(pid: rustix::process::Pid) {
    let has_ended = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        !is_running(pid)
    });
    assert!(has_ended);
}

#[test]
fn p2_bad_input_and_a_bad_command_line_are_denied_in_each_agents_terms() {
    let project = Project::new();
    let (huge, deep) = (vec![b' '; 17 << 20], "[".repeat(100_000));
    let twice = br#"{"hook_event_name": "SessionEnd", "hook_event_name": "PreToolUse"}"#;
    for (agent, decision) in DENIALS {
        let bad: [&[u8]; 7] = [b"", b"\xff", b"[]", b"{}", twice, deep.as_bytes(), &huge];
        let answers = bad.map(|event| project.send(&["--agent", agent], event));
        for answer in answers.into_iter().chain([project.send(&["--agent", agent, "--wrong"], b"{}")]) {
            assert_eq!(answer.json.pointer(decision).unwrap(), "deny", "{agent}: {answer:?}");
            assert_eq!(answer.code, Some(if agent == "codex" { 0 } else { 2 }));
        }
    }
    assert_eq!(project.send(&["--agent", "nobody"], b"{}").code, Some(2));
    project.before("Read", json!({ "file_path": 7 })).is("deny", "not as expected");
    let with_mark = ["\u{feff}".as_bytes(), &read(&project), b"\r\n"].concat();
    project.send(&["--agent", "claude-code", "--log", "warn"], &with_mark).allows();
}

#[test]
fn p2_a_broken_configuration_denies_until_it_is_mended() {
    let project = Project::new();
    project.reads("src/main.rs").allows();
    for (good, bad, why) in [
        ("workspace = \"app\"", "workspace = \"ap\"", "no workspace `ap`"),
        ("workspace = \"app\"", "# which?", "several workspaces"),
        ("[hooks]\nworkspace = \"app\"", "# none", "no `[hooks]` table"),
    ] {
        project.configure(good, bad);
        project.reads("src/main.rs").is("deny", why);
        let result =
            project.claude(after("Bash", json!({ "command": "x" }), json!({ "stdout": "unlabelled" })));
        assert_eq!(result.output("updatedToolOutput"), &json!({ "stdout": "[withheld by Remit]" }));
        project.configure(bad, good);
        project.reads("src/main.rs").allows();
    }
}

#[test]
fn p2_a_frozen_gateway_denies_in_time_and_is_replaced() {
    let project = Project::new();
    project.reads("src/main.rs").allows();
    // A process that is stopped in mid-write would keep the store locked.
    project.claude(json!({ "hook_event_name": "SessionEnd" }));
    let frozen = project.gateway();
    kill_process(frozen, Signal::STOP).unwrap();
    let answer = project.send(&["--agent", "claude-code", "--deadline", "2"], &read(&project));
    kill_process(frozen, Signal::CONT).unwrap();
    answer.is("deny", "no answer within 2 s");
    project.reads("src/main.rs").allows();
    assert_ne!(project.gateway(), frozen);
    wait_for_end(frozen);
}

#[test]
fn p2_input_that_never_ends_is_denied_in_time() {
    let project = Project::new();
    let mut hook = project.remit(&["hook", "--agent", "gemini", "--deadline", "1"]);
    let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _open = hook.stdin.take();
    assert_has(&String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap(), r#""decision":"deny""#);
}

#[test]
fn f10_hooks_that_start_at_once_share_one_gateway_which_starts_no_server() {
    let project = Project::new();
    project.configure("[hooks]", "[upstreams.other]\ncommand = ['touch', 'started']\n[hooks]");
    std::thread::scope(|scope| {
        (0..8).for_each(|_| _ = scope.spawn(|| project.reads("src/main.rs").allows()))
    });
    assert!(project.run("true").status.success());
    assert_eq!(project.read("started"), None);
    let data = project.data().into_os_string().into_string().unwrap();
    let lines = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| std::fs::read_to_string(entry.ok()?.path().join("cmdline")).ok());
    assert_eq!(lines.filter(|line| line.contains("--resident") && line.contains(&data)).count(), 1);
    std::fs::remove_file(project.gateway_file("sock")).unwrap();
    wait_for_end(project.gateway());
}

#[test]
fn p1_a_socket_folder_that_others_can_enter_is_not_used() {
    let project = Project::new();
    project.reads("src/main.rs").allows();
    std::fs::set_permissions(project.data().join("hooks"), std::fs::Permissions::from_mode(0o755)).unwrap();
    project.reads("src/main.rs").is("deny", "closed to others");
}
