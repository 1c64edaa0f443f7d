//! An agent's conversations share one task, since its MCP calls do not say which of them they are from.
//!
//! When one begins and no other is open, the task's labels are put aside. They come back as soon as an event
//! comes from a conversation that is not known to be newer than they are.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use remit_core::{Millis, TaskState, digest};
use remit_store::{Change, Entry, Store};
use serde::{Deserialize, Serialize};

use super::{Happening, Own, Start, Visit};
use crate::rulings::put_entry;
use crate::tasks::{ATTEMPTS, Held, Task, from_text, host_record, to_text};
use crate::{Error, Host, now};

const KIND: &str = "conversations";
/// An agent that is killed does not say that its conversation has ended.
const SILENT_FOR_GOOD: Millis = 12 * 3_600_000;
const NOTE_EVERY: Millis = 10 * 60_000;
const MOST_OPEN: usize = 256;
const UNNAMED: &str = "";

/// A client's name, and its id for the conversation.
type Key = (&'static str, String);

/// For each, the task's beginning and the time, when the store last heard of it.
#[derive(Default)]
pub(super) struct Conversations(Mutex<HashMap<Key, (String, Millis)>>);

#[derive(Default, Serialize, Deserialize)]
struct Register {
    beginning: String,
    /// When each was last heard from.
    open: BTreeMap<String, Millis>,
    /// The labels that were put aside.
    earlier: Option<TaskState>,
    /// The agent has written a plan, which it may carry into a cleared context.
    has_plan: bool,
}

/// The decision that opened the task or last reset it, which is what exposes a task with a partial view.
fn beginning<'a>(held: &'a Held<'_>) -> &'a str {
    held.state().labels().exposed_by().map_or("", |from| &from.decision)
}

/// The change that erases what the labels that were put aside say of people and sources, if there are any.
pub(crate) async fn erase_put_aside(
    store: &Store,
    task: &Task,
) -> Result<Option<Change>, remit_store::Error> {
    let Some(entry) = store.entry(KIND, task.principal.tenant(), &task.id).await? else { return Ok(None) };
    let mut register: Register = from_text(&entry.value)?;
    register.earlier.iter_mut().for_each(|earlier| _ = earlier.erase());
    let from_version = Some(entry.version);
    let entry = Entry { version: entry.version + 1, value: to_text(&register)?, ..entry };
    Ok(Some(Change::PutEntry { from_version, entry }))
}

impl Visit<'_> {
    pub(super) async fn follow_conversation(&self) -> Result<(), Error> {
        let (store, task) = (&self.session.shared.store, &self.session.task);
        let given = &self.event.conversation;
        let id =
            if given.is_empty() { UNNAMED.into() } else { format!("{:.16}", digest(&[given.as_bytes()])) };
        let key = (self.event.client, id);
        let mut held = task.hold(store).await?;
        // The pipeline refuses its calls, and a new conversation must not revive it.
        if task.has_ended() {
            return Ok(());
        }
        let is_routine = !matches!(self.event.happening, Happening::Started(_) | Happening::Ended);
        let noted = self.door.conversations.0.lock().get(&key).cloned();
        let is_noted = noted.is_some_and(|(then, at)| then == beginning(&held) && now() < at + NOTE_EVERY);
        if is_noted && is_routine && self.plan_file().is_none() {
            return Ok(());
        }
        for _ in 0..ATTEMPTS {
            let stored = store.entry(KIND, task.principal.tenant(), &task.id).await?;
            let register = stored.as_ref().map(|entry| from_text::<Register>(&entry.value)).transpose()?;
            // Another beginning means that a person has reset the task, and so answers for what was put aside.
            let mut register =
                register.filter(|register| register.beginning == beginning(&held)).unwrap_or_default();
            let mut changes = self.enter(&key.1, &mut register, &mut held);
            register.beginning = beginning(&held).to_owned();
            let from_version = stored.map(|entry| entry.version);
            let place = [KIND, task.principal.tenant(), &task.id];
            changes.push(put_entry(place, from_version, to_text(&register)?, now()));
            if held.commit(changes).await? {
                let mut noted = self.door.conversations.0.lock();
                noted.retain(|other, (_, at)| *other != key && now() < *at + NOTE_EVERY);
                noted.extend(
                    register.open.contains_key(&key.1).then_some((key, (register.beginning.clone(), now()))),
                );
                return Ok(());
            }
        }
        Err(remit_store::Error::Conflict.into())
    }

    fn plan_file(&self) -> Option<Own> {
        match &self.event.happening {
            Happening::Before(used) => used.act.plan_file(),
            _ => None,
        }
    }

    fn enter(&self, id: &str, register: &mut Register, held: &mut Held<'_>) -> Vec<Change> {
        register.open.retain(|_, heard| now() < *heard + SILENT_FOR_GOOD);
        let is_open = register.open.contains_key(id);
        // Whether it holds nothing, and whether it may hold what was put aside.
        let (is_new, is_old) = match self.event.happening {
            Happening::Ended => {
                register.open.retain(|open, _| open != id || id == UNNAMED);
                return Vec::new();
            }
            _ if id == UNNAMED => (false, true),
            Happening::Started(Start::New) => (true, false),
            Happening::Started(Start::Cleared) => (!register.has_plan, false),
            Happening::Started(Start::Continued) => (false, true),
            _ => (false, !is_open || self.plan_file() == Some(Own::OldPlan)),
        };
        let mut changes = Vec::new();
        if is_new && register.open.is_empty() && self.setup().written.fresh_start {
            changes.push(self.put_aside(register, held));
        } else if let Some(earlier) = register.earlier.as_ref().filter(|_| is_old) {
            held.learn(|state| state.inherit(earlier));
        }
        register.has_plan |= self.plan_file().is_some();
        let is_listed = register.open.len() < MOST_OPEN || is_open;
        register.open.insert(if is_listed { id } else { UNNAMED }.to_owned(), now());
        changes
    }

    fn put_aside(&self, register: &mut Register, held: &mut Held<'_>) -> Change {
        let mut record =
            host_record(&self.session.task, &Host::embedded(), &self.world.config.rules, "tasks/reset");
        record.detail = Some("a new conversation began, and no other was open".into());
        let ended = held.state().clone();
        held.edit().reset(&record.id, now());
        // From the new state, so that it keeps labels and nothing that was typed.
        let mut earlier = held.state().clone();
        for state in register.earlier.iter().chain([&ended]) {
            let _tightened = earlier.inherit(state);
        }
        (register.earlier, register.has_plan) = (Some(earlier), false);
        Change::Record(record)
    }
}
