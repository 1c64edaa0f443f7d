//! Writing one JSON-RPC message. None contains a line break.

use remit_json::{Draft, Object};

use super::{Id, names};
use crate::RpcError;

pub fn request(id: impl Into<Draft>, method: &'static str, params: &Object) -> Vec<u8> {
    envelope([("id", id.into()), ("method", method.into())], "params", params)
}

pub fn notification(method: &'static str, params: &Object) -> Vec<u8> {
    envelope([("method", method.into())], "params", params)
}

pub fn cancellation(id: impl Into<Draft>) -> Vec<u8> {
    notification(names::CANCELLED, &Object::new().with("requestId", id))
}

pub fn response(id: Option<Id>, outcome: Result<Object, RpcError>) -> Vec<u8> {
    let id = [("id", id.map_or(Draft::Null, Draft::from))];
    match outcome {
        Ok(result) => envelope(id, "result", &result),
        Err(error) => envelope(id, "error", &error.into_object()),
    }
}

/// The body is borrowed and the buffer sized for it, so it is copied once.
fn envelope<const N: usize>(members: [(&str, Draft); N], body_key: &str, body: &Object) -> Vec<u8> {
    let size = members.iter().map(|(_, value)| value.size_hint()).sum::<usize>() + body.size_hint();
    let mut out = Vec::with_capacity(size + 64);
    let write_key = |key: &str, out: &mut Vec<u8>| {
        for piece in [",\"", key, "\":"] {
            out.extend_from_slice(piece.as_bytes());
        }
    };
    out.extend_from_slice(br#"{"jsonrpc":"2.0""#);
    for (key, value) in members {
        write_key(key, &mut out);
        value.write(&mut out);
    }
    write_key(body_key, &mut out);
    body.write(&mut out);
    out.push(b'}');
    out
}
