//! A folder with a configuration, in which commands run with an empty environment.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use crate::harness::{Ran, assert_has};

pub const PERMIT_ALL: &str = "permit (principal, action, resource);";

/// Mail, notes that are the user's own, and the web.
pub const OFFICE: &str = r#"
policy = "policy.cedar"
readers.tenant = ["*@acme.example"]

[upstreams.office]
url = "http://127.0.0.1:9/mcp"
sensitivity = "private"

[upstreams.office.tools]
read_notes = { tier = 0, store = "notes", result.trust = "trusted" }
read_news = { tier = 0, result.audience = ["everyone"] }
pay = { tier = 3, args.cents = { role = "control", kind = "integer" } }

[upstreams.office.tools.write_note]
tier = 1
store = "notes"
args.text = { role = "content" }
readers = []
result = { trust = "trusted", audience = ["everyone"] }

[upstreams.office.tools.send]
tier = 2
args.to = { role = "destination", kind = "email" }
args.body = { role = "content" }
args.days = { role = "control", kind = "integer", min = 1, max = 30 }
result = { trust = "trusted", audience = ["everyone"] }
"#;

pub struct Project(TempDir);

impl Project {
    pub fn new(toml: &str) -> Self {
        let project = Self(tempfile::Builder::new().prefix("mes scénarios ").tempdir().unwrap());
        project.write("remit.toml", toml);
        project.write("policy.cedar", PERMIT_ALL);
        project
    }

    pub fn support_desk() -> Self {
        let project = Self::new(include_str!("../../../../../examples/support-desk/remit.toml"));
        project.write("policy.cedar", include_str!("../../../../../examples/support-desk/policy.cedar"));
        project.scenarios(include_str!("../../../../../examples/support-desk/scenarios/desk.toml"));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert_has(&text, from);
        self.write(name, &text.replacen(from, to, 1));
    }

    pub fn scenarios(&self, text: &str) {
        self.write("scenarios/all.toml", text);
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_remit"));
        command.args(line.split(' ')).current_dir(&self.0).stdin(Stdio::null()).kill_on_drop(true);
        command.env_clear().env("HOME", self.0.path());
        command
    }

    pub async fn remit(&self, line: &str) -> Ran {
        Ran::to_end(&mut self.command(line)).await
    }

    /// Its output, which must come with this exit code.
    pub async fn ends(&self, line: &str, code: i32) -> String {
        let ran = self.remit(line).await;
        assert_eq!(ran.code, Some(code), "{}{}", ran.stdout, ran.stderr);
        ran.stdout + &ran.stderr
    }
}

/// Every file under a folder, with its bytes.
pub fn snapshot(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut paths = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    let read = |path: PathBuf| match path.is_dir() {
        true => snapshot(&path),
        false => vec![(path.clone(), std::fs::read(path).unwrap())],
    };
    paths.into_iter().flat_map(read).collect()
}
