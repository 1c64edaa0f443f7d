//! Injection classifiers, as advice. Their scores are recorded, and only a `forbid` can act on them.

mod config;
mod detector;

use futures_util::future::join_all;
use remit_core::{Reading, Suspicion};
use remit_scrub::{Masking, Scrubber};
use remit_store::Record;

pub(crate) use self::config::DetectorConfig;
pub(crate) use self::detector::Detector;
use crate::{Config, now};

/// Where content came from.
#[derive(Clone, Copy)]
pub(crate) enum Whence<'a> {
    Upstream(&'a str),
    Event,
}

/// The detectors that are owed some content.
pub(crate) struct Panel<'a>(Vec<&'a Detector>);

impl<'a> Panel<'a> {
    /// `None` if there are none, or the content is trusted.
    pub fn of(config: &'a Config, whence: Whence<'_>, reading: &Reading) -> Option<Self> {
        let gets = |detector: &&Detector| match whence {
            Whence::Upstream(name) => {
                detector.upstreams.as_ref().is_none_or(|all| all.iter().any(|one| one == name))
            }
            Whence::Event => detector.gets_events,
        };
        let detectors = Vec::from_iter(config.detectors.iter().filter(gets));
        (!detectors.is_empty() && reading.labels().is_exposed()).then_some(Self(detectors))
    }

    /// Adds the scores to the reading, and gives a record of each. With no text there is nothing to go by.
    pub async fn score(&self, text: Option<&str>, reading: &mut Reading, decision: &Record) -> Vec<Record> {
        let scrubbed = text.map(|text| Scrubber::of_process().text(text, Masking::ALL));
        let rate = async |detector: &Detector| match &scrubbed {
            Some(text) => detector.rate(text).await.map_err(|error| error.to_string()),
            None => Err("there is no text to send".to_owned()),
        };
        let scores = join_all(self.0.iter().map(|detector| rate(detector))).await;
        let mut records = Vec::new();
        for (Detector { name, .. }, score) in self.0.iter().zip(scores) {
            reading.suspect(*score.as_ref().unwrap_or(&Suspicion::HIGHEST));
            let (reason, detail) = match score {
                Ok(score) => {
                    ("detector_score", format!("`{name}` scored the content {} of 100", score.percent()))
                }
                Err(why) => {
                    tracing::warn!("detector `{name}` gave no score for decision {}: {why}", decision.id);
                    ("detector_failed", format!("`{name}` gave no score, which counts as 100: {why}"))
                }
            };
            let (outcome, reason, detail) = ("scored".into(), reason.into(), Some(detail));
            records.push(Record { at: now(), outcome, reason, detail, ..decision.clone() });
        }
        records
    }
}
