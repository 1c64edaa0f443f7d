//! The id of a legacy HTTP session. It spells out the handshake, so any process can serve it.
//!
//! It needs no secret, because it grants nothing: the credential is checked on each request, and a
//! client that makes one up gets only what it could have had from `initialize`.

use sha2::{Digest, Sha256};

use super::table::random_token;
use crate::Abilities;
use crate::wire::Revision;

pub fn write(owner: &str, revision: Revision, abilities: &Abilities) -> String {
    let agreed = format!("{}.{}.{}", random_token(), revision.name(), abilities.to_bits());
    format!("{agreed}.{}", checksum(owner, &agreed))
}

/// `None` if it is damaged or another owner's.
pub fn read(owner: &str, id: &str) -> Option<(Revision, Abilities)> {
    const MAX_BYTES: usize = 128;
    let (agreed, _) = id
        .rsplit_once('.')
        .filter(|(agreed, sum)| id.len() <= MAX_BYTES && *sum == checksum(owner, agreed))?;
    let (revision, abilities) = agreed.split_once('.')?.1.split_once('.')?;
    let revision = Revision::from_name(revision).filter(|revision| !revision.is_modern())?;
    Some((revision, Abilities::from_bits(abilities.parse().ok()?)))
}

fn checksum(owner: &str, agreed: &str) -> String {
    let hash = Sha256::new().chain_update(Sha256::digest(owner)).chain_update(agreed).finalize();
    hex::encode(hash.split_at(16).0)
}
