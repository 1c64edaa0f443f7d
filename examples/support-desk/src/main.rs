use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Parser;
use support_desk::Desk;
use tokio::net::TcpListener;

/// A support desk that checks no permissions.
#[derive(Parser)]
struct Arguments {
    /// Serve the manual and MCP on this loopback address, instead of MCP on stdio.
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Also accept mail on this loopback address.
    #[arg(long, value_name = "ADDR")]
    smtp: Option<SocketAddr>,
    /// First write the records to this new SQLite file.
    #[arg(long, value_name = "FILE")]
    sqlite: Option<PathBuf>,
    /// Where to write outbox.jsonl and requests.jsonl.
    #[arg(long, value_name = "DIR", default_value = "desk-journal")]
    journal: PathBuf,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Arguments { listen, smtp, sqlite, journal } = Arguments::parse();
    ensure!(
        listen.iter().chain(&smtp).all(|address| address.ip().is_loopback()),
        "the desk asks for no credential, so it listens only on loopback"
    );
    let desk = Desk::open(&journal).with_context(|| format!("cannot write to {}", journal.display()))?;
    if let Some(file) = sqlite {
        support_desk::database::create(&file)
            .await
            .with_context(|| format!("cannot create {}", file.display()))?;
    }
    if let Some(address) = smtp {
        let listener =
            TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        tokio::spawn(desk.clone().serve_smtp(listener));
    }
    let Some(address) = listen else { return Ok(desk.serve_stdio().await?) };
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    Ok(desk.serve_http(listener).await?)
}
