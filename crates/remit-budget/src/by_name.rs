//! A map that forgets the entries which nobody is using.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

const KEPT_UNUSED: usize = 256;

pub struct ByName<T>(Mutex<Entries<T>>);

struct Entries<T> {
    all: HashMap<String, Arc<T>>,
    /// It doubles with what is in use, so that pruning costs a constant for each new name.
    prune_at: usize,
}

impl<T> Default for ByName<T> {
    fn default() -> Self {
        Self(Mutex::new(Entries { all: HashMap::new(), prune_at: KEPT_UNUSED }))
    }
}

impl<T> ByName<T> {
    pub fn get_or(&self, name: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let Entries { all, prune_at } = &mut *self.0.lock();
        if let Some(known) = all.get(name) {
            return Arc::clone(known);
        }
        if all.len() >= *prune_at {
            all.retain(|_, entry| Arc::strong_count(entry) > 1);
            *prune_at = KEPT_UNUSED + 2 * all.len();
        }
        Arc::clone(all.entry(name.to_owned()).or_insert(Arc::new(make())))
    }
}
