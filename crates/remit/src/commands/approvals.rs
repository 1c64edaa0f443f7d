//! `remit approvals`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::{Args, Subcommand};
use remit_gateway::{Cursor, MOST_IN_BATCH, Shown, Verdict};
use remit_json::Json;

use super::desk::{Desk, Whereabouts, field, items, show_line};
use super::inbox::{describe, expect_status, list, offer, quoting};
use super::{confirm, show, watch};

#[derive(Args)]
pub struct Approvals {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    listing: OfTask,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Subcommand)]
enum Action {
    /// The calls that are waiting.
    List(OfTask),
    /// One call, whole.
    Show { id: String },
    /// Show one call or several, and ask whether to approve them.
    Approve {
        #[command(flatten)]
        selection: Selection,
        /// Also allow calls like this one, for its task or always for its project.
        #[arg(long = "for", value_parser = ["task", "project"], conflicts_with = "digest")]
        scope: Option<String>,
        /// With --url and one id: a digest that `show` printed, in place of the question.
        #[arg(long, conflicts_with = "task")]
        digest: Option<String>,
    },
    /// Refuse one call or several. The agent is told not to repeat them.
    Deny(Selection),
    /// Show each call as it arrives, and ask about it.
    Watch(OfTask),
}

#[derive(Args)]
struct OfTask {
    /// Only this task's.
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Selection {
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// All that wait in this task.
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

impl Approvals {
    pub async fn run(self) -> anyhow::Result<()> {
        ensure!(self.action.is_none() || self.listing.task.is_none(), "put --task after the command");
        let desk = self.whereabouts.open().await?;
        match self.action.unwrap_or(Action::List(self.listing)) {
            Action::List(OfTask { task }) => {
                list(&waiting(&desk, task.as_ref()).await?, "Nothing is waiting.")
            }
            Action::Show { id } => show_with_offers(&desk.approval(&id).await?),
            Action::Approve { selection, digest: Some(digest), .. } => {
                ensure!(matches!(desk, Desk::Remote(_)), "--digest needs --url and an approver key");
                let Ok([id]) = <[String; 1]>::try_from(selection.ids) else { bail!("--digest takes one id") };
                desk.answer(Verdict::Approve, &[Shown { id, digest }]).await
            }
            Action::Approve { selection, scope, digest: None } => {
                let shown = ask_about(&selection.fetch(&desk).await?, scope.as_deref())?;
                desk.answer(Verdict::Approve, &shown).await
            }
            Action::Deny(selection) => {
                let calls = selection.fetch(&desk).await?;
                desk.answer(Verdict::Deny, &Vec::from_iter(calls.iter().map(|call| quoting(call, None))))
                    .await
            }
            Action::Watch(OfTask { task }) => watch::run(&desk, task.as_ref()).await,
        }
    }
}

impl Selection {
    async fn fetch(mut self, desk: &Desk) -> anyhow::Result<Vec<Json>> {
        if self.task.is_some() {
            let of_task = waiting(desk, self.task.as_ref()).await?;
            self.ids.extend(of_task.iter().map(|call| field(call.node(), "id")));
        }
        ensure!(!self.ids.is_empty(), "nothing is waiting in that task");
        ensure!(self.ids.len() <= MOST_IN_BATCH, "a batch has at most {MOST_IN_BATCH} calls");
        let mut calls = Vec::new();
        for id in &self.ids {
            let call = desk.approval(id).await?;
            expect_status(&call, "approval", "pending")?;
            calls.push(call);
        }
        Ok(calls)
    }
}

/// The oldest first. Large calls end a page early, so it goes on until one brings nothing new.
async fn waiting(desk: &Desk, task: Option<&String>) -> anyhow::Result<Vec<Json>> {
    const MOST_LISTED: usize = 1000;
    let (mut by_id, mut cursor) = (BTreeMap::new(), Cursor::default());
    loop {
        let (known, (page, next)) = (by_id.len(), desk.pending(task, &cursor, Duration::ZERO).await?);
        by_id.extend(page.into_iter().map(|call| (field(call.node(), "id"), call)));
        if by_id.len() == known || by_id.len() >= MOST_LISTED {
            return Ok(by_id.into_values().take(MOST_LISTED).collect());
        }
        cursor = next;
    }
}

fn show_with_offers(call: &Json) -> anyhow::Result<()> {
    describe(call)?;
    for offer in items(call, "offers") {
        let [scope, rule, digest] = ["scope", "rule", "digest"].map(|key| field(offer.node(), key));
        show_line(&format!("for {scope}"), &format!("{rule} (digest {digest})"))?;
    }
    Ok(())
}

/// Gives what was shown, if the person says yes to it.
fn ask_about(calls: &[Json], scope: Option<&str>) -> anyhow::Result<Vec<Shown>> {
    let (wider, question) = match (calls, scope) {
        ([call], Some(scope)) => (Some(offer(call, scope)?), "Approve this call and this rule?".into()),
        (_, Some(_)) => bail!("--for takes one call"),
        ([_], None) => (None, "Approve this call?".into()),
        (_, None) => (None, format!("Approve these {} calls?", calls.len())),
    };
    for call in calls {
        describe(call)?;
        show("\n")?;
    }
    wider.iter().try_for_each(|offer| show_line("rule", &field(offer.node(), "rule")))?;
    confirm(&question, "a script can use --url and --digest")?;
    Ok(calls.iter().map(|call| quoting(call, wider.as_ref())).collect())
}
