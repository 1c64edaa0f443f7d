//! Whether a command that a person approves says, on its face, that it reads only the project.
//!
//! It has the user's rights, so this does not confine it. It keeps a yes to `gh` or `psql` from also being a yes
//! to wherever their output goes next.

use std::path::Path;

use super::words::plain_commands;

/// Each program, with the subcommands that work on the project unless they are told otherwise.
const ON_THE_PROJECT: [(&str, &str); 10] = [
    (
        "git",
        "add branch checkout cherry-pick commit diff fetch log merge mv pull push rebase reset restore revert rm \
         show stash status switch tag",
    ),
    ("gh", "issue pr run"),
    ("cargo", "add build check clippy fetch fmt install test"),
    ("go", "build get mod test vet"),
    ("npm", "ci i install test"),
    ("pnpm", "add install test"),
    ("yarn", "add install test"),
    ("pip", "install"),
    ("pip3", "install"),
    ("uv", "add sync"),
];
/// What follows one is a message.
const GIT_TEXTS: [&str; 3] = ["-m", "-am", "--message"];
const GH_TEXTS: [&str; 4] = ["-t", "--title", "-b", "--body"];

pub(super) fn reads_only(root: &Path, folder: &Path, command: &str) -> bool {
    let place = Place { root, folder };
    let commands = plain_commands(without_trimming(command));
    place.holds(".") == Some(true) && commands.is_some_and(|all| all.iter().all(|words| place.keeps(words)))
}

/// Without the `2>&1 | tail -5` that models like to add.
fn without_trimming(command: &str) -> &str {
    let trims = |filter: &str| {
        let count = filter.strip_prefix("tail -").or_else(|| filter.strip_prefix("head -"));
        count.is_some_and(|count| count.trim_start_matches(['n', ' ']).parse::<u32>().is_ok())
    };
    let command = command.trim_end();
    let piped = command.rsplit_once(" | ").filter(|(_, filter)| trims(filter));
    piped.map_or(command, |(first, _)| first).trim_end_matches(" 2>&1")
}

struct Place<'a> {
    root: &'a Path,
    folder: &'a Path,
}

impl Place<'_> {
    /// `None` if there is no such path.
    fn holds(&self, path: &str) -> Option<bool> {
        self.folder.join(path).canonicalize().ok().map(|real| real.starts_with(self.root))
    }

    fn keeps(&self, words: &[String]) -> bool {
        let words = Vec::from_iter(words.iter().map(String::as_str));
        let [program, action, rest @ ..] = words.as_slice() else { return false };
        let first = rest.iter().find(|word| !word.starts_with('-'));
        let is_known = |(known, actions): &(&str, &str)| {
            known == program && actions.split(' ').any(|known| known == *action)
        };
        let texts: &[&str] = match (*program, *action) {
            ("cd", folder) => return rest.is_empty() && self.holds(folder) == Some(true),
            _ if !ON_THE_PROJECT.iter().any(is_known) => return false,
            ("git", "fetch" | "pull") if first.is_some_and(|remote| *remote != "origin") => return false,
            ("git", "push") => return true,
            ("git", _) => &GIT_TEXTS,
            ("gh", _) => &GH_TEXTS,
            _ => &[],
        };
        let has_branches = matches!(*program, "git" | "gh");
        let mut each = rest.iter().zip([action].into_iter().chain(rest));
        each.all(|(word, previous)| texts.contains(previous) || self.names_nothing_else(word, has_branches))
    }

    fn names_nothing_else(&self, word: &str, has_branches: bool) -> bool {
        let is_flag = word.starts_with('-');
        let picks_repository = word.starts_with("--repo") || is_flag && word.contains('R');
        // To a package manager, `acme/billing` is a repository.
        let is_name = !word.contains('/')
            || word == "./..."
            || word.starts_with(|c: char| c == '@' || has_branches && c.is_alphanumeric());
        !picks_repository
            && self.holds(word).unwrap_or(is_name && !word.contains([':', '#', ' ', '\t', '\n']))
    }
}
