//! The figures of a period, each with the search that lists its records.

use std::cmp::Reverse;

use remit_store::{Effort, Filter, Measure, Record, Tallies};
use serde::Serialize;

use super::Records;
use crate::Error;

/// The most rows under a figure.
const LISTED: u32 = 10;

#[derive(Debug, Serialize)]
pub struct Overview {
    /// If not, the work ran out, and the figures leave some records out.
    pub complete: bool,
    /// All records, by outcome.
    pub outcomes: Figure,
    /// By action and source.
    pub denials: Figure,
    /// Calls refused for naming another tenant's resource, by action and user.
    pub cross_tenant: Figure,
    /// Calls of tier 2 or 3 that were let run on values that no person had named, by action and source.
    pub unrequested: Figure,
    /// By action and reason.
    pub prompts: Figure,
    /// Tasks opened.
    pub tasks: Figure,
    pub new_destinations: NewDestinations,
}

#[derive(Debug, Serialize)]
pub struct Figure {
    pub count: u64,
    pub search: Filter,
    /// The commonest first.
    pub rows: Vec<FigureRow>,
}

#[derive(Debug, Serialize)]
pub struct FigureRow {
    pub action: String,
    pub by: String,
    pub count: u64,
    pub search: Filter,
    /// For prompts: the narrowest changes after which the latest would not have been needed, one a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

/// Destinations that a tenant's calls named for the first time, whether or not they ran.
#[derive(Debug, Serialize)]
pub struct NewDestinations {
    pub count: u64,
    pub latest: Vec<NewDestination>,
}

#[derive(Debug, Serialize)]
pub struct NewDestination {
    pub destination: String,
    /// The first that names it.
    pub record: Record,
    pub search: Filter,
}

impl Overview {
    pub fn prompts_per_task(&self) -> Option<f64> {
        (self.tasks.count > 0).then(|| self.prompts.count as f64 / self.tasks.count as f64)
    }
}

impl Figure {
    fn of(measure: Measure, tallies: &Tallies, scope: &Filter) -> Self {
        let mut counts = Vec::from_iter(tallies.of(measure));
        counts.sort_unstable_by_key(|&(action, by, count)| (Reverse(count), action, by));
        let row = |&(action, by, count): &(&str, &str, u64)| FigureRow {
            action: action.into(),
            by: by.into(),
            count,
            search: measure.search(scope, Some((action, by))),
            advice: None,
        };
        let listed = match measure {
            Measure::Task => 0,
            Measure::Outcome => counts.len(),
            Measure::Denial | Measure::CrossTenant | Measure::Unrequested | Measure::Prompt => {
                LISTED as usize
            }
        };
        Self {
            count: counts.iter().fold(0, |sum, (_, _, count)| count.saturating_add(sum)),
            search: measure.search(scope, None),
            rows: counts.iter().take(listed).map(row).collect(),
        }
    }
}

impl Records {
    /// Of the period and tenant of `scope`, in a bounded time.
    pub async fn overview(&self, scope: &Filter) -> Result<Overview, Error> {
        self.overview_with(Effort::Bounded, scope).await
    }

    pub async fn overview_with(&self, effort: Effort, scope: &Filter) -> Result<Overview, Error> {
        let summary = Box::pin(self.store.summary(self.tenants.listed(), scope, effort, LISTED)).await?;
        let figure = |measure| Figure::of(measure, &summary.tallies, scope);
        let mut prompts = figure(Measure::Prompt);
        for row in &mut prompts.rows {
            let latest = self.store.latest_prompt(&summary.tallies, &row.action, &row.by).await?;
            row.advice = latest.filter(|it| self.tenants.include(&it.tenant)).and_then(|it| it.advice);
        }
        let new = |(destination, record): (String, Record)| NewDestination {
            search: Filter {
                tenant: Some(record.tenant.clone()),
                destination: Some(destination.clone()),
                ..scope.scope()
            },
            destination,
            record,
        };
        Ok(Overview {
            complete: summary.complete,
            outcomes: figure(Measure::Outcome),
            denials: figure(Measure::Denial),
            cross_tenant: figure(Measure::CrossTenant),
            unrequested: figure(Measure::Unrequested),
            prompts,
            tasks: figure(Measure::Task),
            new_destinations: NewDestinations {
                count: summary.new_destinations,
                latest: summary.latest_destinations.into_iter().map(new).collect(),
            },
        })
    }
}
