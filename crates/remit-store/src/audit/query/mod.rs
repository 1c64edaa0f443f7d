//! Searching, summing up and following the audit record.

mod candidates;
mod filter;
mod search;
mod summary;
mod tail;

pub use filter::{Filter, parse_time};
pub use search::{Bookmark, LONGEST_PAGE, Order, Page};
pub use summary::{Effort, Summary};
pub use tail::Tail;
