//! Commands.

use std::sync::Arc;
#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
pub struct CommandConfig {}
#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
pub struct ExecConfig {}
pub(crate) struct Commands;
impl Commands {
    pub fn new(
        _: &crate::Setting<'_>,
        _: &crate::WorkspaceConfig,
        _: Arc<crate::files::PathRules>,
    ) -> Result<Self, remit_core::Problem> {
        Ok(Self)
    }
}
impl crate::Toolbox for Commands {
    fn tools(&self) -> Vec<crate::ToolSpec> {
        Vec::new()
    }
    fn run<'a>(
        &'a self,
        _: crate::Invocation<'a>,
    ) -> futures_util::future::BoxFuture<'a, Result<crate::Output, crate::Fault>> {
        Box::pin(async { Err(crate::Fault::NotRun("not built yet".into())) })
    }
}
