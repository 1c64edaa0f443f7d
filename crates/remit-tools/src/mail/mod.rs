//! A tool that sends plain-text mail from one fixed address, over SMTP.

mod letter;
mod relay;

use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use remit_core::{Cause, Denial, Period, Problem, Tier, Vetting};
use remit_json::Node;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use self::letter::Stationery;
use self::relay::Relay;
use crate::{Fault, Invocation, Output, OwnFiles, Secret, Setting, ToolSpec, Toolbox};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SmtpConfig {
    /// `HOST:PORT`.
    pub server: String,
    #[serde(default)]
    pub tls: SmtpTls,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub ca: Option<PathBuf>,
    /// The name to log in with. It goes with `password`.
    pub user: Option<String>,
    pub password: Option<Secret>,
    /// The sender of every mail, such as `Support <help@example.com>`.
    pub from: String,
    /// A recipient needs no voucher if a record that the task read lists them as its reader.
    #[serde(default)]
    pub reply: bool,
    /// The most recipients of one mail. By default, 10.
    pub max_recipients: Option<NonZeroU16>,
    /// The most bytes in a body. By default, 256 KiB.
    pub max_bytes: Option<NonZeroU32>,
    /// How long one mail may take. By default, 30s.
    pub timeout: Option<Period>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SmtpTls {
    /// The server must offer STARTTLS, as on port 587.
    #[default]
    Starttls,
    /// TLS from the first byte, as on port 465.
    Implicit,
    /// Plain text, to a loopback address only.
    None,
}

struct Mail {
    stationery: Stationery,
    relay: Relay,
    tool: ToolSpec,
}

impl SmtpConfig {
    pub fn build(&self, setting: &Setting<'_>) -> Result<Arc<dyn Toolbox>, Problem> {
        let stationery = Stationery::new(self)?;
        let description = "Send a mail in plain text. Each address is bare, like name@example.com.";
        let tool = ToolSpec::new("send_email", description, stationery.schema()).with_contract(json!({
            "tier": 2,
            "args": {
                "to": { "role": "destination", "kind": "email", "reply": self.reply },
                "cc": { "role": "destination", "kind": "email", "reply": self.reply, "list": true },
                "subject": { "role": "content" },
                "body": { "role": "content" },
            },
            // None of the server's words are in it.
            "result": { "trust": "trusted", "audience": ["everyone"] },
        }))?;
        Ok(Arc::new(Mail { stationery, relay: Relay::new(self, setting)?, tool }))
    }
}

impl Toolbox for Mail {
    fn tools(&self) -> Vec<ToolSpec> {
        vec![self.tool.clone()]
    }

    /// Longer than the relay's own limit, since only the relay knows whether it began to send.
    fn patience(&self) -> Duration {
        self.relay.timeout.duration() + Duration::from_secs(5)
    }

    fn vet(&self, _: &str, arguments: Node<'_>, _: &OwnFiles) -> Result<Vetting, Denial> {
        let letter = self.stationery.read(arguments);
        letter.map(|_| Vetting::default()).map_err(|mistake| Cause::BadArguments.because(mistake))
    }

    fn run<'a>(&'a self, call: Invocation<'a>) -> BoxFuture<'a, Result<Output, Fault>> {
        Box::pin(async move {
            // Below tier 2 no grant is spent, and a look-up is not decided at all.
            if call.tier < Tier::Shared {
                return Err(Fault::Refused("Mail is sent only at tier 2 or 3".into()));
            }
            let letter = self.stationery.read(call.arguments.node()).map_err(Fault::Refused)?;
            self.relay
                .send(&self.stationery.write(letter, call.operation).map_err(Fault::Refused)?, call.lender)
                .await
        })
    }
}
