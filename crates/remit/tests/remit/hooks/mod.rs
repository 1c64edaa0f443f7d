//! `remit hook`.
