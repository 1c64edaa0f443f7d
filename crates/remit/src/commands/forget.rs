//! `remit forget`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use clap::{ArgGroup, Args};
use remit_gateway::forgetting::{Counts, DerivedCopy, Report, Requester, Storage, Subject};
use remit_gateway::{Error, Review, Store, visible, visible_json};

use super::store::StorePlace;
use super::{confirm, local_approver, show, write_visibly};

const EXAMPLES: &str = "\
Examples:
  remit forget --user sam --tenant acme           show what would go, and ask
  remit forget --resource ticket:A1 --dry-run     only show it
  remit forget --task ID --yes --json             in a script
  remit forget --task ID --yes --no-compact       beside a busy gateway with a large SQLite store
  remit forget --compact                          and this at a quiet time";

#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("subject")), group(ArgGroup::new("work").required(true).multiple(true)))]
pub struct Forget {
    /// All of a user's tasks, and their name.
    #[arg(long, groups = ["subject", "work"], value_name = "NAME")]
    user: Option<String>,
    /// A task and its sub-agents.
    #[arg(long, groups = ["subject", "work"], value_name = "ID")]
    task: Option<String>,
    /// A resource as the audit record names it, and all that its readers have stored since they read it.
    #[arg(long, groups = ["subject", "work"], value_name = "NAME")]
    resource: Option<String>,
    /// Needed if several tenants have a match.
    #[arg(long, requires = "subject", value_name = "NAME")]
    tenant: Option<String>,
    /// Do not ask.
    #[arg(short, long)]
    yes: bool,
    /// Show what would be erased, and change nothing.
    #[arg(long, requires = "subject", conflicts_with_all = ["yes", "compact"])]
    dry_run: bool,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
    /// Do not write an SQLite store anew, during which gateways refuse calls. Stray copies may then stay in it.
    #[arg(long, requires = "subject", conflicts_with = "compact")]
    no_compact: bool,
    /// Write an SQLite store anew, which is the default with a subject.
    #[arg(long, group = "work")]
    compact: bool,
    #[command(flatten)]
    store: StorePlace,
}

impl Forget {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let store = self.store.open().await?;
        let storage = match self.subject() {
            Some(subject) => self.forget(&store, subject).await?,
            None => {
                let storage = Storage::from(store.scour(u64::MAX).await?);
                let json = serde_json::json!({ "storage": storage }).to_string();
                show(if self.json { &json } else { in_words(storage) })?;
                Some(storage)
            }
        };
        store.close().await?;
        ensure!(
            storage != Some(Storage::LogInUse),
            "the erased bytes are still in the store's files\n  \
             fix: run `remit forget --compact` once no export, verification or backup is reading the store"
        );
        Ok(ExitCode::SUCCESS)
    }

    fn subject(&self) -> Option<Subject> {
        let (user, task) = (self.user.clone().map(Subject::User), self.task.clone().map(Subject::Task));
        user.or(task).or(self.resource.clone().map(Subject::Resource))
    }

    async fn forget(&self, store: &Store, subject: Subject) -> anyhow::Result<Option<Storage>> {
        const OTHERWISE: &str = "pass --yes to erase without asking, or --dry-run to see what would go";
        let review = Review::new(store.clone());
        let (by, tenant) = (Requester::from(&local_approver()), self.tenant.as_deref());
        let survey = || async {
            review.survey(&by, subject.clone(), tenant).await.map_err(|error| explained(error, &subject))
        };
        if self.dry_run {
            self.print(&review.preview(&survey().await?).await?)?;
            return Ok(None);
        }
        let signer = self.store.signer(store).await?;
        if !self.yes {
            // Standard output may be on its way to a file, for the report.
            describe(std::io::stderr(), &review.preview(&survey().await?).await?)?;
            confirm("Erase this? It cannot be undone.", OTHERWISE)?;
        }
        // Surveyed afresh, since a person may have taken their time.
        let limit = if self.no_compact { 0 } else { u64::MAX };
        let report = review.forget(&by, &survey().await?, &signer, limit).await.map_err(|error| {
            anyhow!("{error}\n  fix: some of it may be erased already; run the same command again to finish")
        })?;
        self.print(&report)?;
        Ok(report.storage)
    }

    fn print(&self, report: &Report) -> anyhow::Result<()> {
        match self.json {
            true => Ok(show(&visible_json(&serde_json::to_string(report)?))?),
            false => Ok(describe(std::io::stdout(), report)?),
        }
    }
}

fn explained(error: Error, subject: &Subject) -> anyhow::Error {
    let (name, fix) = match subject {
        Subject::User(name) => (name, "names are matched whole; `remit tasks` shows users and their tenants"),
        Subject::Task(id) => (id, "`remit tasks` lists the ids"),
        Subject::Resource(name) => (name, "write it as `remit audit search` shows it, such as `ticket:A1`"),
    };
    match error {
        Error::NotFound(noun) => anyhow!(
            "nothing that is stored matches the {noun} `{}`, so nothing was erased\n  fix: {fix}",
            visible(name)
        ),
        Error::Invalid(why) if !name.is_empty() => anyhow!("{why}\n  fix: pass --tenant"),
        other => other.into(),
    }
}

fn describe(mut out: impl Write, report: &Report) -> std::io::Result<()> {
    let Report { id, tenant, counts, copies, kept, elsewhere, storage } = report;
    let Counts { tasks, tasks_ended, operations, approvals_withdrawn, records, rules } = counts;
    // Each line is made visible whole, so that no name can start a line of its own.
    let mut line = |text: String| write_visibly(&mut out, &format!("{}\n", visible(&text)));
    line(match id {
        Some(id) => format!("Erased in tenant {tenant}, and recorded as {id}:"),
        None => format!("This would erase, in tenant {tenant}:"),
    })?;
    line(format!(
        "  tasks       {tasks:>6}  requests and vouched values; open tasks that end: {tasks_ended}"
    ))?;
    line(format!(
        "  operations  {operations:>6}  arguments and results; approvals withdrawn: {approvals_withdrawn}"
    ))?;
    line(format!("  records     {records:>6}  resources, destinations, explanations and diffs"))?;
    line(format!("  rules       {rules:>6}  allowed always for a project"))?;
    line(format!("Copies that Remit knows of and cannot erase: {}", copies.len()))?;
    for DerivedCopy { kind, tool, places, decision, at, .. } in copies {
        line(format!("  {kind:<8}{at:.19}Z  {tool}  {}  (decision {decision})", places.join(", ")))?;
    }
    for (heading, items) in [("There may be others in:", elsewhere), ("Remit keeps:", kept)] {
        line(heading.into())?;
        items.iter().try_for_each(|item| line(format!("  {item}")))?;
    }
    storage.iter().try_for_each(|storage| line(in_words(*storage).into()))
}

fn in_words(storage: Storage) -> &'static str {
    match storage {
        Storage::Rewritten => "The database was written anew, without what was erased.",
        Storage::Overwritten => {
            "What was erased is overwritten. To rule out stray copies, run `remit forget --compact`."
        }
        Storage::LogInUse => {
            "Another reader kept the database's log from being emptied, or it could not be written anew."
        }
        Storage::NeedsVacuum => {
            "PostgreSQL keeps the old rows until you run `VACUUM (FULL, ANALYZE)`, and its WAL until that is recycled."
        }
    }
}
