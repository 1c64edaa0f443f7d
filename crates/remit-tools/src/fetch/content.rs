//! From a response's bytes to its text.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use http::header::CONTENT_TYPE;
use mime::Mime;
use regex::bytes::Regex;

use super::html;
use crate::egress::Response;

/// How far into a document its own word on its encoding is sought.
const PRESCAN_BYTES: usize = 4096;

/// Subtypes of `application` that are text, beside those that end in `+json`, `+xml` or `+yaml`.
const TEXTUAL: &str =
    "json ndjson jsonl xml yaml toml javascript ecmascript typescript sh shellscript sql graphql tex";

#[derive(PartialEq)]
enum Format {
    Html,
    Text,
}

/// HTML stops being read once it has given more than `enough` bytes. An error is for the model.
pub(super) fn text_of(response: &Response, enough: usize) -> Result<String, String> {
    let header = response.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // Parameters are read apart, so that a badly written one does not hide the type.
    let mut parts = header.split(';').map(str::trim);
    let media: Option<Mime> = parts.next().and_then(|essence| essence.parse().ok());
    let charset =
        parts.filter_map(|part| part.split_once('=')).find(|(key, _)| key.eq_ignore_ascii_case("charset"));
    let binary = || {
        let name = media.as_ref().map(Mime::essence_str).filter(|name| name.len() <= 255);
        let (name, size) = (name.unwrap_or("of no stated type"), response.body.len());
        format!("The content is binary ({name}, {size} bytes), and only text can be fetched.")
    };
    let start = response.body.get(..PRESCAN_BYTES).unwrap_or(&response.body);
    let format = format_of(media.as_ref(), &response.body).ok_or_else(binary)?;
    let encoding = charset
        .and_then(|(_, label)| Encoding::for_label_no_replacement(label.trim_matches(['"', '\'']).as_bytes()))
        .or_else(|| (format == Format::Html || start.starts_with(b"<?xml")).then(|| own_encoding(start))?)
        .unwrap_or_else(|| if str::from_utf8(&response.body).is_ok() { UTF_8 } else { WINDOWS_1252 });
    // A byte order mark overrides the encoding that was chosen, as in a browser.
    let (text, ..) = encoding.decode(&response.body);
    match format {
        _ if text.chars().take(PRESCAN_BYTES).any(|c| c == '\0') => Err(binary()),
        Format::Html => Ok(html::to_text(&text, &response.url, enough)),
        Format::Text => Ok(text.into_owned()),
    }
}

fn format_of(media: Option<&Mime>, body: &[u8]) -> Option<Format> {
    let Some(media) = media else {
        let start = body.trim_ascii_start();
        let opens = |tag: &[u8]| start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
        let is_html = opens(b"<!doctype html") || opens(b"<html");
        return if is_html { Some(Format::Html) } else { str::from_utf8(body).ok().map(|_| Format::Text) };
    };
    let is_textual = |name: &str| TEXTUAL.split(' ').any(|known| known == name.trim_start_matches("x-"));
    match (media.type_().as_str(), media.subtype().as_str()) {
        ("text", "html") | ("application", "xhtml") => Some(Format::Html),
        ("text", _) => Some(Format::Text),
        // Many servers say this of any file whose extension they do not know.
        ("application", "octet-stream") => str::from_utf8(body).ok().map(|_| Format::Text),
        ("application", name) if is_textual(name) => Some(Format::Text),
        _ => media.suffix().is_some_and(|suffix| is_textual(suffix.as_str())).then_some(Format::Text),
    }
}

/// From a `meta` element or an XML declaration. One that could be read as ASCII cannot be UTF-16.
fn own_encoding(start: &[u8]) -> Option<&'static Encoding> {
    static DECLARATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)<(?:meta[\s/][^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w:.-]+)"#).ok()
    });
    let label = DECLARATION.as_ref()?.captures(start)?.get(1)?;
    Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding)
}
