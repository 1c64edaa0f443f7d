//! Retention and `remit forget`.
