//! Acting only on the version of a record that the decision saw (RFC 9110, section 13.1.1).

use http::HeaderValue;

use crate::Fault;

/// The member under which a look-up's result has the response's `ETag`.
pub(super) const ETAG_MEMBER: &str = "@etag";
const LONGEST: usize = 1024;

/// The value of `If-Match`.
pub(super) fn if_match(version: Option<&str>) -> Result<HeaderValue, Fault> {
    let version = version.ok_or_else(|| {
        Fault::Refused("This tool needs its record's version, and none is known. Nothing was done".into())
    })?;
    entity_tag(version).and_then(|tag| tag.try_into().ok()).ok_or_else(|| {
        Fault::Refused("The record's version cannot be sent as an entity tag. Nothing was done".into())
    })
}

pub(super) fn failed() -> Fault {
    Fault::Refused("The record has changed since it was checked, and nothing was done".into())
}

/// One that is a tag already stays as it is, even a weak one, which some APIs give and expect back.
fn entity_tag(version: &str) -> Option<String> {
    let quoted = version.strip_prefix("W/").unwrap_or(version).strip_prefix('"');
    let inside = quoted.and_then(|rest| rest.strip_suffix('"'));
    let opaque = inside.unwrap_or(version);
    // A lax server splits at commas and drops the quotes, and would then take `*` for any version.
    let fits = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\' | b',');
    let is_one_tag = (1..=LONGEST).contains(&opaque.len()) && opaque != "*" && opaque.bytes().all(fits);
    is_one_tag.then(|| if inside.is_some() { version.to_owned() } else { format!("\"{version}\"") })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::entity_tag;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn p7_a_version_is_one_entity_tag_or_none(version in r#"(W/)?"?[aW/1*,"é\\\r\n ]{0,4}"?"#) {
            if let Some(tag) = entity_tag(&version) {
                prop_assert!(regex::Regex::new(r#"^(W/)?"[!#-~]+"$"#).unwrap().is_match(&tag));
                prop_assert_eq!(entity_tag(&tag), Some(tag));
            }
        }
    }
}
