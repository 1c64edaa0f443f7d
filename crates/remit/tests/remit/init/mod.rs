//! `remit init`.
