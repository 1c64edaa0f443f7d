//! What Git knows of the project.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::places::text;

pub struct Repository<'a>(&'a Path);

impl<'a> Repository<'a> {
    /// `None` if the folder is in none.
    pub fn around(project: &'a Path) -> Option<Self> {
        project.ancestors().any(|folder| folder.join(".git").exists()).then_some(Self(project))
    }

    /// The address of `origin`, or of the only remote.
    pub fn remote(&self) -> Option<String> {
        let only = || self.ask(&["remote"]).filter(|names| names.lines().count() == 1);
        let address = |name: &str| self.ask(&["config", "--get", &format!("remote.{name}.url")]);
        let address = address("origin").or_else(|| address(&only()?))?;
        Some(without_credentials(address))
    }

    /// Whether a file came with the repository, or lies behind a link that did. If Git cannot say, it did.
    pub fn brings(&self, file: &Path) -> bool {
        let mut steps = file.ancestors().take_while(|step| *step != self.0);
        steps.any(|step| {
            (step == file || step.is_symlink() || step.join(".git").exists())
                && self
                    .ask(&["ls-files", "--", &format!(":(literal,icase){}", text(step))])
                    .is_none_or(|found| !found.is_empty())
        })
    }

    /// The list of what this clone alone ignores, if the project is the repository's top.
    pub fn excludes(&self) -> Option<PathBuf> {
        Some(self.0.join(".git")).filter(|git| git.is_dir()).map(|git| git.join("info/exclude"))
    }

    fn ask(&self, question: &[&str]) -> Option<String> {
        let mut git = Command::new("git");
        // Reading the index would run the program that a repository's settings name here.
        git.args(["-c", "core.fsmonitor=false"]).args(question).current_dir(self.0);
        let said = git.stdin(Stdio::null()).stderr(Stdio::null()).output().ok()?;
        said.status.success().then(|| String::from_utf8_lossy(&said.stdout).trim().to_owned())
    }
}

fn without_credentials(address: String) -> String {
    let Some(mut url) = url::Url::parse(&address).ok().filter(|url| url.scheme().starts_with("http")) else {
        return address;
    };
    let _ = (url.set_username(""), url.set_password(None));
    url.into()
}
