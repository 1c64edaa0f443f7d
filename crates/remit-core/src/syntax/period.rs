use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::SignedDuration;

use crate::Millis;

/// A length of time above zero, written like `30s`, `15m` or `24h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period(Millis);

super::written_as_string!(Period, "A length of time, such as 500ms, 30s, 15m or 24h");

impl Period {
    /// Ten years: far from overflowing when added to a time.
    const LONGEST: Millis = 10 * 366 * 24 * 3_600_000;

    pub const fn seconds(seconds: u32) -> Self {
        Self(seconds as Millis * 1000)
    }

    pub fn millis(self) -> Millis {
        self.0
    }

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let millis = text.parse::<SignedDuration>().ok().and_then(|span| span.as_millis().try_into().ok());
        millis.filter(|millis| (1..=Self::LONGEST).contains(millis)).map(Self).ok_or_else(|| {
            format!(
                "`{text}` is not a length of time from 1ms to ten years; write it like `30s`, `15m` or `48h`"
            )
        })
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:#}", SignedDuration::from_millis(self.0))
    }
}

impl serde::Serialize for Period {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
