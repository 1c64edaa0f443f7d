//! `remit exec`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::{Args, ValueEnum};
use remit_gateway::hooks::OUTSIDE_ADVICE;
use remit_gateway::{Gateway, Json, Outcome};
use remit_tools::commands::{EXEC_TOOL, Report};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::{ConfigFile, DataDir, write_visibly};
use crate::hook::Agent;

/// As `timeout` and `env` give for a command that did not get to run.
const NOT_RUN: u8 = 125;

/// What a command says when it meets the sandbox's walls.
const WALLS: [&str; 6] = [
    "Read-only file system",
    "Network is unreachable",
    "ould not resolve host",
    "failure in name resolution",
    "EAI_AGAIN",
    "dns error",
];
const EXAMPLES: &str = "Examples:
  remit exec -- cargo test
  remit exec --here -- sh -c 'make && ./check'";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Exec {
    #[command(flatten)]
    file: ConfigFile,
    #[command(flatten)]
    data: DataDir,
    /// The workspace's `prefix`, if it has one.
    #[arg(long, default_value = "", value_name = "TEXT")]
    prefix: String,
    /// A name for the client. With the same one, it shares the task of `remit stdio`.
    #[arg(long, default_value = "default", value_name = "NAME")]
    client: String,
    /// The project's folder. By default, the working directory.
    #[arg(long, default_value = ".", value_name = "DIR")]
    project: PathBuf,
    /// Start in the working directory, which must be in the workspace, and not in its root.
    #[arg(long)]
    here: bool,
    /// The program and its arguments. It starts in the workspace's root, with no input.
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Exec {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let project = self.project.canonicalize();
        let project =
            project.with_context(|| format!("cannot find the project {}", self.project.display()))?;
        let gateway = Gateway::builder(self.file.load()?.without_servers()).start(&self.data.path()?).await?;
        let calling = async {
            let session = gateway.local_session(&self.client, &project).await?;
            let arguments = Json::from_serialize(&json!({ "command": self.words()? }))?;
            anyhow::Ok(session.call(&format!("{}{EXEC_TOOL}", self.prefix), arguments).await)
        };
        let outcome = tokio::select! {
            outcome = calling => outcome,
            _ = interrupt.recv() => Err(anyhow::anyhow!("interrupted")),
            _ = terminate.recv() => Err(anyhow::anyhow!("terminated")),
        };
        gateway.shutdown().await?;
        print(outcome?, Agent::from_str(&self.client, false).is_ok())
    }

    /// The sandbox has the workspace at its own path, and no folder that is outside it.
    fn words(&self) -> anyhow::Result<Vec<String>> {
        if !self.here {
            return Ok(self.command.clone());
        }
        let here = std::env::current_dir().context("cannot find the working directory")?;
        let here = here.to_str().context("the working directory's name is not UTF-8")?;
        let enter = ["/bin/sh", "-c", r#"cd "$1" && shift && exec "$@""#, "remit", here].map(str::to_owned);
        Ok([enter.as_slice(), &self.command].concat())
    }
}

fn print(outcome: Outcome, is_for_agent: bool) -> anyhow::Result<ExitCode> {
    let result: Value = match outcome {
        Outcome::Done(result) => serde_json::from_str(&result.to_string())?,
        Outcome::Failed(error) => bail!("{}", error.message),
        Outcome::NotRun(stop) => {
            let fix = match (stop.code, &stop.approval) {
                ("unknown_name", _) => {
                    "\n  fix: add `[workspaces.NAME.exec]`, or pass the workspace's --prefix".into()
                }
                (_, Some(id)) => format!("\n  Once a person has approved {id}, run the same command again."),
                _ => String::new(),
            };
            write_visibly(io::stderr(), &format!("{}{fix}", stop.text()))?;
            return Ok(NOT_RUN.into());
        }
    };
    let report = result.get("structuredContent").context("the command ran, and its result was withheld")?;
    let report: Report = serde_json::from_value(report.clone())?;
    relay(io::stdout(), &report.stdout)?;
    relay(io::stderr(), &report.stderr)?;
    let renamed = report.blocked.iter().map(|path| format!("{path} is a protected path, and was renamed"));
    let met_wall = WALLS.iter().any(|wall| report.stderr.contains(wall) || report.stdout.contains(wall));
    let way_out = (is_for_agent && met_wall && !report.is_success()).then(|| OUTSIDE_ADVICE.to_owned());
    let mut notes = report
        .stopped
        .iter()
        .map(|why| format!("killed, since {why}"))
        .chain(renamed)
        .chain(report.advice.clone())
        .chain(way_out);
    notes.try_for_each(|note| write_visibly(io::stderr(), &format!("remit: {note}")))?;
    let code = u8::try_from(report.exit_code).unwrap_or(u8::MAX);
    Ok(if code == 0 && !report.is_success() { ExitCode::FAILURE } else { code.into() })
}

/// A terminal would obey the escape sequences in a command's output.
fn relay(mut out: impl Write + IsTerminal, text: &str) -> io::Result<()> {
    if out.is_terminal() {
        write_visibly(out, text)
    } else {
        out.write_all(text.as_bytes()).and_then(|()| out.flush())
    }
}
