//! A cluster lease's token. Any machine can derive it for a repeated request, and a member needs
//! only its hash to know it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::{digest, hmac};

use super::Cluster;
use super::record::Record;

impl Cluster {
    /// Where machines share a secret, reading etcd is not enough to work it out.
    pub(super) fn token(&self, record: &Record) -> String {
        let secret = self.peers.secret.as_deref().unwrap_or_default();
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        format!("lease_{}", BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&key, record.salt.as_bytes())))
    }
}

pub fn token_hash(token: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, token.as_bytes()))
}

pub fn salt() -> String {
    let random = ring::rand::generate::<[u8; 16]>(&ring::rand::SystemRandom::new());
    hex::encode(random.expect("the server drew its own secret from the same source").expose())
}
