//! Not built yet.

#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
pub struct DatabaseConfig {}

impl DatabaseConfig {
    pub fn build(
        &self,
        _: &crate::Setting<'_>,
    ) -> Result<std::sync::Arc<dyn crate::Toolbox>, remit_core::Problem> {
        Err(remit_core::Problem::new("not built yet"))
    }
}
