//! Tools that Remit runs itself, so that the path, address or query that was checked is the one used.
//!
//! Each kind has a part of `remit.toml`, from which it builds a [`Toolbox`]. To the gateway a toolbox
//! is one more upstream: its calls pass the same decision, and its results get labels.

pub mod api;
pub mod commands;
pub mod egress;
pub mod fetch;
pub mod files;
mod lender;
pub mod mail;
pub mod sandbox;
mod setting;
pub mod sql;
mod toolbox;
mod workspace;

pub use lender::{Kept, Lender, Lent, NoLender, Target, unbound};
pub use setting::{Binding, OwnFiles, Secret, Setting};
pub use toolbox::{Fault, Invocation, Output, ToolSpec, Toolbox};
pub use workspace::WorkspaceConfig;
