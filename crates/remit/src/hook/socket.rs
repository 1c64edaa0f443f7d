//! Where the resident gateway listens, and what is said there.
//!
//! A request is its length, the agent's name, a line feed and the event. A reply is a tag, a text and a zero byte.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use remit_tools::files::stamp;

pub const MOST_EVENT_BYTES: u64 = 16 << 20;

/// In place of an agent's name, before a command to run.
pub const COMMAND: &str = "exec";
/// Sent before a command starts, so that one that may have run is never run again.
pub const TAKEN: u8 = b'+';
const ANSWER: u8 = b'=';
const FAILURE: u8 = b'!';

#[derive(Clone)]
pub struct Address {
    pub program: PathBuf,
    pub config: PathBuf,
    pub data_dir: PathBuf,
    /// It differs for each configuration and each build, so that a new program never talks to an old one.
    name: String,
}

impl Address {
    pub fn new(config: &Path, data_dir: &Path) -> anyhow::Result<Self> {
        let program = std::env::current_exe()?;
        let build = format!("{:?}", stamp(&program.metadata()?));
        let (config, data_dir) = (std::path::absolute(config)?, std::path::absolute(data_dir)?);
        let name = remit_core::digest(&[config.as_os_str().as_encoded_bytes(), build.as_bytes()]);
        Ok(Self { program, config, data_dir, name: format!("{name:.16}") })
    }

    /// Makes the folder the working directory, since a socket's whole path could be too long to use.
    pub fn enter(&self) -> anyhow::Result<()> {
        let folder = self.data_dir.join("hooks");
        let make = |_| DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        let entered = std::env::set_current_dir(&folder)
            .or_else(|missing| make(missing).and_then(|()| std::env::set_current_dir(&folder)));
        let found = entered.and_then(|()| Path::new(".").metadata());
        let found = found.with_context(|| format!("cannot use {}", folder.display()))?;
        ensure!(
            found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0,
            "{} must belong to this user and be closed to others; remove it",
            folder.display()
        );
        Ok(())
    }

    /// `sock`, `lock`, `pid` or `log`, in the folder that was entered.
    pub fn file(&self, ending: &str) -> PathBuf {
        format!("{}.{ending}", self.name).into()
    }
}

pub fn request(name: &str, body: &[u8]) -> Vec<u8> {
    let length = (name.len() + 1 + body.len()) as u64;
    [&length.to_be_bytes(), name.as_bytes(), b"\n", body].concat()
}

/// Either what the agent is to be given, or why there is nothing.
pub fn reply(answer: Result<&str, &str>) -> Vec<u8> {
    let (tag, text) = answer.map_or_else(|why| (FAILURE, why), |text| (ANSWER, text));
    [&[tag], text.as_bytes(), &[0]].concat()
}

/// `None` if the gateway left before it had replied.
pub fn read_reply(bytes: &[u8]) -> Option<anyhow::Result<String>> {
    match bytes {
        [ANSWER, text @ .., 0] => Some(Ok(String::from_utf8_lossy(text).into_owned())),
        [FAILURE, why @ .., 0] => Some(Err(anyhow::anyhow!("{}", String::from_utf8_lossy(why)))),
        _ => None,
    }
}
