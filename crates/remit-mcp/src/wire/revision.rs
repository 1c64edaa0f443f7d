//! The revisions of the protocol.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    Nov2024,
    Mar2025,
    Jun2025,
    Nov2025,
    Jul2026,
}

impl Revision {
    pub const NEWEST_FIRST: [Self; 5] =
        [Self::Jul2026, Self::Nov2025, Self::Jun2025, Self::Mar2025, Self::Nov2024];
    pub const MODERN: Self = Self::Jul2026;
    pub const LAST_LEGACY: Self = Self::Nov2025;
    /// What a client that names no revision is taken to speak.
    pub const UNSTATED: Self = Self::Mar2025;

    pub fn name(self) -> &'static str {
        match self {
            Self::Nov2024 => "2024-11-05",
            Self::Mar2025 => "2025-03-26",
            Self::Jun2025 => "2025-06-18",
            Self::Nov2025 => "2025-11-25",
            Self::Jul2026 => "2026-07-28",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NEWEST_FIRST.into_iter().find(|revision| revision.name() == name)
    }

    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }
}
