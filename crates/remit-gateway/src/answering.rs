//! Answers that a running gateway acts on at once.

use std::sync::Arc;

use remit_mcp::NoPeer;

use crate::operation::Phase;
use crate::pipeline::Errand;
use crate::{Approval, Approver, Error, Gateway, Resolution, Session, Shown, Verdict, now};

impl Gateway {
    /// Records a person's verdict. An approved call is decided again and run before this returns.
    pub async fn answer(
        &self,
        approver: &Approver,
        id: &str,
        verdict: Verdict,
        digest: &str,
    ) -> Result<Approval, Error> {
        let shown = Shown { id: id.to_owned(), digest: digest.to_owned() };
        self.answer_all(approver, verdict, vec![shown]).await?.pop().ok_or(Error::NotFound("approval"))
    }

    /// The same for a batch, whose calls run in its order.
    pub async fn answer_all(
        &self,
        approver: &Approver,
        verdict: Verdict,
        batch: Vec<Shown>,
    ) -> Result<Vec<Approval>, Error> {
        let (gateway, approver) = (self.clone(), approver.clone());
        self.uncancelled(async move {
            gateway.review().answer_all(&approver, verdict, &batch).await?;
            let mut answered = Vec::new();
            for shown in &batch {
                answered.push(remit_budget::apart(gateway.run_if_approved(&approver, &shown.id)).await?);
            }
            Ok(answered)
        })
        .await
    }

    /// Settles an unknown operation. A retry runs before this returns.
    pub async fn resolve(
        &self,
        approver: &Approver,
        shown: Shown,
        found: Resolution,
    ) -> Result<Approval, Error> {
        let (gateway, approver) = (self.clone(), approver.clone());
        self.uncancelled(async move {
            gateway.review().resolve(&approver, &shown, found).await?;
            gateway.run_if_approved(&approver, &shown.id).await
        })
        .await
    }

    /// The outcome then waits in the store for the agent.
    async fn run_if_approved(&self, approver: &Approver, id: &str) -> Result<Approval, Error> {
        let approval = self.review().operation(approver, id).await?;
        if approval.phase() != Phase::Approved || approval.intent.is_host_run {
            return Ok(approval);
        }
        let task = self.0.tasks.by_id(&self.0.store, &approval.task).await?.ok_or(Error::NotFound("task"))?;
        let session = self.0.unattended(task).await?;
        session.run(&approval.intent.proposal()?, Errand::Approved(approval.id), &NoPeer).await;
        self.review().operation(approver, id).await
    }

    /// An approver who hangs up must not cancel the effect half-way.
    async fn uncancelled<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        let stopped = |_| Error::Conflict("the gateway stopped while the call was running".into());
        self.0.work.spawn(remit_budget::carry(work)).await.map_err(stopped)?
    }
}

impl Session {
    /// A pending approval of this task, if a person sits behind its client and may approve it. It
    /// has only the offers that they may accept.
    pub async fn question(&self, approval: &str) -> Result<Option<Approval>, Error> {
        let config = Arc::clone(&self.shared.world.load().config);
        let Some(user) = Approver::behind_client(&config, &self.task) else { return Ok(None) };
        let mut approval = Approval::new(self.find_operation(approval).await?)?;
        let may = |consent| user.person.may(&config, consent, &approval.intent).is_ok();
        let offers = approval.intent.offers.iter().filter(|offer| may(offer.scope().consent()));
        let (may_approve, offers) = (may(remit_core::Consent::Approve), offers.cloned().collect());
        approval.intent.offers = offers;
        Ok(Some(approval).filter(|approval| may_approve && approval.phase() == Phase::Pending))
    }

    /// Stores the verdict of the person behind the client. An approved call runs when it is proposed again.
    pub async fn answer(&self, approval: &str, verdict: Verdict, digest: &str) -> Result<(), Error> {
        let gateway = Gateway(Arc::clone(&self.shared));
        let user = Approver::behind_client(&gateway.config(), &self.task).filter(|_| self.is_live());
        let user =
            user.ok_or_else(|| Error::Forbidden("this client's prompts do not count as approvals".into()))?;
        let own = self.find_operation(approval).await?;
        gateway.review().answer(&user, &own.id, verdict, digest).await.map(drop)
    }

    /// Returns once an approval is no longer pending, whoever answered it and wherever.
    pub async fn answered(&self, approval: &str) {
        let _ = self.shared.watch(approval, |later| Phase::of(later, now()) != Phase::Pending).await;
    }
}
