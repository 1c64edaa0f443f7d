//! `remit test`.

mod finding;
mod junit;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use remit_gateway::scenario::{Case, CaseStatus, Suite};

use crate::commands::{ConfigFile, show};

const EXAMPLES: &str = "\
Examples:
  remit test                            every file in scenarios/, beside remit.toml
  remit test mail.toml --only refund    the scenarios of one file whose names hold \"refund\"
  remit test --junit report.xml         also write a report for CI

Exit codes: 0 if all passed, 1 if any failed, 2 if nothing could be tested.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Test {
    /// Scenario files, or folders of them [default: scenarios/ beside the configuration]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    file: ConfigFile,
    /// Run only what has this text in its name
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Test {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        const NOT_TESTED: u8 = 2;
        Ok(match self.test().await {
            Ok(true) => ExitCode::SUCCESS,
            Ok(false) => ExitCode::FAILURE,
            Err(error) => {
                crate::report(&error);
                ExitCode::from(NOT_TESTED)
            }
        })
    }

    /// Whether nothing failed.
    async fn test(&self) -> anyhow::Result<bool> {
        let config = self.file.path();
        let suite = Suite::load(config, &finding::files(&self.paths, config)?).await?;
        let cases = suite.play(self.only.as_deref().unwrap_or_default()).await?;
        ensure!(
            !cases.is_empty(),
            "there is no scenario to run; write a `[[scenario]]` in a .toml file under {}, or check --only",
            finding::usual_folder(config).display()
        );
        if let Some(path) = &self.junit {
            let written = junit::report(&cases).and_then(|xml| std::fs::write(path, xml));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        cases.iter().try_for_each(describe)?;
        let failed = cases.iter().filter(|case| matches!(case.status, CaseStatus::Failed(_))).count();
        for (name, value) in suite.made_up().iter().filter(|_| failed > 0) {
            show(&format!("note: {name} is not set, so `{value}` stood for it"))?;
        }
        show(&format!("\n{} passed, {failed} failed.", cases.len() - failed))?;
        Ok(failed == 0)
    }
}

fn describe(case: &Case) -> std::io::Result<()> {
    let (mark, why) = match &case.status {
        CaseStatus::Passed => ("ok  ", ""),
        CaseStatus::Failed(why) => ("FAIL", why.as_str()),
        CaseStatus::Skipped(why) => ("skip", why.as_str()),
    };
    show(&format!("{mark}  {}", remit_gateway::visible(&case.name)))?;
    why.lines().try_for_each(|line| show(&format!("      {line}")))
}
