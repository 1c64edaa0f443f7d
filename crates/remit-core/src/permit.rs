//! Leave to run a call.

use crate::flow::{Scene, Widening};
use crate::{Call, Concern, Footprint, Mark, Order, Receipt, Spend, Versions};

/// Leave to run one call, once. It owns the arguments that were checked.
///
/// Only [`decide`](crate::decide) makes one, and it cannot be copied:
///
/// ```compile_fail
/// fn twice(permit: remit_core::Permit) -> [remit_core::Permit; 2] { [permit.clone(), permit] }
/// ```
/// ```compile_fail
/// fn forge(permit: remit_core::Permit, call: remit_core::Call) -> remit_core::Permit {
///     remit_core::Permit { call, ..permit }
/// }
/// ```
pub struct Permit {
    pub(crate) call: Call,
    pub(crate) spend: Option<Spend>,
    pub(crate) rules: Vec<String>,
    pub(crate) ground: Ground,
    pub(crate) scene: Scene,
    pub(crate) write: Option<Write>,
    pub(crate) widening: Widening,
    /// The voucher keys of the values that a person has just approved.
    pub(crate) names: Vec<u128>,
    pub(crate) versions: Option<Versions>,
}

/// Why no person need be asked.
#[derive(Clone, Debug)]
pub enum Ground {
    Permitted,
    Granted,
    Approved,
    /// It was allowed earlier, and this finishes it.
    Resumed,
    /// One would have been, for these reasons, but the gateway only observes.
    Observed(Vec<Concern>),
}

/// The mark that must be stored before a call runs.
#[derive(Clone, Debug)]
pub struct Write {
    pub footprint: Footprint,
    pub mark: Mark,
    /// It makes a record, whose key only the result will give.
    pub creates: bool,
}

impl Ground {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Permitted => "permitted",
            Self::Granted => "granted",
            Self::Approved => "approved",
            Self::Resumed => "resumed",
            Self::Observed(_) => "observed",
        }
    }
}

impl Permit {
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// The share of a grant that must be stored as spent before the call runs.
    pub fn spend(&self) -> Option<&Spend> {
        self.spend.as_ref()
    }

    /// How what an effect acts on stood at this decision.
    pub fn versions(&self) -> Option<&Versions> {
        self.versions.as_ref()
    }

    pub fn write(&self) -> Option<&Write> {
        self.write.as_ref()
    }

    /// The policy rules that permit it.
    pub fn rules(&self) -> &[String] {
        &self.rules
    }

    pub fn ground(&self) -> &Ground {
        &self.ground
    }

    /// Gives what to send, and the receipt through which the result must come back.
    pub fn redeem(self) -> (Order, Receipt) {
        (Order::call(&self.call, None), Receipt::new(self.call, self.scene))
    }
}
