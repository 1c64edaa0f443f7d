//! Telling a secret from what manuals and tests write in its place.

use super::Look;
use super::look::has_word;

/// It says itself that it is no secret. Chance would not put one of these words in a real one.
pub(super) fn is_example(value: &[u8]) -> bool {
    const WORDS: [&str; 8] =
        ["example", "xxxxxxx", "placeholder", "redacted", "changeme", "your_", "your-", "*****"];
    // The end is enough: that is where a long token's signature is, and its start may be anything.
    let end = value.onward(value.len().saturating_sub(48));
    WORDS.iter().any(|word| has_word(end, word))
}

/// Somebody typed it: it counts up, repeats itself or says that it is for a test.
pub(super) fn is_made_up(value: &[u8]) -> bool {
    let end = value.onward(value.len().saturating_sub(32));
    let steps_by =
        |step: u8| end.windows(7).any(|run| run.is_sorted_by(|one, next| one.wrapping_add(step) == *next));
    steps_by(0) || steps_by(1) || ["dummy", "fixture"].iter().any(|word| has_word(end, word))
}

/// A variable, a template's gap or a mask.
pub(super) fn is_reference(value: &[u8]) -> bool {
    let is_variable = match (value.at(0), value.at(1)) {
        (b'$', b'{' | b'(') | (b'%', b'(' | b's') | (b'#', b'{') | (b'<' | b'{' | b'[' | b'(', _) => true,
        (b'$' | b'%' | b'@' | b':' | b'&' | b'*', _) => {
            let name = value.onward(1);
            name.iter().all(|byte| byte.is_ascii_alphabetic() || b"_%*".contains(byte))
                || name.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_')
        }
        _ => false,
    };
    is_variable || ["${", "{{", "...", "…", crate::mask::OPENING].iter().any(|gap| has_word(value, gap))
}

/// Only such words as stand for a password in a manual, with at most a short count after them.
pub(super) fn is_stock(value: &[u8]) -> bool {
    const WORDS: [&str; 44] = [
        "password",
        "passwd",
        "passphrase",
        "pass",
        "pwd",
        "pw",
        "secret",
        "token",
        "key",
        "api",
        "access",
        "auth",
        "my",
        "your",
        "some",
        "the",
        "new",
        "old",
        "test",
        "fake",
        "dummy",
        "sample",
        "invalid",
        "wrong",
        "user",
        "name",
        "here",
        "value",
        "string",
        "foo",
        "bar",
        "baz",
        "tiger",
        "guest",
        "admin",
        "root",
        "none",
        "null",
        "true",
        "false",
        "undefined",
        "required",
        "abc",
        "xxx",
    ];
    let mut rest = value;
    loop {
        rest = rest.onward(rest.run_end(0, 2, |byte| b"-_.".contains(&byte)));
        match WORDS.iter().find(|word| rest.part(0..word.len()).eq_ignore_ascii_case(word.as_bytes())) {
            Some(word) => rest = rest.onward(word.len()),
            None => return b"1234567890".starts_with(rest) || rest.len() == 1,
        }
    }
}

pub(super) fn is_placeholder(value: &[u8]) -> bool {
    is_reference(value) || is_stock(value) || is_example(value)
}

/// Whether it changes between digits, capitals and small letters more than names in code do.
pub(super) fn looks_random(value: &[u8]) -> bool {
    let is_change = |pair: &&[u8]| {
        let (one, next) = (pair.at(0), pair.at(1));
        one.is_ascii_alphanumeric()
            && next.is_ascii_alphanumeric()
            && (one.is_ascii_digit() != next.is_ascii_digit()
                || one.is_ascii_lowercase() && next.is_ascii_uppercase())
    };
    let changes = value.windows(2).filter(is_change).count();
    changes >= 3 && changes * if value.iter().any(u8::is_ascii_digit) { 8 } else { 5 } >= value.len()
}
