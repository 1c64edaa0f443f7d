//! `remit test`.

mod hostile;
mod kinds;
mod mistakes;
mod playing;
pub mod project;
mod recorded;
