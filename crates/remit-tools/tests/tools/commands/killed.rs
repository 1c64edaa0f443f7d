//! What is left when Remit is killed outright.

use std::process::{Child, Stdio};

use super::*;

/// This test again, as another process that runs one command in a workspace and then idles.
struct Victim(Child);

impl Victim {
    fn start(test: &str, root: &Path, script: &str) -> Self {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg(test).env("VICTIM_ROOT", root).env("VICTIM_SCRIPT", script).stdout(Stdio::null());
        Self(again.spawn().unwrap())
    }

    async fn act_if_asked() {
        let (Ok(root), Ok(script)) = (std::env::var("VICTIM_ROOT"), std::env::var("VICTIM_SCRIPT")) else {
            return;
        };
        let folder = tempfile::tempdir_in(Path::new(&root).parent().unwrap()).unwrap();
        let project = Project::in_folder(folder, &root, "").await;
        project.ok(&script).await;
        tokio::time::sleep(std::time::Duration::from_secs(300)).await;
        panic!("it was not killed");
    }
}

impl Drop for Victim {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[tokio::test]
async fn what_an_interrupted_command_made_is_renamed_by_the_next_start_or_command() {
    Victim::act_if_asked().await;
    let project = Project::new(&[("AGENTS.md", "reviewed")], "").await;
    let root = project.path("");
    for is_restart in [true, false] {
        let script = "echo x > CLAUDE.md; touch up; sleep 600";
        let victim = Victim::start("what_an_interrupted_command_made", &root, script);
        until("the command is running", || project.path("up").exists()).await;
        drop(victim);
        assert!(project.path("CLAUDE.md").exists() && project.path(".claude").exists());
        if is_restart {
            Project::in_folder(folder_with(&[]), root.to_str().unwrap(), "").await;
        } else {
            project.ok("! test -e CLAUDE.md").await;
        }
        assert_eq!(
            project.outside("cat CLAUDE.md.blocked-*; rm up CLAUDE.md.blocked-*; ls -A"),
            "x\nAGENTS.md\n"
        );
    }
    project.outside("echo ours > CLAUDE.md");
    assert_eq!(project.ok("cat CLAUDE.md").await, "ours\n");
}

#[tokio::test]
async fn f10_a_spare_dies_with_remit_and_touches_nothing() {
    Victim::act_if_asked().await;
    let folder = folder_with(&[(".env", "hunter2")]);
    let root = folder.path().join("app");
    let victim = Victim::start("f10_a_spare_dies_with_remit", &root, "true");
    until("the first command is over", || {
        spares_of(&root).iter().any(|process| {
            std::fs::read(process.join("cmdline")).is_ok_and(|words| words.ends_with(b"/.command\0"))
        })
    })
    .await;
    let spares = spares_of(&root);
    std::fs::remove_file(root.join(".env")).unwrap();
    drop(victim);
    until("the spare is gone", || spares.iter().all(|process| !process.join("root").exists())).await;
    assert_eq!(root.read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn f10_a_sandbox_that_is_still_making_its_mounts_dies_with_remit() {
    Victim::act_if_asked().await;
    let folder = folder_with(&[]);
    let root = folder.path().join("app").canonicalize().unwrap();
    (0..500).for_each(|number| std::fs::write(root.join(format!("{number}.key")), "").unwrap());
    let first_mask = root.join("0.key");
    let has_sandbox = || {
        let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
        processes.any(|process| {
            let mounts = std::fs::read_to_string(process.path().join("mountinfo"));
            mounts.is_ok_and(|mounts| mounts.contains(first_mask.to_str().unwrap()))
        })
    };
    let victim = Victim::start("f10_a_sandbox_that_is_still_making", &root, "sleep 200");
    until("the first mask is mounted", has_sandbox).await;
    drop(victim);
    until("the sandbox is gone", || !has_sandbox()).await;
}
