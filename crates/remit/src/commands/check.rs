//! `remit check` and `remit schema`.

mod text;

use std::process::ExitCode;

use clap::Subcommand;
use remit_gateway::survey::{Finding, Level, Setting, Survey};
use remit_gateway::{Config, ConfigError, Store, StoreUrl, visible_json};
use remit_scrub::{Masking, Scrubber};
use remit_store::Pin;
use serde_json::json;

use super::{ConfigFile, DataDir, show};

const EXAMPLES: &str = "\
Examples:
  remit check                      start each MCP server, and check all of it
  remit check --offline            start and dial nothing
  remit check --strict --json      for CI: fail on any warning or path that is not accepted

Exit codes: 1 if a gateway would not start, 2 if --strict objects to anything else, and otherwise 0.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    #[command(flatten)]
    file: ConfigFile,
    #[command(flatten)]
    data: DataDir,
    /// Start no upstream, and connect to none and to no store's server
    #[arg(long)]
    offline: bool,
    /// Also fail on a warning, or on a path that no scenario file accepts
    #[arg(long)]
    strict: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Check {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        const OBJECTS: u8 = 2;
        let (survey, config) = match self.load() {
            Ok(config) => (self.survey(&config).await, Some(config)),
            Err(error) if self.json => {
                (Survey { findings: vec![invalid(&error)], ..Survey::default() }, None)
            }
            Err(error) => return Err(error),
        };
        let has = |level| survey.findings.iter().any(|finding| finding.level == level);
        let objects =
            self.strict && (has(Level::Warning) || survey.flows.paths.iter().any(|path| !path.accepted));
        let code = if has(Level::Error) {
            1
        } else if objects {
            OBJECTS
        } else {
            0
        };
        let report = match config.filter(|_| !self.json) {
            Some(config) if code == OBJECTS => {
                let scenarios = crate::scenarios::usual_folder(self.file.path());
                text::report(&survey, &config) + &text::objections(&survey, &scenarios)
            }
            Some(config) => text::report(&survey, &config),
            None => {
                let mut report = serde_json::to_value(&survey)?;
                report.as_object_mut().map(|report| report.insert("ok".into(), json!(code == 0)));
                visible_json(&format!("{report:#}"))
            }
        };
        // It can quote an upstream's error.
        show(&Scrubber::of_process().text(&report, Masking::SECRETS))?;
        Ok(code.into())
    }

    fn load(&self) -> anyhow::Result<Config> {
        let config = self.file.load()?;
        config.keys()?;
        crate::http::load_tls(&config)?;
        Ok(config)
    }

    async fn survey(&self, config: &Config) -> Survey {
        let (path, data_dir) = (self.file.path(), self.data.path().unwrap_or_else(|_| "/nonexistent".into()));
        let scenarios = crate::scenarios::files(&[], path).unwrap_or_default();
        let pins = self.pins(&data_dir).await;
        let setting = Setting {
            path,
            data_dir: &data_dir,
            pins: pins.as_deref().unwrap_or_default(),
            scenarios: &scenarios,
            is_offline: self.offline,
        };
        let mut survey = Survey::of(config, &setting).await;
        survey.findings.extend(pins.err().map(|error| {
            Finding::new(
                Level::Warning,
                "store_unreadable",
                format!("the store's pins were not read: {error}"),
                "",
            )
        }));
        survey
    }

    async fn pins(&self, data_dir: &std::path::Path) -> anyhow::Result<Vec<Pin>> {
        Ok(match StoreUrl::named_in(self.file.path())? {
            Some(_) if self.offline => Vec::new(),
            Some(url) => url.pins().await?,
            None => Store::pins_in(data_dir).await?,
        })
    }
}

fn invalid(error: &anyhow::Error) -> Finding {
    let Some(ConfigError { file, line, message, fix }) = error.downcast_ref() else {
        return Finding::new(Level::Error, "invalid", format!("{error:#}"), "");
    };
    let line = line.as_ref().map(|(number, _)| format!(":{number}")).unwrap_or_default();
    let message = format!("{}{line}: {message}", file.display());
    Finding::new(Level::Error, "invalid", message, fix.as_deref().unwrap_or_default())
}

#[derive(Subcommand)]
pub enum Schema {
    /// The JSON Schema of remit.toml, for editors.
    Config,
    /// The entities, actions and attributes that a policy can use.
    Cedar(ConfigFile),
    /// The OpenAPI 3.1 description of the HTTP API.
    Openapi,
}

impl Schema {
    pub fn run(self) -> anyhow::Result<()> {
        Ok(show(&match self {
            Self::Config => Config::json_schema(),
            Self::Openapi => format!("{:#}", crate::http::openapi::description()),
            // The policy is left out: whoever asks for the schema may have one that does not load yet.
            Self::Cedar(file) => Config::cedar_schema(&file.config)?,
        })?)
    }
}
