//! The shapes of answers. Answers are written as `Object`s, so that numbers keep their digits; these
//! types describe them, and the tests hold real answers against the description.
#![expect(dead_code, reason = "only their schemas are used")]

use remit_gateway::{GrantTerms, View};
use schemars::JsonSchema;
use serde_json::{Map, Value};

pub type AnyObject = Map<String, Value>;

#[derive(JsonSchema)]
#[schemars(inline, extend("format" = "date-time"))]
struct Time(String);

#[derive(JsonSchema)]
pub struct Refusal {
    error: String,
}

#[derive(JsonSchema)]
pub struct Health {
    #[schemars(extend("enum" = ["alive", "ready"]))]
    status: String,
    /// `enforce` or `observe`.
    flow: Option<String>,
}

#[derive(JsonSchema)]
pub struct OpenedTask {
    id: String,
    /// Shown once.
    token: String,
    expires_at: Time,
    warnings: Option<Vec<String>>,
}

#[derive(JsonSchema)]
pub struct AcceptedEvent {
    /// Its id in the audit record.
    id: String,
    /// For a `read` with text: what to show the model.
    text: Option<String>,
    warnings: Option<Vec<String>>,
}

/// In a list it has `created_at`, and no grants or labels.
#[derive(JsonSchema)]
pub struct Task {
    id: String,
    #[schemars(extend("enum" = ["open", "closed", "revoked", "parent_ended"]))]
    status: String,
    user: String,
    tenant: String,
    view: View,
    parent: Option<String>,
    created_at: Option<Time>,
    /// Whether it has read untrusted content.
    exposed: bool,
    exposed_by: Option<String>,
    /// Its highest score from a detector, if that is above 0.
    suspicion: Option<u8>,
    holds: Option<Vec<Holding>>,
    /// Each grant's terms, whom it is `from`, and the calls `used`.
    grants: Option<Vec<AnyObject>>,
}

#[derive(JsonSchema)]
pub struct Tasks {
    tasks: Vec<Task>,
}

/// Data that was read, and who may have it.
#[derive(JsonSchema)]
struct Holding {
    sensitivity: String,
    audience: Vec<String>,
    from: String,
}

#[derive(JsonSchema)]
pub struct Tools {
    /// In the format that was asked for.
    tools: Vec<AnyObject>,
    /// The names of those that the host runs itself, after a check.
    host_run: Vec<String>,
}

#[derive(JsonSchema)]
pub struct Outcome {
    /// `done`: it ran. `failed`: its upstream answered with a protocol error.
    #[schemars(extend("enum" = ["done", "failed", "denied", "awaiting_approval", "unavailable"]))]
    outcome: String,
    /// Why Remit stopped it.
    code: Option<String>,
    /// The id of the decision that stopped it.
    decision: Option<String>,
    /// The id of the operation that waits for a person.
    approval: Option<String>,
    is_error: bool,
    /// What to hand to the model, whatever the outcome.
    text: String,
    /// The MCP result.
    result: AnyObject,
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub enum Checked {
    Run(Cleared),
    Answer(Outcome),
}

/// Leave to run one call, once.
#[derive(JsonSchema)]
pub struct Cleared {
    #[schemars(extend("const" = "cleared"))]
    outcome: String,
    /// To report under. It also serves as an idempotency key.
    operation: String,
    /// Exactly what to run it with.
    arguments: AnyObject,
    /// The version of its target that the decision saw.
    version: Option<String>,
    /// With no report by then, its outcome counts as unknown.
    report_by: Time,
}

/// A call that has an effect or needs a person.
#[derive(JsonSchema)]
pub struct Operation {
    id: String,
    #[schemars(extend("enum" = [
        "pending", "approved", "denied", "running", "done", "unknown", "repeated", "expired", "refused", "not_run"
    ]))]
    status: String,
    user: String,
    tenant: String,
    task: String,
    tool: String,
    upstream: String,
    tier: u8,
    resources: Vec<String>,
    destinations: Vec<String>,
    /// Why a person is asked.
    reasons: Vec<Reason>,
    origin: String,
    decision: String,
    tool_version: Option<String>,
    /// The host's own id for it.
    operation_id: Option<String>,
    created_at: Time,
    expires_at: Time,
    note: Option<String>,
}

#[derive(JsonSchema)]
struct Reason {
    code: String,
    detail: String,
}

/// An operation as its host sees it.
#[derive(JsonSchema)]
pub struct HostedOperation {
    #[serde(flatten)]
    operation: Operation,
    /// Once it has run.
    answer: Option<Outcome>,
}

/// The exact call.
#[derive(JsonSchema)]
pub struct WholeOperation {
    #[serde(flatten)]
    operation: Operation,
    arguments: AnyObject,
    consequence: String,
    /// The call in plain text, safe to show to a person.
    text: String,
    /// A verdict or a resolution must quote it.
    digest: String,
    offers: Vec<Offer>,
}

/// A wider yes. To give it, approve with its digest.
#[derive(JsonSchema)]
struct Offer {
    #[schemars(extend("enum" = ["task", "project"]))]
    scope: String,
    rule: String,
    grant: GrantTerms,
    digest: String,
}

#[derive(JsonSchema)]
pub struct Approvals {
    approvals: Vec<Operation>,
    /// To send as `after`.
    next: String,
}

#[derive(JsonSchema)]
pub struct AnsweredBatch {
    approvals: Vec<Operation>,
}

#[derive(JsonSchema)]
pub struct Operations {
    operations: Vec<Operation>,
}

#[derive(JsonSchema)]
pub struct Revocations {
    revocations: Vec<Revocation>,
}

#[derive(JsonSchema)]
struct Revocation {
    #[schemars(extend("enum" = ["user", "tool", "host", "approver"]))]
    r#type: String,
    name: String,
    tenant: Option<String>,
    by: String,
    at: Time,
}

#[derive(JsonSchema)]
pub struct Revoked {
    /// How many waiting calls it withdrew.
    withdrawn: u64,
}

#[derive(JsonSchema)]
pub struct Rules {
    rules: Vec<Rule>,
}

/// A person's "always for this project".
#[derive(JsonSchema)]
struct Rule {
    id: String,
    rule: String,
    grant: GrantTerms,
    user: String,
    tenant: String,
    host: Option<String>,
    project: String,
    by: String,
    expires_at: Time,
}

#[derive(JsonSchema)]
pub struct Decision {
    /// The audit records of the decision, and of what followed from it.
    records: Vec<AnyObject>,
    /// The first record of each decision that it rests on.
    reads: Vec<AnyObject>,
}

#[derive(JsonSchema)]
pub struct Labels {
    labels: Vec<Label>,
}

#[derive(JsonSchema)]
struct Label {
    on: String,
    exposed_by: Option<String>,
    holds: Vec<Holding>,
}

#[derive(JsonSchema)]
pub struct ClearedLabels {
    cleared: String,
}
