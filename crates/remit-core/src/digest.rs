use sha2::{Digest, Sha256};

/// SHA-256 over a list of parts, in hex. Each part's length goes in first, so no two lists collide
/// by moving a boundary.
pub fn digest(parts: &[&[u8]]) -> String {
    hex::encode(hash(parts.iter().copied()))
}

/// 128 bits of the same, as the key of a table.
pub(crate) fn short_hash(parts: &[&str]) -> u128 {
    let whole: [u8; 32] = hash(parts.iter().map(|part| part.as_bytes()));
    whole.first_chunk().map_or(0, |half| u128::from_be_bytes(*half))
}

fn hash<'a>(parts: impl Iterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}
