//! What the web console needs of the gateway: its settings, and who is signed in.

mod config;
mod sessions;

pub use remit_auth::sign_in::{Attempt, Callback};

pub use self::config::{ConsoleConfig, Settings};
pub use self::sessions::{LINK_LIFE, SignedIn};
pub use crate::operation::Source;
pub use crate::review::{Explanation, Offered, Waiting};
pub use crate::text::marked;
