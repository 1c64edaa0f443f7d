//! What an upstream sends to the client while a call runs.

use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use remit_core::Receipt;
use remit_json::Json;
use remit_mcp::{Abilities, LogLevel, Note, Peer, Question, QuestionKind, RpcError};
use remit_scrub::Certainty;

use super::{Run, Stop, scrubbing};

pub(super) struct Relay<'a> {
    pub run: &'a Run<'a>,
    pub receipt: &'a Receipt,
    pub pulses: &'a AtomicU64,
}

impl Relay<'_> {
    async fn take_in_remark(&self) -> Result<(), Stop> {
        self.run.take_in(&mut self.receipt.remark(&*self.run.subject()?)).await.map(drop)
    }

    /// A model that answers may use anything that it has read by then.
    async fn may_answer(&self) -> Result<bool, Stop> {
        let (subject, held) = (self.run.subject()?, self.run.hold().await?);
        Ok(self.run.session.is_live()
            && subject.may_tell(self.receipt.call().tool().upstream(), held.state().labels()).is_ok())
    }
}

impl Peer for Relay<'_> {
    fn abilities(&self) -> Abilities {
        self.run.peer.abilities()
    }

    fn wants_progress(&self) -> bool {
        self.run.peer.wants_progress()
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.run.peer.log_level().filter(|_| !self.receipt.call().withholds_remarks())
    }

    fn notify(&self, note: Note) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let passed = match (self.receipt.call().withholds_remarks(), &note) {
                (false, Note::Progress { message: None, .. }) => Some(note),
                (false, _) => self.take_in_remark().await.ok().map(|()| note),
                // Steps and totals could count the records that the filter removes, so Remit counts the notes.
                (true, Note::Progress { .. }) => {
                    Json::from_serialize(&(self.pulses.fetch_add(1, Ordering::Relaxed) + 1))
                        .ok()
                        .map(|progress| Note::Progress { progress, total: None, message: None })
                }
                (true, Note::Log { .. }) => None,
            };
            let masking = scrubbing::masking_of(self.receipt.call());
            if let Some(note) = passed.and_then(|note| scrubbing::note(note, masking)) {
                self.run.peer.notify(note).await;
            }
        })
    }

    fn ask(&self, questions: Vec<Question>) -> BoxFuture<'_, Result<Vec<Json>, RpcError>> {
        Box::pin(async {
            let refused = || RpcError::internal("this task may not answer");
            if questions.iter().any(|question| question.kind != QuestionKind::Roots) {
                self.take_in_remark().await.map_err(|_| refused())?;
            }
            let masking = scrubbing::masking_of(self.receipt.call());
            let questions: Option<_> =
                questions.into_iter().map(|one| scrubbing::question(one, masking)).collect();
            let answers = self.run.peer.ask(questions.ok_or_else(refused)?).await?;
            answers
                .iter()
                .try_for_each(|answer| scrubbing::refuse_secrets(answer.raw(), Certainty::Held))
                .map_err(|_| refused())?;
            if matches!(self.may_answer().await, Ok(true)) { Ok(answers) } else { Err(refused()) }
        })
    }
}
