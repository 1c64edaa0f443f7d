//! What a command can see, and how much it can use.

use std::os::unix::fs::MetadataExt;

use super::*;

#[tokio::test]
async fn p8_the_home_folder_remits_data_and_its_environment_are_out_of_reach() {
    let project = Project::new(&[("a.txt", "plain")], "sandbox.env = { MODE = 'test' }").await;
    assert_eq!(project.ok("cat a.txt; echo made > b.txt; echo x > ~/x; echo x > /dev/shm/x").await, "plain");
    assert_eq!(project.read("b.txt"), "made\n");

    let home = format!("test -e {:?}", std::env::home_dir().unwrap());
    assert!(project.rig.path("data").exists());
    project
        .refuses(&[&home, "ls ../data", "cat ../remit.toml", "ls /etc/shadow", "ls /run", "ls /sys"])
        .await;
    project.refuses(&["touch /x", "touch /usr/x", "touch /etc/x", "touch /dev/x"]).await;
    let names = project.ok("cat /proc/[0-9]*/environ | tr '\\0' '\\n' | cut -d= -f1 | sort -u").await;
    assert_eq!(
        names.split_whitespace().collect::<Vec<_>>(),
        ["HOME", "LANG", "MODE", "PATH", "PWD", "TMPDIR"]
    );
    let open = project.ok("find /proc/$$/fd -type l ! -name '[012]' ! -lname /dev/null; true").await;
    assert_eq!(open, "", "it was left other descriptors");
}

#[tokio::test]
async fn p8_remits_files_are_masked_inside_a_workspace_and_a_readable_folder() {
    let inside = Project::in_folder(folder_with(&[("a.txt", "plain")]), ".", "").await;
    assert_eq!(inside.ok("cat app/a.txt; ls data").await, "plain");
    inside.refuses(&["cat remit.toml", "echo > policy.cedar", "touch data/x", "mv data gone"]).await;

    let folder = folder_with(&[]);
    std::fs::write(folder.path().join(".netrc"), "hunter2").unwrap();
    std::fs::write(folder.path().join("notes"), "plain").unwrap();
    let beside = Project::in_folder(folder, "app", "sandbox.read = ['.']").await;
    assert_eq!(beside.ok("cat ../notes; ls ../data").await, "plain");
    beside.refuses(&["cat ../remit.toml", "cat ../.netrc", "echo > ../notes"]).await;
}

#[tokio::test]
async fn a_command_has_no_privilege_and_gains_none() {
    let project = Project::new(&[("tool", "")], "").await;
    let status = project.ok("chmod 755 tool; id -un; grep -E 'CapEff|NoNewPrivs' /proc/self/status").await;
    assert_eq!(status, "sandbox\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n");
    project.refuses(&["chmod u+s tool", "chmod g+s tool", "unshare -U true", "mknod disk b 8 0"]).await;
    project.refuses(&["perl -e 'sysopen(F, q(made), 65, 04755) or exit 1'"]).await;
    assert_eq!(project.path("tool").metadata().unwrap().mode() & 0o7777, 0o755);
}

