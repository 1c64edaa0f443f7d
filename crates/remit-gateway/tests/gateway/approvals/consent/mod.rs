//! What a person's yes covers, who may give it, and what takes it away.

mod approvers;
mod classes;
mod revoking;
mod versions;

use remit_gateway::{Approver, Error, Verdict};
use serde_json::{Value, json};

use crate::harness::{Answer, Rig, Tools, taking};

const MAIL: &str = r#"
[upstreams.app.tools.mail]
tier = 2
args.to = { role = "destination", kind = "email" }
args.cc = { role = "destination", kind = "email" }
args.body = { role = "content" }
result = { trust = "trusted", audience = ["everyone"] }
"#;

fn with_mail() -> Tools {
    Tools::effects().with("mail", taking(&["to", "cc", "body"]), |_| json!("mailed"))
}

fn to_bo(body: &str) -> Value {
    json!({ "to": "bo@partner.example", "body": body })
}

impl Rig {
    async fn shown(&self, waiting: &Answer) -> Value {
        self.approval(waiting).await.to_object().to_json().unwrap().node().to_value()
    }

    async fn offer(&self, waiting: &Answer, scope: &str) -> Option<Value> {
        let shown = self.shown(waiting).await;
        shown["offers"].as_array().unwrap().iter().find(|offer| offer["scope"] == scope).cloned()
    }

    /// Says yes with this reach: `call`, or that of an offer. Gives the status afterwards.
    async fn allow(&self, approver: &Approver, waiting: &Answer, scope: &str) -> Result<&'static str, Error> {
        let shown = if scope == "call" {
            self.shown(waiting).await
        } else {
            self.offer(waiting, scope).await.unwrap()
        };
        let digest = shown["digest"].as_str().unwrap();
        Ok(self.gateway.answer(approver, waiting.approval(), Verdict::Approve, digest).await?.status())
    }

    /// The reasons in the records that speak of an operation.
    async fn reasons(&self, waiting: &Answer) -> Vec<String> {
        let records = self.gateway.store().latest_records(1000).await.unwrap().into_iter();
        let own = records.filter(|record| record.operation.as_deref() == Some(waiting.approval()));
        own.map(|record| record.reason).collect()
    }

    async fn has_recorded(&self, waiting: &Answer, reason: &str) -> bool {
        self.reasons(waiting).await.iter().any(|recorded| recorded == reason)
    }
}
