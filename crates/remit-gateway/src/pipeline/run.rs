//! One request on its way through, and the record that it leaves.

mod foresee;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use remit_core::{
    Call, Cause, Concern, Denial, Facts, GrantTerms, Ground, Permit, Principal, Role, Situation, Subject,
    Tier, brief,
};
use remit_mcp::Peer;
use remit_scrub::{Masking, Scrubber};
use remit_store::Record;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::execute::{NOT_MARKED, OUTCOME_UNKNOWN};
use super::{Errand, Reply, Session};
use crate::identity::new_id;
use crate::rulings::Ruled;
use crate::tasks::{Held, InFlight};
use crate::world::World;
use crate::{NotRun, Outcome, Status, now};

/// Of the resources or the destinations in one record.
const MOST_LISTED: usize = 256;

pub(crate) struct Run<'a> {
    pub session: &'a Session,
    pub peer: &'a dyn Peer,
    pub state: RunState,
}

/// The part of a run that borrows nothing from its caller, and so can outlast it.
#[derive(Clone)]
pub(crate) struct RunState {
    pub world: Arc<World>,
    pub ruled: Arc<Ruled>,
    project_grants: Vec<GrantTerms>,
    /// What every record of this decision says. Each adds its own outcome.
    pub record: Record,
    pub errand: Errand,
    /// The host's id for the operation.
    pub key: Option<String>,
    /// The operation that this call has waited for, and whose outcome is its own.
    pub joined: Option<String>,
    /// The rate is spent, so this may follow up an earlier operation and never start one.
    pub over_rate: Option<Denial>,
    /// This request's own span, if traces are on.
    pub trace: Option<crate::telemetry::TraceContext>,
    /// Makes a shutdown wait until the request is answered and recorded.
    _work: TaskTrackerToken,
}

impl Deref for Run<'_> {
    type Target = RunState;

    fn deref(&self) -> &RunState {
        &self.state
    }
}

impl DerefMut for Run<'_> {
    fn deref_mut(&mut self) -> &mut RunState {
        &mut self.state
    }
}

const MAY_HAVE_HAPPENED: &str =
    "It may or may not have happened. Check before trying again; a repeat may need a person's approval.";

/// Why a request goes no further. Every error on the way becomes one of these, so none can allow.
pub(crate) enum Stop {
    Denied(Denial),
    Waiting { approval: String, concerns: Vec<Concern>, recorded: bool },
    Unavailable { code: &'static str, advice: String, detail: String },
}

impl From<Denial> for Stop {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}

impl From<remit_store::Error> for Stop {
    fn from(error: remit_store::Error) -> Self {
        Self::store_down("store_down", &error)
    }
}

impl From<remit_budget::Spent> for Stop {
    fn from(spent: remit_budget::Spent) -> Self {
        let advice = format!("The same call was made before, and Remit cannot look that up: {spent}");
        Self::unavailable("over_limit", &advice, spent.to_string())
    }
}

impl Stop {
    pub fn store_down(code: &'static str, error: &remit_store::Error) -> Self {
        let advice = "Remit cannot keep its record just now. Try again shortly.".into();
        Self::Unavailable { code, advice, detail: error.to_string() }
    }

    /// Whether it is certain that a permitted call never left.
    pub fn is_before_sending(&self) -> bool {
        matches!(
            self,
            Self::Unavailable { code: "upstream_down" | "tool_misconfigured" | NOT_MARKED, .. }
                | Self::Denied(Denial { cause: Cause::Withheld, .. })
        )
    }

    fn unavailable(code: &'static str, advice: &str, detail: impl Into<String>) -> Self {
        Self::Unavailable { code, advice: advice.into(), detail: detail.into() }
    }

    pub fn outcome_unknown(detail: String) -> Self {
        let advice = format!("The call was sent and no answer came. {MAY_HAVE_HAPPENED}");
        Self::Unavailable { code: OUTCOME_UNKNOWN, advice, detail }
    }

