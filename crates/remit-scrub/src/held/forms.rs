//! The forms in which a held secret is looked for. Percent and `\u` escapes are undone in the text instead.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use remit_json::Draft;

use super::SHORTEST_SECRET;
use crate::find::escapes::decoded;

pub(super) fn of(secret: &str) -> Vec<Vec<u8>> {
    let mut forms = vec![secret.to_owned(), secret.replace(' ', "+"), hex::encode(secret)];
    let escaped = std::iter::successors(Some(in_json(secret)), |form| Some(in_json(form)));
    forms.extend(escaped.take(3));
    for shift in 0..3 {
        let shifted = [&vec![0; shift], secret.as_bytes()].concat();
        // The characters at each end also depend on the bytes around the secret.
        let own = (shift * 8).div_ceil(6)..shifted.len() * 8 / 6;
        let encoded = [STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|alphabet| alphabet.encode(&shifted));
        forms.extend(encoded.iter().filter_map(|text| text.get(own.clone()).map(str::to_owned)));
    }
    let mut forms = Vec::from_iter(forms.into_iter().map(String::into_bytes));
    // Undoing the text's escapes also undoes whatever looks like one within the secret.
    let undone = std::iter::successors(Some(decoded(secret.as_bytes())), |form| Some(decoded(form)));
    forms.extend(undone.take(3).filter(|form| form.len() >= SHORTEST_SECRET));
    forms.sort_unstable();
    forms.dedup();
    forms
}

fn in_json(text: &str) -> String {
    let quoted = Draft::from(text.to_owned()).to_string();
    quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()
}
