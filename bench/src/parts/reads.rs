//! Reads of text, against nginx.

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::Bench;
use crate::{
    load::{Crowd, Load},
    report::{Goal, Report},
    setup::Setup,
    target::Target,
    text::{LARGE, SMALL},
    work::Work,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Size {
    /// A result of 200 bytes
    Small,
    /// A result of 100,000 bytes
    Large,
}

pub async fn measure(bench: &Bench<'_>) -> Result<Report> {
    let options = bench.options;
    let targets = targets(bench).await?;
    let (first, gateways) = targets.split_first().context("there is nothing to time")?;
    let mut cases = Vec::new();
    for &era in &options.eras {
        for &size in &options.sizes {
            let (bytes, label, goal) = match size {
                Size::Small => (SMALL, "200 B", Goal::AtMost(3.0)),
                Size::Large => (LARGE, "100 KB", Goal::AtMost(4.0)),
            };
            for text in bench.texts()? {
                let load = Load { era, ..bench.load(Work::Read { text, bytes, tools: 1 })? };
                cases.push((format!("{label} of {}, {}", text.name, era.version()), size, goal, load));
            }
        }
    }
    let mut report = Report::default();
    for _ in 0..options.rounds {
        for (case, _, goal, load) in &cases {
            let yardstick = bench.cost(first, *load).await?.cpu_micros;
            for gateway in gateways {
                let name = format!("{}, {case}: CPU µs, over {}", gateway.name, first.name);
                report.add(&name, *goal, bench.cost(gateway, *load).await?.cpu_micros, yardstick);
            }
        }
        for (case, .., load) in cases.iter().filter(|case| case.1 == Size::Small && !options.no_latency) {
            let latency = async |target| {
                Crowd::gather(&[target], Load { connections: 1, ..*load })
                    .await?
                    .latency(bench.length() / 2)
                    .await
            };
            let direct = Target::direct(bench.upstream);
            let (direct, yardstick) = (latency(&direct).await?, latency(first).await?);
            for gateway in gateways {
                let figures = latency(gateway).await?.into_iter().zip(yardstick).zip(direct);
                for (((own, yardstick), direct), rank) in figures.zip(["p50", "p99"]) {
                    let name = format!("{}, {case}: added {rank} µs, over {}", gateway.name, first.name);
                    report.add(&name, Goal::AtMost(3.0), own - direct, yardstick - direct);
                }
            }
        }
    }
    Ok(report)
}

/// The first is the yardstick.
async fn targets(bench: &Bench<'_>) -> Result<Vec<Target>> {
    let (options, mut gateways) = (bench.options, Vec::new());
    if !options.gateways_only {
        gateways.push(bench.nginx().await?);
        gateways.push(bench.remit("reads", Setup::PLAIN).await?);
    }
    for [name, url, pid] in options.gateway.as_chunks().0 {
        gateways.push(Target::running(
            name,
            url,
            pid,
            options.gateway_token.as_deref(),
            &options.gateway_prefix,
        )?);
    }
    Ok(gateways)
}
