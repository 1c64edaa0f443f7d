//! What `remit check` finds in a configuration that loads. It changes no store and no pin.

mod open_ended;
mod packages;
mod paths;
mod upstreams;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use remit_store::Pin;
use serde::Serialize;

pub use self::open_ended::OpenEnded;
pub use self::paths::{Data, Flows, Path as LeakPath};
use crate::scenario::probe::{Known, Probe};
use crate::scenario::{Book, Hearsay, Props, Stage};
use crate::{Config, Error};

/// Its texts may quote an upstream.
#[derive(Debug, Default, Serialize)]
pub struct Survey {
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub flows: Flows,
    pub open_ended: Vec<OpenEnded>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub level: Level,
    /// Stable, for programs.
    pub code: &'static str,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// A gateway would not start.
    Error,
    Warning,
    Note,
}

pub struct Setting<'a> {
    /// Where the configuration was read from.
    pub path: &'a Path,
    pub data_dir: &'a Path,
    /// Those in the store, which count where there is no lock file.
    pub pins: &'a [Pin],
    /// Scenario files, for the users and calls that they show and the paths that they accept.
    pub scenarios: &'a [PathBuf],
    /// No upstream is started or dialled.
    pub is_offline: bool,
}

impl Finding {
    pub fn new(level: Level, code: &'static str, message: String, fix: &str) -> Self {
        Self { level, code, message, fix: Some(fix.to_owned()).filter(|fix| !fix.is_empty()) }
    }
}

impl Survey {
    pub async fn of(config: &Config, setting: &Setting<'_>) -> Self {
        let mut survey = Self::default();
        if config.is_observing() {
            let message =
                "OBSERVE MODE: the flow rule stops nothing, and only records what it would have stopped";
            survey.add(Level::Warning, "observe_mode", message.into(), "set `[flow] mode = \"enforce\"`");
        }
        for (name, toolbox) in config.upstreams.iter().filter_map(|(name, it)| Some((name, it.toolbox()?))) {
            if let Err(why) = toolbox.check_machine() {
                survey.add(
                    Level::Warning,
                    "no_sandbox",
                    format!("the commands of `{name}` cannot run here: {why}"),
                    "",
                );
            }
        }
        if let Err(error) = Box::pin(survey.look_further(config, setting)).await {
            survey.add(Level::Warning, "not_surveyed", format!("the paths were not worked out: {error}"), "");
        }
        survey.findings.sort_by_key(|finding| finding.level);
        survey
    }

    fn add(&mut self, level: Level, code: &'static str, message: String, fix: &str) {
        self.findings.push(Finding::new(level, code, message, fix));
    }

    async fn look_further(&mut self, config: &Config, setting: &Setting<'_>) -> Result<(), Error> {
        let props = Props::load(setting.path, &BTreeMap::new())?;
        self.findings
            .extend(props.written.commands.iter().filter_map(|(name, it)| packages::unpinned(name, it)));
        let offered = upstreams::ask(config, &props, setting, &mut self.findings).await?;
        let (mut hearsay, mut known) = (Hearsay { offered, ..Hearsay::default() }, Known::default());
        // A mistake in one is for `remit test` to report.
        for book in setting.scenarios.iter().filter_map(|path| Book::read(path).ok()) {
            book.tell(&mut hearsay);
            book.show(&mut known, &props.usual_task());
        }
        let stage = Stage::new(props, &hearsay).await?;
        self.open_ended = open_ended::all(&stage);
        let probe = Probe::new(&stage, &known).await?;
        self.flows = paths::all(&probe, &known, &mut self.findings).await?;
        probe.rehearsal.close().await
    }
}
