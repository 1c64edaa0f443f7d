//! `remit demo`: the support desk's database, mail server and manual, the gateway and a scripted agent in one
//! process, talking over loopback as they would over a network.

mod agent;
mod page;
mod report;
mod script;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::Context;
use remit_gateway::{Config, Gateway, Record, Store};
use remit_json::{Json, Object};
use support_desk::{Desk, database};
use tokio::net::TcpListener;

use self::agent::Agent;
use self::page::Page;
use crate::commands::console::{offer_links, require_a_person};
use crate::commands::remote::Remote;
use crate::http::{self, Listener};

const ANY_LOOPBACK_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

async fn run(Demo { data_dir, console }: Demo) -> anyhow::Result<()> {
    // A folder that is named may hold real calls, which a link would let its holder approve.
    if console && data_dir.is_some() {
        require_a_person()?;
    }
    // The desk's journal is never kept, so that each run shows only its own mail.
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let desk = Desk::open(&scratch.path().join("desk"))?;
    let file = std::path::absolute(scratch.path().join("desk.sqlite"))?;
    database::create(&file).await.context("cannot create the desk's database")?;
    let listen = async || TcpListener::bind(ANY_LOOPBACK_PORT).await.context("cannot listen on loopback");
    let (mail, web, host_key) = (listen().await?, listen().await?, new_key());
    let manual = web.local_addr()?;
    let config = config(&file, mail.local_addr()?, manual, &host_key)?;
    tokio::spawn(desk.clone().serve_smtp(mail));
    tokio::spawn(desk.clone().serve_http(web));

    let listener = Listener::bind(ANY_LOOPBACK_PORT, &config).await?;
    let url = listener.url();
    let store_dir = data_dir.clone().unwrap_or_else(|| scratch.path().join("remit"));
    let gateway = Gateway::builder(config).start(&store_dir).await?;
    tokio::spawn(http::serve(gateway.clone(), listener, std::future::pending()));

    let page = Page::stdout();
    let shown = async {
        let last_stop =
            play(&page, script::tasks(manual, console)?, &url, &host_key, gateway.store()).await?;
        report::effects(&page, desk.journal(), manual)?;
        if console {
            report::console(&page)?;
            offer_links(&gateway.review(), &url).await?;
            report::effects(&page, desk.journal(), manual)?;
        }
        anyhow::Ok(last_stop)
    };
    let shown = shown.await;
    gateway.shutdown().await?;
    Ok(report::next_steps(&page, data_dir.as_deref(), &shown?)?)
}

/// The example's own files, with variables that come from here and never from the environment.
fn config(file: &Path, mail: SocketAddr, web: SocketAddr, host_key: &str) -> anyhow::Result<Config> {
    let variables = |name: &str| match name {
        "DESK_DATABASE" => file.to_str().map(str::to_owned),
        "DESK_SMTP" => Some(mail.to_string()),
        "DESK_WEB" => Some(web.to_string()),
        "REMIT_HOST_KEY" => Some(host_key.to_owned()),
        // Nobody keeps it.
        "REMIT_APPROVER_KEY" => Some(new_key()),
        _ => None,
    };
    Ok(Config::from_text(support_desk::REMIT_TOML, support_desk::POLICY, &variables)?)
}

/// Other accounts on the machine can reach loopback, so even the demo's keys are secret.
fn new_key() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// Gives the id of the last decision that stopped a call.
async fn play(
    page: &Page,
    tasks: Vec<script::Task>,
    url: &str,
    host_key: &str,
    store: &Store,
) -> anyhow::Result<String> {
    let host = Remote::new(&url.parse()?, None, host_key)?;
    report::introduction(page)?;
    let mut story = report::Story::default();
    for (number, task) in (1..).zip(tasks) {
        report::task(page, number, &task.title, &task.terms()?)?;
        let opening = Object::copy_of(Json::from_serialize(&task.opening)?.node());
        let opened = host.send("/v1/tasks", Some(opening)).await?;
        let field = |key| opened.node().get_str(key).context("the gateway opened no task");
        let (id, agent) = (field("id")?, Agent::connect(url, &field("token")?)?);
        for step in &task.steps {
            let told = agent.propose(step).await?;
            story.tell(page, step, &last_decision(store, &id).await?, told.as_deref())?;
        }
        agent.leave().await;
    }
    Ok(story.last_stop)
}

/// The records of a task's latest decision. Only a refusal tells the agent its id.
async fn last_decision(store: &Store, task: &str) -> anyhow::Result<Vec<Record>> {
    // Enough for other processes that share the data folder to have written some too.
    const RECENT: u32 = 200;
    let recent = store.latest_records(RECENT).await?;
    let last = recent.iter().rfind(|record| record.task.as_deref() == Some(task));
    Ok(store.records(&last.context("the task left no audit record")?.id).await?)
}

const EXAMPLES: &str = "\
Examples:
  remit demo             Tell the story in the terminal
  remit demo --console   Then answer its requests in a browser";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Demo {
    /// Keep the audit record here. By default, in a temporary folder.
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Go on to serve the web console, and print a link to it.
    #[arg(long)]
    console: bool,
}

impl Demo {
    pub async fn run(self) -> anyhow::Result<()> {
        run(self).await
    }
}
