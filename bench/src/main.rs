//! Measures what a tool call through Remit costs, against nginx, the plain case and any other local gateway.

mod check;
mod client;
mod load;
mod parts;
mod records;
mod report;
mod setup;
mod target;
mod text;
mod upstream;
mod usage;
mod wire;
mod work;

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum, value_parser};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    client::Era,
    parts::{Bench, Part, Size},
    report::Report,
    work::Data,
};

/// Measures Remit against its targets, checking every reply, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "bench/run", bin_name = "bench/run")]
struct Options {
    /// What to measure [default: all]
    #[arg(long, value_delimiter = ',')]
    parts: Vec<Part>,
    /// Runs of each kind; the table has their medians
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u16).range(1..=100))]
    rounds: u16,
    /// The length of one run
    #[arg(long, default_value_t = 800, value_parser = value_parser!(u64).range(1..=600_000))]
    millis: u64,
    /// Connections for CPU and throughput; latency is always taken at one
    #[arg(long, default_value_t = 32, value_parser = value_parser!(u16).range(1..=128))]
    connections: u16,
    /// The protocol eras of `reads`; other parts use the last
    #[arg(long, value_delimiter = ',', default_value = "legacy,modern")]
    eras: Vec<Era>,
    /// The sizes of result in `reads`
    #[arg(long, value_delimiter = ',', default_value = "small,large")]
    sizes: Vec<Size>,
    /// The texts of `reads` and `size`: prose, source, json, file1, file2... [default: all]
    #[arg(long, value_delimiter = ',')]
    texts: Vec<String>,
    /// A further text, in UTF-8; may be repeated
    #[arg(long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Leave latency out of `reads`
    #[arg(long)]
    no_latency: bool,
    /// An empty database for `postgres` [default: a throwaway server, which scripts/setup provides]
    #[arg(long, value_name = "URL", env = "BENCH_POSTGRES", hide_env_values = true)]
    postgres: Option<String>,
    /// The Remit binary [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    remit: Option<PathBuf>,
    /// The nginx binary
    #[arg(long, value_name = "FILE", default_value = "/usr/sbin/nginx")]
    nginx: PathBuf,
    /// Time nothing; serve the tools at http://ADDRESS/mcp, for another gateway to use
    #[arg(long, value_name = "ADDRESS", value_parser = target::loopback, conflicts_with = "upstream")]
    serve_upstream: Option<SocketAddr>,
    /// Use the upstream that --serve-upstream runs there, instead of starting one
    #[arg(long, value_name = "ADDRESS", value_parser = target::loopback)]
    upstream: Option<SocketAddr>,
    /// In `reads`, also time a gateway that is running in front of that upstream; may be repeated
    #[arg(long, num_args = 3, value_names = ["NAME", "URL", "PID"], requires = "upstream")]
    gateway: Vec<String>,
    /// Leave nginx and Remit out of `reads`; the first gateway is then the yardstick
    #[arg(long, requires = "gateway")]
    gateways_only: bool,
    /// A bearer token for those gateways
    #[arg(long, value_name = "TOKEN", env = "BENCH_GATEWAY_TOKEN", hide_env_values = true)]
    gateway_token: Option<String>,
    /// What those gateways put before a tool's name
    #[arg(long, value_name = "TEXT", default_value = "")]
    gateway_prefix: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let data = &*Box::leak(Box::new(Data::load(&options.files)?));
    if let Some(address) = options.serve_upstream {
        return upstream::serve(address, data).await;
    }
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Dropping the run stops its servers and removes its folder.
    tokio::select! {
        outcome = run(&options, data) => outcome,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
}

async fn run(options: &Options, data: &'static Data) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("remit-bench-").tempdir()?;
    let (upstream, _server) = match options.upstream {
        Some(address) => (address, None),
        None => {
            target::start_upstream(&options.files).await.map(|(address, server)| (address, Some(server)))?
        }
    };
    let bench = Bench { options, data, folder: folder.path(), upstream };
    let parts = if options.parts.is_empty() { Part::value_variants() } else { &options.parts };
    let mut failed = Vec::new();
    println!("{}", Report::HEADING);
    for &part in parts {
        // A single bad reply voids the part, since a refusal is cheaper than an answer.
        match bench.measure(part).await {
            Ok(report) => report.print(),
            Err(error) => failed.push(format!("{part:?}: {error:#}")),
        }
    }
    let Options { rounds, millis, connections, .. } = options;
    println!(
        "\nMedians of {rounds} runs of {millis} ms on {} cores, at {connections} connections; latency is at one. \
         A ratio is the median of each round's own.",
        std::thread::available_parallelism()?
    );
    ensure!(failed.is_empty(), "some parts have no figures:\n{}", failed.join("\n"));
    Ok(())
}