    /// The caller is told `detail`, since it may name a limit.
    pub fn no_usable_answer(upstream: &str, tier: Tier, detail: String) -> Self {
        let (code, next) = match tier {
            Tier::Read => ("no_answer", "Try again, or ask for less."),
            _ => (OUTCOME_UNKNOWN, MAY_HAVE_HAPPENED),
        };
        let advice = format!("The server `{upstream}` gave no usable answer: {detail}. {next}");
        Self::Unavailable { code, advice, detail }
    }

    pub fn misconfigured(detail: String) -> Self {
        let advice = "This tool is set up wrongly, and nothing was changed. It will not work until an operator mends it, so tell the user.";
        Self::unavailable("tool_misconfigured", advice, detail)
    }

    pub fn in_progress() -> Self {
        let advice = "The same call is already running. Wait, then repeat it to get its result.";
        Self::unavailable("in_progress", advice, "the host has yet to report on the operation")
    }

    pub fn cancelled() -> Self {
        Self::unavailable("cancelled", "The call was cancelled.", "the caller left before it was sent")
    }

    /// For an errand about one operation, which someone else has moved on.
    pub fn overtaken() -> Self {
        Self::unavailable(
            "overtaken",
            "The operation has moved on. Read it again.",
            "another caller came first",
        )
    }

    /// The model must not take an outage after an effect to mean that there was none.
    pub fn after_running(self, tier: Tier) -> Self {
        match self {
            Self::Unavailable { detail, .. } if tier > Tier::Read => Self::unavailable(
                "ran_unrecorded",
                "The call has run, but Remit cannot keep its record just now, so the result is withheld. Do not run it again.",
                detail,
            ),
            other => other,
        }
    }

    pub fn upstream_down(upstream: &str, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        let advice = if detail.contains(remit_auth::Unavailable::PREFIX) {
            format!(
                "Remit has no credential for `{upstream}`, and nothing was changed. If that lasts, tell the user: the audit record says why."
            )
        } else if detail.ends_with(crate::upstream::SLOTS_IN_USE) {
            format!("The server `{upstream}` is busy, and nothing was changed: {detail}. Try again shortly.")
        } else {
            format!("The server `{upstream}` is not answering, and nothing was changed. Try again shortly.")
        };
        Self::Unavailable { code: "upstream_down", advice, detail }
    }
}

pub(crate) fn blank_record(principal: &Principal, task: &str, policy_version: &str) -> Record {
    Record {
        id: new_id(),
        at: now(),
        principal: principal.user().to_owned(),
        tenant: principal.tenant().to_owned(),
        task: Some(task.to_owned()),
        origin: "inference".into(),
        policy_version: policy_version.to_owned(),
        ..Record::default()
    }
}

impl<'a> Run<'a> {
    pub fn new(session: &'a Session, action: String, peer: &'a dyn Peer) -> Self {
        let world = session.shared.world.load_full();
        let record = Record {
            action,
            ..blank_record(session.principal(), session.task_id(), world.config.rules.version())
        };
        let state = RunState {
            world,
            ruled: session.shared.rulings.last(),
            project_grants: Vec::new(),
            record,
            errand: Errand::Call,
            key: None,
            joined: None,
            over_rate: None,
            trace: None,
            _work: session.shared.work.token(),
        };
        Self { session, peer, state }
    }

    /// Takes up a newer catalog, but never other rules than those that the request began under.
    pub fn catch_up(&mut self) {
        let newer = self.session.shared.world.load_full();
        if Arc::ptr_eq(&newer.config, &self.world.config) {
            self.world = newer;
        }
    }

    pub fn subject(&self) -> Result<Arc<Subject>, Denial> {
        self.session.task.subject(&self.world.config.rules, self.session.principal())
    }

