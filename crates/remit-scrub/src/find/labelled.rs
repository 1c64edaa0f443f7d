//! Secrets that only their label gives away: headers, cookies and settings such as `DB_PASSWORD=…`.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::placeholders::{is_made_up, is_placeholder, looks_random};
use super::{Finding, Look, Places};
use crate::mask::OPENING;

/// How the labels end. They are few and four bytes long, which lets the survey rule out most text.
pub(super) const ENDINGS: [&str; 27] = [
    "word", "WORD", "sswd", "SSWD", "PASS", "_PWD", "Pwd=", "PWD=", "cret", "CRET", "oken", "OKEN", "_key",
    "_KEY", "-key", "-Key", "iKey", "ikey", "IKEY", "tKey", "sKey", "okie", "OKIE", "arer", "izat", "IZAT",
    "_auth",
];

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Password,
    Key,
    /// As often a cursor or a name as a secret, so it counts only in the environment's style.
    Vague,
    Authorization,
    Cookie,
}

/// By how a name ends, in lower case and with only its letters. The first that fits counts.
#[rustfmt::skip]
const LABELS: [(&[&str], Option<Label>); 6] = [
    (&["pagetoken", "nexttoken", "publickey", "publishablekey", "bypass", "oldpwd"], None),
    (&["password", "passwd", "pass", "pwd"], Some(Label::Password)),
    (&[
        "secret", "apikey", "secretkey", "accesskey", "accountkey", "privatekey", "signingkey", "encryptionkey",
        "masterkey", "accesstoken", "refreshtoken", "authtoken", "apitoken", "sessiontoken", "securitytoken",
        "privatetoken", "bearertoken", "bottoken", "vaulttoken",
    ], Some(Label::Key)),
    (&["token", "key", "auth"], Some(Label::Vague)),
    (&["authorization"], Some(Label::Authorization)),
    (&["cookie"], Some(Label::Cookie)),
];

const LONGEST_VALUE: usize = 8 << 10;

pub(super) fn find(text: &[u8], words: &Places, found: &mut Vec<Finding>) {
    let mut from = 0;
    for at in words.iter() {
        let ending = ENDINGS.iter().find(|ending| text.onward(at).starts_with(ending.as_bytes()));
        let Some(hit) = ending.filter(|_| at >= from).map(|ending| at + ending.len()) else { continue };
        let end = text.run_end(hit - 1, 8, |byte| byte.is_ascii_alphabetic());
        from = match Setting::after(text, end) {
            Some(setting) => setting.secrets(found),
            None => bearer(text, end, found),
        }
        .max(hit);
    }
}

/// The name without its marks, so that `X-Api-Key` and `apiKey` are one.
pub(super) fn letters(name: &[u8]) -> Vec<u8> {
    name.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect()
}

fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

fn is_in_value(byte: u8) -> bool {
    byte > b' ' && byte != b'\\' && !is_quote(byte)
}

fn is_in_credential(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~+/=%:|".contains(&byte)
}

/// Past a quote, with the backslashes that JSON puts before it.
fn past_quote(text: &[u8], at: usize) -> usize {
    let quote = text.run_end(at, 7, |byte| byte == b'\\');
    if is_quote(text.at(quote)) { quote + 1 } else { at }
}

/// `Bearer …`, with or without a header's name. Like the others, it returns how far it has read.
fn bearer(text: &[u8], end: usize, found: &mut Vec<Finding>) -> usize {
    if text.at(end) != b' ' || !text.part(end.saturating_sub(6)..end).eq_ignore_ascii_case(b"bearer") {
        return end;
    }
    let range = end + 1..text.run_end(end + 1, LONGEST_VALUE, is_in_credential);
    let value = text.part(range.clone());
    if value.len() >= 16 && looks_random(value) && !is_placeholder(value) {
        found.push(Finding::guessed(range.clone(), "authorization"));
    }
    range.end
}

/// A name, then `=` or `:`, then a value.
struct Setting<'a> {
    text: &'a [u8],
    name: Range<usize>,
    /// Where the value begins, inside any quote.
    value: usize,
    is_quoted: bool,
    /// `name=value`, with no spaces: the environment, a query or a connection string.
    is_tight: bool,
}

