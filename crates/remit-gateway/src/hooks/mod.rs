//! A coding agent's own tools, decided through its hooks.
//!
//! Each is put to the pipeline as the call of Remit's that does the same, such as `read_file` or `fetch`.
//! The agent then runs it. Only commands are run by Remit, in place of the agent.

mod asks;
mod calls;
mod config;
mod conversations;
mod event;
mod git;
mod patch;
mod reach;
mod search;
mod shell;
mod tools;
mod words;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use remit_core::{Cause, Denial, Problem};
use remit_json::Json;
use remit_scrub::Masking;

use self::asks::Asks;
use self::calls::Plan;
pub use self::config::HooksConfig;
pub(crate) use self::config::Setup;
use self::conversations::Conversations;
pub(crate) use self::conversations::erase_put_aside;
pub use self::event::{Act, Happening, HookEvent, Own, Ruling, Shell, Start, ToolUse};
pub use self::git::git_words;
pub use self::patch::{Hunk, hunks};
pub use self::shell::OUTSIDE_ADVICE;
pub use self::tools::UPSTREAM;
pub use self::words::plain_commands;
use crate::pipeline::{Proposal, scrubbing};
use crate::world::World;
use crate::{Error, Event, Gateway, Host, NotRun, Session};

/// Answers the hooks of every agent that works on one project.
pub struct HookDoor {
    gateway: Gateway,
    setup: Arc<Setup>,
    /// `remit exec`, with the options that lead to this configuration and data folder.
    exec: Vec<String>,
    /// The words that run `remit approvals` on this data folder, for a person to copy.
    approvals: String,
    sessions: Mutex<HashMap<&'static str, Session>>,
    conversations: Conversations,
    asks: Asks,
}

/// One event on its way through.
struct Visit<'a> {
    door: &'a HookDoor,
    event: &'a HookEvent,
    /// The task's session as MCP has it, in which Remit runs the calls.
    session: Session,
    /// The same task, for calls that the agent runs.
    hooked: Session,
    world: Arc<World>,
}

impl HookDoor {
    pub fn new(gateway: Gateway, exec: Vec<String>, approvals: String) -> Result<Self, Error> {
        let config = gateway.config();
        let missing = || Problem::new("there is no `[hooks]` table").fix("add one; it may be empty");
        let setup = config.hooks.clone().ok_or_else(|| config.locate(missing()))?;
        let (sessions, conversations, asks) = Default::default();
        Ok(Self { gateway, setup, exec, approvals, sessions, conversations, asks })
    }

    /// Whether a person may still answer a prompt that only this process knows of.
    pub fn awaits_answers(&self) -> bool {
        self.asks.any_open()
    }

    pub async fn hear(&self, event: &HookEvent) -> Result<Ruling, Error> {
        let session = self.session(event.client).await?;
        let world = self.gateway.0.world.load_full();
        let visit = Visit { door: self, event, hooked: session.hooked(), session, world };
        if !matches!(event.happening, Happening::Other) {
            visit.follow_conversation().await?;
        }
        match &event.happening {
            Happening::Started(_) if self.setup.project.has_exec => Ok(Ruling::Tell(shell::introduction())),
            Happening::Prompt { typed, mentions_files } => visit.prompted(typed, *mentions_files).await,
            Happening::Before(used) => visit.before(used).await,
            Happening::After(used, result) => visit.after(used, result).await,
            Happening::Ended => visit.withdraw_asks().await.map(|()| Ruling::Pass),
            Happening::Started(_) | Happening::Other => Ok(Ruling::Pass),
        }
    }

    async fn session(&self, client: &'static str) -> Result<Session, Error> {
        let known = self.sessions.lock().get(client).cloned();
        if let Some(session) = known {
            return Ok(session);
        }
        let session = self.gateway.local_session(client, self.setup.project.root()).await?;
        Ok(self.sessions.lock().entry(client).or_insert(session).clone())
    }
}

