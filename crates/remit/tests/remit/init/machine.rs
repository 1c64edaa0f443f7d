//! A home folder and projects in a temporary folder, and agents' entries started as the agents would.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::door::terminal::{PATIENCE, PYTHON};
use crate::harness::{Ran, Reply, Value, json};

pub const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools");
const NOTES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/remit/init/notes.py");
/// Paths that start with `~/` are in the home folder, and the others in this project.
pub const PROJECT: &str = "mon projét";

pub struct Machine {
    folder: TempDir,
    pub project: &'static str,
    pub variables: Vec<(&'static str, &'static str)>,
}

/// Each file's mode and bytes, each link's target, and each folder.
pub type Snapshot = BTreeMap<PathBuf, (u32, String)>;

impl Machine {
    pub fn new() -> Self {
        let machine = Self { folder: tempfile::tempdir().unwrap(), project: PROJECT, variables: Vec::new() };
        for folder in [machine.path("~/"), machine.path(""), machine.root().join("logs")] {
            fs::create_dir_all(folder).unwrap();
        }
        machine
    }

    fn root(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let home = self.root().join("home");
        let path = name
            .strip_prefix("~/")
            .map_or_else(|| home.join(self.project).join(name), |name| home.join(name));
        path.components().collect()
    }

    pub fn here(&self) -> String {
        self.path("").to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        crate::harness::assert_has(&self.read(name), from);
        self.write(name, self.read(name).replacen(from, to, 1));
    }

    pub fn settings(&self, name: &str) -> Value {
        let text = self.read(name);
        match name.ends_with(".toml") {
            true => toml::from_str(&text).unwrap(),
            false => jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap(),
        }
    }

    /// Claude Code's entry for this project.
    pub fn entry(&self) -> Value {
        self.settings("~/.claude.json")["projects"][self.here()]["mcpServers"]["remit"].clone()
    }

    pub fn git(&self, line: &str) -> String {
        let mut git = std::process::Command::new("git");
        git.env_clear().env("PATH", "/usr/bin:/bin").current_dir(self.path(""));
        let ran = git
            .args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com"])
            .args(line.split(' '))
            .output()
            .unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8(ran.stdout).unwrap()
    }

    /// An entry for `notes.py`. Entries with the same `id` are the same server.
    pub fn notes(&self, id: &str, more: &[&str]) -> Value {
        let log = self.log_path(id);
        json!({ "command": PYTHON, "args": ([&[NOTES, log.to_str().unwrap()], more].concat()) })
    }

    pub fn log_path(&self, id: &str) -> PathBuf {
        self.root().join("logs").join(id)
    }

    /// The entries of its log that have this key: `args` for a start, and `called` for a call.
    pub fn logged(&self, id: &str, key: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.log_path(id)).unwrap_or_default();
        log.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|one| one.get(key).is_some())
            .collect()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.path("")).stdin(Stdio::null()).kill_on_drop(true);
        let path = format!("{TOOLS}/bin:{TOOLS}/bubblewrap/bin:/usr/bin:/bin");
        command.env("HOME", self.path("~/")).env("PATH", path).envs(self.variables.iter().copied());
        command
    }

    pub fn remit(&self, line: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_remit"));
        command.args(line.split(' '));
        command
    }

    pub async fn run(&self, line: &str) -> Ran {
        Ran::to_end(&mut self.remit(line)).await
    }

    /// All that it printed.
    pub async fn init(&self) -> String {
        let ran = self.run("init --yes").await;
        ran.stderr.clone() + &ran.success()
    }

    pub async fn undo(&self) -> String {
        self.run("init --undo --yes").await.success()
    }

    pub fn snapshot(&self) -> Snapshot {
        fn walk(path: &Path, found: &mut Snapshot) {
            let about = fs::symlink_metadata(path).unwrap();
            let content = match fs::read_link(path) {
                Ok(target) => format!("{target:?}"),
                Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned(),
            };
            found.insert(path.to_owned(), (about.permissions().mode(), content));
            if about.is_dir() {
                fs::read_dir(path).unwrap().for_each(|entry| walk(&entry.unwrap().path(), found));
            }
        }
        let mut found = Snapshot::new();
        walk(&self.path("~/"), &mut found);
        found
    }

    #[track_caller]
    pub fn assert_is(&self, earlier: &Snapshot) {
        let now = self.snapshot();
        for path in earlier.keys().chain(now.keys()) {
            assert_eq!(now.get(path), earlier.get(path), "{}", path.display());
        }
    }

    /// The files that hold a text.
    pub fn holders(&self, text: &str) -> Vec<(PathBuf, u32)> {
        let all = self.snapshot().into_iter().filter(|(_, (_, content))| content.contains(text));
        all.map(|(path, (mode, _))| (path, mode & 0o777)).collect()
    }

    pub fn start(&self, entry: &Value) -> Client {
        let mut command =
            self.command(entry["command"].as_str().unwrap_or_else(|| panic!("no entry: {entry}")));
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        let mut child =
            command.env("REMIT_LOG", "warn").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Client { answers: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }
}

pub fn config_of(entry: &Value) -> &str {
    entry["args"][2].as_str().unwrap_or_else(|| panic!("no entry: {entry}"))
}

pub fn names(table: &Value) -> Vec<&str> {
    table.as_object().unwrap_or_else(|| panic!("no table: {table}")).keys().map(String::as_str).collect()
}

pub struct Client {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Client {
    async fn request(&mut self, method: &str, mut params: Value) -> Reply {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let line = format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
        let answer = tokio::time::timeout(PATIENCE, self.answers.next_line()).await.unwrap().unwrap();
        Reply { status: None, message: serde_json::from_str(&answer.expect("it ended early")).unwrap() }
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    /// Those of the servers, without Remit's own.
    pub async fn tools(&mut self) -> Vec<String> {
        let listed = self.request("tools/list", json!({})).await;
        let all = crate::harness::column(&listed.result()["tools"], "name").into_iter();
        all.filter(|name| !name.starts_with("project_") && *name != "fetch").map(str::to_owned).collect()
    }

    pub async fn leave(mut self) {
        assert!(tokio::time::timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().success());
    }
}
