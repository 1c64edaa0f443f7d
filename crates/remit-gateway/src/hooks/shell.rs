//! Where an agent's command runs: in the sandbox, or outside it once a person has said yes.

use std::path::{Path, PathBuf};

use remit_core::{Cause, Denial, brief};
use remit_json::Object;
use remit_tools::commands::EXEC_TOOL;
use remit_tools::files::Class;

use super::calls::{Plan, Spot, proposal};
use super::words::{plain_commands, quoted, rough_commands};
use super::{Act, Ruling, Shell, Visit, git_words, out_of_reach, reach, tools};
use crate::pipeline::Proposal;

/// A comment, so that the command runs as it was shown.
const OUTSIDE_MARK: &str = "# remit: outside";
pub const OUTSIDE_ADVICE: &str = "If a command needs the network, or must change `.git`, \
    repeat it with `# remit: outside` as its first line, and a person will be asked.";

/// The subcommands with which an agent could approve, shed labels, or speak for a person.
const PERSONS_OWN: [&str; 19] = [
    "approvals",
    "audit",
    "console",
    "exec",
    "forget",
    "hook",
    "init",
    "labels",
    "login",
    "logout",
    "operations",
    "pins",
    "restore",
    "revoke",
    "rules",
    "serve",
    "stdio",
    "tasks",
    "undo",
];

pub(super) fn introduction() -> String {
    format!(
        "Remit guards this project. Commands run in a sandbox with no network and no secret files, and `cd` \
         lasts for one command. {OUTSIDE_ADVICE}"
    )
}

fn may_rewrite(shell: &Shell, command: &str) -> bool {
    shell.can_rewrite && !shell.wants_outside && !command.trim_start().starts_with(OUTSIDE_MARK)
}

/// The first line of a command whose folder the hook is not told of.
fn pin(folder: &Path) -> String {
    format!("cd {} || exit\n", quoted([&*folder.to_string_lossy()]))
}

