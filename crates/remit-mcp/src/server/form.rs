//! The service's own question to a person. No process has to remember it.
//!
//! The client carries the form's state and brings it back with the answer: a modern one in
//! `requestState`, a legacy one in the id of the request that it answers. The answer goes to
//! [`Service::take_answer`](super::Service::take_answer) in whichever process it reaches. A relayed
//! question's token or id never has this shape, so its answer cannot go there.

use remit_json::{Json, Object};

use super::Request;
use super::parked::{digest, input_required};
use crate::wire::Id;
use crate::{QuestionKind, RpcError};

/// The form's key among `inputRequests` and `inputResponses`.
pub const KEY: &str = "dev.remit/form";
const MARK: &str = "form:";

pub struct Form {
    /// Comes back with the answer. The client can alter it, so it must be checked then. It has to
    /// fit in a request id, so keep it under 512 bytes.
    pub state: String,
    /// Those of `elicitation/create`.
    pub params: Json,
}

impl Form {
    /// For a modern client.
    pub(super) fn into_result(self, owner: &str, request: &Request) -> Object {
        let state = carrying(&hex::encode(digest(owner, request)), &self.state);
        input_required([(KEY.to_owned(), QuestionKind::Elicitation, self.params)], state)
    }
}

/// `label` has no colon.
pub fn carrying(label: &str, state: &str) -> String {
    format!("{MARK}{label}:{state}")
}

/// The label and the state, if `text` came from [`carrying`].
pub fn split(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(MARK)?.split_once(':')
}

pub fn state_in_id(id: &Id) -> Option<String> {
    Some(split(&id.text()?)?.1.to_owned())
}

/// `None` if `token` is not a form's.
pub fn state_in_retry(token: &str, owner: &str, request: &Request) -> Result<Option<String>, RpcError> {
    let Some((label, state)) = split(token) else { return Ok(None) };
    if label != hex::encode(digest(owner, request)) {
        return Err(RpcError::invalid_params("requestState is for another request"));
    }
    Ok(Some(state.to_owned()))
}
