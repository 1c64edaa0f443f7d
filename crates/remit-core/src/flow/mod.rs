//! The flow rule: what a task has read, what it was asked to do, and what may therefore leave.
//!
//! `readers` and `request` are the two questions. `reading` labels a result. The rest is what they
//! are asked in terms of.

mod audience;
mod checks;
mod circle;
mod concern;
mod grant;
mod knowledge;
mod labels;
mod links;
mod marks;
mod pattern;
mod places;
mod quotes;
mod readers;
mod reading;
mod recent;
mod request;
mod settings;
mod siblings;
mod suspicion;
mod typed;
mod vouchers;

pub(crate) use audience::Layer;
pub use audience::{AudienceEntry, LabelCase, Sensitivity, Trust};
pub use circle::{Member, Reader, Readers};
pub use concern::Concern;
pub(crate) use grant::Cover;
pub use grant::{GrantTerms, Grants, Issuer, Spend};
pub use knowledge::Trail;
pub(crate) use knowledge::{Choice, Knowledge};
pub(crate) use labels::Clause;
pub use labels::{Labels, Provenance};
pub(crate) use marks::keys_of_targets;
pub use marks::{Footprint, Mark, MarkKey, TenantMarks};
pub use pattern::{glob, url_pattern_parts};
pub(crate) use places::{Places, Widening};
pub use quotes::Backing;
pub(crate) use readers::Outflow;
pub use reading::{OutsideRead, Reading};
pub(crate) use reading::{Record, Scene};
pub(crate) use request::asked_for;
pub use settings::{FlowSettings, Mode};
pub(crate) use siblings::{Tells, compare_reads};
pub use suspicion::Suspicion;
pub(crate) use typed::{Mention, Typed};
pub(crate) use vouchers::Vouchers;
pub use vouchers::{NamedValue, Vouch};