impl Visit<'_> {
    pub(super) async fn plan_command(&self, shell: &Shell) -> Result<Plan, Denial> {
        let command = &shell.command;
        // They could hide part of it from a person, or end the quotation in a shell that has a terminal.
        if command.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
            return Err(
                Cause::BadArguments.because("A command holds no control character; write it as an escape")
            );
        }
        let (folder, spot) = self.start_of(shell);
        if let Some(spot) = spot.as_ref().filter(|_| may_rewrite(shell, command)) {
            if let Some(line) = self.local_git(spot, command).await {
                let call = proposal(tools::GIT, Object::new().with("command", command.clone()))?;
                return Ok(Plan::Calls(vec![call], Ruling::Rewrite(line)));
            }
            if self.fits_sandbox(spot, command) {
                return Ok(Plan::Settled(Ruling::Rewrite(self.in_sandbox(spot, command))));
            }
        }
        let allowed =
            if shell.folder.is_none() { Ruling::Rewrite(pin(&folder) + command) } else { Ruling::Allow };
        if let Some(reads) = spot.and_then(|spot| self.harmless(&spot, command)).transpose()? {
            return Ok(Plan::Calls(reads, allowed));
        }
        self.check_outside(command, &folder)?;
        Ok(Plan::Calls(vec![self.outside(command, &folder)?], allowed))
    }

    /// The call that a command came to, if it has run outside the sandbox on a person's yes.
    pub(super) fn ran_outside(&self, act: &Act) -> Result<Option<Proposal>, Denial> {
        let Act::Shell(shell) = act else { return Ok(None) };
        let (folder, spot) = self.start_of(shell);
        let command = shell.command.strip_prefix(&pin(&folder)).unwrap_or(&shell.command);
        let root = self.setup().project.root().to_string_lossy();
        let written = [quoted(self.door.exec.iter().map(String::as_str)), quoted(git_words(&root))];
        let is_remits = written.iter().any(|start| command.starts_with(start));
        let ran_unasked = spot.is_some_and(|spot| {
            may_rewrite(shell, command) && (is_remits || self.fits_sandbox(&spot, command))
                || self.harmless(&spot, command).is_some()
        });
        (!ran_unasked).then(|| self.outside(command, &folder)).transpose()
    }

    fn start_of(&self, shell: &Shell) -> (PathBuf, Option<Spot<'_>>) {
        let folder = shell.folder.as_deref().unwrap_or_default();
        (self.event.cwd.join(folder), self.spot(folder).ok())
    }

    fn outside(&self, command: &str, folder: &Path) -> Result<Proposal, Denial> {
        let unmarked =
            command.trim_start().strip_prefix(OUTSIDE_MARK).and_then(|rest| rest.strip_prefix('\n'));
        let is_local = reach::reads_only(self.setup().project.root(), folder, unmarked.unwrap_or(command));
        let arguments = Object::new()
            .with("command", command.to_owned())
            .with("folder", folder.to_string_lossy().into_owned())
            .with("reads", if is_local { tools::THE_PROJECT } else { tools::ANYTHING });
        proposal(tools::COMMAND, arguments)
    }

    fn fits_sandbox(&self, spot: &Spot<'_>, command: &str) -> bool {
        !self.is_listed_as_outside(command) && self.has_sandbox(spot)
    }

    fn is_listed_as_outside(&self, command: &str) -> bool {
        let begins = |words: &[String], start: &str| {
            start
                .split_whitespace()
                .enumerate()
                .all(|(at, word)| words.get(at).is_some_and(|own| own == word))
        };
        let listed = &self.setup().written.outside;
        rough_commands(command).iter().any(|words| listed.iter().any(|start| begins(words, start)))
    }

    fn has_sandbox(&self, spot: &Spot<'_>) -> bool {
        let Ok(any) = Object::new().with("command", vec!["true"]).to_json() else { return false };
        let tools = self.toolbox(&spot.folder.name).filter(|_| spot.folder.has_exec);
        tools.is_some_and(|tools| tools.vet(EXEC_TOOL, any.node(), &self.world.own_files).is_ok())
    }

    /// `remit exec` decides it, in this task, when the agent runs it.
    fn in_sandbox(&self, spot: &Spot<'_>, command: &str) -> String {
        let (project, prefix) = (self.setup().project.root().to_string_lossy(), &spot.folder.prefix);
        let mut words = Vec::from_iter(self.door.exec.iter().map(String::as_str));
        words.extend(["--client", self.event.client, "--project", &project, "--hooked"]);
        words.extend(["--prefix", prefix].into_iter().filter(|_| !prefix.is_empty()));
        words.extend(["--", &self.setup().written.shell, "-c", command]);
        quoted(words)
    }

    /// The reads that a command comes to, if it does nothing else.
    fn harmless(&self, spot: &Spot<'_>, command: &str) -> Option<Result<Vec<Proposal>, Denial>> {
        let is_writable = |folder: PathBuf| {
            let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
            let holds = |root: &Path| folder.starts_with(root) || real.starts_with(root);
            folder.is_relative() || self.setup().folders.iter().any(|workspace| holds(workspace.root()))
        };
        // The model could have put a `cat` of its own there.
        if std::env::split_paths(&std::env::var_os("PATH")?).any(is_writable) {
            return None;
        }
        let (mut reads, folder) = (Vec::new(), spot.whole());
        for words in plain_commands(command).filter(|_| !command.contains(['$', '!']))? {
            let (program, arguments) = words.split_first()?;
            let letters = match program.as_str() {
                "ls" => "1AFalhrt",
                "cat" => "n",
                "head" | "tail" => "n0123456789",
                "wc" => "clw",
                "pwd" if arguments.is_empty() => "",
                _ => return None,
            };
            let is_count = |word: &str| letters.contains('0') && word.parse::<u32>().is_ok();
            let (mut paths, mut previous) = (Vec::new(), "");
            for word in arguments {
                // Some systems take whatever follows the first path for another path.
                match word.strip_prefix('-') {
                    Some("") => return None,
                    Some(flags) if paths.is_empty() && flags.chars().all(|c| letters.contains(c)) => {}
                    Some(_) => return None,
                    None if previous == "-n" && is_count(word) => {}
                    None => paths.push(word.as_str()),
                }
                previous = word;
            }
            paths.extend(paths.is_empty().then_some(""));
            reads.extend(paths.into_iter().map(|path| self.reading(&self.spot_from(&folder, path)?)));
        }
        (reads.len() <= 16).then(|| reads.into_iter().collect())
    }

    /// Spares a person the questions to which the answer must be no. A shell can spell anything in other
    /// ways, so what guards the rest is that they see the command.
    fn check_outside(&self, command: &str, folder: &Path) -> Result<(), Denial> {
        let bare = command.replace(['\'', '"', '\\'], "");
        let tokens = bare.split(|c: char| c.is_whitespace() || ";&|()<>`=".contains(c));
        let tokens = Vec::from_iter(tokens.filter(|token| !token.is_empty()));
        let program = self.door.exec.first().and_then(|program| Path::new(program).file_name());
        let is_remit = |token: &&str| {
            Path::new(token).file_name().is_some_and(|name| name == "remit" || Some(name) == program)
        };
        let is_persons_own = |rest: &[&str]| match rest {
            [program, "--log", _, next, ..] | [program, next, ..] => {
                is_remit(program) && PERSONS_OWN.contains(next)
            }
            _ => false,
        };
        if (0..tokens.len()).filter_map(|at| tokens.get(at..)).any(is_persons_own) {
            return Err(out_of_reach(
                "That command of Remit's is for a person to run, at their own terminal",
            ));
        }
        let project = &self.setup().project;
        let is_secret = |word: &&String| {
            let whole = folder.join(word.trim_start_matches(['<', '>', '@']).trim_end_matches([';', ')']));
            let path = whole.strip_prefix(project.root()).unwrap_or(&whole);
            !word.contains(char::is_whitespace)
                && !word.contains("://")
                && project.rules.class(path, &self.world.own_files) == Class::Secret
        };
        match shlex::split(command).unwrap_or_default().iter().find(is_secret) {
            Some(word) => Err(out_of_reach(format!("`{}` is a secret path", brief(word)))),
            None => Ok(()),
        }
    }
}
