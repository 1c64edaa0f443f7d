//! A link whose upstream is never reached.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use remit_auth::Broker;
use tokio::sync::watch;

use super::lending::Loans;
use super::{Backend, Link, Offered};
use crate::config::Reach;
use crate::pins::{Definitions, fingerprint};
use crate::scenario::Script;

impl Link {
    /// A tool that Remit runs keeps its own definition, and still vets its calls.
    pub fn standing_in(
        name: &str,
        reach: &Reach,
        otherwise: impl FnOnce() -> Definitions,
        script: &Arc<Script>,
        broker: &Arc<Broker>,
    ) -> Self {
        let definitions = reach.toolbox().map_or_else(otherwise, |own| super::built_in::definitions(&**own));
        let offered = Offered { offer: None, fingerprint: fingerprint(&definitions), definitions };
        Self {
            name: name.to_owned(),
            reach: reach.clone(),
            backend: Backend::StandIn(Arc::clone(script)),
            loans: Loans { broker: Arc::clone(broker), lending: Arc::clone(&reach.lending) },
            sessions: None,
            slots: super::Slots::new(reach.slots),
            offered: ArcSwapOption::from_pointee(offered),
            wanted: watch::Sender::new(0),
            // Nothing follows it, so nobody may wait for a refresh.
            done: watch::Sender::new(u64::MAX),
        }
    }
}
