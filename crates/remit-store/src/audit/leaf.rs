//! What a link covers of a record, and what is left of a record once it is erased.
//!
//! ```text
//! name salt = the first 16 bytes of SHA-256("name" ‖ salt)
//! name      = SHA-256(name salt ‖ principal)
//! leaf      = SHA-256(SHA-256(the text, which ends with its salt) ‖ name ‖ the fields that erasure keeps)
//! ```
//!
//! Those fields are listed in [`Proof::leaf`], each text after its length in 4 big-endian bytes.
//! Erasure drops the salt, so no guess at the text can be confirmed, and the link still covers what is kept.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Record;
use crate::{Error, Result};

type Hash = [u8; 32];
type Salt = [u8; 16];

const BEFORE_SALT: &str = r#","salt":""#;
const AFTER_SALT: &str = r#""}"#;

/// How much of a record goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// All that can quote a call or a result.
    Content,
    /// That, and the user's name.
    Name,
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Leaf {
    /// The hash of a text from before records had a salt.
    Plain(Hash),
    Salted(Hash),
}

/// Stands for what was erased of a record.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Proof {
    text: Hex<32>,
    /// `None` for a record that had no salt.
    name: Option<Name>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Name {
    Salt(Hex<16>),
    Hash(Hex<32>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Hex<const N: usize>([u8; N]);

impl<const N: usize> TryFrom<String> for Hex<N> {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        from_hex(&text).map(Self).ok_or("not a hash")
    }
}

impl<const N: usize> From<Hex<N>> for String {
    fn from(bytes: Hex<N>) -> Self {
        hex::encode(bytes.0)
    }
}

pub(super) fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(text, &mut bytes).ok().map(|()| bytes)
}

/// As `hex::encode`, which goes by characters and is several times slower.
pub(super) fn to_hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; bytes.len() * 2];
    hex::encode_to_slice(bytes, &mut digits).ok();
    String::from_utf8(digits).unwrap_or_default()
}

/// A row's text, read.
pub(super) struct Stored {
    pub record: Record,
    pub proof: Proof,
    /// Whether the text is no longer the one that was written.
    pub is_erased: bool,
}

impl Stored {
    pub fn parse(text: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Erased {
            proof: Proof,
        }
        let record: Record = serde_json::from_str(text).ok()?;
        let salt = salt_of(text);
        let is_erased = salt.is_none() && record.erased.is_some();
        let proof = match is_erased {
            true => serde_json::from_str::<Erased>(text).ok()?.proof,
            false => Proof::of(text, salt),
        };
        Some(Self { record, proof, is_erased })
    }

    pub fn leaf(&self) -> Leaf {
        self.proof.leaf(&self.record)
    }

    /// How much is gone, of a record that is erased.
    pub fn extent(&self) -> Extent {
        match self.proof.name {
            Some(Name::Salt(_)) => Extent::Content,
            Some(Name::Hash(_)) => Extent::Name,
            None if self.record.principal.is_empty() => Extent::Name,
            None => Extent::Content,
        }
    }

    /// The text that takes its place.
    pub fn erased(&self, extent: Extent, erasure: &str) -> Result<String> {
        let mut proof = self.proof.clone();
        if extent > Extent::Content {
            proof.name = proof.name.map(|name| Name::Hash(Hex(name.hash(&self.record.principal))));
        }
        let text =
            serde_json::to_string(&self.record.without(extent, erasure)).map_err(Error::unavailable)?;
        with_member(text, "proof", &proof)
    }
}

impl Name {
    fn hash(&self, principal: &str) -> Hash {
        match self {
            Self::Salt(salt) => Sha256::new_with_prefix(salt.0).chain_update(principal).finalize().into(),
            Self::Hash(hash) => hash.0,
        }
    }
}

impl Proof {
    fn of(text: &str, salt: Option<Salt>) -> Self {
        let name_salt = |salt| {
            let hash: Hash = Sha256::new_with_prefix("name").chain_update(salt).finalize().into();
            Name::Salt(Hex(hash.first_chunk().copied().unwrap_or_default()))
        };
        Self { text: Hex(Sha256::digest(text).into()), name: salt.map(name_salt) }
    }

