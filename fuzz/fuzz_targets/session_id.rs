//! A session id is read only as it was written, and only for its owner.
#![no_main]

use remit_mcp::server::session_id::{read, write};
use remit_mcp::wire::Revision;
use remit_mcp::{Abilities, QuestionKind};

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(read("ann", text), None);
    let abilities = Abilities::of(&QuestionKind::ALL[..text.len() % 4]);
    let id = write(text, Revision::LAST_LEGACY, &abilities);
    assert_eq!(read(text, &id), Some((Revision::LAST_LEGACY, abilities)));
    assert_eq!(read(&format!("{text}."), &id), None);
    assert_eq!(read(text, &format!("{id}{text}")).is_some(), text.is_empty());
});
