use sha2::{Digest, Sha256};

/// SHA-256 over a list of parts, in hex. Each part's length goes in first, so no two lists collide
/// by moving a boundary.
pub fn digest(parts: &[&[u8]]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hex::encode(hasher.finalize())
}
