//! Deciding calls with no model and no effect.
