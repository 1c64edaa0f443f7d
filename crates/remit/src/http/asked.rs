//! A request that has found its route.

use std::sync::Arc;
use std::time::Duration;

use hyper::http::request::Parts;
use remit_gateway::{Gateway, Period};
use tokio::sync::watch;

use super::admission::Seat;

/// Proxies commonly give up on a silent request after a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(55);

pub struct Asked {
    pub gateway: Gateway,
    pub head: Parts,
    pub(super) parameters: Vec<(&'static str, String)>,
    pub(super) is_stopping: watch::Receiver<bool>,
    pub(super) seat: Arc<Seat>,
}

impl Asked {
    /// The part of the path that stands for `{name}`, percent-decoded.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.iter().find(|(known, _)| *known == name).map_or("", |(_, value)| value)
    }

    pub fn id(&self) -> &str {
        self.parameter("id")
    }

    /// Runs `look` with a bounded patience. If Remit is told to stop, it looks once more with none.
    pub async fn long_poll<F: Future>(
        &self,
        wait: Option<Period>,
        look: impl Fn(Duration) -> F,
    ) -> F::Output {
        let patience = wait.map_or(Duration::ZERO, |wait| wait.duration().min(LONGEST_WAIT));
        let mut is_stopping = self.is_stopping.clone();
        tokio::select! {
            found = look(patience) => return found,
            _ = is_stopping.wait_for(|is_stopping| *is_stopping) => {}
        }
        look(Duration::ZERO).await
    }
}
