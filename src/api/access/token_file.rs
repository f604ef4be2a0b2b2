//! `tokens.json` in the state folder, which `lessor token` writes and the server reads.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use ring::digest;
use serde::{Deserialize, Serialize};

use super::{ANONYMOUS, Role};
use crate::{clock, limits};

/// Keeps a token from starting with a dash, and lets scanners of secrets find it.
const PREFIX: &str = "lessor_";

pub type Hash = [u8; digest::SHA256_OUTPUT_LEN];

/// A token is 256 random bits, so its hash needs neither salt nor slowness.
pub fn hash(token: &str) -> Hash {
    digest::digest(&digest::SHA256, token.as_bytes()).as_ref().try_into().expect("it is SHA-256")
}

/// A field that a later release adds could narrow a token's rights, so none is passed over.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenRecord {
    pub name: String,
    pub role: Role,
    pub created_at: Timestamp,
    sha256: String,
}

impl TokenRecord {
    /// A new token, and what is kept of it.
    pub fn issue(name: String, role: Role) -> anyhow::Result<(String, Self)> {
        check_name(&name)?;
        let secret = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new());
        let secret = secret.map_err(|_| anyhow!("no random source"))?.expose();
        let token = format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(secret));
        let sha256 = hex::encode(hash(&token));
        Ok((token, Self { name, role, created_at: clock::now().wall, sha256 }))
    }

    pub(super) fn hash(&self) -> anyhow::Result<Hash> {
        hex::FromHex::from_hex(&self.sha256)
            .with_context(|| format!("the sha256 of {} is not 64 hex digits", self.name))
    }
}

fn check_name(name: &str) -> anyhow::Result<()> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-@".contains(letter);
    ensure!(
        name.len() <= limits::TOKEN_NAME_BYTES
            && name.starts_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '_')
            && name.chars().all(is_plain),
        "the name {name:?} must have 1 to {} letters, digits and `_`, or after the first also `.-@`",
        limits::TOKEN_NAME_BYTES
    );
    ensure!(name != ANONYMOUS, "{ANONYMOUS} is the name of callers with no token; choose another");
    Ok(())
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    tokens: Vec<TokenRecord>,
}

pub struct TokenFile {
    pub path: PathBuf,
}

impl TokenFile {
    pub fn new(state_dir: &Path) -> Self {
        Self { path: state_dir.join("tokens.json") }
    }

    pub fn read(&self) -> anyhow::Result<Vec<TokenRecord>> {
        self.parse().with_context(|| format!("cannot read the tokens in {}", self.path.display()))
    }

    /// Changes the file whole or not at all, and returns once a running server has the change.
    pub fn change(
        &self,
        edit: impl FnOnce(&mut Vec<TokenRecord>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Vec<TokenRecord>> {
        let unwritable = || format!("cannot write {}; run this as its owner", self.path.display());
        let folder = self.lock_folder().with_context(unwritable)?;
        let mut tokens = self.read()?;
        edit(&mut tokens)?;
        ensure!(
            tokens.len() <= limits::TOKENS,
            "{} tokens are the most; revoke one",
            limits::TOKENS
        );
        let contents = Contents { tokens };
        self.replace(&folder, &contents).with_context(unwritable)?;
        std::thread::sleep(limits::TOKEN_FILE_AGE);
        Ok(contents.tokens)
    }

    fn parse(&self) -> anyhow::Result<Vec<TokenRecord>> {
        let mut bytes = Vec::new();
        match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            file => file?.take(limits::TOKEN_FILE_BYTES).read_to_end(&mut bytes)?,
        };
        let Contents { tokens } = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)?;
        tokens.iter().try_for_each(|token| check_name(&token.name).and(token.hash().map(drop)))?;
        Ok(tokens)
    }

    fn lock_folder(&self) -> std::io::Result<File> {
        let path = self.path.with_file_name("");
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let folder = File::open(path)?;
        folder.lock()?;
        Ok(folder)
    }

    fn replace(&self, folder: &File, contents: &Contents) -> std::io::Result<()> {
        let draft = self.path.with_extension("new");
        // Made anew, so that root never follows a link that the folder's owner has left there.
        fs::remove_file(&draft).ok();
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        // What root writes must be readable by the server.
        fchown(&file, Some(folder.metadata()?.uid()).filter(|&owner| owner != 0), None)?;
        writeln!(file, "{}", serde_json::to_string_pretty(contents)?)?;
        file.sync_all()?;
        fs::rename(&draft, &self.path)?;
        folder.sync_all()
    }
}
