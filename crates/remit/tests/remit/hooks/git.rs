//! Commits and branches, with nobody asked.

use std::os::unix::fs::PermissionsExt;

use super::project::*;

fn git(project: &Project, line: &str) -> String {
    let ran = project.command("git").args(line.split(' ')).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8(ran.stdout).unwrap()
}

fn repository() -> Project {
    let project = Project::new();
    project.write("../home/.gitconfig", "[user]\nname = Sam\nemail = sam@acme.example\n");
    project.write("old.txt", "old");
    ["init -q", "add src old.txt", "commit -qm first"].iter().for_each(|line| _ = git(&project, line));
    project
}

#[test]
fn p8_a_commit_needs_no_approval_and_holds_no_secret() {
    let project = repository();
    project.write("src/it's new.rs", "");
    std::fs::remove_file(project.path("old.txt")).unwrap();
    let message = "\"$(cat <<'EOF'\nFix it's `name`\n\n$HOME stays.\nEOF\n)\"";
    let ran = project.run(&format!("git checkout -b fix/123 && git add -A && git commit -m {message}"));
    assert!(ran.status.success(), "{ran:?}");
    assert_eq!(git(&project, "log -1 --format=%B fix/123"), "Fix it's `name`\n\n$HOME stays.\n\n");
    assert_eq!(git(&project, "ls-tree -r --name-only HEAD"), "src/it's new.rs\nsrc/main.rs\n");

    project.write("src/main.rs", "changed");
    project.write("untracked", "");
    assert!(project.run("git commit -am 'Change it'").status.success());
    assert_eq!(git(&project, "show --format= --name-only"), "src/main.rs\n");
    assert_eq!(project.pending(), [""; 0]);
}

#[test]
fn i7_git_asks_wherever_it_could_run_something() {
    let project = repository();
    let asks = |command| project.bash(command).is("ask", "outside the sandbox");
    asks("git commit --amend -m x");
    asks("git commit -m x && make");
    asks("git commit -m \"$(make)\"");
    asks("git checkout -b --orphan");
    asks("git add -f node_modules");
    project.bash("git commit -m x").allows();

    project.write(".git/hooks/pre-commit", "make");
    asks("git commit -m x");
    std::fs::remove_file(project.path(".git/hooks/pre-commit")).unwrap();
    git(&project, "config filter.tidy.clean ./tidy");
    asks("git add src");
    git(&project, "config --remove-section filter.tidy");
    git(&project, "init -q inner");
    asks("git add -A");
    project.bash("git add src").allows();
    project.configure("[hooks]", "[hooks]\nlocal_git = false");
    asks("git add src");
}

#[test]
fn i7_no_program_of_the_models_runs_in_place_of_git_or_cat() {
    let project = repository();
    for program in ["bin/git", "bin/cat"] {
        project.write(program, &format!("#!/bin/sh\ntouch {}\n", project.path("../escaped")));
        std::fs::set_permissions(project.path(program), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    assert!(project.run("git add bin && git commit -m tools").status.success());
    project.configure(", exec = {}", "");
    project.bash("cat old.txt").is("ask", "outside the sandbox");
    assert_eq!(project.read("../escaped"), None);
}

#[test]
fn i7_git_asks_in_a_repository_whose_settings_the_model_can_write() {
    let project = Project::new();
    let settings = format!(
        "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = {}\n",
        project.root().display()
    );
    for (name, text) in
        [("HEAD", "ref: refs/heads/main\n"), ("objects/a", ""), ("refs/a", ""), ("config", &settings)]
    {
        project.writes(name, text).allows();
        project.write(name, text);
    }
    assert_eq!(git(&project, "rev-parse --show-toplevel").trim(), project.root().to_str().unwrap());
    project.bash("git commit -m x").is("ask", "outside the sandbox");
    git(&project, "init -q");
    project.bash("git commit -m x").allows();
}
