//! Reading a whole HTTP body within a limit.

use std::pin::pin;

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;
use remit_budget::{Meter, Spent};

const GZIP: &[u8] = b"\x1f\x8b";

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("{}", remit_json::Error::TooLarge(*.0))]
    TooLarge(usize),
    #[error("the connection broke in the middle of the message")]
    Broken,
    #[error("the message is compressed, and Remit inflates none")]
    Compressed,
    #[error(transparent)]
    Spent(#[from] Spent),
}

/// A body that announces more than `limit`, or than there is memory for, is refused unread.
pub async fn read(body: impl Body<Data = Bytes>, limit: usize) -> Result<Vec<u8>, BodyError> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if announced > limit {
        return Err(BodyError::TooLarge(limit));
    }
    let (mut body, mut meter) = (pin!(body), Meter::new());
    meter.reach(announced)?;
    let mut bytes = Vec::with_capacity(announced);
    while !body.is_end_stream() {
        let Some(frame) = body.frame().await else { break };
        let chunk = frame.map_err(|_| BodyError::Broken)?.into_data().unwrap_or_default();
        if chunk.len() > limit - bytes.len() {
            return Err(BodyError::TooLarge(limit));
        }
        meter.reach(bytes.len() + chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
    if bytes.starts_with(GZIP) { Err(BodyError::Compressed) } else { Ok(bytes) }
}
