//! `remit test`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Test {}

impl Test {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        anyhow::bail!("this command is not built yet")
    }
}
