//! Taking credentials out of what a server says.

use std::borrow::Cow;
use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use regex::{NoExpand, Regex, RegexBuilder};
use remit_core::Problem;

/// Shorter parts and encodings of a credential would turn up in ordinary text.
pub(super) const TELLING: usize = 8;

/// It has no `Debug`, since its pattern spells the credentials out.
pub(super) struct Echoes(Option<Regex>);

impl Echoes {
    pub fn of<'a>(credentials: impl IntoIterator<Item = &'a str>) -> Result<Self, Problem> {
        let texts: BTreeSet<_> =
            credentials.into_iter().flat_map(forms).filter(|text| !text.is_empty()).collect();
        if texts.is_empty() {
            return Ok(Self(None));
        }
        // Where one starts another, the longer comes first and so wins.
        let patterns: Vec<String> =
            texts.iter().rev().map(|text| text.chars().map(spellings).collect()).collect();
        let regex =
            RegexBuilder::new(&patterns.join("|")).size_limit(128 << 20).dfa_size_limit(32 << 20).build();
        // The library's error would quote the pattern.
        regex.map(|regex| Self(Some(regex))).map_err(|_| Problem::new("the credentials are too long"))
    }

    pub fn remove<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.as_ref().map_or(text.into(), |regex| regex.replace_all(text, NoExpand("[credential]")))
    }
}

/// Itself, its parts as in `Token abc` or `id=abc; other=def`, and how it looks within any Base64 text.
fn forms(credential: &str) -> Vec<String> {
    let parts =
        credential.split([' ', ';']).flat_map(|part| [part, part.split_once('=').unwrap_or_default().1]);
    let encoded = (0..3).flat_map(|skipped| {
        let bytes = credential.as_bytes().get(skipped..).unwrap_or_default();
        let whole_groups = bytes.get(..bytes.len() / 3 * 3).unwrap_or_default();
        [STANDARD_NO_PAD.encode(whole_groups), URL_SAFE_NO_PAD.encode(whole_groups)]
    });
    let derived = parts.map(str::to_owned).chain(encoded).filter(|text| text.len() >= TELLING);
    derived.chain([credential.to_owned()]).collect()
}

/// One character as it is, or as JSON, a URL or HTML may escape it.
fn spellings(character: char) -> String {
    let (code, plain) = (u32::from(character), regex::escape(&character.to_string()));
    let json: String =
        character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    if character.is_ascii_alphanumeric() {
        return format!("(?:{plain}|(?i-u:{json}|%{code:02x}))");
    }
    let url: String = character.to_string().bytes().map(|byte| format!("%(?:25)*{byte:02x}")).collect();
    let space = if character == ' ' { r"|\+" } else { "" };
    format!(r"(?:(?i-u:{json}|{url}|&\#0*{code};|&\#x0*{code:x};|&[a-z]{{2,6}};)|\\*{plain}{space})")
}
