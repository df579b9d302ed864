//! Encrypts single values with AES-256-GCM, as `aes256gcm:<key id>:<base64 of nonce, text and tag>`. The id of a
//! value's target or reply is its associated data, so a value copied to another row does not decrypt.

use std::sync::OnceLock;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use uuid::Uuid;

const SCHEME: &str = "aes256gcm:";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum KeyError {
    #[error("HANDOFFD_SECRET_KEY is not set, and secrets are stored only encrypted")]
    Missing,
    #[error("HANDOFFD_SECRET_KEY is not the key that the database's secrets were encrypted with")]
    Wrong,
}

struct Key {
    /// The scheme and key id, with which every value encrypted with this key begins.
    prefix: String,
    aead: RandomizedNonceKey,
}

impl Key {
    fn derive(setting: &str) -> Self {
        let mac = Hmac::<Sha256>::new_from_slice(setting.as_bytes()).expect("any length is a key");
        let derive = |purpose: &str| mac.clone().chain_update(purpose).finalize().into_bytes();
        Self {
            prefix: format!("{SCHEME}{}:", hex::encode(&derive("handoffd key id")[..4])),
            aead: RandomizedNonceKey::new(&AES_256_GCM, &derive("handoffd encryption")).expect("32 bytes"),
        }
    }

    fn decrypt(&self, owner: Uuid, stored: &str) -> Option<String> {
        let mut bytes = STANDARD.decode(stored.strip_prefix(&self.prefix)?).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let text = self.aead.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(owner), rest).ok()?;
        String::from_utf8(text.to_vec()).ok()
    }
}

pub struct Cipher {
    current: OnceLock<Key>,
    /// The key before a rotation. It is used only to decrypt.
    old: Option<Key>,
}

impl Cipher {
    pub fn new(key: Option<&str>, old: Option<&str>) -> Self {
        Self { current: key.map(Key::derive).map_or_default(OnceLock::from), old: old.map(Key::derive) }
    }

    /// Sets a key that was generated after the database was opened. Does nothing if a key is already set.
    pub fn adopt(&self, key: &str) {
        self.current.get_or_init(|| Key::derive(key));
    }

    /// The prefix of every value that is encrypted with the current key.
    pub fn prefix(&self) -> Result<&str, KeyError> {
        self.current.get().map(|key| &*key.prefix).ok_or(KeyError::Missing)
    }

    pub fn encrypt(&self, owner: Uuid, text: &str) -> Result<String, KeyError> {
        let key = self.current.get().ok_or(KeyError::Missing)?;
        let mut bytes = text.as_bytes().to_vec();
        let nonce = key.aead.seal_in_place_append_tag(Aad::from(owner), &mut bytes).expect("a short text");
        let nonce: &[u8; NONCE_LEN] = nonce.as_ref();
        Ok(key.prefix.clone() + &STANDARD.encode([&nonce[..], &bytes].concat()))
    }

    /// A value without the scheme's prefix is returned unchanged, because version 0.1.0 stored plain text.
    pub fn decrypt(&self, owner: Uuid, stored: &str) -> Result<String, KeyError> {
        if !stored.starts_with(SCHEME) {
            return Ok(stored.into());
        }
        self.current
            .get()
            .into_iter()
            .chain(&self.old)
            .find_map(|key| key.decrypt(owner, stored))
            .ok_or(KeyError::Wrong)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_whole_and_for_its_owner() {
        let (cipher, owner) = (Cipher::new(Some("a key"), None), Uuid::now_v7());
        let stored = cipher.encrypt(owner, "a token").unwrap();
        assert_eq!(cipher.decrypt(owner, &stored).unwrap(), "a token");
        assert_ne!(cipher.encrypt(owner, "a token").unwrap(), stored);
        assert_eq!(cipher.decrypt(Uuid::nil(), &stored), Err(KeyError::Wrong));
        for length in SCHEME.len()..stored.len() {
            assert_eq!(cipher.decrypt(owner, &stored[..length]), Err(KeyError::Wrong));
        }
    }
}
