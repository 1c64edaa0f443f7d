//! The sandbox.

#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
pub struct SandboxConfig {}
