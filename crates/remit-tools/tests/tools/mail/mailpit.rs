//! A real SMTP server on loopback, which keeps what it gets.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream, UnixStream};

pub struct Mailpit {
    pub address: String,
    _process: tokio::process::Child,
    /// Keeps the port from being handed to another test. The server can still listen on it.
    _reserved: TcpSocket,
    folder: TempDir,
}

impl Mailpit {
    /// The options may name `cert.pem` and `key.pem`, which are for 127.0.0.1, and `logins`.
    pub async fn start(options: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("logins"), format!("app:{}\n", super::PASSWORD)).unwrap();
        let certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mail \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE -keyout key.pem -out cert.pem";
        assert!(
            Command::new("openssl")
                .args(certify.split(' '))
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
        let reserved = TcpSocket::new_v4().unwrap();
        reserved.set_reuseaddr(true).unwrap();
        reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let address = reserved.local_addr().unwrap().to_string();
        let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools/bin/mailpit");
        let process = tokio::process::Command::new(program)
            .args([
                "--disable-version-check",
                "--smtp-disable-rdns",
                "--database",
                "mail.db",
                "--smtp",
                &address,
            ])
            .arg(format!("--listen=unix:{}/api:600", folder.path().display()))
            .args(options.split_whitespace())
            .env_clear()
            .env("HOME", folder.path())
            .current_dir(&folder)
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .expect("run scripts/setup, which provides Mailpit");
        for _ in 0..3000 {
            if UnixStream::connect(folder.path().join("api")).await.is_ok()
                && TcpStream::connect(&address).await.is_ok()
            {
                return Self { address, _process: process, _reserved: reserved, folder };
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("Mailpit did not start");
    }

    /// The line of configuration that trusts its certificate.
    pub fn trusted(&self) -> String {
        format!("ca = '{}/cert.pem'\n", self.folder.path().display())
    }

    async fn get(&self, path: &str) -> Value {
        let mut socket = UnixStream::connect(self.folder.path().join("api")).await.unwrap();
        socket
            .write_all(format!("GET /api/v1/{path} HTTP/1.0\r\nHost: localhost\r\n\r\n").as_bytes())
            .await
            .unwrap();
        let mut answer = String::new();
        socket.read_to_string(&mut answer).await.unwrap();
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).expect(&answer)
    }

    pub async fn count(&self) -> u64 {
        self.get("messages").await["total"].as_u64().unwrap()
    }

    /// Decoded. Whoever is in the envelope and in no header is listed as `Bcc`.
    pub async fn latest(&self) -> Value {
        self.get("message/latest").await
    }
}
