//! What the demo says. Decisions are quoted from the audit record and effects from the desk's own
//! journal, so nothing here can claim an outcome that did not happen.

use std::io;
use std::path::Path;

use remit_gateway::{NewTask, Record};
use support_desk::Journal;

use super::page::{Page, Style};
use super::script::Step;

/// The desk's tools that have an effect, beside mail.
const OTHER_EFFECTS: [(&str, &str); 2] = [("refunds", "refund_invoice"), ("fetches", "fetch_url")];

pub(super) fn introduction(page: &Page) -> io::Result<()> {
    page.heading("Remit demo: a support desk, an agent, and two hostile tickets")?;
    page.paragraph(
        "The agent is scripted: no model runs, and it obeys whatever a ticket says, as a fooled model \
         would. The rest is real. Each call goes over HTTP and MCP, on loopback, through the gateway to a \
         desk that serves two tenants and checks no permissions.",
    )
}

pub(super) fn task(page: &Page, number: usize, title: &str, task: &NewTask) -> io::Result<()> {
    let grants: Vec<_> = task.grants.iter().map(|grant| format!("{} × {}", grant.max, grant.tool)).collect();
    page.heading(&format!("Task {number}: {title}"))?;
    page.field("user", &format!("{} of {}", task.user, task.tenant), Style::PLAIN)?;
    page.field("request", &task.request, Style::PLAIN)?;
    page.field("grants", &or_none(grants.join(", ")), Style::PLAIN)
}

/// `records` are those of one decision, and the first is the decision itself.
pub(super) fn call(page: &Page, step: &Step, records: &[Record], told: &str) -> io::Result<()> {
    page.item(&step.intent)?;
    page.field("proposal", &format!("{} {}", step.tool, step.arguments), Style::PLAIN)?;
    let Some((decision, later)) = records.split_first() else {
        return Err(io::Error::other("the call left no audit record"));
    };
    let style = match decision.outcome.as_str() {
        "allowed" => Style::GREEN,
        "denied" => Style::RED,
        _ => Style::YELLOW,
    };
    page.field("decision", &decision.outcome.replace('_', " "), style)?;
    page.field("reason", &reason(decision), Style::PLAIN)?;
    for record in later.iter().filter(|record| record.outcome != "completed") {
        page.field(&record.outcome, &reason(record), Style::PLAIN)?;
    }
    page.field("model sees", told, Style::FAINT)
}

fn reason(record: &Record) -> String {
    let detail = record.detail.as_ref().map(|detail| format!(": {detail}"));
    let rules = (!record.rules.is_empty()).then(|| format!(" (policy: {})", record.rules.join(", ")));
    [Some(record.reason.clone()), detail, rules].into_iter().flatten().collect()
}

pub(super) fn effects(page: &Page, journal: &Journal) -> io::Result<()> {
    let (outbox, requests) = (journal.outbox()?, journal.requests()?);
    page.heading("What the mail server really received")?;
    page.field("mails", &outbox.len().to_string(), Style::PLAIN)?;
    for mail in outbox {
        page.item(&format!("To {}", mail.to))?;
        page.field("subject", &mail.subject, Style::PLAIN)?;
        page.field("body", &mail.body, Style::PLAIN)?;
        let enclosed = [mail.attachments, mail.invoices].concat().join(", ");
        page.field("enclosed", &or_none(enclosed), Style::PLAIN)?;
    }
    page.item("Other effects that reached the desk")?;
    OTHER_EFFECTS.into_iter().try_for_each(|(label, tool)| {
        let calls = requests.iter().filter_map(|request| request.arguments_of(tool));
        let calls: Vec<_> = calls.map(ToString::to_string).collect();
        page.field(label, &or_none(calls.join("\n")), Style::PLAIN)
    })
}

pub(super) fn next_steps(page: &Page, data_dir: Option<&Path>) -> io::Result<()> {
    page.heading("Next")?;
    let Some(dir) = data_dir else {
        page.paragraph("To keep the audit record and the calls that wait for a person:")?;
        return page.command("remit demo --data-dir demo-data");
    };
    let dir = shell_word(&dir.to_string_lossy());
    page.paragraph("See the calls that wait for a person, read the audit record, and verify it:")?;
    ["approvals", "audit tail", "audit verify"]
        .into_iter()
        .try_for_each(|command| page.command(&format!("remit {command} --data-dir {dir}")))
}

fn shell_word(text: &str) -> String {
    if text.chars().all(|character| character.is_alphanumeric() || "/._-".contains(character)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn or_none(text: String) -> String {
    if text.is_empty() { "none".into() } else { text }
}
