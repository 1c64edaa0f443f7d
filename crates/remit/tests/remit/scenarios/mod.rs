//! `remit test`.

mod kinds;
mod mistakes;
mod playing;
pub mod project;