    /// The fields and their order are part of the stored format.
    fn leaf(&self, record: &Record) -> Leaf {
        let Some(name) = &self.name else { return Leaf::Plain(self.text.0) };
        let mut leaf = Sha256::new_with_prefix(self.text.0).chain_update(name.hash(&record.principal));
        leaf.update(record.at.to_be_bytes());
        leaf.update([record.tier.is_some().into(), record.tier.unwrap_or_default(), record.repeat.into()]);
        let mut add = |text: &str| {
            leaf.update((text.len() as u32).to_be_bytes());
            leaf.update(text);
        };
        let Record { id, tenant, origin, outcome, reason, policy_version, .. } = record;
        [id, tenant, origin, outcome, reason, policy_version].into_iter().for_each(|text| add(text));
        add(record.kept_action());
        let optional = [&record.task, &record.tool_version, &record.operation].map(Option::as_deref);
        for text in optional.into_iter().chain([record.origin_action.as_deref().map(without_uri)]) {
            add(if text.is_some() { "1" } else { "0" });
            text.into_iter().for_each(&mut add);
        }
        for list in [&record.reads, &record.rules] {
            add(&list.len().to_string());
            list.iter().for_each(|text| add(text));
        }
        Leaf::Salted(leaf.finalize().into())
    }
}

impl Leaf {
    /// The length of [`Leaf::to_text`].
    pub(super) const WRITTEN: usize = 65;

    pub(super) fn to_text(self) -> String {
        match self {
            Self::Plain(hash) => format!("p{}", hex::encode(hash)),
            Self::Salted(hash) => format!("s{}", hex::encode(hash)),
        }
    }

    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        match str::from_utf8(text).ok()?.split_at_checked(1)? {
            ("p", hash) => from_hex(hash).map(Self::Plain),
            ("s", hash) => from_hex(hash).map(Self::Salted),
            _ => None,
        }
    }
}

impl Record {
    /// The outcome of the record of an erasure. Such a record is never erased, since others point to it.
    pub const ERASURE: &str = "erased";

    /// What the erasure with this id leaves. A field that is not named here goes.
    pub fn without(&self, extent: Extent, erasure: &str) -> Self {
        Self {
            id: self.id.clone(),
            at: self.at,
            principal: if extent == Extent::Content { self.principal.clone() } else { String::new() },
            tenant: self.tenant.clone(),
            task: self.task.clone(),
            action: self.kept_action().into(),
            origin: self.origin.clone(),
            origin_action: self.origin_action.as_deref().map(|action| without_uri(action).into()),
            outcome: self.outcome.clone(),
            reason: self.reason.clone(),
            reads: self.reads.clone(),
            rules: self.rules.clone(),
            policy_version: self.policy_version.clone(),
            tool_version: self.tool_version.clone(),
            operation: self.operation.clone(),
            tier: self.tier,
            repeat: self.repeat,
            erased: Some(erasure.into()),
            ..Self::default()
        }
    }

    /// Whether an erasure would take anything from it.
    pub fn has(&self, extent: Extent) -> bool {
        let differs = || Self { erased: self.erased.clone(), ..self.without(extent, "") } != *self;
        self.outcome != Self::ERASURE && (extent == Extent::Whole || differs())
    }

    /// A call that stopped before its tool was found has whatever name the model wrote.
    fn kept_action(&self) -> &str {
        let was_stopped = matches!(self.outcome.as_str(), "denied" | "unavailable");
        if was_stopped && self.tool_version.is_none() { "" } else { without_uri(&self.action) }
    }
}

fn without_uri(action: &str) -> &str {
    const READ: &str = "resource:";
    if action.starts_with(READ) { READ } else { action }
}

/// Adds a last member to the text of an object.
pub(super) fn with_member(mut object: String, name: &str, value: &impl Serialize) -> Result<String> {
    object.pop();
    object.extend([",\"", name, "\":", &serde_json::to_string(value).map_err(Error::unavailable)?, "}"]);
    Ok(object)
}

/// Gives a new record's text its salt.
pub(super) fn salted(mut text: String, record: &Record) -> (String, Leaf) {
    let salt: Salt = rand::random();
    text.pop();
    text.extend([BEFORE_SALT, &to_hex(&salt), AFTER_SALT]);
    let leaf = Proof::of(&text, Some(salt)).leaf(record);
    (text, leaf)
}

/// No field can end a text like this, since its quotes would be escaped.
fn salt_of(text: &str) -> Option<Salt> {
    let text = text.strip_suffix(AFTER_SALT)?;
    let (before, salt) = text.split_at_checked(text.len().checked_sub(2 * size_of::<Salt>())?)?;
    from_hex(salt).filter(|_| before.ends_with(BEFORE_SALT))
}
