use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Millis, Period};

/// At most `calls` at once, refilled evenly over `per`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    pub calls: NonZeroU32,
    pub per: Period,
}

/// The time, in microseconds, at which a caller's allowance will be whole again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance(i64);

impl Allowance {
    /// Takes one call's share, or says how long until there is one.
    pub fn take(&mut self, rate: Rate, now: Millis) -> Result<(), Millis> {
        let (now, window) = (now * 1000, rate.per.millis() * 1000);
        let whole_at = self.0.max(now) + window / i64::from(rate.calls.get());
        match whole_at - now - window {
            ..=0 => {
                self.0 = whole_at;
                Ok(())
            }
            early => Err(early / 1000 + 1),
        }
    }

    pub fn is_whole(self, now: Millis) -> bool {
        self.0 <= now * 1000
    }
}
