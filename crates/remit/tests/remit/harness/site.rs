//! The folder, the desk, and commands run there.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use support_desk::Desk;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::process::Command;

use super::{PATIENCE, Server, Value, assert_has, mcp_desk};

pub const HOST_KEY: &str = "the-key-of-the-host";
pub const APPROVER_KEY: &str = "the-key-of-the-approver";
pub const OTHER_HOST_KEY: &str = "the-key-of-another-host";
pub const GLOBEX_APPROVER_KEY: &str = "the-key-of-another-tenants-approver";

pub struct Site {
    folder: TempDir,
    pub desk: Desk,
    desk_url: String,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Site {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let desk = Desk::open(&folder.path().join("desk")).unwrap();
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let desk_url = format!("http://{}/mcp", socket.local_addr().unwrap());
        tokio::spawn(desk.clone().serve_http(socket));
        let site = Self { folder, desk, desk_url };
        site.restore();
        site
    }

    /// The desk's MCP server, behind its contracts.
    pub async fn served() -> (Self, Server) {
        Self::served_with("").await
    }

    pub async fn served_with(more_toml: &str) -> (Self, Server) {
        let site = Self::new().await;
        site.append("remit.toml", more_toml);
        let server = Server::start(&site).await;
        (site, server)
    }

    /// With a second host and an approver for Globex alone, whose keys are `OTHER_HOST_KEY` and
    /// `GLOBEX_APPROVER_KEY`.
    pub async fn served_with_strangers() -> (Self, Server) {
        let site = Self::new().await;
        site.write("other.key", OTHER_HOST_KEY);
        site.write("globex.key", GLOBEX_APPROVER_KEY);
        site.append("remit.toml", "[hosts.other]\nkey = { file = 'other.key' }");
        site.append("remit.toml", "[approvers.globex]\nkey = { file = 'globex.key' }\ntenants = ['globex']");
        let server = Server::start(&site).await;
        (site, server)
    }

    pub fn restore(&self) {
        self.write("remit.toml", &mcp_desk::remit_toml());
        self.write("policy.cedar", &mcp_desk::policy());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        self.write(name, &format!("{}\n{text}\n", self.read(name)));
    }

    /// Replaces the first occurrence, and gives its line number.
    pub fn edit(&self, name: &str, from: &str, to: &str) -> usize {
        let text = self.read(name);
        let at = text.find(from).unwrap_or_else(|| panic!("{from:?} is not in {name}"));
        self.write(name, &text.replacen(from, to, 1));
        text[..at].matches('\n').count() + 1
    }

    /// A self-signed certificate for 127.0.0.1, as `NAME.pem` and `NAME.key`.
    pub fn make_certificate(&self, name: &str) {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
             -keyout {name}.key -out {name}.pem"
        );
        let mut openssl = std::process::Command::new("openssl");
        let made = openssl.args(arguments.split(' ')).current_dir(&self.folder).output();
        let made = made.expect("the TLS tests need the openssl program");
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    }

    /// `remit`, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_remit"));
        command.args(line.split(' ')).current_dir(&self.folder).stdin(Stdio::null()).kill_on_drop(true);
        command.env_clear().env("HOME", self.folder.path()).env("REMIT_DATA_DIR", "data").envs([
            ("DESK_URL", self.desk_url.as_str()),
            ("REMIT_HOST_KEY", HOST_KEY),
            ("REMIT_APPROVER_KEY", APPROVER_KEY),
        ]);
        command
    }

    pub async fn remit(&self, line: &str) -> Ran {
        Ran::to_end(&mut self.command(line)).await
    }

    /// Whole once the server has stopped. Until then, records of reads and refusals may trail.
    pub async fn records(&self) -> Vec<Value> {
        let lines = self.remit("audit tail -n 10000").await.success();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The arguments of each call of a tool that reached the desk.
    pub fn received(&self, tool: &str) -> Vec<Value> {
        let requests = self.desk.journal().requests().unwrap();
        requests.iter().filter_map(|request| request.arguments_of(tool)).cloned().collect()
    }

    /// How many tool calls reached the desk, look-ups included.
    pub fn calls_received(&self) -> usize {
        self.desk
            .journal()
            .requests()
            .unwrap()
            .iter()
            .filter(|request| request.method == "tools/call")
            .count()
    }

    pub fn subjects_mailed(&self) -> Vec<String> {
        self.desk.journal().outbox().unwrap().into_iter().map(|mail| mail.subject).collect()
    }
}

impl Ran {
    pub async fn to_end(command: &mut Command) -> Self {
        let output = tokio::time::timeout(PATIENCE, command.output()).await.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails_with(&self, message: &str) {
        assert_eq!(self.code, Some(1), "{self:?}");
        assert_has(&self.stderr, message);
    }
}
