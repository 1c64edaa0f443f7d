use serde::{Deserialize, Serialize};

/// Why a person is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Concern {
    pub code: String,
    /// For the model. It speaks only of the call's own arguments, never of who can see what.
    pub detail: String,
    /// What the model can do without a person.
    pub instead: Option<String>,
    /// For people: the value, the reader and the read behind it.
    pub explanation: String,
    /// For people: the narrowest change after which such a call would run unasked.
    pub remedy: Option<String>,
    /// The decision that let in the content behind this.
    pub read: Option<String>,
}

impl Concern {
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self {
            code: code.into(),
            explanation: detail.clone(),
            detail,
            instead: None,
            remedy: None,
            read: None,
        }
    }

    pub(crate) fn instead(self, instead: impl Into<String>) -> Self {
        Self { instead: Some(instead.into()), ..self }
    }

    pub(crate) fn explained(self, explanation: String) -> Self {
        Self { explanation, ..self }
    }

    pub(crate) fn after(self, read: Option<&super::Provenance>) -> Self {
        Self { read: read.map(|read| read.decision.clone()), ..self }
    }

    pub(crate) fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}
