//! One pool for each connection string, so that no caller gets a connection that another's secret opened.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use remit_core::{Problem, digest};
use secrecy::{ExposeSecret, SecretString};

use super::pool::Pool;
use crate::sql::failure::Failure;

/// The connections of the others are closed.
const MOST_POOLS: usize = 16;

/// By the string's digest, the last used first.
#[derive(Default)]
pub(super) struct Pools(Mutex<VecDeque<(String, Arc<Pool>)>>);

impl Pools {
    pub fn open(&self, url: &SecretString) -> Result<Arc<Pool>, Problem> {
        let (key, mut pools) = (digest(&[url.expose_secret().as_bytes()]), self.0.lock());
        let pool = match pools.iter().position(|(other, _)| *other == key).and_then(|at| pools.remove(at)) {
            Some((_, pool)) => pool,
            None => Arc::new(Pool::new(url)?),
        };
        pools.push_front((key, Arc::clone(&pool)));
        pools.truncate(MOST_POOLS);
        Ok(pool)
    }

    pub fn for_call(&self, url: &SecretString) -> Result<Arc<Pool>, Failure> {
        self.open(url).map_err(|problem| Failure::Unavailable(problem.message))
    }
}
