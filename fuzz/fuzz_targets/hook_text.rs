//! An agent's shell commands and patches.
#![no_main]
#![allow(dead_code, reason = "the modules are compiled alone, since their crate brings a database with it")]

#[path = "../../crates/remit-gateway/src/hooks/patch.rs"]
mod patch;
#[path = "../../crates/remit-gateway/src/hooks/words.rs"]
mod words;

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = words::rough_commands(text);
    for command in words::plain_commands(text).into_iter().flatten() {
        // A backslash is never plain, wherever it came from.
        if command.iter().all(|word| !word.contains('\\')) {
            let line = words::quoted(command.iter().map(String::as_str));
            assert_eq!(words::plain_commands(&line), Some(vec![command]));
        }
    }
    let with_header = format!("{text}\n*** Delete File: a\n");
    assert_eq!(patch::hunks(&with_header).last(), Some(&patch::Hunk::Delete { path: "a" }));
});
