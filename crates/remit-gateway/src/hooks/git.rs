//! Staging, committing and branching, which the sandbox forbids and nobody wants to be asked about.
//!
//! The agent's command is never run. Remit writes another from the few forms that it knows, and only for a
//! repository in which Git would run nothing that the model can write.

use std::path::Path;
use std::process::Stdio;

use remit_tools::files::Class;
use tokio::process::Command;

use super::Visit;
use super::calls::Spot;
use super::words::{plain_commands, quoted};

/// They must fit on a command line.
const MOST_STAGED: usize = 500;
const MOST_STAGED_BYTES: usize = 64 << 10;
const ENV: &str = "/usr/bin/env";
/// The user's own may hold a folder that the model can write, such as `.venv/bin`.
const SYSTEM_PATH: &str = "PATH=/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin";
const GUARDS: [&str; 7] = [
    "--literal-pathspecs",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "diff.ignoreSubmodules=all",
];

/// How each command begins that Remit writes.
pub fn git_words(root: &str) -> Vec<&str> {
    [&[ENV, SYSTEM_PATH, "git", "-C", root], GUARDS.as_slice()].concat()
}

enum Step<'a> {
    Stage { paths: Vec<&'a str>, untracked: bool },
    Commit(Vec<&'a str>),
    Branch(&'a str),
}

/// `None` unless it is one of the known forms.
fn steps<'a>(words: &[&'a str]) -> Option<Vec<Step<'a>>> {
    let is_name = |word: &str| word.starts_with(|c: char| c.is_alphanumeric() || c == '.' || c == '_');
    match words {
        ["git", "checkout", "-b", name] | ["git", "switch", "-c", name] if is_name(name) => {
            Some(vec![Step::Branch(name)])
        }
        ["git", "add", rest @ ..] if !rest.is_empty() => {
            let (flags, paths): (Vec<_>, Vec<_>) =
                rest.iter().copied().partition(|word| word.starts_with('-'));
            let are_known = flags.iter().all(|flag| ["-A", "--all", "-u", "--"].contains(flag));
            let has_subject = !paths.is_empty() || flags != ["--"];
            (are_known && has_subject).then(|| vec![Step::Stage { paths, untracked: !flags.contains(&"-u") }])
        }
        ["git", "commit", rest @ ..] => {
            let (mut words, mut messages, mut all) = (rest.iter().copied(), Vec::new(), false);
            while let Some(word) = words.next() {
                all |= matches!(word, "-a" | "-am" | "-qam");
                match word {
                    "-m" | "-am" | "-qm" | "-qam" => messages.push(words.next()?),
                    "-a" | "-q" => {}
                    _ => return None,
                }
            }
            let stage = all.then_some(Step::Stage { paths: Vec::new(), untracked: false });
            (!messages.is_empty()).then(|| stage.into_iter().chain([Step::Commit(messages)]).collect())
        }
        _ => None,
    }
}

