//! The four ways to run `true`, all on one workspace.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, anyhow, ensure};
use remit_core::{Problem, Tier};
use remit_gateway::{Config, Gateway, Json, Object, Outcome, Session};
use remit_tools::commands::EXEC_TOOL;
use remit_tools::{Invocation, OwnFiles, Setting, Toolbox, WorkspaceConfig};
use serde_json::json;

const BARE: &str =
    "--unshare-all --die-with-parent --new-session --ro-bind / / --dev /dev --proc /proc /bin/true";

#[derive(Clone, Copy)]
pub enum Way {
    Bare,
    Sandbox,
    Gateway,
    Rival,
}

impl Way {
    pub const ALL: [Self; 4] = [Self::Bare, Self::Sandbox, Self::Gateway, Self::Rival];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bare => "bare bubblewrap",
            Self::Sandbox => "Remit's sandbox",
            Self::Gateway => "with decision and audit",
            Self::Rival => "sandbox-runtime",
        }
    }
}

pub struct Contest {
    base: PathBuf,
    gateway: Gateway,
    session: Session,
    toolbox: Arc<dyn Toolbox>,
    arguments: Json,
    own: OwnFiles,
    rival: Child,
    ask: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Contest {
    /// The workspace is `app` in `base`.
    pub async fn start(base: &Path, rival_folder: &Path) -> anyhow::Result<Self> {
        let root = base.join("app");
        std::fs::write(base.join("policy.cedar"), "permit (principal, action, resource);")?;
        std::fs::write(
            base.join("remit.toml"),
            "policy = 'policy.cedar'\nworkspaces.app = { root = 'app', exec = {} }",
        )?;
        let gateway =
            Gateway::builder(Config::load(&base.join("remit.toml"))?).start(&base.join("data")).await?;
        let session = gateway.local_session("bench", &root).await?;

        let mut rival = Command::new("node");
        rival
            .args(["--input-type=module", "-e", include_str!("rival.mjs")])
            .arg(&root)
            .current_dir(rival_folder);
        rival.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", base);
        let mut rival =
            rival.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot start node")?;
        let (ask, answers) = rival.stdin.take().zip(rival.stdout.take()).context("node has no pipes")?;
        Ok(Self {
            base: base.to_owned(),
            gateway,
            session,
            toolbox: load(base)?,
            arguments: Json::from_serialize(&json!({ "command": ["/bin/true"] }))?,
            own: OwnFiles::new([base.join("data")]),
            rival,
            ask,
            answers: BufReader::new(answers).lines(),
        })
    }

    /// So that the next run in [`Way::Sandbox`] is a first one.
    pub fn reload(&mut self) -> anyhow::Result<()> {
        self.toolbox = load(&self.base)?;
        Ok(())
    }

    /// In milliseconds.
    pub async fn time(&mut self, way: Way) -> anyhow::Result<f64> {
        let succeeded = |result: &Object| result.get("isError").is_none();
        let (arguments, started) = (self.arguments.clone(), Instant::now());
        let has_succeeded = match way {
            Way::Bare => Command::new("bwrap").args(BARE.split(' ')).output()?.status.success(),
            Way::Sandbox => {
                let call = Invocation {
                    lender: &remit_tools::NoLender,
                    is_look_up: false,
                    tool: EXEC_TOOL,
                    arguments,
                    tier: Tier::Local,
                    principal: self.session.principal(),
                    operation: None,
                    version: None,
                    own: &self.own,
                };
                succeeded(&self.toolbox.run(call).await.map_err(|fault| anyhow!("{fault:?}"))?.result)
            }
            Way::Gateway => {
                matches!(self.session.call(EXEC_TOOL, arguments).await, Outcome::Done(result) if succeeded(&result))
            }
            Way::Rival => {
                writeln!(self.ask)?;
                return Ok(self.answers.next().context("sandbox-runtime stopped")??.parse()?);
            }
        };
        ensure!(has_succeeded, "`true` failed");
        Ok(started.elapsed().as_secs_f64() * 1000.0)
    }

    pub async fn end(mut self) -> anyhow::Result<()> {
        drop(self.ask);
        self.rival.wait()?;
        Ok(self.gateway.shutdown().await?)
    }
}

fn load(base: &Path) -> anyhow::Result<Arc<dyn Toolbox>> {
    let workspace: WorkspaceConfig = serde_json::from_value(json!({ "root": "app", "exec": {} }))?;
    let unused = || Problem::new("unused");
    Ok(workspace.build(&Setting {
        name: "app",
        base,
        secret: &|_| Err(unused()),
        handle: &|_| Err(unused()),
        text: &|_| Err(unused()),
    })?)
}
