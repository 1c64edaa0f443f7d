//! `remit hook`: a thin client, which an agent starts for each event, of a gateway that stays.
//!
//! Every agent lets a call through if its hook fails. So whatever goes wrong here is written as a denial.

mod agent;
mod client;
mod command;
mod dialects;
mod resident;
mod settings;
mod socket;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, ValueEnum};

pub use self::agent::Agent;
pub use self::command::run_in_resident;
pub use self::settings::{codex_rules, command_line, entries};
use crate::commands::DataDir;

const EXAMPLES: &str = r#"Examples:
  remit hook --agent claude-code --config /srv/app/remit.toml < event.json

  echo '{"hook_event_name": "PreToolUse", "cwd": "/srv/app", "tool_name": "Read",
         "tool_input": {"file_path": "/srv/app/.env"}}' | remit hook --agent claude-code"#;

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Hook {
    /// The agent that sends the event on standard input.
    #[arg(long, required_unless_present = "resident")]
    agent: Option<Agent>,
    #[arg(long, env = "REMIT_CONFIG", default_value = "remit.toml", value_name = "FILE")]
    config: PathBuf,
    #[command(flatten)]
    data: DataDir,
    /// Deny the call if there is no answer within this many seconds. Keep it below the agent's own time-out.
    #[arg(long, default_value_t = settings::DEADLINE, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    deadline: u16,
    /// Be the gateway, on the listening socket that is standard input.
    #[arg(long, hide = true)]
    resident: bool,
}

/// This command alone, with the option that every command takes.
#[derive(Parser)]
struct Alone {
    #[command(flatten)]
    hook: Hook,
    #[arg(long = "log")]
    _log: Option<tracing::Level>,
}

/// Answers before the rest of the program is set up, which would take longer than the answer does.
pub fn answer_early() -> Option<ExitCode> {
    let words = Vec::from_iter(std::env::args_os().skip(1));
    if words.first()? != "hook" {
        return None;
    }
    match Alone::try_parse_from(&words) {
        Ok(Alone { hook, .. }) => hook.agent.filter(|_| !hook.resident).map(|agent| hook.answer(agent)),
        Err(help) if !help.use_stderr() => None,
        // With no agent it ends with status 2, which most of them take for a denial.
        Err(error) => named_in(&words).map(|agent| {
            let deadline = Duration::from_secs(settings::DEADLINE.into());
            let error = error.to_string();
            let first_line = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
            client::answer(agent, deadline, Err(anyhow::anyhow!("its command line is wrong: {first_line}")))
        }),
    }
}

fn named_in(words: &[OsString]) -> Option<Agent> {
    let mut words = words.iter().filter_map(|word| word.to_str());
    words.find_map(|word| Agent::from_str(word.trim_start_matches("--agent="), true).ok())
}

impl Hook {
    fn address(&self) -> anyhow::Result<socket::Address> {
        socket::Address::new(&self.config, &self.data.path()?)
    }

    fn answer(&self, agent: Agent) -> ExitCode {
        client::answer(agent, Duration::from_secs(self.deadline.into()), self.address())
    }

    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self.agent.filter(|_| !self.resident) {
            Some(agent) => Ok(self.answer(agent)),
            None => resident::serve(self.address()?).await.map(|()| ExitCode::SUCCESS),
        }
    }
}
