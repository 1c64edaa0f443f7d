//! Times one tool call directly, through nginx, through Remit and through any other local gateway.

mod check;
mod client;
mod load;
mod payload;
mod report;
mod target;
mod upstream;
mod usage;
mod wire;

use std::{
    env,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum, value_parser};
use tokio::signal::unix::{SignalKind, signal};

use crate::{client::Era, load::Case, payload::Size, report::Row, target::Target};

/// Times one tool call directly, through nginx and through Remit, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "bench/run", bin_name = "bench/run")]
struct Options {
    /// Runs of each kind; the table has their medians
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u16).range(1..=100))]
    rounds: u16,
    /// The length of one run
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u64).range(1..=600_000))]
    millis: u64,
    /// Connections for CPU, throughput and memory; latency is always taken at one
    #[arg(long, default_value_t = 32, value_parser = value_parser!(u16).range(1..=128))]
    connections: u16,
    /// What to time, beside any --gateway
    #[arg(long, value_delimiter = ',', default_value = "direct,nginx,remit")]
    targets: Vec<Builtin>,
    /// The protocol eras that the client speaks
    #[arg(long, value_delimiter = ',', default_value = "legacy,modern")]
    eras: Vec<Era>,
    /// The sizes of result
    #[arg(long, value_delimiter = ',', default_value = "small,large")]
    sizes: Vec<Size>,
    /// The Remit binary [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    remit: Option<PathBuf>,
    /// The nginx binary
    #[arg(long, value_name = "FILE", default_value = "/usr/sbin/nginx")]
    nginx: PathBuf,
    /// Time nothing; serve the two tools at http://ADDRESS/mcp, for another gateway to use
    #[arg(long, value_name = "ADDRESS", value_parser = target::loopback, exclusive = true)]
    serve_upstream: Option<SocketAddr>,
    /// Use the upstream that --serve-upstream runs there, instead of starting one
    #[arg(long, value_name = "ADDRESS", value_parser = target::loopback)]
    upstream: Option<SocketAddr>,
    /// Also time a gateway that is running in front of that upstream; may be repeated
    #[arg(long, num_args = 3, value_names = ["NAME", "URL", "PID"], requires = "upstream")]
    gateway: Vec<String>,
    /// A bearer token for those gateways
    #[arg(long, value_name = "TOKEN", env = "BENCH_GATEWAY_TOKEN", hide_env_values = true)]
    gateway_token: Option<String>,
    /// What those gateways put before a tool's name
    #[arg(long, value_name = "TEXT", default_value = "")]
    gateway_prefix: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Builtin {
    Direct,
    Nginx,
    Remit,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(address) = options.serve_upstream {
        return upstream::serve(address).await;
    }
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Dropping the run stops its servers and removes its folder.
    tokio::select! {
        outcome = run(&options) => outcome,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
}

async fn run(options: &Options) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("remit-bench-").tempdir()?;
    let (upstream, _server) = match options.upstream {
        Some(address) => (address, None),
        None => target::start_upstream().await.map(|(address, server)| (address, Some(server)))?,
    };
    let targets = start_targets(options, folder.path(), upstream).await?;
    let mut rows = Vec::new();
    for &era in &options.eras {
        for &size in &options.sizes {
            rows.extend(targets.iter().map(|target| Row {
                target,
                case: Case { era, size },
                samples: Ok(vec![]),
            }));
        }
    }
    // Targets take turns, so that a slow spell of the machine falls on all of them alike.
    for round in 1..=options.rounds {
        eprintln!("round {round} of {}", options.rounds);
        for row in &mut rows {
            measure(row, options).await;
        }
    }
    report::print(&rows);
    let Options { rounds, millis, connections, .. } = options;
    println!(
        "\nMedians of {rounds} runs of {millis} ms on {} cores. CPU, calls and memory are at {connections} \
         connections, p50 and p99 at one.",
        std::thread::available_parallelism()?
    );
    ensure!(rows.iter().all(|row| row.samples.is_ok()), "some rows failed, for the causes given above");
    Ok(())
}

async fn start_targets(options: &Options, folder: &Path, upstream: SocketAddr) -> Result<Vec<Target>> {
    let remit = options.remit.clone().unwrap_or(env::current_exe()?.with_file_name("remit"));
    let mut targets = Vec::new();
    for builtin in &options.targets {
        targets.push(match builtin {
            Builtin::Direct => Target::direct(upstream),
            Builtin::Nginx => Target::nginx(&options.nginx, folder, upstream).await?,
            Builtin::Remit => Target::remit(&remit, folder, upstream).await?,
        });
    }
    for [name, url, pid] in options.gateway.as_chunks().0 {
        targets.push(Target::running(
            name,
            url,
            pid,
            options.gateway_token.as_deref(),
            &options.gateway_prefix,
        )?);
    }
    Ok(targets)
}

async fn measure(row: &mut Row<'_>, options: &Options) {
    let Ok(samples) = &mut row.samples else { return };
    match load::sample(row.target, row.case, options.connections, Duration::from_millis(options.millis)).await
    {
        Ok(sample) => samples.push(sample),
        Err(error) => {
            eprintln!("{}: {error:#}", row.label());
            row.samples = Err(error);
        }
    }
}