impl Visit<'_> {
    fn setup(&self) -> &Setup {
        &self.door.setup
    }

    async fn prompted(&self, typed: &str, mentions_files: bool) -> Result<Ruling, Error> {
        self.withdraw_asks().await?;
        // With no person there, a script wrote the prompt, and may have pasted anyone's text into it.
        if self.world.config.local.person && !typed.is_empty() {
            let turn = Event::UserTurn { text: typed.to_owned() };
            self.door.gateway.report(&Host::embedded(), self.session.task_id(), turn).await?;
        }
        // The agent reads a file that is mentioned, and tells no hook.
        let project = self.whole_project().map_err(|denial| Error::Invalid(denial.detail))?;
        if mentions_files && let Err(stop) = self.hooked.label(&project, None).await {
            return Ok(Ruling::Deny(stop.text()));
        }
        Ok(Ruling::Pass)
    }

    async fn before(&self, used: &ToolUse) -> Result<Ruling, Error> {
        let (calls, allowed) = match self.plan(used).await {
            Ok(Plan::Calls(calls, allowed)) => (calls, allowed),
            Ok(Plan::Settled(ruling)) => return Ok(ruling),
            Err(denial) => return Ok(Ruling::Deny(self.hooked.refuse(&used.name, denial).await.text())),
        };
        let Err(stop) = self.clear_all(used, &calls).await else { return Ok(allowed) };
        self.ask_or_deny(used, calls, stop).await
    }

    /// A person is asked once about them all. Otherwise each repeat would use up the last one's approval.
    async fn clear_all(&self, used: &ToolUse, calls: &[Proposal]) -> Result<(), NotRun> {
        let mut asks = false;
        for call in calls.iter().filter(|_| calls.len() > 1) {
            asks |= self.hooked.would_ask(call).await?;
        }
        if !asks {
            for call in calls {
                self.hooked.clear(call).await?;
            }
            return Ok(());
        }
        match calls::as_a_whole(tools::BATCH, used) {
            Ok(batch) => self.hooked.clear(&batch).await?,
            Err(denial) => return Err(self.hooked.refuse(&used.name, denial).await),
        }
        for call in calls {
            self.hooked.label_both_ways(call).await?;
        }
        Ok(())
    }

    async fn after(&self, used: &ToolUse, result: &Json) -> Result<Ruling, Error> {
        if self.is_through_remit(&used.act) {
            return Ok(Ruling::Pass);
        }
        let shown = scrubbing::json(result.clone(), Masking::RESULTS);
        let shown = shown.ok_or_else(|| Error::Invalid("it holds a secret that cannot be masked".into()))?;
        let approved = self.take_as_approved(used).await?;
        let labelled = async {
            for call in &approved {
                self.hooked.label_both_ways(call).await?;
            }
            let (outside, reads) =
                match self.ran_outside(&used.act).and_then(|it| Ok((it, self.reads(used)?))) {
                    Ok(calls) => calls,
                    Err(denial) => return Err(self.hooked.refuse(&used.name, denial).await),
                };
            // This process may not be the one that asked. And what the command read may now be in the workspace.
            if let Some(command) = &outside {
                self.hooked.label(command, None).await?;
                self.hooked.label_both_ways(command).await?;
            }
            // A trusted workspace vouches for what its files say, and not for what a command prints.
            let is_its_content = reads.len() == 1 && !matches!(used.act, Act::Shell(_) | Act::List { .. });
            for read in &reads {
                self.hooked.label(read, is_its_content.then_some(&shown)).await?;
            }
            Ok(())
        };
        Ok(match labelled.await {
            Err(stop) => Ruling::Deny(stop.text()),
            Ok(()) if shown.raw() == result.raw() => Ruling::Pass,
            Ok(()) => Ruling::Replace(shown),
        })
    }
}

fn out_of_reach(why: impl Into<String>) -> Denial {
    Cause::Confined.because(why)
}
