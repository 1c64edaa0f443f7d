//! State kept between requests under a token, which only its owner can reach.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

pub trait Expires {
    fn expiry(&self) -> Instant;
}

pub struct Table<T> {
    owners: HashMap<String, HashMap<String, T>>,
    len: usize,
    max_per_owner: usize,
    max_overall: usize,
    next_sweep: Instant,
}

pub fn random_token() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

impl<T: Expires> Table<T> {
    pub fn new(max_per_owner: usize, max_overall: usize) -> Self {
        Self { owners: HashMap::new(), len: 0, max_per_owner, max_overall, next_sweep: Instant::now() }
    }

    /// An owner at its cap loses the entry nearest to expiry. A full table refuses instead, so that
    /// no owner can push out another's.
    pub fn insert(&mut self, owner: &str, token: &str, value: T) -> bool {
        self.sweep();
        self.remove(owner, token);
        let full = self.owners.get(owner).filter(|entries| entries.len() >= self.max_per_owner);
        if let Some((oldest, _)) = full.and_then(|entries| entries.iter().min_by_key(|(_, old)| old.expiry()))
        {
            self.remove(owner, &oldest.clone());
        }
        if self.len >= self.max_overall {
            return false;
        }
        self.owners.entry(owner.to_owned()).or_default().insert(token.to_owned(), value);
        self.len += 1;
        true
    }

    pub fn get(&self, owner: &str, token: &str) -> Option<&T> {
        self.owners.get(owner)?.get(token).filter(|value| value.expiry() >= Instant::now())
    }

    pub fn remove(&mut self, owner: &str, token: &str) -> Option<T> {
        let value = self.owners.get_mut(owner)?.remove(token)?;
        self.len -= 1;
        Some(value)
    }

    pub fn clear(&mut self) {
        self.owners.clear();
        self.len = 0;
    }

    fn sweep(&mut self) {
        let now = Instant::now();
        if now < self.next_sweep {
            return;
        }
        self.next_sweep = now + SWEEP_INTERVAL;
        self.owners.retain(|_, entries| {
            entries.retain(|_, value| value.expiry() > now);
            !entries.is_empty()
        });
        self.len = self.owners.values().map(HashMap::len).sum();
    }
}
