//! `remit hook`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Hook {}

impl Hook {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
