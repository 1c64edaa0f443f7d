//! Running a command to its end, and what comes of it.

use std::io::{self, PipeReader};

use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::Notify;

use crate::sandbox::{Captured, Failure};

const MOST_BLOCKED_LISTED: usize = 100;
const BLOCKED_ADVICE: &str = "Each blocked path has a secret or protected name, and is now `NAME.blocked-…`. \
    If it belongs to a package, list its folder, such as `.venv` or `node_modules`, under the workspace's \
    `ordinary` in Remit's configuration, and make that folder again.";

/// A command's result.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    /// Why it was killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// The protected and secret paths that it made, which were then renamed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<String>,
    /// What to do about them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

impl Report {
    pub fn is_success(&self) -> bool {
        self.exit_code == 0 && self.stopped.is_none() && self.blocked.is_empty()
    }

    pub(super) async fn of(running: Captured, most_kib: u32) -> Result<Self, Failure> {
        let Captured { outputs, leash, mut ended } = running;
        let Ok((stdout, stderr)) = outputs.await else {
            return Err(ended
                .await
                .err()
                .unwrap_or_else(|| Failure::Unfinished("its output was lost".into())));
        };
        let (most, overflow) = (most_kib as usize * 1024, Notify::new());
        let ending = async {
            tokio::select! {
                ended = &mut ended => return ended,
                () = overflow.notified() => drop(leash),
            }
            ended.await
        };
        let (ended, stdout, stderr) =
            tokio::join!(ending, read(stdout, most, &overflow), read(stderr, most, &overflow));
        let unread = |error: io::Error| Failure::Unfinished(error.to_string());
        let (ended, stdout, stderr) = (ended?, stdout.map_err(unread)?, stderr.map_err(unread)?);
        let too_much = stdout.len().max(stderr.len()) > most;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes.get(..most).unwrap_or(bytes)).into_owned();
        let blocked = ended.set_aside.iter().take(MOST_BLOCKED_LISTED);
        Ok(Self {
            exit_code: ended.code,
            stdout: text(&stdout),
            stderr: text(&stderr),
            stopped: too_much
                .then(|| format!("it passed its limit of {most_kib} KiB of output"))
                .or(ended.stopped),
            blocked: blocked.map(|path| path.to_string_lossy().into_owned()).collect(),
            advice: (!ended.set_aside.is_empty()).then(|| BLOCKED_ADVICE.to_owned()),
        })
    }
}

async fn read(stream: PipeReader, most: usize, overflow: &Notify) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe::Receiver::from_owned_fd(stream.into())?.take(most as u64 + 1).read_to_end(&mut bytes).await?;
    if bytes.len() > most {
        overflow.notify_one();
    }
    Ok(bytes)
}
