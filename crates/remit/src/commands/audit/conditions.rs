//! The options that choose records.

use anyhow::ensure;
use clap::Args;
use remit_gateway::format_time;
use remit_gateway::records::{Filter, Only, parse_time};

#[derive(Args)]
#[command(next_help_heading = "Conditions")]
pub struct Scope {
    /// From this time: 2027-01-04 (UTC), 2027-01-04T09:30:00+01:00, or so long ago: 90m, 24h, 7d.
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<i64>,
    /// Before this time.
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<i64>,
    /// Of this tenant.
    #[arg(long)]
    tenant: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Conditions")]
pub struct Conditions {
    #[command(flatten)]
    scope: Scope,
    /// Of this user.
    #[arg(long)]
    user: Option<String>,
    /// Of this task.
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// A tool's name, or an action such as tasks/open.
    #[arg(long)]
    action: Option<String>,
    /// Such as allowed, denied or awaiting_approval.
    #[arg(long)]
    outcome: Option<String>,
    /// A code, such as other_tenant or no_grant.
    #[arg(long, value_name = "CODE")]
    reason: Option<String>,
    /// One of the call's resources, written as in the record.
    #[arg(long)]
    resource: Option<String>,
    /// One of the call's destinations, written as in the record.
    #[arg(long)]
    destination: Option<String>,
    /// Of this decision.
    #[arg(long)]
    id: Option<String>,
    /// The tool whose result the call's values came from, or request, inference or untraced.
    #[arg(long)]
    source: Option<String>,
    /// `prompts`: a person was asked. `unrequested`: a call of tier 2 or 3 ran on values that nobody named.
    #[arg(long, value_name = "CLASS")]
    only: Option<Only>,
}

impl Scope {
    pub fn filter(self) -> anyhow::Result<Filter> {
        let Self { since, until, tenant } = self;
        ensure!(
            since.zip(until).is_none_or(|(since, until)| since < until),
            "--since is not before --until, so no record could match\n  fix: give --since the earlier time"
        );
        Ok(Filter { since, until, tenant, ..Filter::default() })
    }
}

impl Conditions {
    pub fn filter(self) -> anyhow::Result<Filter> {
        let Self { scope, user, task, action, outcome, reason, resource, destination, id, source, only } =
            self;
        Ok(Filter {
            user,
            task,
            action,
            outcome,
            reason,
            resource,
            destination,
            id,
            source,
            only,
            ..scope.filter()?
        })
    }
}

/// The options that give `filter`, quoted for a shell.
pub fn options(filter: &Filter) -> String {
    let (since, until) = (filter.since.map(format_time), filter.until.map(format_time));
    let options = [
        ("since", since.as_deref()),
        ("until", until.as_deref()),
        ("tenant", filter.tenant.as_deref()),
        ("user", filter.user.as_deref()),
        ("task", filter.task.as_deref()),
        ("action", filter.action.as_deref()),
        ("outcome", filter.outcome.as_deref()),
        ("reason", filter.reason.as_deref()),
        ("resource", filter.resource.as_deref()),
        ("destination", filter.destination.as_deref()),
        ("id", filter.id.as_deref()),
        ("source", filter.source.as_deref()),
        ("only", filter.only.map(Only::as_str)),
    ];
    let written =
        |(name, value): (&str, Option<&str>)| Some(format!("--{name}={}", shlex::try_quote(value?).ok()?));
    Vec::from_iter(options.into_iter().filter_map(written)).join(" ")
}
