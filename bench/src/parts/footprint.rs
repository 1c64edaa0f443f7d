//! Start-up and idle memory.

use anyhow::{Context, Result};

use super::Bench;
use crate::{
    load::{Crowd, Load, settled_usage},
    report::{Goal, Report},
    setup::Setup,
    target::Target,
};

pub async fn measure(bench: &Bench<'_>) -> Result<Report> {
    let setup = Setup { tools: 100, ..Setup::PLAIN };
    let millis = |target: &Target| target.start_up.as_secs_f64() * 1e3;
    let mut report = Report::default();
    for round in 0..bench.options.rounds * 3 {
        for store in ["a new store", "a store that exists"] {
            let yardstick = millis(&bench.nginx().await?);
            let remit = bench.remit(&format!("start-{round}"), setup).await?;
            // A start counts only if the tools can then be called.
            Crowd::gather(&[&remit], Load { connections: 1, ..bench.small_reads(setup.tools)? }).await?;
            let name = format!("Start-up with 100 tools and {store}: ms, over nginx");
            report.add(&name, Goal::AtMost(5.0), millis(&remit), yardstick);
            report.add(
                "Idle with 100 tools, after one call: MiB resident",
                Goal::Under(30.0),
                resident_mib(&remit).await?,
                0.0,
            );
            let name =
                "The same, without the pages of program files, which processes share and the kernel can drop";
            report.add(name, Goal::Under(30.0), private_mib(&remit)?, 0.0);
        }
    }
    Ok(report)
}

fn private_mib(target: &Target) -> Result<f64> {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", target.pid.context("it has no process")?))?;
    let kib = status.split_once("RssAnon:").and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(kib.context("the kernel does not give RssAnon")?.parse::<f64>()? / 1024.0)
}

pub async fn resident_mib(target: &Target) -> Result<f64> {
    Ok(settled_usage(target.pid.as_slice()).await?.resident_bytes as f64 / f64::from(1 << 20))
}
