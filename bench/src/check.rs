//! Whether a reply is good: it answers this call, is no error, and its text holds the whole payload.

use std::{borrow::Cow, str};

use anyhow::{Result, ensure};
use memchr::memmem;
use serde::Deserialize;

use crate::{
    text::{FOOTER, Payload},
    wire::{Message, excerpt},
};

const PLACEHOLDER: &str = "(the payload)";
const MASK: &[u8] = b"[masked:";
/// The most text that one mask may stand for.
const MASKED_BYTES: usize = 2048;

#[derive(Deserialize)]
struct Reply<'r> {
    id: u64,
    #[serde(borrow)]
    result: ToolResult<'r>,
}

#[derive(Deserialize)]
struct ToolResult<'r> {
    #[serde(default, rename = "isError")]
    is_error: bool,
    #[serde(borrow)]
    content: Vec<Block<'r>>,
}

#[derive(Deserialize)]
struct Block<'r> {
    #[serde(borrow, default)]
    text: Cow<'r, str>,
}

pub fn check_text(reply: &Message, id: u64, payload: &Payload) -> Result<()> {
    let Payload { heading, text, escaped } = payload;
    // Parsing 100 KB would cost more than nginx spends on the call. So the payload is compared as bytes
    // and the rest is parsed. Only a gateway that escapes text in its own way needs the full parse.
    let good = without(reply.body, heading, escaped, FOOTER.escaped)
        .is_some_and(|rest| answers(reply, &rest, id, |said| said.contains(PLACEHOLDER)))
        || answers(reply, reply.body, id, |said| {
            without(said.as_bytes(), heading, text, FOOTER.text).is_some()
        });
    ensure!(good, "a reply does not carry the result that was asked for: {}", excerpt(reply.body));
    Ok(())
}

/// The reply has just this list of records, as structured content or as text, and no record beside it.
pub fn check_records(reply: &Message, id: u64, forms: [&str; 2], in_each_record: &str) -> Result<()> {
    let mut rest = Cow::Borrowed(reply.body);
    for form in forms.map(str::as_bytes) {
        let start = memmem::find(&rest, form.get(..16).unwrap_or(form));
        let (before, from_start) = rest.split_at(start.unwrap_or_default());
        if let Some(after) = from_start.strip_prefix(form) {
            rest = [before, b"0", after].concat().into();
        }
    }
    let good = rest.len() < reply.body.len()
        && memmem::find(&rest, in_each_record.as_bytes()).is_none()
        && serde_json::from_slice(&rest).is_ok_and(|reply: Reply| reply.id == id && !reply.result.is_error);
    ensure!(good, "a reply does not carry just the records that it should: {}", excerpt(reply.body));
    Ok(())
}

/// `body` with a placeholder for the payload, if that is in it.
fn without(body: &[u8], heading: &str, text: &str, footer: &str) -> Option<Vec<u8>> {
    let (before, rest) = body.split_at(memmem::find(body, heading.as_bytes())?);
    let (found, after) = rest.split_at(memmem::rfind(rest, footer.as_bytes())?);
    same_but_for_masks(found.get(heading.len()..)?, text.as_bytes())?;
    Some([before, PLACEHOLDER.as_bytes(), after.get(footer.len()..)?].concat())
}

/// Real text has the odd example of a password, which Remit rightly masks.
fn same_but_for_masks(mut found: &[u8], mut sent: &[u8]) -> Option<()> {
    let mut slack = 0;
    while found != sent {
        let Some((piece, rest)) = split_at_mask(found) else {
            return (sent.strip_suffix(found)?.len() <= slack).then_some(());
        };
        let skipped = match sent.starts_with(piece) {
            true => 0,
            false => memmem::find(sent, piece).filter(|&skipped| skipped <= slack)?,
        };
        (found, sent, slack) = (rest, sent.get(skipped + piece.len()..)?, MASKED_BYTES);
    }
    Some(())
}

