//! `remit check`.
