//! Remit's pipeline, as a library.
//!
//! A [`Gateway`] holds the configuration, the upstreams and the store. A [`Host`] opens a task for a
//! signed-in user, and the task's token gives a [`Session`]. Every call on a session, whether it
//! comes over MCP or from [`Session::call`], takes the one path in `pipeline`.
//!
//! `examples/embed.rs` registers a function as a tool and calls it.

mod answering;
mod catalog;
mod config;
mod credentials;
mod detectors;
mod gateway;
mod hosting;
mod identity;
mod marks;
mod mcp;
mod operation;
mod outcome;
mod pins;
mod pipeline;
mod plain;
mod render;
mod review;
mod rulings;
mod sign_in;
mod tasks;
mod text;
mod upkeep;
mod upstream;
mod webhooks;
mod world;

pub mod console;
pub mod forgetting;
pub mod hooks;
pub mod packs;
pub mod records;
pub mod scenario;
pub mod survey;
pub mod telemetry;

pub(crate) use remit_auth::now;
pub use remit_auth::sign_in::{Refusal as SignInRefusal, Resource as ProtectedResource};
pub use remit_core::{
    Ending, GrantTerms, Millis, Mode, NamedValue, OutsideRead, Period, Principal, Problem, Surface, View,
};
pub use remit_json::{Draft, Json, Object};
pub use remit_store::{OperationState, Record, Store};

pub use config::{Config, ConfigError, Environment, Limits, Local, Server, StoreUrl, Tls};
pub use gateway::{Builder, Error, Gateway};
pub use hosting::{Checked, Cleared};
pub use identity::{Approver, Host, Keys};
pub use mcp::Listed;
pub use outcome::{NotRun, Outcome, Status};
pub use pins::{LOCK_FILE, Lock};
pub use pipeline::{Handover, Session};
pub use render::{AnswerFormat, ModelAnswer, Rendered};
pub use review::{
    Approval, CHANGED, Cursor, MOST_IN_BATCH, Marked, PinChange, Resolution, Review, Shown, Verdict,
    origin_text, rule_text,
};
pub use rulings::{ProjectRule, Revocable, Revocation};
pub use tasks::{Accepted, Event, NewTask, OpenedTask};
pub use text::{visible, visible_json};
pub use upstream::{Functions, Invocation};
pub(crate) use world::Shared;

/// A time in RFC 3339, in UTC.
pub fn format_time(at: Millis) -> String {
    jiff::Timestamp::from_millisecond(at).map_or_else(|_| at.to_string(), |time| time.to_string())
}
