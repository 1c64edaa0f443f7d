//! A sandbox that was started ahead of its command is no different from any other.

use super::*;

impl Project {
    async fn wait_for_spare(&self) {
        until("a spare waits", || !spares_of(&self.path("")).is_empty()).await;
    }

    /// Runs a script in a spare, and checks that it did.
    async fn in_spare(&self, script: &str) -> Report {
        self.wait_for_spare().await;
        let mut report = self.sh(&format!("test -s /.command && echo spare; {script}")).await;
        report.stdout = report.stdout.strip_prefix("spare\n").expect("it had no spare").to_owned();
        report
    }
}

#[tokio::test]
async fn a_spare_gives_a_command_all_the_same_bounds() {
    let project = Project::new(&[(".env", "hunter2"), ("AGENTS.md", "")], "sandbox.env.MODE = 'a b'").await;
    project.outside("git init -q");
    let survey =
        "env | grep -v '^SHLVL=\\|^_=' | sort; pwd; umask; id; ls /proc/$$/fd; echo $$; cat /proc/self/limits
        grep -E '^(Cap|NoNew|Seccomp|SigIgn|SigBlk)' /proc/self/status; cut -d' ' -f5,6 /proc/self/mountinfo
        cat .env; touch AGENTS.md .claude/a .git/a; ls -A /tmp /tmp/home; touch /tmp/left; cat; exit 7";
    let first = project.sh(survey).await;
    assert!(first.exit_code == 7 && first.stderr.lines().count() == 4, "{first:?}");
    for _ in 0..2 {
        assert_eq!(format!("{:?}", project.in_spare(survey).await), format!("{first:?}"));
    }
    assert_eq!(project.in_spare("touch CLAUDE.md").await.blocked, ["CLAUDE.md"]);
}

#[tokio::test]
async fn p7_a_spare_passes_each_argument_as_it_is() {
    let project = Project::new(&[], "").await;
    let run =
        async |argv: &[&str]| report(&project.task.call("run_command", json!({ "command": argv })).await);
    let missing = run(&["no-such-program"]).await;
    let (bytes, long) = (String::from_iter('\u{1}'..='\u{ff}'), "'".repeat(100_000));
    let words = ["", "'", "'; touch made; '", "$(touch made) `id` $HOME ~ *", "a\\", "\n}\n", &bytes, &long];
    project.wait_for_spare().await;
    let echo = ["sh", "-c", "test -s /.command && printf '%s|' \"$@\"", "sh"];
    assert_eq!(run(&[&echo[..], &words].concat()).await.stdout, words.join("|") + "|");
    for program in ["no-such-program", "cd", "A=b"] {
        project.wait_for_spare().await;
        assert_eq!(run(&[program]).await.exit_code, missing.exit_code, "{program}");
    }
    assert_eq!(project.outside("ls -A"), "");
}

#[tokio::test]
async fn a_spare_is_not_used_once_the_workspace_has_changed() {
    let project = Project::new(&[(".env", "hunter2"), ("AGENTS.md", "old"), ("src/a", "")], "").await;
    for (change, script, output) in [
        ("echo hunter2 > src/new.key", "cat src/new.key", ""),
        ("echo hunter2 > new; mv new .env", "cat .env", ""),
        ("echo new > new; mv new AGENTS.md", "echo x > AGENTS.md; cat AGENTS.md", "new\n"),
        ("mkdir .claude; echo ours > .claude/a", "touch .claude/b; ls .claude", "a\n"),
        ("rm .env", "test -e .env || echo gone", "gone\n"),
        ("mv ../app ../old; mkdir ../app; touch ../app/fresh", "ls", "fresh\n"),
    ] {
        project.ok("true").await;
        project.wait_for_spare().await;
        project.outside(change);
        assert_eq!(project.sh(script).await.stdout, output, "{change}");
    }
}

#[tokio::test]
async fn a_variable_that_a_shell_would_drop_reaches_every_command() {
    let project = Project::new(&[], "sandbox.env = { 'app.mode' = 'test', IFS = 'x' }").await;
    for _ in 0..2 {
        let reply =
            project.task.call("run_command", json!({ "command": ["printenv", "app.mode", "IFS"] })).await;
        assert_eq!(report(&reply).stdout, "test\nx\n");
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
}
