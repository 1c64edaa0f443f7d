//! File tools.

mod rules;
pub use rules::{Class, PathRules};
use std::sync::Arc;
#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
pub struct Quotas {}
pub(crate) struct Files;
impl Files {
    pub fn new(_: &str, _: &crate::WorkspaceConfig, _: Arc<PathRules>) -> Result<Self, remit_core::Problem> {
        Ok(Self)
    }
    pub fn has(&self, _: &str) -> bool {
        false
    }
}
impl crate::Toolbox for Files {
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
