//! `remit operations`.

use anyhow::ensure;
use clap::{Args, Subcommand, ValueEnum};
use remit_gateway::{Resolution, Shown};
use remit_json::{Json, Object};

use super::desk::{Desk, Whereabouts, field, items, path};
use super::inbox::{describe, expect_status, fate, list, quoting};
use super::{confirm, local_approver, show};
use crate::http::views;

#[derive(Args)]
pub struct Operations {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Subcommand)]
enum Action {
    /// The effects whose outcome is unknown.
    List,
    /// Any operation, whole.
    Show { id: String },
    /// Say what became of an unknown one, having looked at its upstream.
    Resolve {
        id: String,
        finding: Finding,
        /// With --url: the digest that `show` printed, in place of the question.
        #[arg(long)]
        digest: Option<String>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Finding {
    /// It took effect.
    Happened,
    /// It did not, and is to run again.
    Retry,
    /// It did not, and is not wanted.
    Abandon,
}

impl Finding {
    /// For the library, for the API and for the person.
    fn forms(self) -> (Resolution, &'static str, &'static str) {
        match self {
            Self::Happened => (Resolution::Happened, "happened", "Did this call take effect?"),
            Self::Retry => {
                (Resolution::Retry, "retry", "Did this call have no effect, so that it may run again?")
            }
            Self::Abandon => {
                (Resolution::Abandon, "abandon", "Did this call have no effect, and is it unwanted?")
            }
        }
    }
}

impl Operations {
    pub async fn run(self) -> anyhow::Result<()> {
        let desk = self.whereabouts.open().await?;
        let (id, finding, digest) = match self.action.unwrap_or(Action::List) {
            Action::List => {
                return list(&items(&desk.unknown().await?, "operations"), "No outcome is unknown.");
            }
            Action::Show { id } => return describe(&desk.operation(&id).await?),
            Action::Resolve { id, finding, digest } => (id, finding, digest),
        };
        let (resolution, word, question) = finding.forms();
        let shown = match digest {
            Some(digest) => {
                ensure!(matches!(desk, Desk::Remote(_)), "--digest needs --url and an approver key");
                Shown { id, digest }
            }
            None => {
                let operation = desk.operation(&id).await?;
                expect_status(&operation, "operation", "unknown")?;
                describe(&operation)?;
                confirm(question, "a script can use --url and --digest")?;
                quoting(&operation, None)
            }
        };
        let resolved = match &desk {
            Desk::Remote(remote) => {
                let body = Object::new().with("resolution", word).with("digest", shown.digest);
                remote.send(&path("operations", &shown.id)?, Some(body)).await?
            }
            Desk::Local(review) => {
                review.resolve(&local_approver(), &shown, resolution).await?.summary().to_json()?
            }
        };
        Ok(show(match finding {
            Finding::Happened => "Recorded. A repeat is told that it has run.",
            Finding::Retry => fate(&field(resolved.node(), "status")),
            Finding::Abandon => "Recorded. A repeat is a new call.",
        })?)
    }
}

impl Desk {
    async fn unknown(&self) -> anyhow::Result<Json> {
        match self {
            Self::Remote(remote) => remote.send("/v1/operations", None).await,
            Self::Local(review) => {
                Ok(views::summaries("operations", &review.unknown(&local_approver()).await?).to_json()?)
            }
        }
    }

    async fn operation(&self, id: &str) -> anyhow::Result<Json> {
        match self {
            Self::Remote(remote) => remote.send(&path("operations", id)?, None).await,
            Self::Local(review) => {
                Ok(views::whole(&review.operation(&local_approver(), id).await?).to_json()?)
            }
        }
    }
}
