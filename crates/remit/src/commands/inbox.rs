//! Fetching, showing and answering calls, on either kind of desk.

use std::time::Duration;

use anyhow::{Context, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use remit_gateway::{Cursor, Shown, Verdict};
use remit_json::{Json, Object};

use super::desk::{Desk, field, items, path, show_fields};
use super::{local_approver, show};
use crate::http::views;

impl Desk {
    /// A page of the calls that wait, and the cursor after it.
    pub async fn pending(
        &self,
        task: Option<&String>,
        after: &Cursor,
        patience: Duration,
    ) -> anyhow::Result<(Vec<Json>, Cursor)> {
        let page = match self {
            Self::Remote(remote) => {
                let mut path = format!("/v1/approvals?after={after}");
                path.extend(
                    task.map(|task| format!("&task={}", utf8_percent_encode(task, NON_ALPHANUMERIC))),
                );
                path.extend((!patience.is_zero()).then(|| format!("&wait={}s", patience.as_secs())));
                remote.send(&path, None).await?
            }
            Self::Local(review) => {
                views::page(review.pending_after(&local_approver(), task, after, patience).await?)
                    .to_json()?
            }
        };
        Ok((items(&page, "approvals"), field(page.node(), "next").parse()?))
    }

    pub async fn approval(&self, id: &str) -> anyhow::Result<Json> {
        match self {
            Self::Remote(remote) => remote.send(&path("approvals", id)?, None).await,
            Self::Local(review) => {
                Ok(views::whole(&review.approval(&local_approver(), id).await?).to_json()?)
            }
        }
    }

    /// Gives one verdict on all of the calls, and says what became of each.
    pub async fn answer(&self, verdict: Verdict, batch: &[Shown]) -> anyhow::Result<()> {
        let answered = match self {
            Self::Remote(remote) => {
                let entry = |Shown { id, digest }| Object::new().with("id", id).with("digest", digest);
                let body = Object::new()
                    .with("verdict", if verdict == Verdict::Approve { "approve" } else { "deny" })
                    .with("approvals", Vec::from_iter(batch.iter().cloned().map(entry)));
                items(&remote.send("/v1/approvals", Some(body)).await?, "approvals")
            }
            Self::Local(review) => {
                review.answer_all(&local_approver(), verdict, batch).await?;
                let mut answered = Vec::new();
                for Shown { id, .. } in batch {
                    answered.push(self.approval(id).await?);
                }
                answered
            }
        };
        for call in &answered {
            let which = if batch.len() > 1 { field(call.node(), "id") + "  " } else { String::new() };
            show(&(which + fate(&field(call.node(), "status"))))?;
        }
        Ok(())
    }
}

pub fn fate(status: &str) -> &'static str {
    match status {
        "done" => "Approved. The call has run, and the agent gets its result when it repeats it.",
        "approved" => "Approved. The call runs when the agent repeats it.",
        "running" => "Approved. The call is running.",
        "denied" => "Denied.",
        "refused" => "Approved, but the call is no longer allowed or no longer the same. It did not run.",
        "expired" | "not_run" => "Approved, but the call did not run.",
        _ => "Approved. The call was sent, and its outcome is not known.",
    }
}

/// What a verdict quotes: the digest of the call itself, or of one of its offers.
pub fn quoting(call: &Json, offer: Option<&Json>) -> Shown {
    Shown { id: field(call.node(), "id"), digest: field(offer.unwrap_or(call).node(), "digest") }
}

pub fn offer(call: &Json, scope: &str) -> anyhow::Result<Json> {
    let found = items(call, "offers").into_iter().find(|offer| field(offer.node(), "scope") == scope);
    found.with_context(|| format!("calls like this one cannot be allowed for the {scope}"))
}

pub fn expect_status(call: &Json, noun: &str, wanted: &str) -> anyhow::Result<()> {
    let status = field(call.node(), "status");
    ensure!(status == wanted, "this {noun} is no longer {wanted}: it is {status}");
    Ok(())
}

pub fn describe(call: &Json) -> anyhow::Result<()> {
    show_fields(call.node(), &["id", "status", "task", "operation_id", "expires_at", "note", "digest"])?;
    Ok(show(&call.node().get_str("text").context("the gateway is older than this command")?)?)
}

pub fn list(calls: &[Json], if_none: &str) -> anyhow::Result<()> {
    if calls.is_empty() {
        show(if_none)?;
    }
    for call in calls {
        let [id, user, tenant, tool] = ["id", "user", "tenant", "tool"].map(|key| field(call.node(), key));
        let codes = Vec::from_iter(items(call, "reasons").iter().map(|reason| field(reason.node(), "code")));
        let why = if codes.is_empty() { String::new() } else { format!(": {}", codes.join(", ")) };
        show(&format!("{id}  {tool} for {user} of {tenant}{why}"))?;
    }
    Ok(())
}
