//! The audit record: one hash chain for each process, each tied to the chain before.
//!
//! With numbers as 8 big-endian bytes and links as their 32 bytes:
//!
//! ```text
//! link(0) = SHA-256("remit audit chain" ‖ chain ‖ tie position ‖ tie link)
//! link(n) = SHA-256(link(n - 1) ‖ n ‖ leaf ‖ "salted")
//! link(n) = SHA-256(link(n - 1) ‖ n ‖ SHA-256(the record's JSON text))    for a record with no salt
//! ```
//!
//! The tie is the head that the previous chain had when this one started, and all zeros for the
//! first. `leaf.rs` defines the leaf, which can be computed from what erasure leaves of a record.

mod chain;
mod checkpoint;
mod erase;
mod facets;
pub(crate) mod index;
mod leaf;
mod query;
mod record;
mod rows;
mod tombstones;
mod verify;

pub(crate) use chain::Chain;
pub use checkpoint::{BadCheckpoint, Checkpoint, Heads, PublicKey, SigningKey};
pub use erase::{Pass, Placed};
pub use facets::{Measure, Only};
pub use index::tallies::Tallies;
pub use leaf::Extent;
use leaf::Leaf;
pub use query::{Bookmark, Effort, Filter, LONGEST_PAGE, Order, Page, Summary, Tail, parse_time};
pub(crate) use record::Line;
pub use record::Record;
pub use tombstones::Tombstone;
pub(crate) use tombstones::Tombstones;
pub use verify::{Break, Fault, Progress, Tally, Verdict};
