//! Which kinds of personal data to mask.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Personal {
    Card,
    NationalId,
    Iban,
    Phone,
    Email,
    Address,
}

impl Personal {
    pub const ALL: [Self; 6] =
        [Self::Card, Self::NationalId, Self::Iban, Self::Phone, Self::Email, Self::Address];

    /// As a mask names it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Card => "card",
            Self::NationalId => "national-id",
            Self::Iban => "iban",
            Self::Phone => "phone",
            Self::Email => "email",
            Self::Address => "address",
        }
    }
}

/// What to mask: secrets, and a set of kinds of personal data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Masking(u8);

impl Masking {
    /// Only the secrets that are held, for text that must otherwise keep its bytes.
    pub const HELD: Self = Self(0);
    pub const SECRETS: Self = Self(1 << 7);
    /// What a result gets unless its contract says otherwise.
    pub const RESULTS: Self = Self::SECRETS.and(Personal::Card).and(Personal::NationalId);
    pub const ALL: Self = Self(u8::MAX);

    #[must_use]
    pub const fn and(self, kind: Personal) -> Self {
        Self(self.0 | 1 << kind as u8)
    }

    pub(crate) const fn is_only_held(self) -> bool {
        self.0 == 0
    }

    pub const fn has(self, kind: Personal) -> bool {
        self.0 & 1 << kind as u8 != 0
    }
}

impl FromIterator<Personal> for Masking {
    fn from_iter<I: IntoIterator<Item = Personal>>(kinds: I) -> Self {
        kinds.into_iter().fold(Self::SECRETS, Self::and)
    }
}
