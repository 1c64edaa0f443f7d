//! Reading a message that is a whole HTTP body.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body::Body;
use remit_budget::{Meter, Spent, Unread, read_body};

const GZIP: &[u8] = b"\x1f\x8b";
const REQUEST_DEADLINE: Duration = Duration::from_secs(30);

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

/// The same for a request, with a deadline. An error is the status and the text to refuse it with.
pub async fn read_request(
    body: impl Body<Data = Bytes>,
    limit: usize,
) -> Result<Bytes, (StatusCode, String)> {
    let Ok(read) = tokio::time::timeout(REQUEST_DEADLINE, read(body, limit)).await else {
        let message = format!("the body did not arrive within the limit of {REQUEST_DEADLINE:?}");
        return Err((StatusCode::REQUEST_TIMEOUT, message));
    };
    read.map_err(BodyError::refusal)
}

impl BodyError {
    pub(crate) fn refusal(self) -> (StatusCode, String) {
        let status = match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Spent(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::Broken | Self::Compressed => StatusCode::BAD_REQUEST,
        };
        (status, self.to_string())
    }
}
