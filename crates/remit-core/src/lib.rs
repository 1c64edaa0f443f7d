//! Remit's decision, with no I/O, no clock and no async.
//!
//! To read it in order:
//!
//! 1. [`Rules`] are the operator's [`Contract`]s and Cedar policy, checked against each other.
//! 2. A [`Tool`] is an upstream's [`Definition`] joined to its contract.
//! 3. A [`Call`] is the model's proposal, validated, with each value parsed as its [`Kind`].
//! 4. [`decide`] weighs a call for a [`Subject`] and a [`TaskState`], and gives a [`Decision`].
//! 5. A [`Permit`] turns into the [`Order`] that is sent, and the [`Receipt`] that filters the result.

mod call;
mod contract;
mod decide;
mod denial;
mod digest;
mod kind;
mod label;
mod order;
mod policy;
mod principal;
mod problem;
mod rate;
mod release;
mod resource;
mod rules;
mod syntax;
mod task;
mod tool;

pub use call::{Call, Completion, MOST_RESOURCES, Value, brief};
pub use contract::{
    Argument, Case, Condition, Contract, Cursor, Errors, Nested, ResultTerms, Role, Runs, Scalar, Shape,
    Source, Tier,
};
pub use decide::{Concern, Decision, Permit, Situation, decide};
pub use denial::{Cause, Denial, NOT_AVAILABLE};
pub use digest::digest;
pub use kind::Kind;
pub use label::{AudienceEntry, Sensitivity, Trust};
pub use order::{Order, Request};
pub use policy::Subject;
pub use principal::{Attribute, AttributeType, Principal, PrincipalType};
pub use problem::{Place, Problem, nearest};
pub use rate::{Allowance, Rate};
pub use release::{Listings, META_PREFIX, Receipt, Released, text_block, text_result};
pub use resource::{Facts, Lookup, LookupArgument, Resource, ResourcePattern, ResourceType};
pub use rules::{Declared, Rules, Surface, UpstreamTerms, clash};
pub use syntax::{Period, Pointer, Template};
pub use task::{Grant, Spend, TaskState};
pub use tool::{Definition, Tool};

/// Milliseconds since the Unix epoch, or between two such times.
pub type Millis = i64;
