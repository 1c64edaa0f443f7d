//! A project, a configuration for it, and an agent's side of the hook.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use remit_gateway::{Approver, Review, Store, Verdict};
use tempfile::TempDir;

pub use crate::harness::{Value, assert_has, json, with};

/// The vault's files may go to nobody, so reading one stops what the project's own files would not.
const CONFIG: &str = r#"
policy = "policy.cedar"
local.person = true
readers.sites = ["docs.example"]
grants = [{ tool = "fetch", max = 100, patterns.url = ["https://docs.example/*"] }]
upstreams.web.fetch = { hosts = ["docs.example"], other_hosts = true }
workspaces.vault = { root = "../vault", prefix = "vault_", read_only = true }
workspaces.app = { root = ".", audience = ["site:docs.example"], exec = {} }

[hooks]
workspace = "app"
"#;
/// Quoting must survive it, and a socket's path beneath it is over the limit.
pub const APP: &str = "the café's app";
const DATA: &str =
    "data-with-a-name-that-is-so-long-that-no-socket-beneath-it-could-be-bound-by-its-whole-path";

pub struct Project {
    _folder: TempDir,
    top: PathBuf,
}

#[derive(Debug)]
pub struct Answer {
    pub code: Option<i32>,
    pub json: Value,
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self { top: folder.path().canonicalize().unwrap(), _folder: folder };
        project.write("remit.toml", CONFIG);
        project.write("policy.cedar", "permit (principal, action, resource);");
        project.write("src/main.rs", "fn main() {} // needle\n");
        project.write(".env", "NEEDLE=needle-in-a-secret\n");
        project.write("../vault/plans.txt", "the plans\n");
        project.write("../home/.ssh/id_ed25519", "the key\n");
        project
    }

    pub fn root(&self) -> PathBuf {
        self.top.join(APP)
    }

    pub fn data(&self) -> PathBuf {
        self.top.join(DATA)
    }

    pub fn path(&self, name: &str) -> String {
        let whole =
            name.strip_prefix("../").map_or_else(|| self.root().join(name), |name| self.top.join(name));
        whole.to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = PathBuf::from(self.path(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    pub fn configure(&self, from: &str, to: &str) {
        let text = self.read("remit.toml").unwrap();
        assert_has(&text, from);
        self.write("remit.toml", &text.replacen(from, to, 1));
    }

    /// The project's `bin` is on its `PATH`, if there is one.
    pub fn command(&self, program: &str) -> Command {
        let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools/bubblewrap/bin");
        let mut command = Command::new(program);
        command.current_dir(self.root()).env_clear().env("HOME", self.path("../home"));
        let own = Some(self.path("bin")).filter(|own| fs::exists(own).unwrap()).map(|own| own + ":");
        command.env("PATH", format!("{}{}:{tools}", own.unwrap_or_default(), std::env::var("PATH").unwrap()));
        command
    }

    pub fn remit(&self, words: &[&str]) -> Command {
        let mut remit = self.command(env!("CARGO_BIN_EXE_remit"));
        remit.args(words).arg("--data-dir").arg(self.data()).env("REMIT_CONFIG", self.path("remit.toml"));
        remit
    }

    pub fn send(&self, words: &[&str], event: &[u8]) -> Answer {
        let mut hook = self.remit(&[&["hook"], words].concat());
        let mut hook =
            hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A hook that has been given a wrong command line may not read it.
        let _ = hook.stdin.take().unwrap().write_all(event);
        // This ends only if the gateway holds none of the hook's pipes.
        let Output { status, stdout, .. } = hook.wait_with_output().unwrap();
        let json = if stdout.is_empty() { Value::Null } else { serde_json::from_slice(&stdout).unwrap() };
        Answer { code: status.code(), json }
    }

    pub fn hook(&self, agent: &str, event: Value) -> Answer {
        let event = with(json!({ "session_id": "one", "cwd": self.root() }), event);
        let answer = self.send(&["--agent", agent, "--deadline", "300"], event.to_string().as_bytes());
        assert_eq!(answer.code, Some(0), "{answer:?}");
        answer
    }

    pub fn claude(&self, event: Value) -> Answer {
        self.hook("claude-code", event)
    }

    pub fn before(&self, tool: &str, input: Value) -> Answer {
        self.claude(before(tool, input))
    }

    pub fn reads(&self, name: &str) -> Answer {
        self.before("Read", json!({ "file_path": self.path(name) }))
    }

    pub fn writes(&self, name: &str, content: &str) -> Answer {
        self.before("Write", json!({ "file_path": self.path(name), "content": content }))
    }

    pub fn bash(&self, command: &str) -> Answer {
        self.before("Bash", json!({ "command": command }))
    }

    /// Runs what the hook puts in the command's place.
    pub fn run(&self, command: &str) -> Output {
        self.command("sh").args(["-c", self.bash(command).rewritten()]).output().unwrap()
    }

    /// Calls a tool as Claude Code's MCP client does, and gives the result.
    pub fn mcp(&self, tool: &str, arguments: Value) -> Value {
        let mut stdio = self.remit(&["stdio", "--log", "error", "--client", "claude-code"]);
        let mut stdio = stdio.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        writeln!(stdio.stdin.as_mut().unwrap(), "{call}").unwrap();
        let reply = BufReader::new(stdio.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert!(stdio.wait().unwrap().success());
        serde_json::from_str::<Value>(&reply).unwrap()["result"].take()
    }

    /// As a person does who has the data folder.
    pub fn review<T>(&self, work: impl AsyncFnOnce(&Review, &Approver) -> T) -> T {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let store = Store::open_existing(&self.data()).await.unwrap();
            let done = work(&Review::new(store.clone()), &Approver::vouched_for("local:sam")).await;
            store.close().await.unwrap();
            done
        })
    }

    pub fn pending(&self) -> Vec<String> {
        let pending = self.review(async |review, sam| review.pending(sam).await.unwrap());
        pending.into_iter().map(|approval| approval.id).collect()
    }

    pub fn approve(&self, id: &str) {
        self.review(async |review, sam| {
            let digest = review.approval(sam, id).await.unwrap().digest;
            review.answer(sam, id, Verdict::Approve, &digest).await.unwrap();
        });
    }

    /// The resident gateway's file with this ending.
    pub fn gateway_file(&self, ending: &str) -> PathBuf {
        let mut files = fs::read_dir(self.data().join("hooks")).unwrap().map(|entry| entry.unwrap().path());
        files.find(|file| file.extension().unwrap() == ending).unwrap()
    }

    pub fn gateway(&self) -> rustix::process::Pid {
        let pid = fs::read_to_string(self.gateway_file("pid")).unwrap();
        rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap()
    }
}

pub fn before(tool: &str, input: Value) -> Value {
    let id = format!("{tool}{input}");
    json!({ "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input, "tool_use_id": id })
}

pub fn after(tool: &str, input: Value, response: Value) -> Value {
    with(before(tool, input), json!({ "hook_event_name": "PostToolUse", "tool_response": response }))
}

pub fn docs() -> Value {
    before("WebFetch", json!({ "url": "https://docs.example/guide", "prompt": "read it" }))
}

impl Answer {
    pub fn output(&self, key: &str) -> &Value {
        &self.json["hookSpecificOutput"][key]
    }

    /// `allow`, `ask` or `deny`, or `pass` if there is none.
    pub fn decision(&self) -> &str {
        self.output("permissionDecision").as_str().unwrap_or("pass")
    }

    #[track_caller]
    pub fn is(&self, decision: &str, reason: &str) {
        assert_eq!(self.decision(), decision, "{self:?}");
        assert_has(self.output("permissionDecisionReason").as_str().unwrap_or_default(), reason);
    }

    #[track_caller]
    pub fn allows(&self) {
        self.is("allow", "");
    }

    #[track_caller]
    pub fn rewritten(&self) -> &str {
        self.allows();
        self.output("updatedInput")["command"].as_str().unwrap()
    }
}
