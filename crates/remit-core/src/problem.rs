//! Mistakes in the configuration, found at load.

/// What is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub place: Place,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// A path of keys into the configuration. The loader turns it into a line.
    Keys(Vec<String>),
    /// A byte offset into the policy.
    Policy(usize),
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { place: Place::Keys(Vec::new()), message: message.into(), fix: None }
    }

    pub fn in_policy(offset: usize, message: impl Into<String>) -> Self {
        Self { place: Place::Policy(offset), ..Self::new(message) }
    }

    #[must_use]
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    /// Offers the known name that is nearest to a wrong one.
    #[must_use]
    pub fn nearest(self, wrong: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        match nearest(wrong, known) {
            Some(name) => self.fix(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Places the problem beneath these keys. Each level adds its own as the error travels up.
    #[must_use]
    pub fn under(mut self, outer: &[&dyn ToString]) -> Self {
        if let Place::Keys(keys) = &mut self.place {
            keys.splice(0..0, outer.iter().map(|key| key.to_string()));
        }
        self
    }
}

pub fn nearest(wrong: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let nearest = known.into_iter().min_by_key(|name| strsim::osa_distance(wrong, name.as_ref()))?;
    Some(nearest.as_ref().to_owned())
}

/// Returns a [`Problem`] at the given keys unless the condition holds.
macro_rules! require {
    ($condition:expr, [$($key:expr),*], $message:expr, $fix:expr $(,)?) => {
        if !$condition {
            return Err($crate::Problem::new(format!($message)).fix(format!($fix)).under(&[$(&$key),*]));
        }
    };
}
pub(crate) use require;
