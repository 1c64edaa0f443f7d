//! A change to a file, in the audit record. People read it masked, and `undo` needs its true bytes.

use std::borrow::Cow;

use remit_auth::RootKey;
use remit_json::{Json, Limits, Object};
use remit_scrub::{Masking, Scrubber};

const SEALED: &str = "sealed";

fn purpose(decision: &str) -> String {
    format!("change {decision}")
}

/// The change itself if it has nothing to mask. Otherwise the masked form, with the whole encrypted in it.
pub(crate) fn recorded(change: String, decision: &str, key: &RootKey) -> String {
    let Cow::Owned(masked) = Scrubber::of_process().text(&change, Masking::ALL) else { return change };
    let mut shown =
        Json::parse(masked, Limits::OWN).map(|masked| Object::copy_of(masked.node())).unwrap_or_default();
    // The file's hash would confirm a guess at what is masked.
    shown.remove("digest");
    // In hex, which no later scrubbing can take for a token.
    shown.with_some(SEALED, key.seal(&purpose(decision), change.into_bytes()).map(hex::encode)).to_string()
}

/// `None` if it was sealed under another key.
pub(crate) fn opened(recorded: &str, decision: &str, key: &RootKey) -> Option<String> {
    match Json::parse(recorded, Limits::OWN).ok()?.node().get_str(SEALED) {
        None => Some(recorded.to_owned()),
        Some(sealed) => String::from_utf8(key.open(&purpose(decision), hex::decode(&*sealed).ok()?)?).ok(),
    }
}
