//! Calls that wait for a modern client to come back with answers.
//!
//! The call keeps running here, so the service sees one request however many rounds it takes. The
//! client holds only a random token, good once, for the same owner and the same request.

use parking_lot::Mutex;
use remit_json::{Json, Object};
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::Request;
use super::call::Call;
use super::caller::{ANSWER_LIMIT, Asking};
use super::table::{Expires, Table, random_token};
use crate::{Question, QuestionKind, RpcError};

const MAX_PER_OWNER: usize = 32;
const MAX_OVERALL: usize = 4096;

pub struct Parking(Mutex<Table<Parked>>);

struct Parked {
    call: Call,
    asking: Asking,
    digest: [u8; 32],
    expiry: Instant,
}

impl Expires for Parked {
    fn expiry(&self) -> Instant {
        self.expiry
    }
}

impl Parking {
    pub fn new() -> Self {
        Self(Mutex::new(Table::new(MAX_PER_OWNER, MAX_OVERALL)))
    }

    /// Gives the `input_required` result to send.
    pub fn park(
        &self,
        owner: &str,
        request: &Request,
        call: Call,
        asking: Asking,
    ) -> Result<Object, RpcError> {
        let token = random_token();
        let questions = asking.questions.iter().cloned();
        let questions = questions
            .map(|Question { key, kind, params }| (key, kind, params.unwrap_or_else(Json::empty_object)));
        let result = input_required(questions, token.clone());
        call.caller.change_terms(|terms| terms.without_stream());
        let expiry = Instant::now() + ANSWER_LIMIT;
        let parked = Parked { call, asking, digest: digest(owner, request), expiry };
        self.0.lock().insert(owner, &token, parked).then_some(result).ok_or_else(|| {
            RpcError::internal(format!("the limit of {MAX_OVERALL} calls that wait for an answer is reached"))
        })
    }

    pub fn resume(&self, owner: &str, token: &str, request: &Request) -> Result<(Call, Asking), RpcError> {
        let digest = digest(owner, request);
        let mut table = self.0.lock();
        let matches = table.get(owner, token).is_some_and(|parked| parked.digest == digest);
        let parked = matches.then(|| table.remove(owner, token)).flatten().ok_or_else(|| {
            RpcError::invalid_params(
                "requestState is used, expired, for another request, or from another replica or before a \
                 restart; the call was not started again",
            )
        })?;
        Ok((parked.call, parked.asking))
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

pub fn input_required(
    questions: impl IntoIterator<Item = (String, QuestionKind, Json)>,
    state: String,
) -> Object {
    let mut requests = Object::new();
    for (key, kind, params) in questions {
        requests.set(key, Object::new().with("method", kind.method()).with("params", params));
    }
    Object::new()
        .with("resultType", "input_required")
        .with("inputRequests", requests)
        .with("requestState", state)
}

/// Covers all that must stay the same from round to round.
pub fn digest(owner: &str, request: &Request) -> [u8; 32] {
    let mut params = request.params.node().canonical().into_object();
    params.retain(|key| !matches!(key, "_meta" | "inputResponses" | "requestState"));
    let hash = Sha256::new().chain_update(Sha256::digest(owner)).chain_update(request.method.name());
    hash.chain_update(params.to_bytes()).finalize().into()
}
