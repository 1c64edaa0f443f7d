//! A map that forgets what it has not been told lately.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Holds at least the last `N` keys that were set, and at most twice as many.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Recent<V, const N: usize> {
    young: BTreeMap<u128, V>,
    old: BTreeMap<u128, V>,
}

impl<V, const N: usize> Default for Recent<V, N> {
    fn default() -> Self {
        Self { young: BTreeMap::new(), old: BTreeMap::new() }
    }
}

impl<V, const N: usize> Recent<V, N> {
    pub fn get(&self, key: u128) -> Option<&V> {
        self.young.get(&key).or_else(|| self.old.get(&key))
    }

    pub fn update(&mut self, key: u128, change: impl FnOnce(Option<V>) -> V) {
        let earlier = self.young.remove(&key).or_else(|| self.old.remove(&key));
        if self.young.len() >= N {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, change(earlier));
    }

    /// What setting a new key would forget.
    pub fn next_forgotten(&self) -> impl Iterator<Item = &V> {
        Some(&self.old).filter(|_| self.young.len() >= N).into_iter().flat_map(BTreeMap::values)
    }

    /// The older generation first.
    pub fn iter(&self) -> impl Iterator<Item = (u128, &V)> {
        self.old.iter().chain(&self.young).map(|(key, value)| (*key, value))
    }
}
