//! Reading a whole HTTP body within a limit, and paying for it.

use std::pin::pin;

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;

use crate::{Meter, Spent};

#[derive(Debug)]
pub enum Unread {
    TooLarge,
    Broken,
    Spent(Spent),
}

/// A body that announces more than `limit`, or than there is memory for, is refused unread. One that
/// comes in one piece is not copied.
pub async fn read_body(
    body: impl Body<Data = Bytes>,
    limit: usize,
    mut meter: Meter,
) -> Result<Bytes, Unread> {
    let mut admit =
        |size| if size > limit { Err(Unread::TooLarge) } else { meter.reach(size).map_err(Unread::Spent) };
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    admit(announced)?;
    let (mut body, mut bytes) = (pin!(body), Vec::new());
    while !body.is_end_stream() {
        let Some(frame) = body.frame().await else { break };
        let piece = frame.map_err(|_| Unread::Broken)?.into_data().unwrap_or_default();
        admit(bytes.len() + piece.len())?;
        if bytes.is_empty() && body.is_end_stream() {
            return Ok(piece);
        }
        let needed = announced.max(bytes.len() + piece.len());
        if needed > bytes.capacity() {
            // As `Vec` would, but never past the limit.
            bytes.reserve_exact(needed.max(limit.min(2 * bytes.capacity())) - bytes.len());
        }
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes.into())
}
