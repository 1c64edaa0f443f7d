//! What the pipeline would decide, without storing or sending the call. Only stand-in upstreams are
//! asked this way, since look-ups are made as for a real call.

use remit_core::{Call, Decision, GrantTerms, Ground, Situation, decide};
use remit_mcp::NoPeer;

use crate::Error;
use crate::pipeline::{Proposal, Run, Session, Stop, action};
use crate::scenario::probe::Foreseen;

impl Session {
    /// `grants` count beside the task's own. `prepare` sees the call before anything is looked up.
    pub(crate) async fn foresee(
        &self,
        proposal: &Proposal,
        grants: &[GrantTerms],
        prepare: impl FnOnce(&Call),
    ) -> Result<Foreseen, Error> {
        let mut run = Run::new(self, action(proposal), &NoPeer);
        let decided = async {
            let (call, subject) = (run.resolve(proposal).await?, run.subject()?);
            run.describe(&call);
            run.check_outgoing(proposal, &call)?;
            let call = run.vet(call)?;
            prepare(&call);
            let facts = run.facts(&call, &subject).await?;
            let held = run.hold().await?;
            Ok(decide(&call, &Situation { project_grants: grants, ..run.situation(&subject, &held, &facts) }))
        };
        Ok(match decided.await {
            Ok(Decision::Allow(permit)) => Foreseen::Runs(match permit.ground() {
                Ground::Observed(concerns) => concerns.clone(),
                Ground::Permitted | Ground::Granted | Ground::Approved | Ground::Resumed => Vec::new(),
            }),
            Ok(Decision::Ask(concerns)) | Err(Stop::Waiting { concerns, .. }) => Foreseen::Asks(concerns),
            Ok(Decision::Deny(denial)) | Err(Stop::Denied(denial)) => Foreseen::Denied(denial),
            Err(Stop::Unavailable { detail, .. }) => return Err(Error::Conflict(detail)),
        })
    }
}
