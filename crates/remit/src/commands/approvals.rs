//! `remit approvals`.

use anyhow::ensure;
use clap::{Args, Subcommand};
use remit_gateway::Verdict;
use remit_json::{Json, Node, Object};

use super::desk::{Desk, Whereabouts, field, items, path, show_fields, show_line};
use super::{confirm, local_approver, show};

#[derive(Args)]
pub struct Approvals {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Subcommand)]
enum Action {
    /// The calls that are waiting.
    List,
    /// One call, whole.
    Show { id: String },
    /// Show a call and ask whether to approve it.
    Approve {
        id: String,
        /// With --url: the digest that `show` printed, in place of the question.
        #[arg(long)]
        digest: Option<String>,
    },
    /// Refuse a call. The agent is told not to repeat it.
    Deny { id: String },
}

impl Approvals {
    pub async fn run(self) -> anyhow::Result<()> {
        let desk = self.whereabouts.open().await?;
        let (id, verdict, digest) = match self.action.unwrap_or(Action::List) {
            Action::List => return list(&desk.pending().await?),
            Action::Show { id } => return Ok(describe(desk.approval(&id).await?.node())?),
            Action::Approve { id, digest: Some(digest) } => {
                ensure!(matches!(desk, Desk::Remote(_)), "--digest needs --url and an approver key");
                (id, Verdict::Approve, digest)
            }
            Action::Approve { id, digest: None } => {
                let approval = desk.approval(&id).await?;
                let status = field(approval.node(), "status");
                ensure!(status == "pending", "this approval is no longer pending: it is {status}");
                describe(approval.node())?;
                confirm("Approve this call?", "a script can use --url and --digest")?;
                (id, Verdict::Approve, field(approval.node(), "digest"))
            }
            Action::Deny { id } => {
                let digest = field(desk.approval(&id).await?.node(), "digest");
                (id, Verdict::Deny, digest)
            }
        };
        let answered = desk.answer(&id, verdict, &digest).await?;
        Ok(show(match field(answered.node(), "status").as_str() {
            "done" => "Approved. The call has run, and the agent gets its result when it repeats it.",
            "approved" => "Approved. The call runs when the agent repeats it.",
            "denied" => "Denied.",
            "refused" => "Approved, but the call is no longer allowed or no longer the same. It did not run.",
            _ => "Approved. The call was sent, and its outcome is not known.",
        })?)
    }
}

impl Desk {
    async fn pending(&self) -> anyhow::Result<Vec<Json>> {
        match self {
            Self::Remote(remote) => Ok(items(&remote.send("/v1/approvals", None).await?, "approvals")),
            Self::Local(review) => review
                .pending(&local_approver())
                .await?
                .iter()
                .map(|one| Ok(one.summary().to_json()?))
                .collect(),
        }
    }

    async fn approval(&self, id: &str) -> anyhow::Result<Json> {
        match self {
            Self::Remote(remote) => remote.send(&path("approvals", id)?, None).await,
            Self::Local(review) => Ok(review.approval(&local_approver(), id).await?.to_object().to_json()?),
        }
    }

    async fn answer(&self, id: &str, verdict: Verdict, digest: &str) -> anyhow::Result<Json> {
        match self {
            Self::Remote(remote) => {
                let word = if verdict == Verdict::Approve { "approve" } else { "deny" };
                remote
                    .send(
                        &path("approvals", id)?,
                        Some(Object::new().with("verdict", word).with("digest", digest.to_owned())),
                    )
                    .await
            }
            Self::Local(review) => {
                Ok(review.answer(&local_approver(), id, verdict, digest).await?.to_object().to_json()?)
            }
        }
    }
}

fn list(pending: &[Json]) -> anyhow::Result<()> {
    if pending.is_empty() {
        show("Nothing is waiting.")?;
    }
    for approval in pending {
        let [id, user, tenant, tool] =
            ["id", "user", "tenant", "tool"].map(|key| field(approval.node(), key));
        let codes =
            Vec::from_iter(items(approval, "reasons").iter().map(|reason| field(reason.node(), "code")));
        show(&format!("{id}  {tool} for {user} of {tenant}: {}", codes.join(", ")))?;
    }
    Ok(())
}

fn describe(approval: Node<'_>) -> std::io::Result<()> {
    let call = ["id", "status", "user", "tenant", "tool", "upstream", "tier", "resources", "destinations"];
    show_fields(approval, &call)?;
    let mut reasons = approval.get("reasons").into_iter().flat_map(Node::items);
    reasons.try_for_each(|reason| show_line("because", &field(reason, "detail")))?;
    show_line("origin", &remit_gateway::origin_text(&field(approval, "origin")))?;
    show_fields(approval, &["expires_at", "digest"])?;
    show(&format!("arguments    {}", approval.get("arguments").map(Node::pretty).unwrap_or_default()))
}
