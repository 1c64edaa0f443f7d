use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Parser;
use support_desk::Desk;
use tokio::net::TcpListener;

/// A support desk that checks no permissions, as an MCP server.
#[derive(Parser)]
struct Arguments {
    /// Serve HTTP on this loopback address, instead of stdio.
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Where to write outbox.jsonl and requests.jsonl.
    #[arg(long, value_name = "DIR", default_value = "desk-journal")]
    journal: PathBuf,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Arguments { listen, journal } = Arguments::parse();
    ensure!(
        listen.is_none_or(|address| address.ip().is_loopback()),
        "the desk asks for no credential, so it listens only on loopback"
    );
    let desk = Desk::open(&journal).with_context(|| format!("cannot write to {}", journal.display()))?;
    let Some(address) = listen else { return Ok(desk.serve_stdio().await?) };
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    Ok(desk.serve_http(listener).await?)
}
