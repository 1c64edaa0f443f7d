//! `remit forget`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Forget {}

impl Forget {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
