//! Leaving a secret file out of a diff.
#![no_main]

#[path = "../../crates/remit-tools/src/files/diff.rs"]
mod diff;

libfuzzer_sys::fuzz_target!(|input: (&str, &str)| {
    let (before, secret) = input;
    assert_eq!(diff::without(before, |_| false), before);
    let lines = String::from_iter(secret.split('\n').map(|line| format!("+{line}\n")));
    let shown = |lines: &str| {
        let text = format!("{before}\ndiff --git a/.env b/.env\n@@ -0,0 +1 @@\n{lines}");
        diff::without(&text, |name| name.ends_with(".env"))
    };
    assert_eq!(shown(&lines), shown(""));
});
