//! What is timed, and starting and stopping it.

use std::{
    env, fs,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use http::Uri;
use rustix::process::{Pid, Signal, kill_process};

use crate::{
    client::{Credential, Endpoint, Http},
    setup::Setup,
};

const START_PATIENCE: Duration = Duration::from_secs(30);
const STOP_PATIENCE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_micros(250);

pub struct Target {
    pub name: String,
    pub endpoint: Endpoint,
    /// The root of the process tree to account for. A direct call has none.
    pub pid: Option<u32>,
    /// From starting the program to its first good answer.
    pub start_up: Duration,
    _server: Option<Server>,
}

impl Target {
    fn new(name: &str, address: SocketAddr, credential: Credential, server: Option<Server>) -> Self {
        let filters = matches!(credential, Credential::RemitHostKey(_));
        Self {
            name: name.into(),
            endpoint: Endpoint {
                address,
                path: "/mcp".into(),
                credential,
                tool_prefix: String::new(),
                filters,
            },
            pid: server.as_ref().map(|server| server.process.id()),
            start_up: server.as_ref().map_or(Duration::ZERO, |server| server.start_up),
            _server: server,
        }
    }

    pub fn direct(upstream: SocketAddr) -> Self {
        Self::new("direct", upstream, Credential::None, None)
    }

    pub async fn nginx(program: &Path, folder: &Path, upstream: SocketAddr) -> Result<Self> {
        let address = free_address()?;
        let config = include_str!("../config/nginx.conf")
            .replace("@UPSTREAM@", &upstream.to_string())
            .replace("@LISTEN@", &address.to_string());
        fs::write(folder.join("nginx.conf"), config)?;
        let mut command = Command::new(program);
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder);
        let server = Server::start(command, address, "405").await?;
        Ok(Self::new("nginx", address, Credential::None, Some(server)))
    }

    /// Those that are started in the same folder share their data.
    pub async fn remit(
        program: &Path,
        folder: &Path,
        upstream: SocketAddr,
        setup: Setup<'_>,
    ) -> Result<Self> {
        let (address, config) = (free_address()?, folder.join("remit.toml"));
        let host_key = format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>());
        fs::create_dir_all(folder)?;
        fs::write(&config, setup.config())?;
        fs::write(folder.join("policy.cedar"), setup.policy())?;
        let mut command = Command::new(program);
        command.args(["serve", "--listen", &address.to_string()]);
        command.arg("--config").arg(config).arg("--data-dir").arg(folder.join("data"));
        command.env_clear().env("HOME", folder).env("REMIT_HOST_KEY", &host_key);
        command.env("UPSTREAM_URL", format!("http://{upstream}/mcp/{}", setup.tools));
        command.env("REMIT_LOG", "warn");
        command.envs(setup.postgres.map(|url| ("DATABASE_URL", url)));
        let server = Server::start(command, address, "200").await?;
        Ok(Self::new("Remit", address, Credential::RemitHostKey(host_key), Some(server)))
    }

    /// A gateway that someone else has started.
    pub fn running(name: &str, url: &str, pid: &str, token: Option<&str>, tool_prefix: &str) -> Result<Self> {
        let uri: Uri = url.parse().with_context(|| format!("{url:?} is not a URL"))?;
        let (Some("http"), Some(host)) = (uri.scheme_str(), uri.host()) else {
            bail!("{url:?} does not start with http://");
        };
        let address = loopback(&format!("{host}:{}", uri.port_u16().unwrap_or(80)))?;
        let credential = token.map_or(Credential::None, |token| Credential::Bearer(token.into()));
        let mut target = Self::new(name, address, credential, None);
        target.pid = Some(pid.parse().with_context(|| format!("{pid:?} is not a process id"))?);
        target.endpoint.path = uri.path_and_query().map_or("/".into(), ToString::to_string);
        target.endpoint.tool_prefix = tool_prefix.into();
        Ok(target)
    }
}

/// Processes are measured on this machine, and a mistyped address must not put load on another.
pub fn loopback(text: &str) -> Result<SocketAddr> {
    let literal = text.strip_prefix("localhost:").map_or(text.into(), |port| format!("127.0.0.1:{port}"));
    let address = literal.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback());
    address.with_context(|| format!("{text:?} is not a loopback address with a port"))
}

pub async fn start_upstream(files: &[PathBuf]) -> Result<(SocketAddr, Server)> {
    let address = free_address()?;
    let mut command = Command::new(env::current_exe()?);
    command.arg("--serve-upstream").arg(address.to_string());
    command.args(files.iter().flat_map(|file| ["--file".as_ref(), file.as_os_str()]));
    Ok((address, Server::start(command, address, "405").await?))
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?)
}

/// A child process, which is stopped when this is dropped.
pub struct Server {
    process: Child,
    start_up: Duration,
}

impl Server {
    /// Waits until `GET /healthz` has the given status. The upstream answers every GET with 405.
    async fn start(mut command: Command, address: SocketAddr, ready_status: &str) -> Result<Self> {
        let program = command.get_program().to_owned();
        let started = Instant::now();
        // Standard output is for the table.
        let process = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let process = process.with_context(|| format!("cannot start {program:?}"))?;
        let mut server = Self { process, start_up: Duration::ZERO };
        let probe = async || {
            Http::connect(address).await?.get("/healthz").await?.expect_status(ready_status).map(drop)
        };
        let wait = async {
            while probe().await.is_err() {
                if let Some(status) = server.process.try_wait()? {
                    bail!("{program:?} ended before it served, with {status}");
                }
                // The runtime's own timer is no finer than a millisecond.
                std::thread::sleep(POLL_INTERVAL);
                tokio::task::yield_now().await;
            }
            Ok(())
        };
        tokio::time::timeout(START_PATIENCE, wait)
            .await
            .with_context(|| format!("{program:?} never got ready"))??;
        server.start_up = started.elapsed();
        Ok(server)
    }

    fn is_running(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Asked first, because an nginx that is killed outright leaves its workers behind.
        if self.is_running() {
            kill_process(Pid::from_child(&self.process), Signal::TERM).ok();
        }
        let deadline = Instant::now() + STOP_PATIENCE;
        while self.is_running() && Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL);
        }
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
