//! What a server may ask of a client, and what a client has declared that it can answer.

use remit_json::{Json, Node, Object, Type};

use crate::RpcError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QuestionKind {
    Elicitation,
    Sampling,
    Roots,
}

impl QuestionKind {
    pub const ALL: [Self; 3] = [Self::Elicitation, Self::Sampling, Self::Roots];

    /// Its key among a client's capabilities.
    pub fn name(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation",
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        }
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation/create",
            Self::Sampling => "sampling/createMessage",
            Self::Roots => "roots/list",
        }
    }

    pub(crate) fn from_method(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.method() == method)
    }
}

#[derive(Clone, Debug)]
pub struct Question {
    /// Distinct within one `ask`. A modern client may send an answer under a key before it has been
    /// asked, so a question that must be seen to be answered needs a key that cannot be guessed.
    pub key: String,
    pub kind: QuestionKind,
    pub params: Option<Json>,
}

impl Question {
    fn param(&self, key: &str) -> Option<Node<'_>> {
        self.params.as_ref()?.get(key)
    }

    /// What a client must have declared to be asked this. `None`: a mode that no revision defines.
    pub(crate) fn ability(&self) -> Option<Ability> {
        match self.kind {
            QuestionKind::Elicitation => match self.param("mode") {
                None => Some(Ability::Form),
                Some(mode) => match &*mode.as_str()? {
                    "form" => Some(Ability::Form),
                    "url" => Some(Ability::Url),
                    _ => None,
                },
            },
            QuestionKind::Sampling if self.param("tools").or(self.param("toolChoice")).is_some() => {
                Some(Ability::SamplingWithTools)
            }
            QuestionKind::Sampling => Some(Ability::Sampling),
            QuestionKind::Roots => Some(Ability::Roots),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ability {
    Form,
    Url,
    Sampling,
    SamplingWithTools,
    Roots,
}

impl Ability {
    const ALL: [Self; 5] = [Self::Form, Self::Url, Self::Sampling, Self::SamplingWithTools, Self::Roots];

    /// Where it stands among a client's capabilities.
    fn place(self) -> (QuestionKind, Option<&'static str>) {
        match self {
            Self::Form => (QuestionKind::Elicitation, Some("form")),
            Self::Url => (QuestionKind::Elicitation, Some("url")),
            Self::Sampling => (QuestionKind::Sampling, None),
            Self::SamplingWithTools => (QuestionKind::Sampling, Some("tools")),
            Self::Roots => (QuestionKind::Roots, None),
        }
    }

    fn is_declared_in(self, capabilities: Node<'_>) -> bool {
        let (kind, mode) = self.place();
        capabilities.get(kind.name()).filter(|declared| declared.is(Type::Object)).is_some_and(|declared| {
            let has = |mode| declared.get(mode).is_some_and(|mode| mode.is(Type::Object));
            // Elicitation with no mode dates from when forms were the only one.
            mode.is_none_or(has) || (self == Self::Form && !has("url"))
        })
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// The kinds and modes of question that a client has declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Abilities(u8);

impl Abilities {
    /// Every mode of these kinds.
    pub fn of(kinds: &[QuestionKind]) -> Self {
        Self::matching(|ability| kinds.contains(&ability.place().0))
    }

    pub fn has(&self, kind: QuestionKind) -> bool {
        self.only(&[kind]).0 != 0
    }

    #[must_use]
    pub fn only(&self, kinds: &[QuestionKind]) -> Self {
        Self(self.0 & Self::of(kinds).0)
    }

    /// Refuses a question of a kind or mode that was not declared.
    pub fn admit(&self, question: &Question) -> Result<(), RpcError> {
        let needed =
            question.ability().ok_or_else(|| RpcError::invalid_params("unknown elicitation mode"))?;
        if self.includes(needed) {
            return Ok(());
        }
        let message = format!("this needs {}, which the client cannot be asked for", question.kind.name());
        let required = Object::new().with("requiredCapabilities", Self(needed.bit()).to_capabilities());
        Err(RpcError::new(RpcError::MISSING_CAPABILITY, message).with_data(required))
    }

    pub(crate) fn includes(&self, ability: Ability) -> bool {
        self.0 & ability.bit() != 0
    }

    /// Clients hold these in session ids, so a bit never changes its meaning.
    pub(crate) fn to_bits(&self) -> u8 {
        self.0
    }

    pub(crate) fn from_bits(bits: u8) -> Self {
        Self::matching(|ability| bits & ability.bit() != 0)
    }

    pub(crate) fn read(capabilities: Node<'_>) -> Self {
        Self::matching(|ability| ability.is_declared_in(capabilities))
    }

    pub(crate) fn to_capabilities(&self) -> Object {
        let mut capabilities = Object::new();
        for ability in Ability::ALL.into_iter().filter(|&ability| self.includes(ability)) {
            let (kind, mode) = ability.place();
            match mode {
                Some(mode) => capabilities.edit(kind.name(), |modes| modes.set(mode, Object::new())),
                None => capabilities.set(kind.name(), Object::new()),
            }
        }
        capabilities
    }

    fn matching(test: impl Fn(Ability) -> bool) -> Self {
        Self(Ability::ALL.into_iter().filter(|&ability| test(ability)).map(Ability::bit).sum())
    }
}
