//! `remit serve` and `remit stdio`.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use remit_budget::{Party, Tab};
use remit_gateway::Gateway;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{ConfigFile, DataDir};
use crate::http::{self, Binding, Listener};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    file: ConfigFile,
    /// Any address but loopback needs TLS in the configuration.
    #[arg(long, env = "REMIT_LISTEN", default_value = "127.0.0.1:7380", value_name = "ADDR")]
    listen: String,
    #[command(flatten)]
    data: DataDir,
}

#[derive(Args)]
pub struct Stdio {
    #[command(flatten)]
    file: ConfigFile,
    #[command(flatten)]
    data: DataDir,
    /// A name for the client. Each user, client and project has one task, which outlives the process.
    #[arg(long, default_value = "default", value_name = "NAME")]
    client: String,
    /// The project's folder. By default, the working directory.
    #[arg(long, default_value = ".", value_name = "DIR")]
    project: PathBuf,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let signals = Signals::new()?;
        let config = self.file.load()?;
        let address = tokio::net::lookup_host(&self.listen).await.ok().and_then(|mut found| found.next());
        let address = address.context("--listen takes an address and a port, such as 127.0.0.1:7380")?;
        let listener = Listener::bind(address, &config).await?;
        let gateway = Gateway::builder(config).start(&self.data.path()?).await?;
        tracing::info!("listening on {}", listener.url());
        let stop = signals.until_stopped(&gateway, &self.file, Some(listener.binding()));
        http::serve(gateway.clone(), listener, stop).await;
        Ok(gateway.shutdown().await?)
    }
}

impl Stdio {
    pub async fn run(self) -> anyhow::Result<()> {
        let signals = Signals::new()?;
        let project = self
            .project
            .canonicalize()
            .with_context(|| format!("cannot find the project {}", self.project.display()))?;
        let gateway = Gateway::builder(self.file.load()?).start(&self.data.path()?).await?;
        let served = async {
            let session = gateway.local_session(&self.client, &project).await?;
            let options = http::mcp_options(&gateway.config());
            let stopped = async {
                signals.until_stopped(&gateway, &self.file, None).await;
                gateway.drain().await;
            };
            let account =
                http::accounts(&gateway.config(), 1).of(Party::Tenant(session.principal().tenant()));
            let serving =
                remit_mcp::server::serve_stdio(session, tokio::io::stdin(), tokio::io::stdout(), options);
            tokio::select! {
                served = Tab::scope(Tab::empty(account), serving) => served?,
                () = stopped => {}
            }
            anyhow::Ok(())
        };
        let served = served.await;
        gateway.shutdown().await?;
        served
    }
}

/// Taken over before anything starts, so that an early SIGHUP does not end the process.
struct Signals {
    hangup: Signal,
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self {
            hangup: signal(SignalKind::hangup())?,
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    async fn until_stopped(mut self, gateway: &Gateway, file: &ConfigFile, binding: Option<Binding>) {
        let reloading = async {
            while self.hangup.recv().await.is_some() {
                match reload(gateway, file, binding.as_ref()).await {
                    Ok(()) => tracing::info!(
                        "reloaded; the policy version is {}",
                        gateway.config().rules().version()
                    ),
                    Err(error) => tracing::error!("not reloaded, and nothing has changed: {error:#}"),
                }
            }
        };
        tokio::select! {
            () = reloading => {}
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}

async fn reload(gateway: &Gateway, file: &ConfigFile, binding: Option<&Binding>) -> anyhow::Result<()> {
    let config = file.load()?;
    let renew_certificate = binding.map(|binding| binding.prepare(&config)).transpose()?;
    // The door was built with these. Reporting success would claim a change that did not happen.
    let (new, old) = (config.limits, gateway.config().limits);
    anyhow::ensure!(
        (new.json(), new.bytes_in_flight, new.tenant_rate)
            == (old.json(), old.bytes_in_flight, old.tenant_rate),
        "a change to `bytes_in_flight`, `tenant_rate`, `message_bytes`, `depth` or `nodes` needs a restart"
    );
    gateway.reload(config).await?;
    if let Some(renew) = renew_certificate {
        renew();
    }
    Ok(())
}
