//! The `remit` command.

mod commands;
mod console;
mod demo;
mod hook;
mod http;
mod init;
mod scenarios;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use commands::{approvals, audit, check, examples, exec, explain, labels, openapi, pins, serve, tasks};
use remit_scrub::{Masking, Scrubber};
use tracing::Level;

/// A permission gateway between an AI agent and its tools.
#[derive(Parser)]
#[command(version, after_help = examples::START)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The least severe messages to write to standard error [default: info; warn for init, demo, exec and check]
    #[arg(long, global = true, env = "REMIT_LOG", value_name = "LEVEL")]
    log: Option<Level>,
    /// How messages are written
    #[arg(long, global = true, env = "REMIT_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: commands::log::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Run a support desk and a scripted agent through the gateway, offline.
    Demo(demo::Demo),
    /// Put Remit between this machine's coding agents and their tools.
    Init(init::Init),
    /// Answer a coding agent's hook. `remit init` sets this up.
    Hook(hook::Hook),
    /// Serve hosts, agents and approvers over HTTP. SIGHUP reloads the configuration.
    #[command(after_help = examples::SERVE)]
    Serve(serve::Serve),
    /// Serve one local MCP client on standard input and output, as the local user.
    #[command(after_help = examples::STDIO)]
    Stdio(serve::Stdio),
    /// Run a command in a workspace's sandbox, as the local user.
    Exec(exec::Exec),
    /// Check the configuration and this machine, and list what could leak with nobody asked.
    Check(check::Check),
    /// Run scenario files against the configuration, with no model and no real effect.
    Test(scenarios::Test),
    /// Print the configuration's JSON Schema, or the Cedar schema that follows from the contracts.
    #[command(subcommand, after_help = examples::SCHEMA)]
    Schema(check::Schema),
    /// Print a configuration with draft contracts for an OpenAPI 3.0 or 3.1 description.
    #[command(after_help = examples::OPENAPI)]
    Openapi(openapi::OpenApi),
    /// Answer approvals and read the record in a browser, by a one-time link.
    Console(commands::console::Console),
    /// List and answer the calls that wait for a person.
    #[command(after_help = examples::APPROVALS)]
    Approvals(approvals::Approvals),
    /// List and resolve the effects whose outcome is unknown.
    #[command(after_help = examples::OPERATIONS)]
    Operations(commands::operations::Operations),
    /// Stop a user, a tool, a host or an approver at once. With no argument, list what is revoked.
    #[command(after_help = examples::REVOKE)]
    Revoke(commands::revocations::Revocations),
    /// Lift a revocation. With no argument, list what is revoked.
    #[command(after_help = examples::RESTORE)]
    Restore(commands::revocations::Revocations),
    /// List and remove what people have allowed always for a project.
    #[command(after_help = examples::RULES)]
    Rules(commands::rules::Rules),
    /// Say why a call was decided as it was, and what would have allowed it.
    #[command(after_help = examples::EXPLAIN)]
    Explain(explain::Explain),
    /// List, show, reset and revoke tasks.
    #[command(after_help = examples::TASKS)]
    Tasks(tasks::Tasks),
    /// Show and clear the labels that tasks have left on what they wrote.
    #[command(after_help = examples::LABELS)]
    Labels(labels::Labels),
    /// Take back what a file tool did.
    #[command(after_help = examples::UNDO)]
    Undo(commands::undo::Undo),
    /// Log in to an MCP server that uses OAuth.
    #[command(after_help = examples::LOGIN)]
    Login(commands::login::Login),
    /// Forget such a login, and revoke its tokens.
    #[command(after_help = examples::LOGIN)]
    Logout(commands::login::Whose),
    /// List and show the built-in contracts for well-known servers.
    #[command(subcommand)]
    Packs(commands::packs::Packs),
    /// Review tool definitions that are new or have changed.
    #[command(after_help = examples::PINS)]
    Pins(pins::Pins),
    /// Search, export and verify the audit record.
    #[command(after_help = examples::AUDIT)]
    Audit(audit::Audit),
    /// Erase what is stored of a user, a task or a resource.
    Forget(commands::forget::Forget),
    /// Print a script that completes these commands in a shell.
    Completions(commands::completions::Completions),
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        let done = match self {
            Self::Exec(command) => return command.run().await,
            Self::Init(command) => return command.run().await,
            Self::Hook(command) => return command.run().await,
            Self::Check(command) => return command.run().await,
            Self::Test(command) => return command.run().await,
            Self::Forget(command) => return command.run().await,
            Self::Demo(command) => command.run().await,
            Self::Serve(command) => command.run().await,
            Self::Stdio(command) => command.run().await,
            Self::Schema(command) => command.run(),
            Self::Openapi(command) => command.run(),
            Self::Console(command) => command.run().await,
            Self::Approvals(command) => command.run().await,
            Self::Operations(command) => command.run().await,
            Self::Revoke(command) => command.revoke().await,
            Self::Restore(command) => command.restore().await,
            Self::Rules(command) => command.run().await,
            Self::Explain(command) => command.run().await,
            Self::Tasks(command) => command.run().await,
            Self::Labels(command) => command.run().await,
            Self::Undo(command) => command.run().await,
            Self::Login(command) => command.run().await,
            Self::Logout(whose) => whose.log_out().await,
            Self::Packs(command) => command.run(),
            Self::Pins(command) => command.run().await,
            Self::Completions(command) => command.run(Cli::command()),
            Self::Audit(command) => command.run().await,
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

/// A call makes many small allocations, and some are freed on another thread, which the C library does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if let Some(answered) = hook::answer_early() {
        return answered;
    }
    let cli = Cli::parse();
    let usual_level = if matches!(
        cli.command,
        Command::Demo(_) | Command::Init(_) | Command::Exec(_) | Command::Check(_)
    ) {
        Level::WARN
    } else {
        Level::INFO
    };
    commands::log::to_stderr(cli.log.unwrap_or(usual_level), cli.log_format);
    let mut runtime = match cli.command {
        Command::Serve(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let outcome = runtime.enable_all().build().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(cli.command.run());
        // A read of standard input cannot be interrupted, so do not wait for it.
        runtime.shutdown_background();
        remit_tools::sandbox::wait_for_all();
        outcome
    });
    outcome.unwrap_or_else(|error| report(&error))
}

fn report(error: &anyhow::Error) -> ExitCode {
    /// What a shell reports for a program that SIGPIPE ended.
    const READER_LEFT: u8 = 141;
    // Quiet, as after `| head`, but no success: the work may be half done.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::from(READER_LEFT);
    }
    // An error can quote a file or an upstream.
    let error = format!("error: {error:#}");
    let _ = commands::write_visibly(io::stderr(), &Scrubber::of_process().text(&error, Masking::SECRETS));
    ExitCode::FAILURE
}