fn split_at_mask(text: &[u8]) -> Option<(&[u8], &[u8])> {
    memmem::find_iter(text, MASK).find_map(|at| {
        let inside = text.get(at + MASK.len()..)?;
        let length =
            inside.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"_-:".contains(byte))?;
        Some((text.get(..at)?, inside.get(length..)?.strip_prefix(b"]")?))
    })
}

fn answers(reply: &Message, body: &[u8], id: u64, is_right: impl Fn(&str) -> bool) -> bool {
    let is_answer = |json: &[u8]| {
        serde_json::from_slice(json).is_ok_and(|Reply { id: answered, result }| {
            answered == id && !result.is_error && result.content.iter().any(|block| is_right(&block.text))
        })
    };
    match reply.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream")) {
        true => events(body).iter().any(|event| is_answer(event.as_bytes())),
        false => is_answer(body),
    }
}

/// The data of each server-sent event.
fn events(body: &[u8]) -> Vec<String> {
    let (mut events, mut data) = (Vec::new(), String::new());
    for line in str::from_utf8(body).unwrap_or_default().lines() {
        if line.is_empty() {
            events.push(std::mem::take(&mut data));
        } else if let Some(more) = line.strip_prefix("data:") {
            data.extend([more, "\n"]);
        }
    }
    events
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn payload() -> Payload<'static> {
        Payload {
            heading: "Ticket 7: ".into(),
            text: "A \"café\", key=abc.",
            escaped: r#"A \"café\", key=abc."#,
        }
    }

    fn text() -> String {
        payload().heading + payload().text + FOOTER.text
    }

    fn reply(id: u64, text: &str) -> String {
        let content = json!([{"type": "image"}, {"type": "text", "text": text}]);
        json!({"jsonrpc": "2.0", "id": id, "result": {"content": content, "isError": false}}).to_string()
    }

    fn is_good(content_type: &str, body: &str) -> bool {
        let head = format!("HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n");
        check_text(&Message { head: &head, body: body.as_bytes() }, 7, &payload()).is_ok()
    }

    #[test]
    fn a_reply_may_be_marked_masked_escaped_differently_or_streamed() {
        let marked = reply(7, &format!("<untrusted>\n{}\n</untrusted>", text()));
        for body in [
            reply(7, &text()),
            marked.replace("abc", "[masked:key:0f]"),
            marked.replace('é', "\\u00e9"),
            marked,
        ] {
            assert!(is_good("application/json", &body));
            assert!(is_good("text/event-stream", &format!(": hi\n\nevent: message\r\ndata: {body}\r\n\r\n")));
        }
    }

    #[test]
    fn any_other_reply_is_bad() {
        let good = reply(7, &text());
        for body in [
            reply(8, &text()),
            reply(7, &text().replace("abc.", "abc")),
            reply(7, &text().replace("abc.", "[masked:key:0f]!")),
            reply(7, &text().replace("A ", "").replace("abc", "[masked:key:0f]")),
            reply(7, &text().replacen('é', "e", 1)),
            reply(7, PLACEHOLDER),
            good.replace(r#""isError":false"#, r#""isError":true"#),
            good.replace(r#""text":"#, r#""other":"#),
            good.replace(r#""result":"#, r#""error":"#),
            good.trim_end_matches('}').to_owned(),
        ] {
            assert!(!is_good("application/json", &body), "{}", excerpt(body.as_bytes()));
        }
    }

    #[test]
    fn a_record_too_many_or_too_few_is_bad() {
        let is_good = |structured: &str, text: &str| {
            let result =
                format!(r#"{{"content":[{{"text":{}}}],"structuredContent":{structured}}}"#, json!(text));
            let body = format!(r#"{{"id":7,"result":{result}}}"#);
            let forms = [r#"[{"subject":1}]"#, r#"[{\"subject\":1}]"#];
            check_records(&Message { head: "", body: body.as_bytes() }, 7, forms, "subject").is_ok()
        };
        let (right, more) = (r#"[{"subject":1}]"#, r#"[{"subject":1},{"subject":2}]"#);
        assert!(is_good(right, right) && is_good(right, "") && is_good("null", right));
        assert!(!is_good(right, more) && !is_good(more, right) && !is_good("[]", "[]"));
    }
}
