//! Memory, connections and time, shared out so that no tenant can take them all.
//!
//! A door finds its caller's [`Account`], waits for its turn and opens a [`Tab`] for the request.
//! Whatever then reads a message for that request pays for it first, through a [`Meter`]. Nothing ever
//! waits for memory, so nothing can deadlock on it: a charge is met at once or refused.
//!
//! Work with no tab, such as a call through the library, is not counted.

mod account;
mod aside;
mod body;
mod by_name;
mod pace;
mod share;
mod tab;

pub use account::{Account, Accounts, Limits, Party};
pub use aside::compute;
pub use body::{Unread, read_body};
pub use by_name::ByName;
pub use share::{Budget, Hold, Share, Spent};
pub use tab::{Meter, Tab, apart, carry, charge_nodes, charge_stored};
