//! Reading a resource's URI as arguments to its contract.

use percent_encoding::percent_decode_str;
use remit_json::{Json, Object};

use crate::Tool;

impl Tool {
    /// The values in the template's holes, if the URI fits it.
    pub fn match_uri(&self, uri: &str) -> Option<Json> {
        let template = self.template.as_ref()?;
        let parts = template.holes().iter().zip(template.split(uri)?);
        let values = parts.map(|(hole, part)| Some((hole.name.as_str(), decode(part, hole.wide)?)));
        Object::from_distinct(values.collect::<Option<Vec<_>>>()?).to_json().ok()
    }

    /// Whether an upstream's URI template lies within this contract's.
    pub fn covers_template(&self, offered: &str) -> bool {
        self.name == offered || self.match_uri(offered).is_some()
    }
}

/// The upstream may decode once, twice or not at all, and may resolve `..`. Whatever would make those
/// disagree about which resource is meant does not match.
fn decode(part: &str, wide: bool) -> Option<String> {
    let value = percent_decode_str(part).decode_utf8().ok()?;
    let needless = |escape: &str| {
        let byte = escape.get(..2).and_then(|digits| hex::decode(digits).ok()?.pop());
        byte.is_none_or(|byte| byte.is_ascii_alphanumeric() || b"-._~%/\\?#".contains(&byte))
    };
    let ambiguous = part.is_empty()
        || part.split('%').skip(1).any(needless)
        || value.contains(|c: char| c.is_control() || c == '\\' || (!wide && matches!(c, '/' | '?' | '#')))
        || value.split(['/', '?', '#']).any(|segment| matches!(segment, "." | ".."));
    (!ambiguous).then(|| value.into_owned())
}
