//! Remit's decision, with no I/O, no clock and no async.
//!
//! To read it in order:
//!
//! 1. [`Rules`] are the operator's [`Contract`]s and Cedar policy, checked against each other.
//! 2. A [`Tool`] is an upstream's [`Definition`] joined to its contract.
//! 3. A [`Call`] is the model's proposal, validated, with each value parsed as its [`Kind`].
//! 4. [`decide`] weighs a call for a [`Subject`] and a [`TaskState`], and gives a [`Decision`].
//! 5. A [`Permit`] turns into the [`Order`] that is sent, and the [`Receipt`] that filters the result.
//! 6. The result's [`Reading`] tightens the [`TaskState`], and only then does the model get it.

mod call;
mod clearance;
mod contract;
mod decide;
mod denial;
mod digest;
mod flow;
mod kind;
mod lookups;
mod offer;
mod order;
mod permit;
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

pub use call::{Call, Completion, MOST_RESOURCES, Value, Vetting, brief};
pub use clearance::{Basis, Clearance, Versions};
pub use contract::{
    Argument, Case, Condition, Contract, Cursor, Errors, Guard, Nested, PersonalData, ResultTerms, Role,
    Runs, Scalar, Shape, Source, Tier,
};
pub use decide::{Decision, Situation, decide, decide_and_trail, trail};
pub use denial::{Cause, Denial, NOT_AVAILABLE};
pub use digest::digest;
pub use flow::{
    AudienceEntry, Backing, Concern, FlowSettings, Footprint, GrantTerms, Grants, Issuer, LabelCase, Labels,
    Mark, MarkKey, Member, Mode, NamedValue, OutsideRead, Provenance, Reader, Readers, Reading, Sensitivity,
    Spend, Suspicion, TenantMarks, Trail, Trust, Vouch, glob, url_pattern_parts,
};
pub use kind::Kind;
pub use lookups::Facts;
pub use offer::offer;
pub use order::{Order, Request};
pub use permit::{Ground, Permit, Write};
pub use policy::{Answerer, ApprovalPolicy, Asked, Consent, Subject};
pub use principal::{Attribute, AttributeType, Principal, PrincipalType};
pub use problem::{Place, Problem, nearest};
pub use rate::{Allowance, Rate};
pub use release::{CUT_SHORT, Listings, META_PREFIX, Receipt, Released, SourceTag, text_block, text_result};
pub use resource::{Lookup, LookupArgument, Resource, ResourcePattern, ResourceType};
pub use rules::{Declared, Rules, Surface, UpstreamTerms, clash};
pub use syntax::{Period, Pointer, Step, Template};
pub use task::{Ending, TaskState, View};
pub use tool::{Definition, Tool};

/// Milliseconds since the Unix epoch, or between two such times.
pub type Millis = i64;
