//! Patterns, in which `*` stands for any run of characters within one part of a value.

use url::Position;

use crate::Kind;

/// Taking the first place at which each part fits never loses a match, so one pass is enough.
pub fn glob(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let rest = parts.next().and_then(|first| text.strip_prefix(first));
    match parts.next_back() {
        None => rest == Some(""),
        Some(last) => rest
            .and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
            .is_some_and(|rest| rest.ends_with(last)),
    }
}

/// Whether a value, in its normal form, fits a pattern.
pub(super) fn fits(kind: Kind, pattern: &str, normal: &str) -> bool {
    match kind {
        Kind::Email => address(&pattern.to_ascii_lowercase(), normal),
        Kind::Url => link(pattern, normal).unwrap_or(false),
        Kind::Name => stays_put(normal) && glob(&pattern.to_ascii_lowercase(), normal),
        Kind::Account => glob(&pattern.to_ascii_uppercase(), normal),
        _ => stays_put(normal) && glob(pattern, normal),
    }
}

/// A server that puts `fix/../main` into a path leaves `fix/*`.
fn stays_put(text: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    !decoded.split(['/', '\\']).any(|segment| segment == "..")
}

fn address(pattern: &str, normal: &str) -> bool {
    // Some mail servers pass `a%b.example@` and `b.example!a@` on to the other domain.
    !normal.contains(['%', '!']) && glob(pattern, normal)
}

/// The scheme, host and path that a pattern for links stands for.
pub fn url_pattern_parts(pattern: &str) -> [&str; 3] {
    let (scheme, rest) = pattern.split_once("://").unwrap_or(("https", pattern));
    let (host, path) = rest.find('/').and_then(|at| rest.split_at_checked(at)).unwrap_or((rest, "/"));
    [scheme, host, path]
}

/// Host and path are matched apart, so `*.example.com` cannot be met by `evil.test/.example.com`.
fn link(pattern: &str, normal: &str) -> Option<bool> {
    let url = crate::kind::url(normal)?;
    let [scheme, host, path] = url_pattern_parts(pattern);
    Some(
        scheme == url.scheme()
            && glob(&host.to_ascii_lowercase(), url.authority())
            && stays_put(url.path())
            && glob(path, &url[Position::BeforePath..]),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stays_within_its_part() {
        let fit = |kind: Kind, pattern, text| fits(kind, pattern, &kind.normalize(text).unwrap());
        assert!(fit(Kind::Url, "https://*.example.com/docs/*", "https://a.example.com/docs/x?y"));
        assert!(!fit(Kind::Url, "https://*.example.com/*", "https://evil.test/.example.com/"));
        assert!(!fit(Kind::Url, "example.com/docs/*", "https://example.com/docs/..%2fadmin"));
        assert!(!fit(Kind::Url, "example.com/*", "http://example.com/"));
        assert!(fit(Kind::Email, "*@Example.com", "Ann@example.com"));
        assert!(!fit(Kind::Email, "*@example.com", "ann%evil.test@example.com"));
        assert!(fit(Kind::Id, "fix/*", "fix/typo") && !fit(Kind::Id, "fix/*", "fix/../main"));
    }
}
