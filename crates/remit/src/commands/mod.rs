//! The subcommands, and what they share.

pub mod approvals;
pub mod audit;
pub mod check;
pub mod completions;
pub mod console;
mod desk;
pub mod examples;
pub mod exec;
pub mod explain;
pub mod forget;
mod inbox;
pub mod labels;
pub mod log;
pub mod login;
pub mod openapi;
pub mod operations;
pub mod packs;
pub mod pins;
pub mod remote;
pub mod revocations;
pub mod rules;
pub mod serve;
mod store;
pub mod tasks;
pub mod terminal;
pub mod undo;
mod watch;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use remit_gateway::{Approver, Config, visible};

pub use self::store::StorePlace;
use self::terminal::confirm;

#[derive(Args, Clone)]
pub struct ConfigFile {
    #[arg(long, env = "REMIT_CONFIG", default_value = "remit.toml", value_name = "FILE")]
    #[arg(value_parser = PathBufValueParser::new().map(crate::init::or_the_projects))]
    config: PathBuf,
}

impl ConfigFile {
    pub fn path(&self) -> &std::path::Path {
        &self.config
    }

    fn load(&self) -> anyhow::Result<Config> {
        Ok(Config::load(&self.config)?)
    }
}

#[derive(Args)]
pub struct DataDir {
    /// Where tasks, approvals and the audit record are kept [default: $REMIT_DATA_DIR, or ~/.local/state/remit]
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl DataDir {
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let state = variable("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        self.data_dir
            .clone()
            .or_else(|| variable("REMIT_DATA_DIR").map(PathBuf::from))
            .or_else(|| Some(state?.join("remit")))
            .context("there is no home folder; pass --data-dir")
    }
}

/// An environment variable, unless it is unset or empty.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Prints lines that may hold other people's text.
pub fn show(text: &str) -> std::io::Result<()> {
    write_visibly(std::io::stdout().lock(), text)
}

pub fn write_visibly(mut out: impl Write, text: &str) -> std::io::Result<()> {
    text.split_terminator('\n').try_for_each(|line| writeln!(out, "{}", visible(line)))
}

/// Whoever can write the data folder, under their account's name.
fn local_approver() -> Approver {
    Approver::vouched_for(format!("local:{}", whoami::username().unwrap_or_default()))
}
