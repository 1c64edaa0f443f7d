//! The password in a connection string: `scheme://user:password@host`.

use super::placeholders::is_placeholder;
use super::{Finding, Look, Places};

pub(super) fn find(text: &[u8], at_signs: &Places, found: &mut Vec<Finding>) {
    let is_in_authority =
        |byte: u8| !matches!(byte, 0..=b' ' | b'/' | b'\\' | b'"' | b'\'' | b'`' | b'<' | b'>');
    let mut done = 0;
    for at in at_signs.iter() {
        if at < done {
            continue;
        }
        let start = text.run_start(at, at - done, is_in_authority);
        if !text.part(0..start).ends_with(b"://") {
            done = at + 1;
            continue;
        }
        done = text.run_end(at, usize::MAX, is_in_authority);
        // People leave an `@` in a password unescaped, and drivers take the last.
        let end = start + memchr::memrchr(b'@', text.part(start..done)).unwrap_or(0);
        let Some(colon) = memchr::memchr(b':', text.part(start..end)).map(|colon| start + colon) else {
            continue;
        };
        let (user, password) = (text.part(start..colon), text.part(colon + 1..end));
        let is_port = password.run_end(0, 5, |byte| byte.is_ascii_digit()) > 1
            && password.iter().find(|byte| !byte.is_ascii_digit()).is_some_and(|next| b"?#,;".contains(next));
        let is_name = user.iter().all(|byte| !b"?#[,".contains(byte));
        if password.len() >= 4 && password != user && is_name && !is_port && !is_placeholder(password) {
            found.push(Finding::guessed(colon + 1..end, "password"));
        }
    }
}
