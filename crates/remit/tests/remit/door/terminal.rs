//! `remit` on a real pseudo-terminal.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::harness::*;

pub const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools/venv/bin/python");
const ON_A_PTY: &str = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Terminal {
    child: Child,
    unread: Vec<u8>,
}

impl Terminal {
    pub fn start(site: &Site, line: &str) -> Self {
        Self::of(&site.command(line))
    }

    pub fn of(remit: &Command) -> Self {
        let (remit, mut command) = (remit.as_std(), Command::new(PYTHON));
        command.args(["-c", ON_A_PTY]).arg(remit.get_program()).args(remit.get_args());
        command.env_clear().envs(remit.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(remit.get_current_dir().unwrap());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        Self { child: command.spawn().expect("run scripts/setup"), unread: Vec::new() }
    }

    /// What is shown up to and including `text`.
    pub async fn until(&mut self, text: &str) -> String {
        loop {
            if let Some(at) = self.unread.windows(text.len()).position(|part| part == text.as_bytes()) {
                let shown = String::from_utf8(self.unread.drain(..at + text.len()).collect()).unwrap();
                return shown.replace("\r\n", "\n");
            }
            let more = self.child.stdout.as_mut().unwrap().read_buf(&mut self.unread);
            if !matches!(tokio::time::timeout(PATIENCE, more).await, Ok(Ok(1..))) {
                panic!("{text:?} never came after:\n{}", String::from_utf8_lossy(&self.unread));
            }
        }
    }

    pub async fn press(&mut self, keys: &str) {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).await.unwrap();
    }

    /// Waits for a question, and gives what was shown before it.
    pub async fn answer(&mut self, question: &str, line: &str) -> String {
        let shown = self.until(question).await;
        self.press(&format!("{line}\n")).await;
        shown
    }

    pub async fn exit_code(mut self) -> i32 {
        // Kept open, since waiting would close it and so end the input.
        let _input = self.child.stdin.take();
        tokio::time::timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().code().unwrap()
    }
}
