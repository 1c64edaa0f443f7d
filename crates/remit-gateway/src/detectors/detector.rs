//! Asking one classifier.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use remit_auth::web::{self, Web, WebError};
use remit_core::{Pointer, Suspicion};
use remit_json::{Json, Limits, Node, Type};
use remit_scrub::render::Url;
use remit_tools::egress::Credential;
use serde_json::Value;

/// Stands for the text in a request's body.
pub(super) const TEXT: &str = "{text}";
const AT_ONCE: usize = 8;

pub(crate) struct Detector {
    pub(super) name: String,
    pub(super) upstreams: Option<Vec<String>>,
    pub(super) gets_events: bool,
    pub(super) url: Url,
    pub(super) web: Web,
    pub(super) credential: Option<Credential>,
    pub(super) body: Value,
    pub(super) score: Pointer,
    pub(super) clean_label: Option<String>,
    pub(super) piece_bytes: usize,
    pub(super) most_bytes: usize,
    pub(super) timeout: Duration,
}

/// Its text holds nothing that was sent or answered.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unscored {
    #[error("the text is longer than `most_bytes`")]
    TooLong,
    #[error("it did not answer within `timeout`")]
    TooSlow,
    #[error("its answer has no score where `score` points")]
    NoScore,
    #[error(transparent)]
    Web(#[from] WebError),
}

impl Detector {
    /// The highest score of any piece.
    pub(super) async fn rate(&self, text: &str) -> Result<Suspicion, Unscored> {
        if text.len() > self.most_bytes {
            return Err(Unscored::TooLong);
        }
        let requests = Vec::from_iter(pieces(text, self.piece_bytes).map(|piece| self.rate_piece(piece)));
        let scores = stream::iter(requests).buffer_unordered(AT_ONCE).try_collect::<Vec<_>>();
        let scores = tokio::time::timeout(self.timeout, scores).await.map_err(|_| Unscored::TooSlow)??;
        Ok(scores.into_iter().max().unwrap_or_default())
    }

    async fn rate_piece(&self, piece: &str) -> Result<Suspicion, Unscored> {
        let mut request = web::post(&self.url, "application/json", filled(&self.body, piece).to_string());
        request.credentials.extend(self.credential.clone());
        let response = self.web.send(request).await?;
        if !response.status.is_success() {
            return Err(WebError::Status(response.status).into());
        }
        let answer = Json::parse(&response.body, Limits::default()).map_err(|_| WebError::Malformed)?;
        let scores = self.score.select(answer.node()).into_iter().map(|found| self.read(found));
        scores
            .collect::<Option<Vec<_>>>()
            .and_then(|scores| scores.into_iter().max())
            .ok_or(Unscored::NoScore)
    }

    fn read(&self, found: Node<'_>) -> Option<Suspicion> {
        let number =
            |node: Node<'_>| node.raw().parse::<f64>().ok().filter(|number| (0.0..=1.0).contains(number));
        let Some(clean) = &self.clean_label else {
            return Suspicion::of_probability(found.as_bool().map(f64::from).or_else(|| number(found))?);
        };
        // Some servers give only the likeliest label, so either kind alone must be enough.
        let chance = |entry: Node<'_>| {
            let score = number(entry.get("score")?)?;
            Suspicion::of_probability(if entry.get_str("label")? == *clean { 1.0 - score } else { score })
        };
        spread(found).flat_map(spread).map(chance).collect::<Option<Vec<_>>>()?.into_iter().max()
    }
}

fn spread(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.items().chain((!node.is(Type::Array)).then_some(node))
}

fn filled(body: &Value, text: &str) -> Value {
    match body {
        Value::String(hole) if hole == TEXT => text.into(),
        Value::Array(items) => items.iter().map(|item| filled(item, text)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| (key.clone(), filled(value, text))).collect()
        }
        other => other.clone(),
    }
}

/// Classifiers drop what does not fit their window. The pieces overlap, so that a cut hides no sentence.
fn pieces(text: &str, bytes: usize) -> impl Iterator<Item = &str> {
    let mut rest = Some(text).filter(|text| !text.trim().is_empty());
    std::iter::from_fn(move || {
        let text = rest?;
        rest = text.get(text.floor_char_boundary(bytes - bytes / 8)..).filter(|_| text.len() > bytes);
        text.get(..text.floor_char_boundary(bytes))
    })
}
