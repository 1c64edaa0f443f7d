//! Remit as an OAuth client.

pub mod challenge;
pub(crate) mod discovery;
pub(crate) mod login;
pub(crate) mod stored;
pub(crate) mod token;
