//! Git in the sandbox.

use super::*;

async fn repository(more: &str) -> Project {
    let project = Project::new(&[("a.txt", "one\n"), ("src/b.txt", "b\n"), (".env", "hunter2")], more).await;
    project.outside(
        "git init -q; git add .; git commit -qm first; git tag -a v1 -m v1; git gc -q
         git rm -q --cached .env; echo .env > .gitignore; git add .; git commit -qm second
         git remote add origin https://ann:hunter2@git.example/app",
    );
    project
}

#[tokio::test]
async fn git_status_diff_and_log_work() {
    let project = repository("").await;
    assert_eq!(project.ok("git status --short").await, "");
    assert_eq!(project.ok("echo two > a.txt; touch new; git status --short").await, " M a.txt\n?? new\n");
    assert!(project.ok("git diff").await.ends_with("-one\n+two\n"));
    project.outside("git commit -qam third");
    assert_eq!(project.ok("git log --format=%s; git show HEAD:a.txt").await, "third\nsecond\nfirst\ntwo\n");
}

#[tokio::test]
async fn i7_a_committed_secret_cannot_be_read_from_history() {
    let project = repository("").await;
    project.outside("cp .env site.key; git add site.key; git commit -qm key; git clone -q . vendor/copy");
    project.refuses(&["git show v1:.env", "git show HEAD:site.key", "git -C vendor/copy show v1:.env"]).await;
    let everything = "git cat-file --batch-all-objects --batch; git log -p; git remote -v; cat .git/config";
    let everything = project.sh(everything).await.stdout;
    assert!(everything.contains("one\n") && !everything.contains("hunter2"), "{everything}");

    let open = repository("sandbox.git_history = true").await;
    assert_eq!(open.ok("git show v1:.env").await, "hunter2");
}

#[tokio::test]
async fn i7_a_git_hook_cannot_be_written() {
    let project = repository("").await;
    let config = project.read(".git/config");
    project
        .refuses(&["echo x > .git/hooks/pre-commit", "git config core.fsmonitor x", "echo x >> .git/config"])
        .await;
    project
        .refuses(&["mv .git old", "ln -s .git/hooks h; touch h/pre-commit", "git log --output=.git/hooks/x"])
        .await;
    assert!(!project.path(".git/hooks/pre-commit").exists());
    assert_eq!(project.read(".git/config"), config);
}

#[tokio::test]
async fn i7_the_target_of_a_secret_link_cannot_be_read_from_history() {
    let project = Project::new(&[("config/prod", "hunter2"), ("vault/a", "hunter2 too")], "").await;
    project.outside("git init -q; git add .; git commit -qm first");
    assert_eq!(project.ok("git show HEAD:config/prod").await, "hunter2");
    let reads = ["git show HEAD:config/prod", "git show :config/prod", "git show HEAD:vault/a"];
    for change in
        ["ln -s config/prod .env; ln -s vault .aws", "git add .; git commit -qm links", "rm -r config"]
    {
        project.outside(change);
        project.refuses(&reads).await;
        assert_eq!(project.ok("git diff").await, "");
    }
}

#[tokio::test]
async fn i7_a_renamed_repository_or_secret_stays_hidden_under_one_name() {
    let project = Project::new(&[], "").await;
    let made = "git init -q lib; cd lib; echo hunter2 > prod.env; git add .
        git -c user.name=Ann -c user.email=ann@example.com commit -qm first";
    assert_eq!(project.sh(made).await.blocked, ["lib/prod.env", "lib/.git"]);
    let names = project.outside("ls -A lib");
    assert_eq!(names.matches(".blocked-").count(), 2, "{names}");
    let show = "git --git-dir=$(echo lib/.git.blocked-*) show HEAD:prod.env";
    project.refuses(&[show, "cat lib/prod.env.blocked-*", "mv lib/.git.blocked-* plain"]).await;
    project.ok("true").await;
    assert_eq!(project.outside("ls -A lib"), names);
    assert_eq!(project.outside(show), "hunter2\n");
}

#[tokio::test]
async fn a_tracked_secret_does_not_break_status_or_diff() {
    let project = repository("").await;
    project.outside("mkdir .aws; cp .env .aws/config; cp .env site.key; git add .; git commit -qm keys");
    assert_eq!(project.ok("git status --short").await, "");
    project.outside("echo hunter2 again > site.key");
    assert_eq!(project.ok("echo two > a.txt; git status --short").await, " M a.txt\n");
    for diff in ["git diff", "git diff HEAD"] {
        assert!(project.ok(diff).await.ends_with("-one\n+two\n"));
    }
    project.outside("git add a.txt");
    assert_eq!(project.ok("git status --short").await, "M  a.txt\n");
    assert_eq!(project.outside("git status --short"), "M  a.txt\n M site.key\n");
}

#[tokio::test]
async fn i7_a_hooks_folder_that_is_chosen_later_cannot_be_written() {
    let project = repository("").await;
    project.ok("mkdir run; touch run/a").await;
    project.outside("git config -f shared core.hooksPath run; git config include.path ../shared");
    project.refuses(&["echo x > run/pre-commit", "echo x >> shared", "mv run old"]).await;
    project.outside("git config core.hooksPath absent");
    assert_eq!(project.sh("mkdir absent; touch absent/pre-commit").await.blocked, ["absent"]);
}

#[tokio::test]
async fn i7_a_link_cannot_stand_in_for_a_folder_above_the_hooks() {
    let project = repository("").await;
    project.outside("git config core.hooksPath tools/hooks");
    let script = "mkdir -p mine/hooks; touch mine/hooks/pre-commit; ln -s mine tools";
    assert_eq!(project.sh(script).await.blocked, ["tools"]);
    assert!(!project.path("tools/hooks/pre-commit").exists());
    project.ok("mkdir tools; touch tools/build; ln -s tools other").await;
}
