//! `remit check` and `remit schema`.

use clap::Subcommand;
use remit_gateway::Config;

use super::{ConfigFile, show};

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    file: ConfigFile,
}

impl Check {
    pub async fn run(self) -> anyhow::Result<std::process::ExitCode> {
        run(&self.file).map(|()| std::process::ExitCode::SUCCESS)
    }
}

fn run(file: &ConfigFile) -> anyhow::Result<()> {
    let config = file.load()?;
    config.keys()?;
    crate::http::load_tls(&config)?;
    let upstreams = &config.rules().declared().upstreams;
    let contracts: usize = upstreams.values().map(|upstream| upstream.contracts.len()).sum();
    if config.is_observing() {
        show("OBSERVE MODE: the flow rule stops nothing, and only records what it would have stopped.")?;
    }
    Ok(show(&format!(
        "The configuration and policy hold together. Upstreams: {}. Contracts: {contracts}.",
        upstreams.len()
    ))?)
}

#[derive(Subcommand)]
pub enum Schema {
    /// The JSON Schema of remit.toml, for editors.
    Config,
    /// The entities, actions and attributes that a policy can use.
    Cedar(ConfigFile),
    /// The OpenAPI 3.1 description of the HTTP API.
    Openapi,
}

impl Schema {
    pub fn run(self) -> anyhow::Result<()> {
        Ok(show(&match self {
            Self::Config => Config::json_schema(),
            Self::Openapi => format!("{:#}", crate::http::openapi::description()),
            // The policy is left out: whoever asks for the schema may have one that does not load yet.
            Self::Cedar(file) => Config::cedar_schema(&file.config)?,
        })?)
    }
}
