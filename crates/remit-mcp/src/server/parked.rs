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
use super::table::{Expires, Table};
use crate::RpcError;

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
        let mut requests = Object::new();
        for question in &asking.questions {
            let params = question.params.clone().unwrap_or_else(Json::empty_object);
            requests.set(
                question.key.clone(),
                Object::new().with("method", question.kind.method()).with("params", params),
            );
        }
        call.caller.change_terms(|terms| terms.without_stream());
        let parked = Parked { call, asking, digest: digest(request), expiry: Instant::now() + ANSWER_LIMIT };
        let token = self.0.lock().insert(owner, parked).ok_or_else(|| {
            RpcError::internal(format!("the limit of {MAX_OVERALL} calls that wait for an answer is reached"))
        })?;
        Ok(Object::new()
            .with("resultType", "input_required")
            .with("inputRequests", requests)
            .with("requestState", token))
    }

    pub fn resume(&self, owner: &str, token: &str, request: &Request) -> Result<(Call, Asking), RpcError> {
        let digest = digest(request);
        let mut table = self.0.lock();
        let matches = table.get(owner, token).is_some_and(|parked| parked.digest == digest);
        let parked = matches.then(|| table.remove(owner, token)).flatten().ok_or_else(|| {
            RpcError::invalid_params("requestState is unknown, used, expired or for another request")
        })?;
        Ok((parked.call, parked.asking))
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

/// Covers all that must stay the same from round to round.
fn digest(request: &Request) -> [u8; 32] {
    let mut params = request.params.node().canonical().into_object();
    params.retain(|key| !matches!(key, "_meta" | "inputResponses" | "requestState"));
    Sha256::new().chain_update(request.method.name()).chain_update(params.to_bytes()).finalize().into()
}
