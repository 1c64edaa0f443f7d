//! `remit init`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Init {}

impl Init {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
