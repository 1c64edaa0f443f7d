//! Asking for approval in the client's own form, where a person sits behind it.

use remit_core::digest;
use remit_json::{Json, Object};
use remit_mcp::server::{Caller, Form};
use remit_mcp::{NoPeer, Peer};

use super::relayed::Labelling;
use crate::pipeline::{Proposal, Run};
use crate::{Approval, Error, Handover, NotRun, Outcome, Session, Status, Verdict};

/// Past these a dialog cuts the call short, and nobody may approve what they have not seen.
const MOST_CHARACTERS: usize = 4000;
const MOST_LINES: usize = 100;

const FIELD: &str = "allow";
const NO: &str = "no";

/// What a person is shown of one approval.
struct Prompt {
    message: String,
    yeses: Vec<Yes>,
    /// The approval's id, a dot, and a digest of all that a yes could stand for.
    state: String,
}

struct Yes {
    value: &'static str,
    title: &'static str,
    digest: String,
}

impl Session {
    /// Proposes a call, and if it then awaits an approval that the client's person can give, asks them.
    pub(super) async fn propose_and_ask(
        &self,
        proposal: Proposal,
        peer: &dyn Peer,
    ) -> (Outcome, Option<Handover>) {
        let has_person = self.shared.world.load().config.has_person(&self.task);
        match peer.caller().filter(|_| has_person) {
            // Boxed, so that other calls do not carry room for it.
            Some(caller) => Box::pin(self.propose_before(caller, proposal)).await,
            None => self.propose(proposal, peer).await,
        }
    }

    async fn propose_before(&self, caller: &Caller, proposal: Proposal) -> (Outcome, Option<Handover>) {
        let peer = Labelling(caller);
        if let Some(state) = caller.answered_form() {
            return self.resume(&proposal, approval_in(state), &peer).await;
        }
        let first = self.propose(proposal.clone(), &peer).await;
        if let Outcome::NotRun(NotRun { status: Status::AwaitingApproval, approval: Some(id), .. }) = &first.0
            && self.ask(caller, id).await == Some(true)
        {
            return self.resume(&proposal, id, &peer).await;
        }
        first
    }

    /// Tells whether there is news of the approval. `None` if the person cannot be asked.
    async fn ask(&self, caller: &Caller, approval: &str) -> Option<bool> {
        if !caller.can_be_shown_a_form() {
            return None;
        }
        let form = self.prompt(approval).await.ok()??.into_form()?;
        // A call that waits watches the store, so it counts among the task's calls in flight.
        let (_in_flight, _) = Run::new(self, String::new(), &NoPeer).admit().await.ok()?;
        Some(caller.show(form, self.answered(approval)).await)
    }

    /// Whatever is not a clear yes or no to what is pending now leaves the approval as it is.
    pub(super) async fn take_verdict(&self, state: &str, answer: &Json) -> Result<(), Error> {
        let id = approval_in(state);
        let prompt = self.prompt(id).await?.filter(|prompt| prompt.state == state);
        match prompt.as_ref().and_then(|prompt| prompt.verdict(answer)) {
            Some((verdict, digest)) => self.answer(id, verdict, digest).await,
            None => Ok(()),
        }
    }

    async fn prompt(&self, approval: &str) -> Result<Option<Prompt>, Error> {
        Ok(self.question(approval).await?.filter(|found| found.id == approval).as_ref().and_then(Prompt::of))
    }
}

fn approval_in(state: &str) -> &str {
    state.split_once('.').map_or(state, |(id, _)| id)
}

impl Prompt {
    /// `None` if it is too long to show whole.
    fn of(approval: &Approval) -> Option<Self> {
        let mut message = format!("Remit: allow this call?\n\n{}\n", approval.text());
        let mut yeses =
            vec![Yes { value: "once", title: "Allow this call", digest: approval.digest.clone() }];
        let whole = approval.to_object().to_json().ok()?;
        for offer in whole.get("offers")?.items() {
            let (value, title) = match &*offer.get_str("scope")? {
                "task" => ("task", "Allow for this task"),
                "project" => ("project", "Always allow in this project"),
                _ => continue,
            };
            message += &format!("\n{title}: {}", offer.get_str("rule")?);
            yeses.push(Yes { value, title, digest: offer.get_str("digest")?.into_owned() });
        }
        let digests = Vec::from_iter(yeses.iter().map(|yes| yes.digest.as_bytes()));
        let state = format!("{}.{}", approval.id, digest(&digests));
        let fits = message.chars().count() <= MOST_CHARACTERS && message.lines().count() <= MOST_LINES;
        fits.then_some(Self { message, yeses, state })
    }

    /// The field has no default, so a client that fills in defaults by itself approves nothing.
    fn into_form(self) -> Option<Form> {
        let choices = self.yeses.iter().map(|yes| (yes.value, yes.title)).chain([(NO, "No")]);
        let (values, titles): (Vec<_>, Vec<_>) = choices.unzip();
        // `enumNames` is the one way of titling choices that every revision has.
        let field = Object::new()
            .with("type", "string")
            .with("title", "Allow?")
            .with("enum", values)
            .with("enumNames", titles);
        let schema = Object::new()
            .with("type", "object")
            .with("properties", Object::new().with(FIELD, field))
            .with("required", vec![FIELD]);
        let params = Object::new().with("message", self.message).with("requestedSchema", schema);
        Some(Form { state: self.state, params: params.to_json().ok()? })
    }

    /// The verdict, and the digest that it quotes.
    fn verdict(&self, answer: &Json) -> Option<(Verdict, &str)> {
        let choice = answer.get("content").and_then(|content| content.get_str(FIELD));
        match (&*answer.node().get_str("action")?, choice.as_deref()) {
            ("decline", _) | ("accept", Some(NO)) => Some((Verdict::Deny, &self.yeses.first()?.digest)),
            ("accept", Some(choice)) => {
                Some((Verdict::Approve, &self.yeses.iter().find(|yes| yes.value == choice)?.digest))
            }
            _ => None,
        }
    }
}
