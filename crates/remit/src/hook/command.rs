//! An agent's command, run by the resident gateway.
//!
//! That gateway has the hook's environment, which the agent's shell may not, and a sandbox that is ready.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::Context;

use super::client::is_own;
use super::socket::{Address, COMMAND, TAKEN, read_reply, request};
use crate::commands::exec::{Ended, Job};

/// `None` if no gateway took it, and so it has not run. Ending this process ends the command.
pub fn run_in_resident(config: &Path, data_dir: &Path, job: &Job) -> anyhow::Result<Option<Ended>> {
    let (address, here) = (Address::new(config, data_dir)?, std::env::current_dir()?);
    let connected = address.enter().ok().and_then(|()| UnixStream::connect(address.file("sock")).ok());
    std::env::set_current_dir(here)?;
    let Some(mut stream) = connected.filter(is_own) else { return Ok(None) };
    let mut reply = Vec::new();
    let _ = stream.write_all(&request(COMMAND, &serde_json::to_vec(job)?));
    let _ = stream.read_to_end(&mut reply);
    let Some(reply) = reply.strip_prefix(&[TAKEN]) else { return Ok(None) };
    let answer = read_reply(reply).context("Remit stopped while the command ran, and so did the command")?;
    Ok(Some(serde_json::from_str(&answer?)?))
}
