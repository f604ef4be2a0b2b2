//! The secret that proves a right to one lease. It is derived, so it is never stored or logged.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::hmac;

use crate::ledger::LeaseId;

/// Keeps a token from starting with a dash, and lets scanners of secrets find it.
const PREFIX: &str = "lease_";

pub struct LeaseTokens(hmac::Key);

impl LeaseTokens {
    pub fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    pub fn issue(&self, id: LeaseId) -> String {
        let mut token = PREFIX.to_owned();
        BASE64_URL_SAFE_NO_PAD.encode_string(hmac::sign(&self.0, id.as_bytes()), &mut token);
        token
    }

    /// In constant time.
    pub fn verify(&self, id: LeaseId, token: &str) -> bool {
        let tag =
            token.strip_prefix(PREFIX).and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok());
        tag.is_some_and(|tag| hmac::verify(&self.0, id.as_bytes(), &tag).is_ok())
    }
}
