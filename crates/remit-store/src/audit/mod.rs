//! The audit record: one hash chain for each process, each tied to the chain before.
//!
//! With numbers as 8 big-endian bytes and links as their 32 bytes:
//!
//! ```text
//! link(0) = SHA-256("remit audit chain" ‖ chain ‖ tie position ‖ tie link)
//! link(n) = SHA-256(link(n - 1) ‖ n ‖ SHA-256(the record's JSON text))
//! ```
//!
//! The tie is the head that the previous chain had when this one started, and all zeros for the
//! first. A link covers a hash of the record, so the text can be erased and the chain still checked.

mod chain;
mod facets;
pub(crate) mod index;
mod query;
mod record;
mod rows;
mod verify;

pub(crate) use chain::Chain;
pub use facets::{Measure, Only};
pub use index::tallies::Tallies;
pub use query::{Bookmark, Effort, Filter, LONGEST_PAGE, Order, Page, Summary, Tail, parse_time};
pub(crate) use record::Line;
pub use record::Record;
pub(crate) use verify::verify;
pub use verify::{Break, Fault, Verdict};
