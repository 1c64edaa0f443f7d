use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FlowSettings {
    pub mode: Mode,
    /// Whether untrusted text reaches the model inside a tag that names its source.
    pub mark_sources: bool,
    /// Whether the model may grant itself calls with `remit_plan` while its task is clean.
    pub plan: bool,
    /// The most calls that all of a task's plans may add up to.
    pub plan_calls: u32,
}

impl Default for FlowSettings {
    fn default() -> Self {
        Self { mode: Mode::Enforce, mark_sources: true, plan: false, plan_calls: 20 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Enforce,
    /// Calls that the flow rule would stop run, and are recorded. Policy and tier 3 still hold.
    Observe,
}