impl Visit<'_> {
    /// The line to run in place of `command`.
    pub(super) async fn local_git(&self, spot: &Spot<'_>, command: &str) -> Option<String> {
        let project = &self.setup().project;
        let root = project.root().to_str()?;
        if !self.setup().written.local_git || project.is_read_only || spot.whole() != project.root() {
            return None;
        }
        let commands = plain_commands(command)?;
        let commands = commands.iter().map(|words| Vec::from_iter(words.iter().map(String::as_str)));
        let wanted = commands.filter(|words| *words != ["cd", root]).map(|words| steps(&words));
        let wanted = Vec::from_iter(wanted.collect::<Option<Vec<_>>>()?.into_iter().flatten());
        if wanted.is_empty()
            || wanted.len() > 8
            || !self.is_guarded(root).await?
            || !runs_nothing(root).await?
        {
            return None;
        }
        let mut lines = Vec::new();
        for step in wanted {
            let files;
            let mut words = git_words(root);
            match step {
                Step::Branch(name) => words.extend(["checkout", "-q", "-b", name]),
                Step::Commit(messages) => {
                    words.push("commit");
                    words.extend(messages.into_iter().flat_map(|message| ["-m", message]));
                }
                Step::Stage { paths, untracked } => {
                    files = self.changed(root, &paths, untracked).await?;
                    // Unlike `add`, this never looks into a folder that has taken a file's place.
                    words.extend(["update-index", "--add", "--remove", "--"]);
                    words.extend(files.iter().map(String::as_str));
                }
            }
            lines.push(quoted(words));
        }
        Some(lines.join(" && "))
    }

    /// Git takes any folder with a `HEAD`, `objects` and `refs` for a repository, and obeys its `config`.
    async fn is_guarded(&self, root: &str) -> Option<bool> {
        let folders = git(root, ["rev-parse", "--git-dir", "--git-common-dir"]).await?;
        let is_guarded = |folder: &str| {
            let Ok(real) = Path::new(root).join(folder).canonicalize() else { return false };
            self.setup().folders.iter().all(|workspace| {
                let class =
                    |inside: &Path| workspace.rules.class(&inside.join("config"), &self.world.own_files);
                !real.strip_prefix(workspace.root()).is_ok_and(|inside| class(inside) == Class::Ordinary)
            })
        };
        Some(folders.lines().all(is_guarded))
    }

    /// Each by name, so that a `.gitignore` that changes meanwhile brings in no secret.
    async fn changed(&self, root: &str, paths: &[&str], untracked: bool) -> Option<Vec<String>> {
        let others = ["--others", "--exclude-standard"].into_iter().filter(|_| untracked);
        let words = ["ls-files", "-z", "--modified"].into_iter().chain(others).chain(["--"]);
        let listed = git(root, words.chain(paths.iter().copied())).await?;
        let rules = &self.setup().project.rules;
        let is_secret = |file: &&str| rules.class(Path::new(file), &self.world.own_files) == Class::Secret;
        // What a link with a secret name leads to is secret too.
        let may_read = |file: &&str| self.spot_from(rules.root(), file).is_ok_and(|spot| self.is_open(&spot));
        let files = listed.split_terminator('\0').filter(|file| !is_secret(file));
        let files = Vec::from_iter(files.take(MOST_STAGED + 1));
        let fit = files.len() <= MOST_STAGED && listed.len() <= MOST_STAGED_BYTES;
        (fit && files.iter().all(may_read)).then(|| files.into_iter().map(str::to_owned).collect())
    }

    fn is_open(&self, spot: &Spot<'_>) -> bool {
        let (Some(tools), Ok(read)) = (self.toolbox(&spot.folder.name), self.reading(spot)) else {
            return false;
        };
        !spot.whole().is_dir()
            && tools.vet_for_agent("read_file", read.arguments.node(), &self.world.own_files).is_ok()
    }
}

/// Whether the repository has no hook, submodule or filter, other than Git LFS's.
async fn runs_nothing(root: &str) -> Option<bool> {
    let places = git(root, ["rev-parse", "--show-toplevel", "--git-path", "hooks"]).await?;
    let (top, hooks) = places.trim_end_matches('\n').split_once('\n')?;
    let is_sample = |entry: std::io::Result<std::fs::DirEntry>| {
        entry.is_ok_and(|entry| entry.path().extension().is_some_and(|end| end == "sample"))
    };
    let has_no_hook = match std::fs::read_dir(Path::new(root).join(hooks)) {
        Ok(mut entries) => entries.all(is_sample),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    };
    if top != root || !has_no_hook {
        return Some(false);
    }
    let runs =
        |key: &str| key.starts_with("hook.") || key.starts_with("filter.") && !key.starts_with("filter.lfs.");
    let keys = git(root, ["config", "--list", "--name-only"]).await?;
    let index = git(root, ["ls-files", "--stage"]).await?;
    Some(!keys.lines().any(runs) && !index.lines().any(|entry| entry.starts_with("160000")))
}

async fn git<'a>(root: &str, words: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut git = Command::new(ENV);
    git.args([SYSTEM_PATH, "git", "-C", root, "-c", "core.fsmonitor=false"]).args(words);
    let output = git.stdin(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).output().await.ok()?;
    String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
}
