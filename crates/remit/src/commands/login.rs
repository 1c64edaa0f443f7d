//! `remit login` and `remit logout`.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use clap::Args;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use remit_auth::{Identity, Login as Account};
use remit_gateway::Store;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::timeout;
use url::Url;

use super::{ConfigFile, DataDir, show};

const PATIENCE: Duration = Duration::from_secs(900);

#[derive(Args)]
pub struct Whose {
    /// An upstream that has `auth.login`.
    upstream: String,
    /// With `per = "tenant"` or `per = "user"`: whose login it is.
    #[arg(long)]
    tenant: Option<String>,
    /// With `per = "user"`: whose login it is.
    #[arg(long)]
    user: Option<String>,
    #[command(flatten)]
    file: ConfigFile,
    #[command(flatten)]
    data: DataDir,
}

#[derive(Args)]
pub struct Login {
    #[command(flatten)]
    whose: Whose,
    /// Show a code to enter on another device, if the server offers that.
    #[arg(long)]
    device: bool,
}

impl Whose {
    async fn open(&self) -> anyhow::Result<(Account, Store)> {
        let (config, data_dir) = (self.file.load()?, self.data.path()?);
        let owner = Identity {
            tenant: self.tenant.clone().unwrap_or_default(),
            user: self.user.clone().unwrap_or_default(),
        };
        Ok(config.login(&self.upstream, &owner, &data_dir).await?)
    }

    pub async fn log_out(self) -> anyhow::Result<()> {
        let (account, store) = self.open().await?;
        show(match account.end().await? {
            None => "There was no login.",
            Some(true) => "Logged out.",
            Some(false) => {
                "Logged out here. The authorization server did not revoke the tokens, so revoke them there."
            }
        })?;
        Ok(store.close().await?)
    }
}

impl Login {
    pub async fn run(self) -> anyhow::Result<()> {
        let (account, store) = self.whose.open().await?;
        let logging_in =
            async { if self.device { by_device(&account).await } else { by_browser(&account).await } };
        timeout(PATIENCE, logging_in).await.context("nobody logged in within 15 minutes")??;
        store.close().await?;
        Ok(show(&format!("Logged in to {}.", self.whose.upstream))?)
    }
}

async fn by_device(account: &Account) -> anyhow::Result<()> {
    let login = account.by_device().await?;
    show(&format!(
        "On any device, open this address:\n\n{}\n\nThe code is {}",
        login.url,
        login.user_code.escape_debug()
    ))?;
    Ok(login.finish().await?)
}

async fn by_browser(account: &Account) -> anyhow::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, account.port()))
        .await
        .context("cannot listen for the redirect")?;
    let redirect = Url::parse(&format!("http://{}/callback", listener.local_addr()?))?;
    let login = account.by_browser(redirect.to_string()).await?;
    show(&format!("Open this address in a browser:\n\n{}\n", login.url))?;
    show("On another machine, the last page will not load. Paste its address here.")?;
    let (sender, mut answers) = mpsc::channel(16);
    let pasted = sender.clone();
    std::thread::spawn(move || {
        let lines = std::io::stdin().lines().map_while(Result::ok);
        lines.filter(|line| !line.trim().is_empty()).try_for_each(|line| pasted.blocking_send(line))
    });
    loop {
        tokio::select! {
            stream = crate::http::accept(&listener) => drop(tokio::spawn(hear(stream, sender.clone()))),
            Some(answer) = answers.recv() => match redirect.join(answer.trim()) {
                Ok(url) if login.expects(&url) => return Ok(login.finish(&url).await?),
                _ => show("That is not the answer to this login. Still waiting.")?,
            },
        }
    }
}

/// Passes on what the browser asked for, once it has its page.
async fn hear(stream: TcpStream, answers: mpsc::Sender<String>) {
    let asked = Arc::new(OnceLock::new());
    let service = service_fn(|request: Request<Incoming>| {
        if request.uri().path() == "/callback" {
            _ = asked.set(request.uri().to_string());
        }
        async {
            Ok::<_, Infallible>(Response::new(Full::new(Bytes::from("You can go back to the terminal.\n"))))
        }
    });
    let serving = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
    _ = timeout(Duration::from_secs(30), serving).await;
    if let Some(asked) = asked.get() {
        _ = answers.send(asked.clone()).await;
    }
}
