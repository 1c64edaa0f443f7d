//! Secrets and personal data out; safe Markdown and HTML.
//!
//! ```
//! use remit_scrub::{Masking, Scrubber};
//!
//! let scrubber = Scrubber::new(b"the key for digests");
//! scrubber.hold(&"correct horse".into());
//! let shown = scrubber.text("login failed for correct%20horse", Masking::RESULTS);
//! assert!(shown.starts_with("login failed for [masked:secret:"));
//! ```

mod find;
mod held;
mod mask;
mod masking;
pub mod render;
mod restore;
mod scrubber;
pub mod setting;
mod stream;

pub use find::{Certainty, FORMATS, Finding, Format, checksum};
pub use held::{SHORTEST_SECRET, is_word};
pub use mask::masks;
pub use masking::{Masking, Personal};
pub use restore::Unrestorable;
pub use scrubber::{Scrubber, Unmaskable};
pub use stream::Stream;