    /// The checks that come before any request is looked at.
    pub async fn admit(&mut self) -> Result<(InFlight, Arc<Subject>), Stop> {
        let admitted = self.admit_as_last_known()?;
        self.consult_rulings().await?;
        Ok(admitted)
    }

    pub async fn consult_rulings(&mut self) -> Result<(), Stop> {
        let Session { shared, task, .. } = self.session;
        self.ruled = shared.rulings.current(&shared.store).await?;
        self.project_grants = self.ruled.grants_of(task, now());
        Ok(self.ruled.check_task(task)?)
    }

    pub fn admit_as_last_known(&self) -> Result<(InFlight, Arc<Subject>), Stop> {
        if !self.session.is_open() {
            return Err(Cause::TaskEnded
                .because(
                    "it was closed or revoked, its token has expired, or its host is no longer configured",
                )
                .into());
        }
        // A host's report ends a call that is in flight.
        if self.session.shared.work.is_closed() && !matches!(self.errand, Errand::Report { .. }) {
            let advice = "Remit is stopping, and did not take this call. Try again shortly.";
            return Err(Stop::unavailable("shutting_down", advice, "it was told to stop"));
        }
        if !self.session.shared.store.healthy() {
            return Err(remit_store::Error::Unavailable("the store cannot be written".into()).into());
        }
        let most = self.world.config.limits.calls_in_flight.get().into();
        let too_many = || {
            Cause::OverLimit
                .because(format!("A task may have {most} calls in flight; wait for some to finish"))
        };
        Ok((self.session.task.enter(most, self.record.at).ok_or_else(too_many)?, self.subject()?))
    }

    /// Locks the task, unless it has ended.
    pub async fn hold(&self) -> Result<Held<'a>, Stop> {
        Ok(self.session.task.hold(&self.session.shared.store).await?.live()?)
    }

