//! `remit test`.