#[tokio::test]
async fn a_command_runs_as_the_workspaces_owner() {
    let folder = folder_with(&[]);
    if rustix::process::geteuid().is_root() {
        for path in [folder.path().to_owned(), folder.path().join("app")] {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }
    // The owner may have no way into the folder that the tests' bubblewrap is in.
    let program = folder.path().join("bwrap");
    assert!(Command::new("cp").arg(bubblewrap()).arg(&program).status().unwrap().success());
    let toml = "[workspaces.app]\nroot = 'app'\nexec = {}\nsandbox.bubblewrap = 'bwrap'";
    let rig = Rig::start(folder, toml, &[]).await;
    rig.task(json!({})).await.call("run_command", json!({ "command": ["touch", "made"] })).await.ok();
    let owner = |path| rig.path(path).metadata().unwrap().uid();
    assert_eq!(owner("app/made"), owner("app"));
}

#[tokio::test]
async fn a_read_only_workspace_cannot_be_changed() {
    let project = Project::new(&[("a.txt", "plain"), (".env", "hunter2")], "read_only = true").await;
    assert_eq!(project.ok("cat a.txt").await, "plain");
    project.refuses(&["touch b.txt", "rm a.txt", "cat .env"]).await;
}

/// A process that holds a lock on `held` for as long as it lives, in a session of its own.
const LINGER: &str = "setsid flock held sh -c 'touch up; sleep 600' & until [ -e up ]; do sleep 0.02; done";

fn is_held(project: &Project) -> bool {
    std::fs::File::open(project.path("held")).unwrap().try_lock().is_err()
}

#[tokio::test]
async fn nothing_outlives_a_command_or_its_time_limit() {
    let slow = format!(
        "commands.slow = {{ run = ['sh', '-c', {:?}], timeout = '3s' }}",
        format!("{LINGER}; sleep 600")
    );
    let project = Project::new(&[], &slow).await;
    project.ok(&format!("{LINGER}; ! flock -n held true && rm up")).await;
    assert!(!is_held(&project));

    let stopped = report(&project.task.call("slow", json!({})).await).stopped;
    assert_eq!(stopped.unwrap(), "it passed its time limit of 3s");
    assert!(project.path("up").exists() && !is_held(&project));
}

#[tokio::test]
async fn each_limit_stops_a_command_and_is_named() {
    let limits = "sandbox.limits = { memory_mib = 64, processes = 20, file_mib = 1, output_kib = 4 }";
    let project = Project::new(&[], limits).await;
    project.ok("sleep 0.2 | cat; head -c 4096 /dev/zero; head -c 1000000 /dev/zero > small").await;
    let hog = "perl -e 'vec($x, 30e6, 8) = 1; sleep 600'";
    let forks = "perl -e 'for (1..40) { last if fork eq 0 } sleep 600'";
    for (script, limit) in [
        ("yes", "4 KiB of output"),
        ("yes >&2", "4 KiB of output"),
        (&format!("{hog} & {hog} & {hog} & wait"), "64 MiB of memory"),
        (forks, "20 processes"),
    ] {
        let report = project.sh(script).await;
        assert!(report.stopped.as_ref().is_some_and(|why| why.contains(limit)), "{script}: {report:?}");
        assert!(report.stdout.len() <= 4096 && report.stderr.len() <= 4096);
    }
    project.refuses(&["perl -e 'vec($x, 200e6, 8) = 1'", "head -c 2000000 /dev/zero > big"]).await;
    project.refuses(&["for n in $(seq 80); do cp small /tmp/$n || exit 1; done"]).await;
    assert_eq!(project.path("big").metadata().unwrap().len(), 1 << 20);

    let busy = Project::new(&[], "sandbox.limits.cpu = '300ms'").await;
    let stopped = busy.sh("while :; do :; done & while :; do :; done").await.stopped;
    assert_eq!(stopped.unwrap(), "it passed its limit of 300ms of CPU time");
}

#[tokio::test]
async fn f2_without_a_sandbox_nothing_runs_and_the_remedy_is_given() {
    for (program, remedy) in
        [("absent", "Install the package `bubblewrap`"), ("/bin/false", "bwrap-userns-restrict")]
    {
        let toml = format!("[workspaces.app]\nroot = 'app'\nexec = {{}}\nsandbox.bubblewrap = '{program}'");
        let rig = Rig::start(folder_with(&[("a.txt", "plain")]), &toml, &[]).await;
        let task = rig.task(json!({})).await;
        let reply = task.call("run_command", json!({ "command": ["touch", rig.path("app/ran")] })).await;
        assert_eq!(reply.code(), "out_of_reach");
        assert!(reply.text().contains(remedy), "{}", reply.text());
        assert!(!rig.path("app/ran").exists());
        assert!(task.call("read_file", json!({ "path": "a.txt" })).await.ok().contains("plain"));
    }
}
