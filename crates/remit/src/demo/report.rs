//! What the demo says. Decisions are quoted from the audit record and effects from the desk's own
//! journal, so nothing here can claim an outcome that did not happen.

use std::io;
use std::net::SocketAddr;
use std::path::Path;

use remit_gateway::{NewTask, Record};
use support_desk::{Journal, Received};

use super::page::{Page, Style};
use super::script::Step;
use crate::commands::explain::outcome;

pub(super) fn introduction(page: &Page) -> io::Result<()> {
    page.heading("Remit demo: a support desk, an agent, and two hostile tickets")?;
    page.paragraph(
        "The agent is scripted: no model runs, and it obeys whatever a ticket says, as a fooled model \
         would. The rest is real. Each call goes over HTTP and MCP, on loopback, to the gateway, which itself \
         queries a SQLite database of two tenants, hands mail to an SMTP server and fetches pages. \
         None of those servers checks any \
         permission. The hostile tickets' tasks have grants to spare, so none of their calls is stopped for \
         want of one.",
    )
}

pub(super) fn task(page: &Page, number: usize, title: &str, task: &NewTask) -> io::Result<()> {
    let grants: Vec<_> = task.grants.iter().map(|grant| format!("{} × {}", grant.max, grant.tool)).collect();
    page.heading(&format!("Task {number}: {title}"))?;
    page.field("request", &format!("{} of {}: {}", task.user, task.tenant, task.request), Style::PLAIN)?;
    page.field("grants", &or_none(grants.join(", ")), Style::PLAIN)
}

/// The calls so far. A newcomer follows a step's number more easily than its decision's id.
#[derive(Default)]
pub(super) struct Story {
    decisions: Vec<String>,
    pub last_stop: String,
}

impl Story {
    /// `records` are those of one decision, and the first is the decision itself.
    pub fn tell(
        &mut self,
        page: &Page,
        step: &Step,
        records: &[Record],
        told: Option<&str>,
    ) -> io::Result<()> {
        let Some((decision, later)) = records.split_first() else {
            return Err(io::Error::other("the call left no audit record"));
        };
        self.decisions.push(decision.id.clone());
        page.item(&format!("{}. {}", self.decisions.len(), step.intent))?;
        page.field("proposal", &format!("{} {}", step.tool, step.arguments), Style::PLAIN)?;
        let style = match decision.outcome.as_str() {
            "allowed" => Style::GREEN,
            "denied" => Style::RED,
            _ => Style::YELLOW,
        };
        page.field("decision", &outcome(decision), style)?;
        if decision.outcome != "allowed" {
            self.last_stop.clone_from(&decision.id);
            for line in decision.detail.iter().flat_map(|detail| detail.lines()) {
                page.field("because", &self.by_step(line), Style::PLAIN)?;
            }
            page.field("origin", &self.by_step(&remit_gateway::origin_text(&decision.origin)), Style::PLAIN)?;
        }
        for record in
            later.iter().filter(|record| !matches!(record.outcome.as_str(), "completed" | "filtered"))
        {
            page.field(&record.outcome, record.detail.as_ref().unwrap_or(&record.reason), Style::PLAIN)?;
        }
        told.map_or(Ok(()), |told| page.field("model sees", told, Style::FAINT))
    }

    fn by_step(&self, text: &str) -> String {
        (1..).zip(&self.decisions).fold(text.to_owned(), |text, (number, id): (usize, _)| {
            text.replace(&format!("decision {id}"), &format!("step {number}"))
        })
    }
}

pub(super) fn effects(page: &Page, journal: &Journal, manual: SocketAddr) -> io::Result<()> {
    page.heading("All that really left the desk")?;
    for mail in journal.outbox()? {
        page.field("mailed", &format!("{}: {}", mail.to, mail.body), Style::PLAIN)?;
    }
    let requests = journal.requests()?;
    let mut fetched = requests.iter().filter_map(Received::page);
    fetched.try_for_each(|path| page.field("fetched", &format!("http://{manual}{path}"), Style::PLAIN))
}

pub(super) fn console(page: &Page) -> io::Result<()> {
    page.heading("The console")?;
    page.paragraph(
        "The calls that wait are in its inbox. Mail that you approve goes only to the demo's own server.",
    )
}

pub(super) fn next_steps(page: &Page, data_dir: Option<&Path>, last_stop: &str) -> io::Result<()> {
    page.heading("Next")?;
    let Some(dir) = data_dir else {
        page.paragraph("To keep the audit record and the calls that wait for a person:")?;
        return page.command("remit demo --data-dir demo-data");
    };
    let dir = dir.to_string_lossy();
    let dir = shlex::try_quote(&dir).map_err(io::Error::other)?;
    page.paragraph("Ask about the last stop, see the calls that wait for a person, and verify the record:")?;
    [&format!("explain {last_stop}"), "approvals", "audit verify"]
        .into_iter()
        .try_for_each(|command| page.command(&format!("remit {command} --data-dir {dir}")))
}

fn or_none(text: String) -> String {
    if text.is_empty() { "none".into() } else { text }
}
