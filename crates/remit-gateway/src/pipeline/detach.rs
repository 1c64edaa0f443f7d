//! An outside effect, once it is claimed, runs to its end even if the caller leaves. Then its outcome
//! is known, and the client's retry gets that and not a question.

use futures_util::future::BoxFuture;
use remit_core::Call;
use remit_json::Json;
use remit_mcp::{Abilities, LogLevel, Note, Peer, Question, RpcError};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Proposal, Reply, Run};
use crate::tasks::InFlight;

/// Stands for the caller for as long as it waits.
struct Courier {
    abilities: Abilities,
    wants_progress: bool,
    log_level: Option<LogLevel>,
    messages: mpsc::Sender<Message>,
}

enum Message {
    Note(Note),
    Ask(Vec<Question>, oneshot::Sender<Result<Vec<Json>, RpcError>>),
}

impl Run<'_> {
    pub(super) async fn pursue_detached(&self, proposal: Proposal, call: Call, in_flight: InFlight) -> Reply {
        let ((messages, mut inbox), peer, left) = (mpsc::channel(1), self.peer, CancellationToken::new());
        let (abilities, wants_progress, log_level) =
            (peer.abilities(), peer.wants_progress(), peer.log_level());
        let courier = Courier { abilities, wants_progress, log_level, messages };
        let (session, state, _leaving) =
            (self.session.clone(), self.state.clone(), left.clone().drop_guard());
        let running = self.session.shared.work.spawn(remit_budget::carry(async move {
            let mut run = Run { session: &session, peer: &courier, state };
            let reply = run.pursue(&proposal, &call, Some(&left)).await;
            drop(in_flight);
            run.conclude(reply).await
        }));
        // The inbox ends with the courier, so nothing that was sent before the result is lost.
        while let Some(message) = inbox.recv().await {
            match message {
                Message::Note(note) => peer.notify(note).await,
                Message::Ask(questions, mut answers) => {
                    let answered = tokio::select! {
                        answered = peer.ask(questions) => Some(answered),
                        () = answers.closed() => None,
                    };
                    answered.map(|answered| answers.send(answered));
                }
            }
        }
        match running.await {
            Ok(reply) => reply,
            Err(_) => {
                self.conclude(Err(super::Stop::outcome_unknown("its work ended abruptly".into()))).await
            }
        }
    }
}

impl Peer for Courier {
    fn abilities(&self) -> Abilities {
        self.abilities.clone()
    }

    fn wants_progress(&self) -> bool {
        self.wants_progress
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.log_level
    }

    fn notify(&self, note: Note) -> BoxFuture<'_, ()> {
        Box::pin(async { _ = self.messages.send(Message::Note(note)).await })
    }

    fn ask(&self, questions: Vec<Question>) -> BoxFuture<'_, Result<Vec<Json>, RpcError>> {
        Box::pin(async {
            let (answers, answered) = oneshot::channel();
            _ = self.messages.send(Message::Ask(questions, answers)).await;
            answered.await.unwrap_or_else(|_| Err(RpcError::internal("the client has left")))
        })
    }
}
