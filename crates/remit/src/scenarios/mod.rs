//! `remit test`.

mod finding;
mod junit;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use remit_gateway::scenario::{Case, CaseStatus, Suite, decide_again};

pub use self::finding::{files, usual_folder};
use crate::commands::StorePlace;

const EXAMPLES: &str = "\
Examples:
  remit test                            every file in scenarios/, beside remit.toml
  remit test mail.toml --only refund    the scenarios of one file whose names hold \"refund\"
  remit test --hostile                  also try to leak, as a fooled agent would
  remit test --recorded                 also show which past calls today's policy decides otherwise
  remit test --junit report.xml         also write a report for CI

Exit codes: 0 if all passed, 1 if any failed, 2 if nothing could be tested.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Test {
    /// Scenario files, or folders of them [default: scenarios/ beside the configuration]
    paths: Vec<PathBuf>,
    /// Also try what a fooled agent would, made up from the contracts
    #[arg(long)]
    hostile: bool,
    /// Also ask the policy again about the calls in the audit record, and fail on any that differ
    #[arg(long)]
    recorded: bool,
    /// With --recorded: how many of the latest records to read
    #[arg(long, value_name = "N", default_value_t = 10_000, requires = "recorded")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    last: u32,
    /// Run only what has this text in its name
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    store: StorePlace,
}

impl Test {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        const NOT_TESTED: u8 = 2;
        Ok(match self.test().await {
            Ok(true) => ExitCode::SUCCESS,
            Ok(false) => ExitCode::FAILURE,
            Err(error) => {
                crate::report(&error);
                // Or an earlier run's report would pass for this one's.
                let status = CaseStatus::Failed(format!("{error:#}"));
                let (group, name) = ("remit test".into(), "the tests can run".into());
                let _ = self.write_junit(&[Case { group, name, status, took: Default::default() }]);
                ExitCode::from(NOT_TESTED)
            }
        })
    }

    /// Whether nothing failed.
    async fn test(&self) -> anyhow::Result<bool> {
        let config = &crate::init::or_the_projects(self.store.config().to_owned());
        let only = self.only.as_deref().unwrap_or_default();
        let suite = Suite::load(config, &files(&self.paths, config)?).await?;
        let (mut cases, mut made_up) = (suite.play(only).await?, suite.made_up());
        if self.hostile {
            // Tools that only read may leave nothing to attempt.
            let attempts = suite.attack().await?;
            if !attempts.is_empty() {
                let otherwise = "--hostile found no call to try; write a scenario in which a user makes one";
                refuse_all_skipped(&attempts, otherwise)?;
            }
            cases.extend(attempts);
        }
        if self.recorded {
            let (again, unset) = decide_again(config, &self.store.open().await?, self.last).await?;
            let otherwise =
                "--recorded found no call that it could decide again; check --data-dir and --last";
            refuse_all_skipped(&again, otherwise)?;
            made_up.extend(unset);
            cases.extend(again);
        }
        cases.retain(|case| case.name.contains(only));
        ensure!(
            !cases.is_empty(),
            "there is no scenario to run; write a `[[scenario]]` in a .toml file under {}, or check --only",
            usual_folder(config).display()
        );
        self.write_junit(&cases)?;
        text::report(&cases, &made_up)?;
        Ok(!cases.iter().any(|case| matches!(case.status, CaseStatus::Failed(_))))
    }

    fn write_junit(&self, cases: &[Case]) -> anyhow::Result<()> {
        let Some(path) = &self.junit else { return Ok(()) };
        let written = junit::report(cases).and_then(|xml| std::fs::write(path, xml));
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

fn refuse_all_skipped(cases: &[Case], otherwise: &str) -> anyhow::Result<()> {
    if cases.iter().all(|case| matches!(case.status, CaseStatus::Skipped(_))) {
        cases.iter().try_for_each(text::describe)?;
        anyhow::bail!("{otherwise}");
    }
    Ok(())
}
