//! Two `remit serve` processes, each with an address that outlasts it.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};

use crate::harness::{APPROVER_KEY, HOST_KEY, Ran};

/// How often a command is tried. On a busy machine the database can be silent for longer than Remit waits.
const TRIES: usize = 20;

pub struct Fleet {
    children: [Option<Child>; 2],
    /// These keep the ports from being handed to another test. A replica can still listen on one.
    reserved: [TcpSocket; 2],
    folder: TempDir,
    database: String,
    bank: String,
}

impl Fleet {
    pub async fn start(database: &str, bank: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("remit.toml"), include_str!("remit.toml")).unwrap();
        fs::write(folder.path().join("policy.cedar"), "permit (principal, action, resource);").unwrap();
        let reserved = [(); 2].map(|()| {
            let socket = TcpSocket::new_v4().unwrap();
            socket.set_reuseaddr(true).unwrap();
            socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
            socket
        });
        let (database, bank) = (database.to_owned(), bank.to_owned());
        let mut fleet = Self { children: [None, None], reserved, folder, database, bank };
        fleet.revive().await;
        fleet
    }

    pub fn addresses(&self) -> [SocketAddr; 2] {
        self.reserved.each_ref().map(|socket| socket.local_addr().unwrap())
    }

    /// With SIGKILL. It must have been alive and well until then.
    pub async fn kill(&mut self, replica: usize) {
        let mut child = self.children[replica].take().unwrap();
        let ended = child.try_wait().unwrap();
        child.kill().await.unwrap();
        let log = self.log(replica);
        assert!(ended.is_none() && !log.contains("panicked"), "{ended:?}: {log}");
    }

    /// Starts each replica that is down, and waits until it listens.
    pub async fn revive(&mut self) {
        for replica in 0..2 {
            if self.children[replica].is_none() {
                self.children[replica] = Some(self.launch(replica).await);
            }
        }
    }

    async fn launch(&self, replica: usize) -> Child {
        for _ in 0..TRIES {
            let mut serve = self.command(&format!("serve --listen {}", self.addresses()[replica]));
            let mut child = serve.stderr(File::create(self.log_file(replica)).unwrap()).spawn().unwrap();
            while child.try_wait().unwrap().is_none() {
                if self.log(replica).contains("listening on") {
                    return child;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        panic!("the replica does not start: {}", self.log(replica));
    }

    /// The first run of `remit audit verify` that comes to a verdict.
    pub async fn verify_audit(&self) -> Ran {
        let mut ran = Ran::to_end(&mut self.command("audit verify")).await;
        for _ in 1..TRIES {
            if ran.code != Some(0) && !ran.stderr.contains("the record is broken") {
                ran = Ran::to_end(&mut self.command("audit verify")).await;
            }
        }
        ran
    }

    fn command(&self, line: &str) -> Command {
        let binary = std::env::var_os("REMIT_FAULTS_BINARY");
        let mut command = Command::new(binary.unwrap_or_else(|| env!("CARGO_BIN_EXE_remit").into()));
        command.args(line.split(' ')).current_dir(&self.folder).stdin(Stdio::null()).kill_on_drop(true);
        command.env_clear().env("HOME", self.folder.path()).envs([
            ("DATABASE_URL", self.database.as_str()),
            ("BANK_URL", self.bank.as_str()),
            ("REMIT_HOST_KEY", HOST_KEY),
            ("REMIT_APPROVER_KEY", APPROVER_KEY),
        ]);
        command
    }

    fn log_file(&self, replica: usize) -> PathBuf {
        self.folder.path().join(format!("replica-{replica}.log"))
    }

    fn log(&self, replica: usize) -> String {
        String::from_utf8_lossy(&fs::read(self.log_file(replica)).unwrap()).into_owned()
    }
}
