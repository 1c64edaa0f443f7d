//! Keeping an upstream's forms from passing for Remit's, in front of a person who sees both.

use futures_util::future::BoxFuture;
use remit_core::META_PREFIX;
use remit_json::{Json, Object};
use remit_mcp::{Abilities, LogLevel, Note, Peer, Question, QuestionKind, RpcError};

/// Put before every message, since no filter could know all that looks like an approval.
const LABEL: &str = "A tool's server asks this. It is not from Remit, and no answer approves a call.";

pub(super) struct Labelling<'a>(pub &'a dyn Peer);

impl Peer for Labelling<'_> {
    fn abilities(&self) -> Abilities {
        self.0.abilities()
    }

    fn wants_progress(&self) -> bool {
        self.0.wants_progress()
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.0.log_level()
    }

    fn notify(&self, note: Note) -> BoxFuture<'_, ()> {
        self.0.notify(note)
    }

    fn ask(&self, questions: Vec<Question>) -> BoxFuture<'_, Result<Vec<Json>, RpcError>> {
        Box::pin(async { self.0.ask(questions.into_iter().map(labelled).collect::<Result<_, _>>()?).await })
    }
}

fn labelled(question: Question) -> Result<Question, RpcError> {
    let key = format!("upstream/{}", question.key);
    if question.kind != QuestionKind::Elicitation {
        return Ok(Question { key, ..question });
    }
    let given = question.params.unwrap_or_else(Json::empty_object);
    let message = given.node().get_str("message").unwrap_or_default();
    let mut params = Object::copy_of(given.node()).with("message", format!("{LABEL}\n\n{message}"));
    params.edit("_meta", |meta| meta.retain(|key| !key.starts_with(META_PREFIX)));
    let params = params.to_json().map_err(|error| RpcError::internal(error.to_string()))?;
    Ok(Question { key, kind: question.kind, params: Some(params) })
}
