//! Approval through an agent's own prompt. No agent tells its hook the answer, but a call that has run
//! had a yes.

use parking_lot::Mutex;
use remit_core::Millis;
use remit_store::{Change, Move, OperationState as State};

use super::{Ruling, ToolUse, Visit};
use crate::operation::{note, withdraw};
use crate::pipeline::Proposal;
use crate::{Error, NotRun, Verdict, now, visible};

#[derive(Default)]
pub(super) struct Asks(Mutex<Vec<Ask>>);

struct Ask {
    client: &'static str,
    conversation: String,
    tool_use: String,
    approval: String,
    calls: Vec<Proposal>,
    expires_at: Millis,
}

impl Asks {
    pub fn any_open(&self) -> bool {
        self.0.lock().iter().any(|ask| now() < ask.expires_at)
    }
}

impl Visit<'_> {
    fn take_asks(&self, is_wanted: impl Fn(&Ask) -> bool) -> Vec<Ask> {
        let is_ours =
            |ask: &Ask| ask.client == self.event.client && ask.conversation == self.event.conversation;
        self.door.asks.0.lock().extract_if(.., |ask| is_ours(ask) && is_wanted(ask)).collect()
    }

    pub(super) async fn ask_or_deny(
        &self,
        used: &ToolUse,
        calls: Vec<Proposal>,
        stop: NotRun,
    ) -> Result<Ruling, Error> {
        let Some(id) = &stop.approval else { return Ok(Ruling::Deny(stop.text())) };
        let question = if used.can_ask { self.session.question(id).await? } else { None };
        let Some(question) = question else {
            let how = format!("They approve it at a terminal, with `{} approve {id}`.", self.door.approvals);
            return Ok(Ruling::Deny(format!("{} {how}", stop.text())));
        };
        self.take_asks(|ask| ask.tool_use == used.id);
        let mut asks = self.door.asks.0.lock();
        // A person may answer long after the approval has expired, and the call then runs all the same.
        asks.retain(|ask| now() < ask.expires_at + 24 * 3_600_000);
        asks.push(Ask {
            client: self.event.client,
            conversation: self.event.conversation.clone(),
            tool_use: used.id.clone(),
            approval: id.clone(),
            calls,
            expires_at: question.operation.expires_at,
        });
        // Of a file in the workspace, only why it is guarded would help a person.
        let is_file = self.world.config.workspaces.contains(&question.intent.upstream);
        let reasons = question.intent.concerns.iter().take(if is_file { 1 } else { usize::MAX });
        let reasons = Vec::from_iter(reasons.map(|concern| concern.detail.as_str()));
        Ok(Ruling::Ask(visible(&format!("Remit asks because {}. Approval {id}.", reasons.join(", and ")))))
    }

    /// Records the yes, if a person was asked about this call, and gives what they were asked about.
    pub(super) async fn take_as_approved(&self, used: &ToolUse) -> Result<Vec<Proposal>, Error> {
        let Some(ask) = self.take_asks(|ask| ask.tool_use == used.id).pop() else { return Ok(Vec::new()) };
        if let Some(question) = self.session.question(&ask.approval).await? {
            self.session.answer(&ask.approval, Verdict::Approve, &question.digest).await?;
        }
        let ran =
            Move { note: Some(note::RAN.into()), ..Move::new(&ask.approval, State::Approved, State::Closed) };
        self.session.shared.persist(vec![Change::MoveOperation(ran)]).await;
        Ok(ask.calls)
    }

    /// A person who has gone on to something else has said no. The approvals would otherwise use up the task's cap.
    pub(super) async fn withdraw_asks(&self) -> Result<(), Error> {
        let is_ours =
            |ask: &&Ask| ask.client == self.event.client && ask.conversation == self.event.conversation;
        // They are kept, since a sub-agent's prompt can outlast a turn, and its result must have its labels.
        let ids =
            Vec::from_iter(self.door.asks.0.lock().iter().filter(is_ours).map(|ask| ask.approval.clone()));
        for id in &ids {
            let pending = self.session.shared.store.operation(id).await?;
            if let Some(pending) = pending.filter(|pending| pending.state == State::Pending) {
                let changes = withdraw(&pending, "declined", "the agent asked, and then did not run it")?;
                self.session.shared.persist(changes).await;
            }
        }
        let mut asks = self.door.asks.0.lock();
        asks.iter_mut()
            .filter(|ask| ids.contains(&ask.approval))
            .for_each(|ask| ask.expires_at = ask.expires_at.min(now()));
        Ok(())
    }
}
