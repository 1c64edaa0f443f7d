//! Git's configuration: whatever stands before it, a setting on lines of its own is found.
#![no_main]

// The file stands alone, and its crate would bring every tool's dependencies.
#[path = "../../crates/remit-tools/src/files/git_config.rs"]
mod git_config;

libfuzzer_sys::fuzz_target!(|before: &[u8]| {
    let settings = git_config::git_settings(&[before, b"\n\n[core]\nhooksPath = run\n"].concat());
    let last = settings.last().expect("a setting");
    assert_eq!((last.key.as_str(), last.value.as_slice()), ("core.hookspath", &b"run"[..]));
});
