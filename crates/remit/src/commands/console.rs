//! `remit console`.

use std::io::{IsTerminal, stdin, stdout};
use std::net::Ipv4Addr;

use anyhow::{Context, ensure};
use clap::Args;
use remit_gateway::Review;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::store::StorePlace;
use super::{local_approver, show};
use crate::console;

const EXAMPLES: &str = "\
Examples:
  remit console                               Serve the console for this machine's data folder
  remit console --url http://127.0.0.1:7380   Print a link to the console of a running `remit serve`";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Console {
    /// A `remit serve` that uses this store. Only a link to its console is printed.
    #[arg(long)]
    url: Option<String>,
    /// The port to listen on, on loopback [default: any free one]
    #[arg(long, conflicts_with = "url")]
    port: Option<u16>,
    #[command(flatten)]
    store: StorePlace,
}

impl Console {
    pub async fn run(self) -> anyhow::Result<()> {
        require_a_person()?;
        let url = self.url.as_deref().map(remit_auth::web::secure_url).transpose().ok();
        let url =
            url.context("--url is an https address, or http on loopback, such as http://127.0.0.1:7380")?;
        let review = Review::new(self.store.open().await?);
        if let Some(url) = url {
            return print_link(&review, &url.origin().ascii_serialization()).await;
        }
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port.unwrap_or(0))).await;
        let socket = socket.context("cannot listen on loopback; try another --port")?;
        let origin = format!("http://{}", socket.local_addr()?);
        tokio::select! {
            never = console::serve(review.clone(), socket) => match never {},
            offered = offer_links(&review, &origin) => offered,
        }
    }
}

/// Whoever has a link can approve. An agent's shell has no terminal, and reads what a command prints.
pub fn require_a_person() -> anyhow::Result<()> {
    ensure!(
        stdin().is_terminal() && stdout().is_terminal(),
        "a link to the console is shown only to a person at a terminal; run this in one, with no pipe"
    );
    Ok(())
}

/// Prints a link now and for each line that is typed, until Remit is told to stop.
pub async fn offer_links(review: &Review, origin: &str) -> anyhow::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut typed = BufReader::new(tokio::io::stdin()).lines();
    loop {
        print_link(review, origin).await?;
        show("Press Enter for another link, or Ctrl-C to stop.")?;
        tokio::select! {
            Ok(Some(_)) = typed.next_line() => {}
            _ = interrupt.recv() => return Ok(()),
            _ = terminate.recv() => return Ok(()),
        }
    }
}

async fn print_link(review: &Review, origin: &str) -> anyhow::Result<()> {
    let link = console::link(review, &local_approver(), origin).await?;
    Ok(show(&format!("Open this link within five minutes. It works once.\n\n    {link}\n\n"))?)
}
