//! The Markdown table.

use anyhow::Result;

use crate::{
    load::{Case, Sample, percentile},
    target::{NGINX, Target},
};

/// One target in one case. A single bad reply voids the row, since a refusal is cheaper than an answer.
pub struct Row<'t> {
    pub target: &'t Target,
    pub case: Case,
    pub samples: Result<Vec<Sample>>,
}

impl Row<'_> {
    pub fn label(&self) -> String {
        format!("{} | {} | {}", self.case.era.version(), self.case.size.label(), self.target.name)
    }

    fn over_rounds(&self, percent: usize, figure: fn(&Sample) -> Option<f64>) -> Option<f64> {
        percentile(&mut self.samples.iter().flatten().filter_map(figure).collect::<Vec<_>>(), percent)
    }

    fn median(&self, figure: fn(&Sample) -> Option<f64>) -> Option<f64> {
        self.over_rounds(50, figure)
    }
}

pub fn print(rows: &[Row]) {
    println!(
        "| MCP | Result | Through | CPU µs a call | Its range | Over nginx | Calls/s | p50 µs | p99 µs | RSS MiB |"
    );
    println!("|---|---|---|--:|--:|--:|--:|--:|--:|--:|");
    for row in rows {
        let cells = match row.samples {
            Ok(_) => {
                figures(row, rows.iter().find(|other| other.case == row.case && other.target.name == NGINX))
            }
            Err(_) => std::array::from_fn(|_| "failed".into()),
        };
        println!("| {} | {} |", row.label(), cells.join(" | "));
    }
}

fn figures(row: &Row, nginx: Option<&Row>) -> [String; 7] {
    let show =
        |figure: Option<f64>, decimals| figure.map_or(String::new(), |figure| format!("{figure:.decimals$}"));
    let cpu = |sample: &Sample| sample.cpu_micros;
    let range = row.over_rounds(1, cpu).zip(row.over_rounds(100, cpu));
    let yardstick = nginx.and_then(|nginx| nginx.median(cpu)).filter(|&cpu| cpu > 0.0);
    [
        show(row.median(cpu), 1),
        range.map_or(String::new(), |(least, most)| format!("{least:.1} to {most:.1}")),
        show(row.median(cpu).zip(yardstick).map(|(own, nginx)| own / nginx), 2),
        show(row.median(|sample| Some(sample.calls_per_second)), 0),
        show(row.median(|sample| Some(sample.p50_micros)), 0),
        show(row.median(|sample| Some(sample.p99_micros)), 0),
        show(row.median(|sample| sample.resident_mib), 0),
    ]
}
