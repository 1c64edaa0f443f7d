//! The one key that Remit's other keys are derived from.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};

/// In the data folder, beside the database and never in it.
pub const KEY_FILE: &str = "remit.key";
const SHORTEST: usize = 32;

/// It has no `Debug`.
#[derive(Clone)]
pub struct RootKey {
    key: hmac::Key,
    text: SecretString,
}

impl RootKey {
    pub fn new(text: SecretString) -> Result<Self, String> {
        if text.expose_secret().len() < SHORTEST {
            return Err(format!("a key has at least {SHORTEST} characters"));
        }
        // HKDF's extract step (RFC 5869).
        let salt = hmac::Key::new(hmac::HMAC_SHA256, b"remit root key");
        let extracted = hmac::sign(&salt, text.expose_secret().as_bytes());
        Ok(Self { key: hmac::Key::new(hmac::HMAC_SHA256, extracted.as_ref()), text })
    }

    /// Reads the key file of an existing data folder, and makes it if there is none.
    pub fn in_folder(data_dir: &Path) -> Result<Self, String> {
        let path = data_dir.join(KEY_FILE);
        let read = || {
            if !path.try_exists()? {
                create(data_dir, &path)?;
            }
            if fs::metadata(&path)?.permissions().mode() & 0o007 != 0 {
                return Err(io::Error::other("every account can reach it; run `chmod 600` on it"));
            }
            Self::new(fs::read_to_string(&path)?.trim().into()).map_err(io::Error::other)
        };
        read().map_err(|error| format!("cannot use the key in {}: {error}", path.display()))
    }

    /// A key for one purpose, which tells nothing of the others.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        // The first block of HKDF's expand step.
        let block = hmac::sign(&self.key, &[purpose.as_bytes(), &[1]].concat());
        let mut key = [0; 32];
        key.iter_mut().zip(block.as_ref()).for_each(|(to, from)| *to = *from);
        key
    }

    /// Tells this key from another, and nothing of it.
    pub fn id(&self) -> String {
        remit_core::digest(&[&self.derive("key id")]).chars().take(16).collect()
    }

    fn cipher(&self, purpose: &str) -> Option<LessSafeKey> {
        UnboundKey::new(&AES_256_GCM, &self.derive(purpose)).ok().map(LessSafeKey::new)
    }

    /// Encrypts `bytes` so that they open only for the same purpose.
    pub fn seal(&self, purpose: &str, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        let nonce = rand::random::<[u8; NONCE_LEN]>();
        self.cipher(purpose)?
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .ok()?;
        Some([&nonce, bytes.as_slice()].concat())
    }

    pub fn open(&self, purpose: &str, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (nonce, rest) = sealed.split_first_chunk_mut()?;
        let opened =
            self.cipher(purpose)?.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest);
        opened.ok().map(|bytes| bytes.to_vec())
    }

    /// As it is written, for the scrubber to hold.
    pub fn text(&self) -> &SecretString {
        &self.text
    }
}

/// 256 bits, as text that fits in a URL.
pub(crate) fn random() -> String {
    URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

/// The file appears whole or not at all, and of two processes that start together one wins.
fn create(folder: &Path, path: &Path) -> io::Result<()> {
    let draft = folder.join(format!("{KEY_FILE}.{:016x}", rand::random::<u64>()));
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    let written = writeln!(file, "{}", random()).and_then(|()| file.sync_all());
    let linked = written.and_then(|()| fs::hard_link(&draft, path));
    fs::remove_file(&draft)?;
    match linked {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => fs::File::open(folder)?.sync_all(),
    }
}
