//! An MCP client that starts `remit stdio`.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use super::agent::message;
use super::{PATIENCE, Reply, Site, Value, json};

pub struct LocalClient {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl LocalClient {
    pub fn start(site: &Site, name: &str) -> Self {
        let mut command = site.command(&format!("stdio --log warn --client {name}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, answers }
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let line = message("tools/call", &json!({ "name": tool, "arguments": arguments })) + "\n";
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
        let answer = tokio::time::timeout(PATIENCE, self.answers.next_line()).await.unwrap().unwrap();
        Reply { status: None, message: serde_json::from_str(&answer.expect("it ended early")).unwrap() }
    }

    /// Waiting closes its input, which is how a client leaves.
    pub async fn leave(mut self) {
        assert!(tokio::time::timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().success());
    }
}
