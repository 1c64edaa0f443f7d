//! How the cost of a call grows, against the plain case.

use anyhow::Result;

use super::{Bench, footprint::resident_mib};
use crate::{
    load::{Crowd, Load},
    report::{Goal, Report},
    setup::Setup,
    text::{HUGE, LARGE},
    work::Work,
};

pub async fn with_tools(bench: &Bench<'_>) -> Result<Report> {
    let setup = Setup { tools: 1000, rules: 1000, postgres: None };
    let remit = bench.remit("tools", setup).await?;
    let mut crowd = Crowd::gather(&[&remit], bench.small_reads(setup.tools)?).await?;
    over_plain(bench, "1,000 tools, called in turn, and 1,000 rules", &mut crowd).await
}

pub async fn with_tasks(bench: &Bench<'_>) -> Result<Report> {
    let remit = bench.remit("tasks", Setup::PLAIN).await?;
    let mut crowd = Crowd::gather(&[&remit], Load { tasks: 10_000, ..bench.small_reads(1)? }).await?;
    let mut report = over_plain(bench, "10,000 live tasks, called in turn", &mut crowd).await?;
    report.add(
        "10,000 live tasks, after those calls: MiB resident",
        Goal::Under(150.0),
        resident_mib(&remit).await?,
        0.0,
    );
    Ok(report)
}

pub async fn with_calls(bench: &Bench<'_>) -> Result<Report> {
    let remit = bench.remit("calls", Setup::PLAIN).await?;
    let mut crowd = Crowd::gather(&[&remit], bench.small_reads(1)?).await?;
    crowd.call_until(10_000).await?;
    over_plain(bench, "From each task's 10,000th call on", &mut crowd).await
}

pub async fn with_size(bench: &Bench<'_>) -> Result<Report> {
    let remit = bench.remit("size", Setup::PLAIN).await?;
    let mut report = Report::default();
    for _ in 0..bench.options.rounds {
        for text in bench.texts()? {
            let cost =
                async |bytes| bench.cost(&remit, bench.load(Work::Read { text, bytes, tools: 1 })?).await;
            let name = format!("1 MB of {}: CPU µs, over 100 KB", text.name);
            report.add(
                &name,
                Goal::AtMost(12.0),
                cost(HUGE).await?.cpu_micros,
                cost(LARGE).await?.cpu_micros,
            );
        }
    }
    Ok(report)
}

/// The plain case is another process, with one reading tool and new tasks in each round.
async fn over_plain(bench: &Bench<'_>, case: &str, crowd: &mut Crowd) -> Result<Report> {
    let plain = bench.remit("plain", Setup::PLAIN).await?;
    let mut report = Report::default();
    for _ in 0..bench.options.rounds {
        let yardstick = bench.cost(&plain, bench.small_reads(1)?).await?.cpu_micros;
        let own = crowd.cost(bench.length()).await?.cpu_micros;
        report.add(&format!("{case}: CPU µs, over the plain case"), Goal::AtMost(1.5), own, yardstick);
    }
    Ok(report)
}
