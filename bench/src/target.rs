//! What is timed, and starting and stopping it.

use std::{
    env, fs,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use http::Uri;
use rustix::process::{Pid, Signal, kill_process};

use crate::client::{Credential, Endpoint, Http};

pub const NGINX: &str = "nginx";
const START_PATIENCE: Duration = Duration::from_secs(30);
const STOP_PATIENCE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Target {
    pub name: String,
    pub endpoint: Endpoint,
    /// The root of the process tree to account for. A direct call has none.
    pub pid: Option<u32>,
    _server: Option<Server>,
}

impl Target {
    fn new(name: &str, address: SocketAddr, credential: Credential, server: Option<Server>) -> Self {
        let endpoint = Endpoint { address, path: "/mcp".into(), credential, tool_prefix: String::new() };
        Self {
            name: name.into(),
            endpoint,
            pid: server.as_ref().map(|server| server.0.id()),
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
        Ok(Self::new(NGINX, address, Credential::None, Some(server)))
    }

    pub async fn remit(program: &Path, folder: &Path, upstream: SocketAddr) -> Result<Self> {
        let (address, config) = (free_address()?, folder.join("remit.toml"));
        let host_key = format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>());
        fs::write(&config, include_str!("../config/remit.toml"))?;
        fs::write(folder.join("policy.cedar"), include_str!("../config/policy.cedar"))?;
        let mut command = Command::new(program);
        command.args(["serve", "--listen", &address.to_string()]);
        command.arg("--config").arg(config).arg("--data-dir").arg(folder.join("data"));
        command.env_clear().env("HOME", folder).env("REMIT_HOST_KEY", &host_key);
        command.env("UPSTREAM_URL", format!("http://{upstream}/mcp"));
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

pub async fn start_upstream() -> Result<(SocketAddr, Server)> {
    let address = free_address()?;
    let mut command = Command::new(env::current_exe()?);
    command.arg("--serve-upstream").arg(address.to_string());
    Ok((address, Server::start(command, address, "405").await?))
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?)
}

/// A child process, which is stopped when this is dropped.
pub struct Server(Child);

impl Server {
    /// Waits until `GET /healthz` has the given status. The upstream answers every GET with 405.
    async fn start(mut command: Command, address: SocketAddr, ready_status: &str) -> Result<Self> {
        let program = command.get_program().to_owned();
        // Standard output is for the table.
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let mut server = Self(child.with_context(|| format!("cannot start {program:?}"))?);
        let probe = async || {
            Http::connect(address).await?.get("/healthz").await?.expect_status(ready_status).map(drop)
        };
        let wait = async {
            while probe().await.is_err() {
                if let Some(status) = server.0.try_wait()? {
                    bail!("{program:?} ended before it served, with {status}");
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            Ok(())
        };
        tokio::time::timeout(START_PATIENCE, wait)
            .await
            .with_context(|| format!("{program:?} never got ready"))??;
        Ok(server)
    }

    fn is_running(&mut self) -> bool {
        matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Asked first, because an nginx that is killed outright leaves its workers behind.
        if self.is_running() {
            kill_process(Pid::from_child(&self.0), Signal::TERM).ok();
        }
        let deadline = Instant::now() + STOP_PATIENCE;
        while self.is_running() && Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL);
        }
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
