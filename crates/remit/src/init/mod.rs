//! `remit init`: putting Remit between this machine's agents and their tools, and taking it out again.

mod adopt;
mod block;
mod change;
mod choices;
mod clients;
mod consent;
mod disk;
mod document;
mod drafts;
mod folder;
mod git;
mod journal;
mod listing;
mod names;
mod own_code;
mod places;
mod plan;
mod profile;
mod report;
mod secrets;
mod server;
mod standing;
mod undo;
mod variables;
mod wiring;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use self::clients::Client;
use self::consent::Consent;
use self::drafts::Acceptance;
use self::journal::Journal;
use self::listing::Listing;
use self::places::{Places, Scope};
use self::plan::Plan;
use crate::commands::{DataDir, show, terminal};

/// Remit's name in an agent's list of servers. The hooks know its tools by it.
const ENTRY: &str = "remit";

const EXAMPLES: &str = "\
Examples, in a project's folder:
  remit init                          show the changes, and ask
  remit init --yes                    make them
  remit init --review                 go through the drafted contracts
  remit init --accept tracker.search  accept one
  remit init --undo                   put everything back";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Init {
    /// Make the changes without asking. This accepts no draft, and starts no server that came with the repository.
    #[arg(long, short)]
    yes: bool,
    /// Start the servers that the project's own files name, without asking.
    #[arg(long, conflicts_with = "undo")]
    trust_project: bool,
    /// Show each drafted contract and each definition that has changed, and ask whether to accept it.
    #[arg(long, conflicts_with_all = ["undo", "yes"])]
    review: bool,
    /// Accept the drafts of a server, or of one tool.
    #[arg(long, value_name = "SERVER[.TOOL]", conflicts_with = "undo")]
    accept: Vec<String>,
    /// Take back what this command did for the project. With the last project, take back all of it.
    #[arg(long)]
    undo: bool,
    /// With --undo: for every project.
    #[arg(long, requires = "undo")]
    all: bool,
    #[command(flatten)]
    data: DataDir,
}

/// Where there is no `remit.toml`, that name stands for the one that `remit init` wrote for this project.
pub fn or_the_projects(config: PathBuf) -> PathBuf {
    let written = || {
        let mut places = Places::find(Path::new("/")).ok()?;
        places.project.clone()?.ancestors().find_map(|folder| {
            places.project = Some(folder.to_owned());
            Some(places.config(Scope::Project)).filter(|config| config.is_file())
        })
    };
    let is_missing = config == Path::new("remit.toml") && config.symlink_metadata().is_err();
    is_missing.then(written).flatten().unwrap_or(config)
}

impl Init {
    pub async fn run(self) -> Result<ExitCode> {
        let places = Places::find(&self.data.path()?)?;
        let _alone = places.lock()?;
        let consent = Consent {
            yes: self.yes,
            trusts_project: self.trust_project,
            reviews: self.review,
            answers: Default::default(),
        };
        if self.undo {
            undo::run(&places, self.all, || consent.to_change())?;
        } else {
            self.set_up(&places, &consent).await?;
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn set_up(&self, places: &Places, consent: &Consent) -> Result<()> {
        let journal = Journal::read(places)?;
        let (listings, mut notes) = Listing::all(places);
        let has_agent = Client::ALL.into_iter().any(|client| client.is_installed(places));
        if !has_agent && listings.iter().all(|listing| !listing.settings.exists) {
            report::survey(&listings, &notes)?;
            let known = Client::ALL.map(Client::title).join(", ");
            bail!("found no agent's settings; start one of these once, and run this again: {known}");
        }
        if places.project.is_none() {
            notes.push(
                "This is no project's folder, so no hooks are set up. Run this again in each project.".into(),
            );
        }
        if !self.yes
            && let Err(error) = terminal::require("nothing was changed or started, so add --yes to go ahead")
        {
            report::survey(&listings, &notes)?;
            return Err(error);
        }
        let mut plan = Plan::make(places, &listings, consent, Acceptance::new(&self.accept)).await?;
        let others = journal
            .projects()
            .into_iter()
            .filter(|one| Some(*one) != places.project.as_deref() && one.exists());
        let reminder = |one: &Path| {
            format!("Run this again in {}, which lacks your new servers until then.", one.display())
        };
        plan.notes.extend(notes.into_iter().chain(others.filter(|_| plan.adds_to_users).map(reminder)));
        report::plan(places, &plan)?;
        if plan.changes.is_empty() {
            return Ok(show("There is nothing to change.")?);
        }
        consent.to_change()?;
        let steps = change::steps(places, &plan.changes, &plan.vault)
            .context("nothing was changed, so run this again")?;
        journal.take(places, &steps).context("stopped halfway; run this again to finish, or with --undo")?;
        show("Done. Restart your agents. `remit init --undo` puts everything back.")?;
        if places.project.is_some() {
            show(&format!("This project's rules are in {}", places.config(Scope::Project).display()))?;
        }
        Ok(())
    }
}
