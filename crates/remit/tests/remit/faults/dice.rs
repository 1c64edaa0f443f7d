//! Seeded choices. Each actor has dice of its own, so that one's luck does not shift another's.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub struct Dice(Mutex<StdRng>);

impl Dice {
    pub fn new(seed: u64, actor: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (seed, actor).hash(&mut hasher);
        Self(Mutex::new(StdRng::seed_from_u64(hasher.finish())))
    }

    pub fn below(&self, bound: u64) -> u64 {
        self.0.lock().unwrap().random_range(0..bound)
    }

    pub fn percent(&self, chance: u64) -> bool {
        self.below(100) < chance
    }

    pub fn index(&self, length: usize) -> usize {
        self.0.lock().unwrap().random_range(0..length)
    }

    pub async fn pause(&self, most_millis: u64) {
        tokio::time::sleep(Duration::from_millis(self.below(most_millis))).await;
    }
}
