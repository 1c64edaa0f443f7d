//! Strict JSON that keeps its bytes.
//!
//! What Remit reads is a [`Json`]: parsed once, with duplicate keys refused and every value still
//! pointing at its original text. What Remit writes is a [`Draft`], which splices such values in
//! unchanged. So `1.10` and `9007199254740993` arrive as they were sent, and no second parser ever
//! gets the chance to read a message differently.
//!
//! ```
//! use remit_json::{Json, Limits, Object};
//!
//! let call = Json::parse(r#"{"name": "pay", "amount": 1.10}"#, Limits::default())?;
//! let renamed = Object::copy_of(call.node()).with("name", "bank_pay");
//! assert_eq!(renamed.to_string(), r#"{"name":"bank_pay","amount":1.10}"#);
//! # Ok::<(), remit_json::Error>(())
//! ```

pub mod blocks;
mod draft;
mod node;
mod parse;
mod strings;

pub use draft::{Draft, Object};
pub use node::{Json, Node, Type};
pub use parse::{Error, Limits};
