//! Knowing, without asking the store, that a call repeats none of its task's operations.
//!
//! Storing an operation raises its task's version, and a closed one never opens again. So what the store
//! said at one version holds, with this process's own additions, until the task has to be read again.

use remit_store::{Error, Store};

/// With more digests than this the store is asked again, which drops those that have closed since.
const MOST: usize = 128;

#[derive(Default)]
pub(super) enum Unclosed {
    #[default]
    NotRead,
    /// The start of each digest that may be among them.
    Among(Vec<u64>),
    TooMany,
}

fn start_of(digest: &str) -> u64 {
    digest.get(..16).and_then(|start| u64::from_str_radix(start, 16).ok()).unwrap_or_default()
}

impl Unclosed {
    pub async fn may_include(&mut self, store: &Store, task: &str, digest: &str) -> Result<bool, Error> {
        if matches!(self, Self::NotRead) {
            let found = Box::pin(store.open_digests(task, MOST as u32)).await?;
            *self = match found.len() {
                // Reading so many again so soon would cost more than it saves.
                count if count > MOST * 3 / 4 => Self::TooMany,
                _ => Self::Among(found.iter().map(|digest| start_of(digest)).collect()),
            };
        }
        Ok(match self {
            Self::Among(starts) => starts.contains(&start_of(digest)),
            Self::NotRead | Self::TooMany => true,
        })
    }

    pub fn add(&mut self, digest: &str) {
        match self {
            Self::Among(starts) if starts.len() < MOST => starts.push(start_of(digest)),
            Self::Among(_) => *self = Self::NotRead,
            Self::NotRead | Self::TooMany => {}
        }
    }
}
