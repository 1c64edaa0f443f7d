//! Not built yet.

#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
pub struct SmtpConfig {}

impl SmtpConfig {
    pub fn build(
        &self,
        _: &crate::Setting<'_>,
    ) -> Result<std::sync::Arc<dyn crate::Toolbox>, remit_core::Problem> {
        Err(remit_core::Problem::new("not built yet"))
    }
}
