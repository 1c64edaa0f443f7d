//! `remit exec`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::Args;
use remit_gateway::hooks::OUTSIDE_ADVICE;
use remit_gateway::{Gateway, Json, NotRun, Outcome};
use remit_tools::commands::{EXEC_TOOL, Report};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::{ConfigFile, DataDir, write_visibly};
use crate::hook::run_in_resident;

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
  remit exec --client codex -- sh -c 'make && ./check'";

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
    /// As a hook writes it: start in the working directory, and use the hook's gateway if that is running.
    #[arg(long)]
    hooked: bool,
    /// The program and its arguments. It starts in the workspace's root, with no input.
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Exec {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let project = self.project.canonicalize();
        let project =
            project.with_context(|| format!("cannot find the project {}", self.project.display()))?;
        let (words, data_dir) = (self.words()?, self.data.path()?);
        let job = Job { client: self.client, project, prefix: self.prefix, words, is_hooked: self.hooked };
        if self.hooked
            && let Some(ended) = run_in_resident(&self.file.config, &data_dir, &job)?
        {
            return ended.print();
        }
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let gateway = Gateway::builder(self.file.load()?.without_servers()).start(&data_dir).await?;
        let ended = tokio::select! {
            ended = job.run(&gateway) => ended,
            _ = interrupt.recv() => Err(anyhow::anyhow!("interrupted")),
            _ = terminate.recv() => Err(anyhow::anyhow!("terminated")),
        };
        gateway.shutdown().await?;
        ended?.print()
    }

    /// The sandbox has the workspace at its own path, and no folder that is outside it.
    fn words(&self) -> anyhow::Result<Vec<String>> {
        if !self.hooked {
            return Ok(self.command.clone());
        }
        let here = std::env::current_dir().context("cannot find the working directory")?;
        let here = here.to_str().context("the working directory's name is not UTF-8")?;
        let enter = ["/bin/sh", "-c", r#"cd "$1" && shift && exec "$@""#, "remit", here].map(str::to_owned);
        Ok([enter.as_slice(), &self.command].concat())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    client: String,
    project: PathBuf,
    prefix: String,
    words: Vec<String>,
    is_hooked: bool,
}

/// What there is to print.
#[derive(Default, Serialize, Deserialize)]
pub struct Ended {
    stdout: String,
    stderr: String,
    notes: Vec<String>,
    code: u8,
}

impl Job {
    pub async fn run(&self, gateway: &Gateway) -> anyhow::Result<Ended> {
        let session = gateway.local_session(&self.client, &self.project).await?;
        let arguments = Json::from_serialize(&json!({ "command": self.words }))?;
        let result: Value = match session.call(&format!("{}{EXEC_TOOL}", self.prefix), arguments).await {
            Outcome::Done(result) => serde_json::from_str(&result.to_string())?,
            Outcome::Failed(error) => bail!("{}", error.message),
            Outcome::NotRun(stop) => return Ok(Ended::not_run(&stop)),
        };
        let report =
            result.get("structuredContent").context("the command ran, and its result was withheld")?;
        let report: Report = serde_json::from_value(report.clone())?;
        let met_wall =
            || WALLS.iter().any(|wall| report.stderr.contains(wall) || report.stdout.contains(wall));
        let way_out =
            (self.is_hooked && !report.is_success() && met_wall()).then(|| OUTSIDE_ADVICE.to_owned());
        let killed = report.stopped.iter().map(|why| format!("killed, since {why}"));
        let renamed =
            report.blocked.iter().map(|path| format!("{path} is a protected path, and was renamed"));
        let notes = killed.chain(renamed).chain(report.advice.clone()).chain(way_out);
        let notes = notes.map(|note| format!("remit: {note}")).collect();
        let code = u8::try_from(report.exit_code).unwrap_or(u8::MAX).max((!report.is_success()).into());
        Ok(Ended { stdout: report.stdout, stderr: report.stderr, notes, code })
    }
}

impl Ended {
    fn not_run(stop: &NotRun) -> Self {
        let fix = match (stop.code, &stop.approval) {
            ("unknown_name", _) => {
                "\n  fix: add `[workspaces.NAME.exec]`, or pass the workspace's --prefix".into()
            }
            (_, Some(id)) => format!("\n  Once a person has approved {id}, run the same command again."),
            _ => String::new(),
        };
        Self { notes: vec![format!("{}{fix}", stop.text())], code: NOT_RUN, ..Self::default() }
    }

    fn print(self) -> anyhow::Result<ExitCode> {
        relay(io::stdout(), &self.stdout)?;
        relay(io::stderr(), &self.stderr)?;
        self.notes.iter().try_for_each(|note| write_visibly(io::stderr(), note))?;
        Ok(self.code.into())
    }
}

/// A terminal would obey the escape sequences in a command's output.
fn relay(mut out: impl Write + IsTerminal, text: &str) -> io::Result<()> {
    if out.is_terminal() {
        write_visibly(out, text)
    } else {
        out.write_all(text.as_bytes()).and_then(|()| out.flush())
    }
}
