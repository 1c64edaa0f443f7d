//! Which tasks are sub-agents of which.

use std::collections::HashMap;

use remit_store::{Error, Store};

use crate::tasks::{Task, parent_in};

/// Each user's tasks are read once, however many of them are asked about.
#[derive(Default)]
pub(super) struct Families(HashMap<[String; 2], HashMap<String, Vec<String>>>);

impl Families {
    /// A task and all its sub-agents, parents first.
    pub async fn under(&mut self, store: &Store, task: &Task) -> Result<Vec<String>, Error> {
        let owner @ [user, tenant] = [task.principal.user(), task.principal.tenant()];
        let key = owner.map(str::to_owned);
        if !self.0.contains_key(&key) {
            let mut children = HashMap::<_, Vec<_>>::new();
            for (id, identity) in store.sub_agents_of_user(user, tenant).await? {
                if let Some(parent) = parent_in(&identity)? {
                    children.entry(parent).or_default().push(id);
                }
            }
            self.0.insert(key.clone(), children);
        }
        let (mut found, mut next) = (vec![task.id.clone()], 0);
        while let Some(parent) = found.get(next) {
            let children = self.0.get(&key).and_then(|children| children.get(parent));
            found.extend(children.into_iter().flatten().cloned());
            next += 1;
        }
        Ok(found)
    }
}

/// The task at the top of a task's line.
pub(super) fn eldest(task: &Task) -> &Task {
    std::iter::successors(Some(task), |task| task.parent.as_deref()).last().unwrap_or(task)
}
