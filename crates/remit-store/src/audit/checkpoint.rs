//! A signed statement of how far each chain had come, to be kept where the store's owner cannot change it.

use std::{collections::BTreeMap, fmt, str::FromStr};

use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};

use super::{chain::Point, leaf::from_hex};
use crate::{Error, Result, Store, statement::query};

const HEADING: &str = "remit checkpoint 1";
const KEY_PREFIX: &str = "ed25519:";

/// Where the chains stand. One that has not grown since the next began is left out: the next is tied to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heads(pub(super) BTreeMap<i64, Point>);

/// It has no `Debug`.
pub struct SigningKey(Ed25519KeyPair);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey([u8; 32]);

/// Its signature fits its key. Whose key that is, is for the reader to check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    time: String,
    pub(super) heads: Heads,
    key: PublicKey,
    signature: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadCheckpoint {
    #[error("it holds no checkpoint")]
    Empty,
    #[error("line {0} is not part of a checkpoint")]
    Malformed(usize),
    #[error("the checkpoint that starts on line {0} is cut short")]
    Unfinished(usize),
    #[error("the checkpoint that starts on line {0} does not match its signature")]
    Forged(usize),
}

impl Heads {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a record was written by then. `tie` is the position to which the next chain is tied.
    pub(super) fn reach(&self, chain: i64, position: i64, tie: i64) -> bool {
        let by_tie = || (self.0.keys().next_back() > Some(&chain)).then_some(tie);
        self.0.get(&chain).map(|head| head.position).or_else(by_tie) >= Some(position)
    }
}

impl Store {
    /// Where the chains stand, with all that this process has noted.
    pub async fn heads(&self) -> Result<Heads> {
        self.queue.settle().await;
        let untied = query(
            "SELECT own.chain AS chain, own.head_position AS head_position, own.head_link AS head_link
             FROM audit_chains AS own LEFT JOIN audit_chains AS later ON later.chain = own.chain + 1
             WHERE later.chain IS NULL OR later.tie_link <> own.head_link",
        );
        let mut heads = BTreeMap::new();
        for row in self.readers.fetch(untied).await? {
            let head = Point::read(&row, "head_position", "head_link")?.filter(|head| head.position > 0);
            heads.insert(row.get("chain")?, head.ok_or_else(|| Error::damaged("a chain's head is spoilt"))?);
        }
        Ok(Heads(heads))
    }
}

impl SigningKey {
    pub fn from_seed(seed: &[u8; 32]) -> Result<Self> {
        Ed25519KeyPair::from_seed_unchecked(seed).map(Self).map_err(Error::unavailable)
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().first_chunk().copied().unwrap_or_default())
    }

    /// `time` is one word.
    pub fn sign(&self, time: String, heads: Heads) -> Checkpoint {
        let unsigned = Checkpoint { time, heads, key: self.public(), signature: Vec::new() };
        Checkpoint { signature: self.signature(&unsigned.statement()), ..unsigned }
    }

    pub(super) fn signature(&self, statement: &str) -> Vec<u8> {
        self.0.sign(statement.as_bytes()).as_ref().into()
    }
}

impl PublicKey {
    pub(super) fn has_signed(self, statement: &str, signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, self.0).verify(statement.as_bytes(), signature).is_ok()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{KEY_PREFIX}{}", hex::encode(self.0))
    }
}

impl FromStr for PublicKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = tidy(text).strip_prefix(KEY_PREFIX).and_then(from_hex);
        key.map(Self).ok_or("a public key is `ed25519:` and 64 hexadecimal digits")
    }
}

/// What mail and editors add is no edit.
fn tidy(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

impl Checkpoint {
    /// By the signer's clock.
    pub fn time(&self) -> &str {
        &self.time
    }

    pub fn key(&self) -> PublicKey {
        self.key
    }

    /// The signed bytes: every line but the last.
    fn statement(&self) -> String {
        let head =
            |(chain, head): (&i64, &Point)| format!("head {chain} {} {}\n", head.position, head.hex_link());
        let heads: String = self.heads.0.iter().map(head).collect();
        format!("{HEADING}\ntime {}\n{heads}key {}\n", self.time, self.key)
    }

    /// Reads one checkpoint or several, and checks each against the key that it names.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, BadCheckpoint> {
        let mut lines = (1..).zip(text.lines().map(tidy)).filter(|(_, line)| !line.is_empty());
        let mut all = Vec::new();
        while let Some((start, heading)) = lines.next() {
            if heading != HEADING {
                return Err(BadCheckpoint::Malformed(start));
            }
            all.push(Self::parse(start, &mut lines)?);
        }
        if all.is_empty() { Err(BadCheckpoint::Empty) } else { Ok(all) }
    }

    fn parse<'t>(
        start: usize,
        lines: &mut impl Iterator<Item = (usize, &'t str)>,
    ) -> Result<Self, BadCheckpoint> {
        let (mut time, mut heads, mut key) = (None, Heads::default(), None);
        for (number, line) in lines {
            let malformed = || BadCheckpoint::Malformed(number);
            let count = |text: &str| text.parse::<i64>().ok().filter(|count| *count > 0);
            match (Vec::from_iter(line.split_whitespace()).as_slice(), &time, key) {
                (["time", said], None, None) => time = Some((*said).to_owned()),
                (["head", chain, position, link], Some(_), None) => {
                    let chain = count(chain).filter(|chain| heads.0.keys().next_back() < Some(chain));
                    let head = count(position).and_then(|position| Point::parse(position, link));
                    heads.0.extend([chain.zip(head).ok_or_else(malformed)?]);
                }
                (["key", said], Some(_), None) => key = Some(said.parse().map_err(|_| malformed())?),
                (["signature", said], Some(time), Some(key)) => {
                    let signature = hex::decode(said).map_err(|_| malformed())?;
                    let read = Self { time: time.clone(), heads, key, signature };
                    let is_signed = key.has_signed(&read.statement(), &read.signature);
                    return is_signed.then_some(read).ok_or(BadCheckpoint::Forged(start));
                }
                _ => return Err(malformed()),
            }
        }
        Err(BadCheckpoint::Unfinished(start))
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}signature {}", self.statement(), hex::encode(&self.signature))
    }
}
