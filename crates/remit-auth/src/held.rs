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

pub(crate) fn hold_token(token: &str, expires_at: Millis) {
    let left = expires_at.saturating_sub(now()).clamp(0, LONGEST);
    Scrubber::of_process().hold_for(&token.into(), Duration::from_millis(left.unsigned_abs()) + GRACE);
}

/// Also the parts that a server may quote alone, as of `Token abc`, `id=abc; other=def` or a connection string.
pub(crate) fn hold_secret(secret: &str) {
    let url = Url::parse(secret).ok().filter(Url::has_host);
    let password = url.as_ref().and_then(Url::password).map(|it| percent_decode_str(it).decode_utf8_lossy());
    let parts = secret.split([' ', ';', '=']).filter(|part| url.is_none() && part.len() >= SHORTEST_PART);
    parts.chain(password.as_deref()).chain([secret]).for_each(|part| hold_token(part, Millis::MAX));
}