impl<'a> Setting<'a> {
    fn after(text: &'a [u8], name_end: usize) -> Option<Self> {
        let blanks = |at| text.run_end(at, 16, |byte| byte == b' ');
        let sign = blanks(past_quote(text, name_end));
        let opening = match (text.at(sign), text.at(sign + 1)) {
            (b'=', b'=') | (b':', b':') => return None,
            (b'=', b'>') | (b':', b'=') => blanks(sign + 2),
            (b'=' | b':', _) => blanks(sign + 1),
            _ => return None,
        };
        // Headers are often given as lists of one.
        let listed = opening + usize::from(text.at(opening) == b'[');
        let value = Some(past_quote(text, listed)).filter(|value| *value > listed).unwrap_or(opening);
        let start =
            text.run_start(name_end, 64, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        let start = start + usize::from(text.before(start) == b'\\' && text.starts_word(start + 1));
        let is_tight = text.at(name_end) == b'=' && opening == name_end + 1;
        // A quote that closes the string around the name opens no value.
        let is_value = value == opening || !b",:]}".contains(&text.at(value));
        (is_value && !text.part(0..start).ends_with(OPENING.as_bytes())).then_some(Self {
            text,
            name: start..name_end,
            value,
            is_quoted: value > opening,
            is_tight,
        })
    }

    fn secrets(&self, found: &mut Vec<Finding>) -> usize {
        let name = letters(self.text.part(self.name.clone()));
        let label = LABELS.iter().find(|(ends, _)| ends.iter().any(|end| name.ends_with(end.as_bytes())));
        match label.and_then(|(_, label)| *label) {
            None => self.value,
            Some(Label::Authorization) => self.authorization(found),
            Some(Label::Cookie) => self.cookies(found),
            Some(label) => self.plain(label, found),
        }
    }

    fn plain(&self, label: Label, found: &mut Vec<Finding>) -> usize {
        let (text, name) = (self.text, self.text.part(self.name.clone()));
        let is_shouted = !name.iter().any(u8::is_ascii_lowercase);
        let is_environment = self.is_tight && is_shouted && !b";&?(".contains(&text.before(self.name.start));
        if label == Label::Vague && !is_environment {
            return self.value;
        }
        let ends_it = |byte: u8| !self.is_quoted && !is_environment && b";&,)}]<".contains(&byte);
        let mut end = text.run_end(self.value, LONGEST_VALUE, |byte| is_in_value(byte) && !ends_it(byte));
        if self.is_quoted && is_environment && label == Label::Password {
            end = text.run_end(end, 128, |byte| is_in_value(byte) || byte == b' ');
        }
        let value = text.part(self.value..end);
        let has = |marks: &[u8]| value.iter().any(|byte| marks.contains(byte));
        let is_type = matches!(text.at(end), b',' | b')' | b'<') && text.before(self.value) == b' '
            || value.starts_with(b"0x");
        // Generated passwords have brackets too.
        let is_generated = is_environment && looks_random(value) && !b"([,".contains(&text.before(end));
        let is_code = !self.is_quoted
            && (has(b"([") && !is_generated
                || !is_environment
                    && (is_type || value.ends_with(b"::") || has(b".:") && !looks_random(value)));
        let is_prose = self.is_quoted && past_quote(text, end) == end;
        // As a bare JSON value it is a number, which may be anything.
        let is_number =
            !self.is_tight && !self.is_quoted && value.iter().all(|byte| b"0123456789+-.eE".contains(byte));
        let is_path =
            [&b"/"[..], b"./", b"~/", b"http", b"arn:"].iter().any(|start| value.starts_with(start));
        let is_mixed = has(b"0123456789") && value.iter().any(u8::is_ascii_alphabetic);
        let is_in_connection = self.is_tight && !self.is_quoted && text.before(self.name.start) == b';';
        let is_likely = match label {
            Label::Password if is_environment || is_in_connection => value.len() >= 4,
            Label::Password => {
                value.len() >= 6 && is_mixed && (self.is_quoted || !has(b"_") || looks_random(value))
            }
            Label::Key if is_environment => value.len() >= 8,
            _ => value.len() >= 16 && looks_random(value) && !is_made_up(value),
        };
        let is_path = is_path && (has(b".:") || !looks_random(value));
        if is_likely && !(is_code || is_prose || is_number || is_path || is_placeholder(value)) {
            let kind = if label == Label::Password { "password" } else { "credential" };
            found.push(Finding::guessed(self.value..end, kind));
        }
        // A short value may hold the next label. A long one is not read twice.
        if value.len() > 64 { end } else { self.value }
    }

    fn authorization(&self, found: &mut Vec<Finding>) -> usize {
        let text = self.text;
        let word = text.run_end(self.value, 16, |byte| byte.is_ascii_alphabetic() || byte == b'-');
        let (scheme, start) = match text.at(word) {
            b' ' => (letters(text.part(self.value..word)), word + 1),
            _ => (Vec::new(), self.value),
        };
        let range = start..text.run_end(start, LONGEST_VALUE, is_in_credential);
        let value = text.part(range.clone());
        let is_secret = match scheme.as_slice() {
            b"basic" => STANDARD_NO_PAD
                .decode(value.part(0..value.run_start(value.len(), 2, |byte| byte == b'=')))
                .is_ok_and(|pair| {
                    pair.splitn(2, |byte| *byte == b':')
                        .nth(1)
                        .is_some_and(|_| !pair.starts_with(b"Aladdin:"))
                }),
            b"bearer" | b"token" => {
                value.len() >= 8 && (value.iter().any(u8::is_ascii_digit) || value.len() >= 20)
            }
            _ => {
                value.len() >= 16
                    && looks_random(value)
                    && (self.is_quoted || text.before(self.value) == b' ')
            }
        };
        if is_secret && !is_placeholder(value) {
            found.push(Finding::guessed(range.clone(), "authorization"));
        }
        range.end
    }

    fn cookies(&self, found: &mut Vec<Finding>) -> usize {
        let (text, mut at) = (self.text, self.value);
        loop {
            let sign = text.run_end(at, 64, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
            if sign == at || text.at(sign) != b'=' {
                return at;
            }
            let is_attribute =
                [&b"path"[..], b"domain", b"expires"].contains(&letters(text.part(at..sign)).as_slice());
            let end = text.run_end(sign + 1, LONGEST_VALUE, |byte| is_in_value(byte) && byte != b';');
            let value = text.part(sign + 1..end);
            let is_opaque = looks_random(value) || value.len() >= 16 && value.iter().any(u8::is_ascii_digit);
            if !is_attribute && value.len() >= 8 && is_opaque && !is_placeholder(value) {
                found.push(Finding::guessed(sign + 1..end, "cookie"));
            }
            if text.at(end) != b';' {
                return end;
            }
            at = text.run_end(end + 1, 2, |byte| byte == b' ');
        }
    }
}
