//! How a call ends.

use remit_core::{META_PREFIX, text_result};
use remit_json::{Draft, Json, Limits, Object};
use remit_mcp::RpcError;
use remit_scrub::{Masking, Scrubber};

#[derive(Clone, Debug)]
#[must_use]
pub enum Outcome {
    /// It ran. This is its MCP result, filtered.
    Done(Object),
    /// It reached the upstream, which answered with a protocol error.
    Failed(RpcError),
    NotRun(NotRun),
}

/// A call that Remit stopped, as the model may know of it.
#[derive(Clone, Debug)]
pub struct NotRun {
    pub status: Status,
    /// The decision's id in the audit record.
    pub id: String,
    pub approval: Option<String>,
    /// Stable, for programs.
    pub code: &'static str,
    /// What the model can do instead.
    pub advice: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Denied,
    AwaitingApproval,
    /// An upstream or the store is down. It says nothing about permission.
    Unavailable,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::AwaitingApproval => "awaiting_approval",
            Self::Unavailable => "unavailable",
        }
    }
}

impl NotRun {
    /// Most clients show the model nothing but this, so it holds all that the model needs.
    pub fn text(&self) -> String {
        format!(
            "Remit: {} ({}). {} Decision {}.",
            self.status.as_str().replace('_', " "),
            self.code,
            self.advice,
            self.id
        )
    }

    fn meta(&self) -> Object {
        let decision = Object::new()
            .with("outcome", self.status.as_str())
            .with("id", self.id.clone())
            .with("code", self.code);
        Object::new()
            .with(format!("{META_PREFIX}decision"), decision.with_some("approval", self.approval.clone()))
    }

    pub(crate) fn as_tool_result(&self) -> Object {
        text_result(self.text()).with("isError", true).with("_meta", self.meta())
    }

    pub(crate) fn as_error(&self, code: i64) -> RpcError {
        RpcError::new(code, self.text()).with_data(self.meta())
    }
}

/// Whether an MCP result reports that its tool failed.
pub(crate) fn says_error(result: &Object) -> bool {
    result.get("isError").is_some_and(|flag| flag.to_bytes() == b"true")
}

impl Outcome {
    pub(crate) fn is_failure(&self) -> bool {
        match self {
            Self::Done(result) => says_error(result),
            Self::Failed(_) | Self::NotRun(_) => true,
        }
    }

    /// For a call that has run, in place of a result that is gone or may no longer be shown.
    pub(crate) fn ran_unseen(withheld: Option<&Self>) -> Self {
        let ending =
            if withheld.is_some_and(Self::is_failure) { "and failed" } else { "so do not repeat it" };
        let text = format!("Remit: this call has already run, {ending}. Its result is not available.");
        // A client checks a good result against the tool's output schema, which this could not meet.
        let decision = Object::new().with("outcome", "ran").with("code", "result_not_available");
        let meta = Object::new().with(format!("{META_PREFIX}decision"), decision);
        Self::Done(text_result(text).with("isError", true).with("_meta", meta))
    }

    /// The form in which an outcome waits for the agent, with the epoch whose labels cover it, if it needs
    /// any, and the version of the rules that let it through. `None` if it did not run.
    pub(crate) fn to_stored(&self, epoch: Option<u32>, rules: &str) -> Option<String> {
        let stored = match self {
            Self::Done(result) => Object::new().with("result", result.clone()),
            Self::Failed(error) => Object::new()
                .with("code", error.code)
                .with("message", error.message.clone())
                .with_some("data", error.data.clone()),
            Self::NotRun(_) => return None,
        };
        Some(stored.with_some("epoch", epoch.map(i64::from)).with("rules", rules.to_owned()).to_string())
    }

    /// `None` if it is of another epoch or, where `rules` are given, of other rules.
    pub(crate) fn from_stored(text: &str, epoch: u32, rules: Option<&str>) -> Option<Self> {
        // It may hold a secret that was not yet known when it was stored.
        let stored = Json::parse(&*Scrubber::of_process().text(text, Masking::SECRETS), Limits::OWN).ok()?;
        if stored.get("epoch").is_some_and(|then| then.as_i64() != Some(epoch.into()))
            || stored.node().get_str("rules").zip(rules).is_some_and(|(then, now)| then != now)
        {
            return None;
        }
        Some(match stored.get("result") {
            Some(result) => Self::Done(Object::copy_of(result)),
            None => Self::Failed(RpcError {
                code: stored.get("code")?.as_i64()?,
                message: stored.node().get_str("message")?.into_owned(),
                data: stored.get("data").map(Draft::from),
            }),
        })
    }
}
