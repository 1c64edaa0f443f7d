//! Whether a reply is good: it answers this call, is no error, and its text holds the whole payload.

use std::{borrow::Cow, str};

use anyhow::{Result, ensure};
use memchr::memmem;
use serde::Deserialize;

use crate::{
    payload::Payload,
    wire::{Message, excerpt},
};

const PLACEHOLDER: &str = "(the payload)";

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

pub fn check(reply: &Message, id: u64, payload: &Payload) -> Result<()> {
    let streamed = reply.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream"));
    let holds = |body: &[u8], text: &str| match streamed {
        true => events(body).iter().any(|event| answers(event.as_bytes(), id, text)),
        false => answers(body, id, text),
    };
    // Parsing 100 KB would cost more than nginx spends on the call. So the payload is compared as bytes
    // and the rest is parsed. Only a gateway that escapes text in its own way needs the full parse.
    let good = without_payload(reply.body, payload).is_some_and(|rest| holds(&rest, PLACEHOLDER))
        || holds(reply.body, &[&payload.heading, payload.text].concat());
    ensure!(good, "a reply does not carry the result that was asked for: {}", excerpt(reply.body));
    Ok(())
}

fn without_payload(body: &[u8], payload: &Payload) -> Option<Vec<u8>> {
    let (before, rest) = body.split_at(memmem::find(body, payload.heading.as_bytes())?);
    let after = rest.get(payload.heading.len()..)?.strip_prefix(payload.escaped.as_bytes())?;
    Some([before, PLACEHOLDER.as_bytes(), after].concat())
}

fn answers(json: &[u8], id: u64, text: &str) -> bool {
    serde_json::from_slice(json).is_ok_and(|Reply { id: answered, result }| {
        answered == id && !result.is_error && result.content.iter().any(|block| block.text.contains(text))
    })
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
    use crate::payload::Size;

    fn payload() -> Payload {
        Payload::of(7, Size::Large).unwrap()
    }

    fn text() -> String {
        payload().heading + payload().text
    }

    fn reply(id: u64, text: &str) -> String {
        let content = json!([{"type": "image"}, {"type": "text", "text": text}]);
        json!({"jsonrpc": "2.0", "id": id, "result": {"content": content, "isError": false}}).to_string()
    }

    fn is_good(content_type: &str, body: &str) -> bool {
        let head = format!("HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n");
        check(&Message { head: &head, body: body.as_bytes() }, 7, &payload()).is_ok()
    }

    #[test]
    fn a_reply_may_be_marked_escaped_differently_or_streamed() {
        let marked = reply(7, &format!("<untrusted>\n{}\n</untrusted>", text()));
        for body in [reply(7, &text()), marked.replace('é', "\\u00e9"), marked] {
            assert!(is_good("application/json", &body));
            assert!(is_good("text/event-stream", &format!(": hi\n\nevent: message\r\ndata: {body}\r\n\r\n")));
        }
    }

    #[test]
    fn any_other_reply_is_bad() {
        let good = reply(7, &text());
        for body in [
            reply(8, &text()),
            reply(7, text().trim_end()),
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
}
