//! `remit approvals`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use remit_gateway::{Review, Verdict, visible};
use remit_json::{Json, Node, Object};

use super::remote::Remote;
use super::{DataDir, confirm, local_approver, show, variable};

const KEY_VARIABLE: &str = "REMIT_APPROVER_KEY";

#[derive(Args)]
pub struct Approvals {
    #[command(subcommand)]
    action: Option<Action>,
    /// A running gateway, with your key in REMIT_APPROVER_KEY. With neither this nor --data-dir:
    /// $REMIT_URL if it is set, and else the usual data folder.
    #[arg(long, global = true, conflicts_with = "data_dir")]
    url: Option<hyper::Uri>,
    /// With --url: certificate authorities to trust beside the system's, in PEM.
    #[arg(long, global = true, value_name = "FILE")]
    ca: Option<PathBuf>,
    #[command(flatten)]
    data: DataDir,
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

enum Desk {
    Remote(Box<Remote>),
    Local(Review),
}

impl Approvals {
    /// Either flag comes before the environment.
    fn url(&self) -> anyhow::Result<Option<hyper::Uri>> {
        match variable("REMIT_URL") {
            Some(url) if self.url.is_none() && self.data.data_dir.is_none() => {
                Ok(Some(url.to_string_lossy().parse().context("REMIT_URL is not a URL")?))
            }
            _ => Ok(self.url.clone()),
        }
    }

    pub async fn run(self) -> anyhow::Result<()> {
        let url = self.url()?;
        let desk = match &url {
            Some(url) => Desk::Remote(Box::new(connect(url, self.ca.as_deref())?)),
            None => Desk::Local(Review::new(self.data.store().await?)),
        };
        let (id, verdict, digest) = match self.action.unwrap_or(Action::List) {
            Action::List => return list(&desk.pending().await?),
            Action::Show { id } => return Ok(describe(desk.approval(&id).await?.node())?),
            Action::Approve { id, digest: Some(digest) } => {
                ensure!(url.is_some(), "--digest needs --url and an approver key");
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

fn connect(url: &hyper::Uri, ca: Option<&Path>) -> anyhow::Result<Remote> {
    let key = variable(KEY_VARIABLE).with_context(|| format!("set {KEY_VARIABLE} to your approver key"))?;
    let read = |path: &Path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    Remote::new(url, ca.map(read).transpose()?.as_deref(), &key.to_string_lossy())
}

impl Desk {
    async fn pending(&self) -> anyhow::Result<Vec<Json>> {
        match self {
            Self::Remote(remote) => {
                let listed = remote.send("/v1/approvals", None).await?;
                Ok(listed.get("approvals").into_iter().flat_map(Node::items).map(Node::to_json).collect())
            }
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
            Self::Remote(remote) => remote.send(&path(id)?, None).await,
            Self::Local(review) => Ok(review.approval(&local_approver(), id).await?.to_object().to_json()?),
        }
    }

    async fn answer(&self, id: &str, verdict: Verdict, digest: &str) -> anyhow::Result<Json> {
        match self {
            Self::Remote(remote) => {
                let word = if verdict == Verdict::Approve { "approve" } else { "deny" };
                remote
                    .send(
                        &path(id)?,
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

fn path(id: &str) -> anyhow::Result<String> {
    ensure!(
        !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        "`{}` is not an approval's id",
        visible(id)
    );
    Ok(format!("/v1/approvals/{id}"))
}

/// A string or a list of strings, on one line, so that no value can pass for another field.
fn field(approval: Node<'_>, key: &str) -> String {
    let values = approval.get(key).into_iter().flat_map(|value| value.items().chain([value]));
    let texts = values.filter_map(|value| value.get("detail").unwrap_or(value).scalar());
    visible(&texts.collect::<Vec<_>>().join("; "))
}

fn list(pending: &[Json]) -> anyhow::Result<()> {
    if pending.is_empty() {
        show("Nothing is waiting.")?;
    }
    for approval in pending.iter().map(Json::node) {
        let [id, user, tenant, tool, reasons] =
            ["id", "user", "tenant", "tool", "reasons"].map(|key| field(approval, key));
        show(&format!("{id}  {tool} for {user} of {tenant}: {reasons}"))?;
    }
    Ok(())
}

fn describe(approval: Node<'_>) -> std::io::Result<()> {
    let keys = [
        "id",
        "status",
        "user",
        "tenant",
        "tool",
        "upstream",
        "tier",
        "resources",
        "destinations",
        "reasons",
        "origin",
        "expires_at",
        "digest",
    ];
    for (key, value) in keys
        .map(|key| (key.replace('_', " "), field(approval, key)))
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
    {
        show(&format!("{key:<13}{value}"))?;
    }
    show(&format!("arguments    {}", approval.get("arguments").map(Node::pretty).unwrap_or_default()))
}
