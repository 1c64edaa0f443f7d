//! `remit explain`.

use clap::Args;
use remit_gateway::{Record, format_time};

use super::desk::{Desk, Whereabouts, path, show_line};
use super::local_approver;

#[derive(Args)]
pub struct Explain {
    /// A decision's id, as in a refusal or the audit record, or an approval's.
    id: String,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(serde::Deserialize)]
struct Explanation {
    records: Vec<Record>,
    reads: Vec<Record>,
}

impl Explain {
    pub async fn run(self) -> anyhow::Result<()> {
        let found = match self.whereabouts.open().await? {
            Desk::Remote(remote) => remote.send(&path("decisions", &self.id)?, None).await?,
            Desk::Local(review) => review.explain(&local_approver(), &self.id).await?.to_json()?,
        };
        let Explanation { records, reads } = serde_json::from_str(found.raw())?;
        let Some((first, later)) = records.split_first() else { return Ok(()) };
        show_line("decision", &format!("{} at {}", first.id, format_time(first.at)))?;
        show_line("call", &call(first))?;
        show_line("for", &format!("{} of {}", first.principal, first.tenant))?;
        show_line("task", first.task.as_deref().unwrap_or_default())?;
        show_line("origin", &remit_gateway::origin_text(&first.origin))?;
        show_line("outcome", &outcome(first))?;
        if records.iter().any(|record| record.reason == "observed") {
            show_line(
                "OBSERVE MODE",
                "it ran, but with the flow rule enforced a person would have been asked",
            )?;
        }
        show_line("policy rules", &first.rules.join(", "))?;
        first
            .detail
            .iter()
            .flat_map(|detail| detail.lines())
            .try_for_each(|line| show_line("because", line))?;
        for read in &reads {
            show_line(
                "follows",
                &format!("{} (decision {} at {})", call(read), read.id, format_time(read.at)),
            )?;
        }
        first
            .advice
            .iter()
            .flat_map(|advice| advice.lines())
            .try_for_each(|line| show_line("to allow", line))?;
        for record in later {
            let detail = match &record.detail {
                Some(_) if record.outcome == remit_gateway::CHANGED => {
                    format!(": `remit undo {}` takes it back", record.id)
                }
                detail => detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default(),
            };
            show_line("then", &format!("{}{detail}", outcome(record)))?;
        }
        Ok(())
    }
}

pub fn call(record: &Record) -> String {
    let part = |word: &str, values: &[String]| {
        (!values.is_empty()).then(|| format!(" {word} {}", values.join(", ")))
    };
    [Some(record.action.clone()), part("on", &record.resource), part("to", &record.destination)]
        .into_iter()
        .flatten()
        .collect()
}

pub fn outcome(record: &Record) -> String {
    format!("{} ({})", record.outcome.replace('_', " "), record.reason)
}
