//! `remit audit report`.

use std::io::{Write, stdout};

use clap::Args;
use remit_gateway::records::{Effort, Figure, FigureRow, Filter, Overview};
use remit_gateway::{Store, format_time, visible, visible_json};

use super::conditions::{Scope, options};

#[derive(Args)]
#[command(after_help = "Examples:
  remit audit report --since 7d
  remit audit report --tenant acme --since 2027-01-01 --until 2027-02-01 --json")]
pub struct Report {
    /// Print one JSON object, in which each figure has the conditions that find its records.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

impl Report {
    pub async fn run(self, store: &Store) -> anyhow::Result<()> {
        let scope = self.scope.filter()?;
        let overview = super::all_records(store).overview_with(Effort::Whole, &scope).await?;
        let lines = match self.json {
            true => vec![visible_json(&serde_json::to_string_pretty(&overview)?)],
            false => lines(&overview, &scope).iter().map(|line| visible(line)).collect(),
        };
        Ok(writeln!(stdout(), "{}", lines.join("\n"))?)
    }
}

fn lines(overview: &Overview, scope: &Filter) -> Vec<String> {
    let covered = [
        scope.tenant.as_ref().map(|tenant| format!(" of {tenant}")),
        scope.since.map(|since| format!(" from {}", format_time(since))),
        scope.until.map(|until| format!(" before {}", format_time(until))),
    ];
    let from = |row: &FigureRow| format!("{}, values from {}", row.action, row.by);
    let per_task = overview.prompts_per_task().map(|each| format!(", {each:.2} for each task opened"));
    let sections = [
        section(
            &format!("Records{}", String::from_iter(covered.into_iter().flatten())),
            "",
            &overview.outcomes,
            |row| row.by.replace('_', " "),
        ),
        section("Denials", "", &overview.denials, from),
        section("Cross-tenant attempts", "", &overview.cross_tenant, |row| {
            format!("{} by {}", row.action, row.by)
        }),
        section("Privileged calls with no user request behind them", "", &overview.unrequested, from),
        section("Prompts", &per_task.unwrap_or_default(), &overview.prompts, |row| {
            format!("{} ({})", row.action, row.by)
        }),
        destinations(overview),
    ];
    sections.join(&String::new())
}

fn section(title: &str, remark: &str, figure: &Figure, name: impl Fn(&FigureRow) -> String) -> Vec<String> {
    let mut lines = vec![format!("{title}: {}{remark}", figure.count)];
    for row in &figure.rows {
        lines.push(format!("{:>10}  {}", row.count, name(row)));
        let advice = row.advice.iter().flat_map(|advice| advice.lines());
        lines.extend(advice.map(|advice| format!("{:>10}    to spare the latest: {advice}", "")));
    }
    let others = figure.rows.iter().fold(figure.count, |left, row| left.saturating_sub(row.count));
    lines.extend((others > 0).then(|| format!("{others:>10}  others")));
    let search = || format!("  remit audit search {}", options(&figure.search)).trim_end().to_owned();
    lines.extend((figure.count > 0).then(search));
    lines
}

fn destinations(Overview { new_destinations: new, .. }: &Overview) -> Vec<String> {
    let latest = new.latest.iter().map(|one| {
        let (record, time) = (&one.record, format_time(one.record.at));
        format!("  {time:<24}  {}  {}: {} to {}", record.id, record.tenant, record.action, one.destination)
    });
    [format!("Destinations seen for the first time: {}", new.count)].into_iter().chain(latest).collect()
}
