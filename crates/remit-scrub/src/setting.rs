//! Whether the value of a variable, a header or an option is a secret, though it has no known format.

use crate::is_word;

/// Its name says so.
pub fn is_named_secret(name: &str, value: &str) -> bool {
    const SECRET: [&str; 12] = [
        "token",
        "secret",
        "pass",
        "password",
        "passwd",
        "passphrase",
        "authorization",
        "cookie",
        "apikey",
        "secretkey",
        "accesskey",
        "privatekey",
    ];
    // As often a project's key, a column, a mode or a file's name.
    const VAGUE: [&str; 5] = ["key", "pat", "credential", "credentials", "auth"];
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let ends_in = |words: &[&str]| words.iter().any(|word| name.ends_with(word));
    let is_words = value.split(['_', '-', '.', '/', ' ']).all(is_word);
    let is_path = ["/", "./", "~/"].iter().any(|start| value.starts_with(start)) && !is_opaque(value);
    (ends_in(&SECRET) || ends_in(&VAGUE) && !is_words) && !ends_in(&["bypass", "compat"]) && !is_path
}

/// It looks random, and its name does not say that it is an id or the like.
pub fn is_opaque_secret(name: &str, value: &str) -> bool {
    is_opaque(value) && !is_public(name)
}

fn is_opaque(value: &str) -> bool {
    let is_path = value.starts_with('/') && value.matches('/').count() * 16 > value.len();
    value.len() >= 20
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte))
        && value.bytes().filter(u8::is_ascii_digit).count() >= 3
        && !is_path
}

fn is_public(name: &str) -> bool {
    const ENDS: [&str; 12] = [
        "id", "ids", "name", "model", "version", "path", "dir", "project", "bucket", "tenant", "account",
        "commit",
    ];
    ENDS.iter().any(|end| name.to_ascii_lowercase().ends_with(end))
}