    pub fn situation<'s>(
        &'s self,
        subject: &'s Subject,
        held: &'s Held<'_>,
        facts: &'s Facts,
    ) -> Situation<'s> {
        let (decision, task_id) = (&self.record.id, self.session.task_id());
        Situation {
            decision,
            subject,
            task_id,
            task: held.state(),
            grants: held.grants(),
            facts,
            project_grants: &self.project_grants,
            cleared: None,
            now: now(),
        }
    }

    pub fn describe(&mut self, call: &Call) {
        let tool = call.tool();
        if tool.surface() == remit_core::Surface::Tool {
            tool.name().clone_into(&mut self.record.action);
        }
        self.record.resource =
            call.subjects().iter().take(MOST_LISTED).map(|subject| brief(subject)).collect();
        self.record.destination =
            call.values_of(Role::Destination).take(MOST_LISTED).map(|value| brief(&value.normal)).collect();
        self.record.tool_version = Some(tool.definition().version().to_owned());
    }

    /// Gives the record the call's final tier, and the digest by which the ledger knows it.
    pub fn bind(&mut self, call: &Call) {
        self.record.tier = Some(call.tier() as u8).filter(|&tier| tier > 0);
        let digest = || call.digest(self.session.principal(), self.session.task_id());
        self.record.digest = Some(self.record.digest.clone().unwrap_or_else(digest));
    }

    pub fn entry(&self, outcome: &str, reason: &str, detail: Option<String>) -> Record {
        Record { at: now(), outcome: outcome.into(), reason: reason.into(), detail, ..self.record.clone() }
    }

    /// Records the resources in a result that the call did not name, so that erasure finds who has read them.
    pub(super) async fn note_returned(&self, resources: &[String]) -> Result<(), Stop> {
        let mut others = Vec::from_iter(resources.iter().map(|resource| brief(resource)));
        others.retain(|resource| !self.record.resource.contains(resource));
        for some in others.chunks(MOST_LISTED) {
            let record =
                Record { resource: some.into(), weighed: None, ..self.entry("completed", "returned", None) };
            self.session.shared.store.note(record).await?;
        }
        Ok(())
    }

    pub fn allowed(&self, permit: &Permit) -> Record {
        let entry =
            Record { rules: permit.rules().to_vec(), ..self.entry("allowed", permit.ground().code(), None) };
        match permit.ground() {
            Ground::Observed(concerns) => explained(entry, concerns),
            Ground::Permitted | Ground::Granted | Ground::Approved | Ground::Resumed => entry,
        }
    }

    pub fn waiting(&self, concerns: &[Concern]) -> Record {
        let code = concerns.first().map_or("", |concern| &concern.code);
        explained(self.entry(Status::AwaitingApproval.as_str(), code, None), concerns)
    }

    pub async fn conclude(&self, reply: Result<Reply, Stop>) -> Reply {
        match reply {
            Ok(reply) => reply,
            Err(stop) => Outcome::NotRun(self.stopped(stop).await).into(),
        }
    }

    /// Records a stop, and gives what the model may know of it.
    pub async fn stopped(&self, stop: Stop) -> NotRun {
        let not_run = |status, code, advice| NotRun {
            status,
            id: self.record.id.clone(),
            approval: None,
            code,
            advice,
        };
        let cause = if let Stop::Denied(denial) = &stop { Some(denial.cause.code()) } else { None };
        let (record, mut not_run) = match stop {
            Stop::Denied(denial) => {
                let (code, advice) = denial.for_agent();
                let detail = Some(denial.detail.chars().take(2000).collect());
                let record = Record {
                    advice: denial.remedy().map(str::to_owned),
                    rules: denial.rules,
                    ..self.entry(Status::Denied.as_str(), denial.cause.code(), detail)
                };
                (Some(record), not_run(Status::Denied, code, advice))
            }
            Stop::Waiting { approval, concerns, recorded } => {
                let because =
                    Vec::from_iter(concerns.iter().map(|concern| concern.detail.as_str())).join(", and ");
                let mut advice = format!(
                    "A person must approve this call, because {because}. It has not run. Tell the user that approval {approval} is waiting, then repeat exactly this call to get its result."
                );
                let ways = Vec::from_iter(concerns.iter().filter_map(|concern| concern.instead.as_deref()));
                advice.extend(
                    (!ways.is_empty()).then(|| format!(" Or do without approval. {}", ways.join(" "))),
                );
                let record = (!recorded).then(|| Record { repeat: true, ..self.waiting(&concerns) });
                (
                    record,
                    NotRun {
                        approval: Some(approval),
                        ..not_run(Status::AwaitingApproval, "approval_needed", advice)
                    },
                )
            }
            Stop::Unavailable { code, advice, detail } => (
                Some(self.entry(Status::Unavailable.as_str(), code, Some(detail))),
                not_run(Status::Unavailable, code, advice),
            ),
        };
        self.session.shared.telemetry.metrics.stopped(not_run.status.as_str(), cause.unwrap_or(not_run.code));
        // It may quote the call, or what went wrong with an upstream.
        Scrubber::of_process().mask(&mut not_run.advice, Masking::SECRETS);
        if let Some(record) = record
            && let Err(error) = self.session.shared.store.note(record).await
        {
            tracing::error!("decision {} ({}) could not be recorded: {error}", not_run.id, not_run.code);
        }
        not_run
    }
}

/// One line for each concern.
fn explained(record: Record, concerns: &[Concern]) -> Record {
    let lines = |lines: Vec<String>| Some(lines.join("\n")).filter(|text| !text.is_empty());
    let line = |text: &String| text.replace(['\n', '\r'], " ");
    let mut reads = Vec::from_iter(concerns.iter().filter_map(|concern| concern.read.clone()));
    reads.dedup();
    Record {
        detail: lines(
            concerns
                .iter()
                .map(|concern| format!("{}: {}", concern.code, line(&concern.explanation)))
                .collect(),
        ),
        advice: lines(concerns.iter().filter_map(|concern| concern.remedy.as_ref()).map(line).collect()),
        reads,
        ..record
    }
}
