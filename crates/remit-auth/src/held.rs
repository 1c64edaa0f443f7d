//! Telling the scrubber of each secret and token, before it is used.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use remit_core::Millis;
use remit_scrub::Scrubber;
use url::Url;

use crate::now;

/// A value is held again whenever it is read or lent, so what is in use never lapses.
const LONGEST: Millis = 24 * 3_600_000;
/// For clocks that differ, and calls that are still running.
const GRACE: Duration = Duration::from_secs(300);
/// A shorter part of a secret may be an ordinary word.
const SHORTEST_PART: usize = 16;
/// Of a connection string. Their values stand in honest calls and results.
const PUBLIC_SETTINGS: [&str; 8] = [
    "host",
    "hostaddr",
    "dbname",
    "user",
    "application_name",
    "options",
    "sslrootcert",
    "target_session_attrs",
];

pub(crate) fn hold_token(token: &str, expires_at: Millis) {
    let left = expires_at.saturating_sub(now()).clamp(0, LONGEST);
    Scrubber::of_process().hold_for(&token.into(), Duration::from_millis(left.unsigned_abs()) + GRACE);
}

/// Also the parts that a server may quote alone, as of `Token abc`, `id=abc; other=def` or a connection string.
pub(crate) fn hold_secret(secret: &str) {
    let hold = |part: &str| hold_token(part, Millis::MAX);
    hold(secret);
    let Some(url) = Url::parse(secret).ok().filter(Url::has_host) else {
        return secret.split([' ', ';']).flat_map(secret_parts).for_each(hold);
    };
    url.password().into_iter().for_each(|it| hold(&percent_decode_str(it).decode_utf8_lossy()));
    url.query_pairs().filter(|(name, _)| name == "password").for_each(|(_, value)| hold(&value));
}

fn secret_parts(setting: &str) -> Vec<&str> {
    match setting.split_once('=') {
        Some(("password", value)) => vec![value.trim_matches('\'')],
        Some((name, _)) if PUBLIC_SETTINGS.contains(&name) => Vec::new(),
        _ => setting.split('=').filter(|part| part.len() >= SHORTEST_PART).collect(),
    }
}
