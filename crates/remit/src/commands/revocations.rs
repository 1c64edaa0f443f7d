//! `remit revoke` and `remit restore`.

use clap::{Args, Subcommand};
use remit_gateway::{Revocable, visible};
use remit_json::{Json, Object};

use super::desk::{Desk, Whereabouts, field, items};
use super::{confirm, local_approver, show};
use crate::http::views;

#[derive(Args)]
pub struct Revocations {
    #[command(subcommand)]
    target: Option<Target>,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Subcommand)]
enum Target {
    /// A user, with all their tasks.
    User {
        name: String,
        /// The user of `remit stdio` is in `local`, unless the configuration says otherwise.
        #[arg(long)]
        tenant: String,
    },
    /// A tool, by the name that the model sees.
    Tool {
        name: String,
        /// By default, for every tenant.
        #[arg(long)]
        tenant: Option<String>,
    },
    /// A host's key, with every task that it opened.
    Host { name: String },
    /// An approver, with what they approved that has not run.
    Approver { name: String },
}

impl From<Target> for Revocable {
    fn from(target: Target) -> Self {
        match target {
            Target::User { name, tenant } => Self::User { name, tenant },
            Target::Tool { name, tenant } => Self::Tool { name, tenant },
            Target::Host { name } => Self::Host { name },
            Target::Approver { name } => Self::Approver { name },
        }
    }
}

impl Revocations {
    pub async fn revoke(self) -> anyhow::Result<()> {
        let desk = self.whereabouts.open().await?;
        let Some(what) = self.target.map(Revocable::from) else { return list(&desk).await };
        let name = name_of(what.noun(), what.name(), what.tenant());
        let is_unchecked =
            matches!((&desk, &what), (Desk::Local(_), Revocable::Tool { .. } | Revocable::Host { .. }));
        let revoked = match &desk {
            Desk::Remote(remote) => remote.send("/v1/revocations", Some(body(&what)?)).await?,
            Desk::Local(review) => views::revoked(review.revoke(&local_approver(), what).await?).to_json()?,
        };
        show(&format!(
            "Revoked the {name}. Waiting calls withdrawn: {}.",
            field(revoked.node(), "withdrawn")
        ))?;
        if is_unchecked {
            show(
                "Check the spelling: only a running gateway, through --url, can tell that the name exists.",
            )?;
        }
        Ok(())
    }

    pub async fn restore(self) -> anyhow::Result<()> {
        let desk = self.whereabouts.open().await?;
        let Some(what) = self.target.map(Revocable::from) else { return list(&desk).await };
        let name = name_of(what.noun(), what.name(), what.tenant());
        match &desk {
            Desk::Remote(remote) => drop(remote.send("/v1/revocations/lift", Some(body(&what)?)).await?),
            Desk::Local(review) => {
                confirm(&format!("Restore the {name}?"), "a script can use --url")?;
                review.restore(&local_approver(), what).await?;
            }
        }
        Ok(show(&format!("Restored the {name}. What the revocation ended stays ended."))?)
    }
}

fn body(what: &Revocable) -> anyhow::Result<Object> {
    Ok(Object::copy_of(Json::from_serialize(what)?.node()))
}

fn name_of(noun: &str, name: &str, tenant: Option<&str>) -> String {
    visible(&format!("{noun} {name}{}", tenant.map(|tenant| format!(" of {tenant}")).unwrap_or_default()))
}

async fn list(desk: &Desk) -> anyhow::Result<()> {
    let listed = match desk {
        Desk::Remote(remote) => remote.send("/v1/revocations", None).await?,
        Desk::Local(review) => views::revocations(review.revocations(&local_approver()).await?).to_json()?,
    };
    let revocations = items(&listed, "revocations");
    if revocations.is_empty() {
        show("Nothing is revoked.")?;
    }
    for revocation in revocations.iter().map(Json::node) {
        let [noun, name, at, by] = ["type", "name", "at", "by"].map(|key| field(revocation, key));
        let name = name_of(&noun, &name, revocation.get_str("tenant").as_deref());
        show(&format!("{at:.19}Z  {name}, by {by}"))?;
    }
    Ok(())
}
