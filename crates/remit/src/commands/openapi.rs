//! `remit openapi`.

use anyhow::{Context, anyhow};
use clap::Args;
use remit_tools::api::{DraftOptions, draft};

use super::show;

#[derive(Args)]
pub struct OpenApi {
    /// The description, in JSON or YAML. The configuration names it as it is written here.
    file: String,
    /// The upstream's name.
    #[arg(long, default_value = "api")]
    name: String,
    /// The base URL [default: the description's first server]
    #[arg(long)]
    url: Option<String>,
    /// Import only these: a tool's name, an operationId, `tag:NAME` or `METHOD /path`, with `*` for any text.
    #[arg(long = "operation", value_name = "PATTERN")]
    operations: Vec<String>,
    /// Leave these out.
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

impl OpenApi {
    pub fn run(self) -> anyhow::Result<()> {
        let Self { file, name, url, operations, exclude } = self;
        let description = std::fs::read_to_string(&file)
            .with_context(|| format!("cannot read {file}, which must be saved as UTF-8"))?;
        let options = DraftOptions { name, file, url, operations, exclude };
        let text = draft(&description, &options).map_err(|problem| {
            let fix = problem.fix.map(|fix| format!("\n  fix: {fix}")).unwrap_or_default();
            anyhow!("{}: {}{fix}", options.file, problem.message)
        })?;
        Ok(show(&text)?)
    }
}
