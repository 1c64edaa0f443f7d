//! Reading a message that is a whole HTTP body.

use bytes::Bytes;
use http_body::Body;
use remit_budget::{Meter, Spent, Unread, read_body};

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

pub async fn read(body: impl Body<Data = Bytes>, limit: usize) -> Result<Bytes, BodyError> {
    match read_body(body, limit, Meter::new()).await {
        Ok(bytes) if bytes.starts_with(GZIP) => Err(BodyError::Compressed),
        Ok(bytes) => Ok(bytes),
        Err(Unread::TooLarge) => Err(BodyError::TooLarge(limit)),
        Err(Unread::Broken) => Err(BodyError::Broken),
        Err(Unread::Spent(spent)) => Err(spent.into()),
    }
}
