//! `remit packs`.

use anyhow::anyhow;
use clap::Subcommand;
use remit_gateway::packs;

use super::show;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  remit packs list
  remit packs show github

To use one, write `pack = \"github\"` on an upstream.")]
pub enum Packs {
    /// List the packs, each with its server.
    List,
    /// Print a pack's contracts.
    Show {
        /// A name from `remit packs list`.
        name: String,
    },
}

impl Packs {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::List => {
                packs::all().try_for_each(|pack| show(&format!("{:<12}{}", pack.name(), pack.summary())))?
            }
            Self::Show { name } => {
                let unknown = |problem: remit_gateway::Problem| {
                    anyhow!(
                        "{problem}; {} `remit packs list` names them all",
                        problem.fix.as_deref().unwrap_or_default()
                    )
                };
                show(packs::named(&name).map_err(unknown)?.text())?;
            }
        }
        Ok(())
    }
}
