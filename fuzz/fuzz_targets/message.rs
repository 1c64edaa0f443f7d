//! A JSON-RPC message that Remit accepts means the same to another parser.
#![no_main]

use remit_json::{Json, Limits};
use remit_mcp::wire::{Id, Message};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(message) = Message::parse(input, Limits::default()) else { return };
    let Ok(theirs) = serde_json::from_slice::<Value>(input) else { return };
    assert_eq!(theirs["jsonrpc"], "2.0");
    let (id, method) = match message {
        Message::Request { id, method, params } => {
            assert_object(&params, theirs.get("params"));
            (Some(id), Some(method))
        }
        Message::Notification { method, params } => {
            assert!(theirs.get("id").is_none());
            assert_object(&params, theirs.get("params"));
            (None, Some(method))
        }
        Message::Response { id, outcome } => {
            match outcome {
                Ok(result) => assert_object(&result, Some(&theirs["result"])),
                Err(error) => assert_eq!(theirs["error"]["message"], error.message),
            }
            (id, None)
        }
    };
    assert_eq!(theirs["method"], json!(method));
    assert_eq!(theirs["id"], value(id.as_ref().map_or("null", Id::raw)));
});

fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn assert_object(ours: &Json, theirs: Option<&Value>) {
    let ours = value(ours.raw());
    assert!(ours.is_object());
    assert_eq!(&ours, theirs.unwrap_or(&json!({})));
}
