//! Records that policy filters one by one, against nginx on the same bytes.

use anyhow::Result;

use super::Bench;
use crate::{
    records::Search,
    report::{Goal, Report},
    setup::Setup,
    work::Work,
};

pub async fn measure(bench: &Bench<'_>) -> Result<Report> {
    let (nginx, remit) = (bench.nginx().await?, bench.remit("records", Setup::PLAIN).await?);
    let mut report = Report::default();
    for _ in 0..bench.options.rounds {
        for search in Search::ALL {
            let load = bench.load(Work::Search(&bench.data.records, search))?;
            let (yardstick, own) = (bench.cost(&nginx, load).await?, bench.cost(&remit, load).await?);
            let name = format!("100 KB of records, {}: CPU µs, over nginx", search.label());
            report.add(&name, Goal::AtMost(20.0), own.cpu_micros, yardstick.cpu_micros);
        }
    }
    Ok(report)
}
