//! Reading a whole HTTP body within a limit.

use std::pin::pin;

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("{}", remit_json::Error::TooLarge(*.0))]
    TooLarge(usize),
    #[error("the connection broke in the middle of the message")]
    Broken,
}

/// A body that announces more than `limit` is refused unread.
pub async fn read(body: impl Body<Data = Bytes>, limit: usize) -> Result<Vec<u8>, BodyError> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if announced > limit {
        return Err(BodyError::TooLarge(limit));
    }
    let mut body = pin!(body);
    let mut bytes = Vec::with_capacity(announced);
    while !body.is_end_stream() {
        let Some(frame) = body.frame().await else { break };
        let chunk = frame.map_err(|_| BodyError::Broken)?.into_data().unwrap_or_default();
        if chunk.len() > limit - bytes.len() {
            return Err(BodyError::TooLarge(limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
