//! Reading and writing keys. A value is JSON that names its format.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Etcd, Listing, Session, integer};
use crate::cluster::Result;

/// Raised only by a change that an earlier release would misread.
const FORMAT: u32 = 1;

pub type Revision = i64;

#[derive(Clone, Debug)]
pub struct Entry<T> {
    pub value: T,
    pub created: Revision,
    pub modified: Revision,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    value: T,
}

#[derive(Deserialize)]
pub(super) struct Pair {
    key: String,
    #[serde(default)]
    value: String,
    #[serde(default, deserialize_with = "integer")]
    create_revision: Revision,
    #[serde(deserialize_with = "integer")]
    pub mod_revision: Revision,
}

#[derive(Deserialize)]
struct Header {
    #[serde(deserialize_with = "integer")]
    revision: Revision,
}

#[must_use]
pub struct Transaction<'a> {
    etcd: &'a Etcd,
    conditions: Vec<Value>,
    changes: Vec<Value>,
}

impl Etcd {
    pub async fn get<T: DeserializeOwned + Clone>(&self, key: &str) -> Result<Option<Entry<T>>> {
        let listing = self.range(key, json!({"key": self.encode(key)})).await?.0;
        Ok(listing.entries.get("").cloned())
    }

    pub async fn list<T: DeserializeOwned + Clone>(&self, prefix: &str) -> Result<Listing<T>> {
        Ok(self.range(prefix, self.span(prefix)).await?.0)
    }

    /// The keys that were written longest ago, and how many there are in all.
    pub async fn stalest<T: DeserializeOwned + Clone>(
        &self,
        prefix: &str,
        limit: usize,
    ) -> Result<(Listing<T>, usize)> {
        let mut request = self.span(prefix);
        (request["sort_target"], request["sort_order"]) = ("MOD".into(), "ASCEND".into());
        request["limit"] = limit.into();
        self.range(prefix, request).await
    }

    pub fn transaction(&self) -> Transaction<'_> {
        Transaction { etcd: self, conditions: Vec::new(), changes: Vec::new() }
    }

    async fn range<T: DeserializeOwned + Clone>(
        &self,
        prefix: &str,
        request: Value,
    ) -> Result<(Listing<T>, usize)> {
        #[derive(Deserialize)]
        struct Range {
            header: Header,
            #[serde(default)]
            kvs: Vec<Pair>,
            #[serde(default, deserialize_with = "integer")]
            count: i64,
        }
        let range: Range = self.call("kv/range", &request).await?;
        let mut listing = Listing { revision: range.header.revision, ..Listing::default() };
        range.kvs.iter().for_each(|pair| self.apply(pair, prefix, &mut listing));
        Ok((listing, usize::try_from(range.count).unwrap_or(0)))
    }

    /// A pair with no value is a deletion.
    pub(super) fn apply<T: DeserializeOwned + Clone>(
        &self,
        pair: &Pair,
        prefix: &str,
        listing: &mut Listing<T>,
    ) {
        let decode = |text| BASE64_STANDARD.decode(text).unwrap_or_default();
        let (key, value) = (decode(&pair.key), decode(&pair.value));
        let name = key.get(self.prefix.len() + prefix.len()..).unwrap_or_default();
        let name = String::from_utf8_lossy(name).into_owned();
        listing.entries.remove(&name);
        match read_value(&value) {
            Some(value) => {
                let (created, modified) = (pair.create_revision, pair.mod_revision);
                listing.entries.insert(name, Entry { value, created, modified });
            }
            None if value.is_empty() => {}
            None => {
                tracing::warn!("etcd's {prefix}{name} is not in format {FORMAT}, and is ignored")
            }
        }
    }

    /// Every key that begins with `prefix`.
    pub(super) fn span(&self, prefix: &str) -> Value {
        json!({"key": self.encode(prefix), "range_end": self.encode(&format!("{prefix}{}", char::MAX))})
    }

    fn encode(&self, key: &str) -> String {
        BASE64_STANDARD.encode(format!("{}{key}", self.prefix))
    }
}

/// `None` if it is in a format that this release does not know.
pub fn read_value<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let Versioned { format, value } = serde_json::from_slice(bytes).ok()?;
    (format == FORMAT).then_some(value)
}

impl Transaction<'_> {
    pub fn if_absent(self, key: &str) -> Self {
        self.if_unchanged(key, 0)
    }

    pub fn if_unchanged(mut self, key: &str, modified: Revision) -> Self {
        let key = self.etcd.encode(key);
        self.conditions.push(json!({"key": key, "target": "MOD", "mod_revision": modified}));
        self
    }

    pub fn put(self, key: &str, value: &impl Serialize) -> Self {
        self.put_for(Session(0), key, value)
    }

    pub fn put_for(mut self, session: Session, key: &str, value: &impl Serialize) -> Self {
        let value = BASE64_STANDARD.encode(json!(Versioned { format: FORMAT, value }).to_string());
        let put = json!({"key": self.etcd.encode(key), "value": value, "lease": session});
        self.changes.push(json!({"request_put": put}));
        self
    }

    pub fn delete(mut self, key: &str) -> Self {
        self.changes.push(json!({"request_delete_range": {"key": self.etcd.encode(key)}}));
        self
    }

    /// `None` if a condition failed. After an error it may or may not have happened.
    pub async fn commit(self) -> Result<Option<Revision>> {
        #[derive(Deserialize)]
        struct Outcome {
            header: Header,
            #[serde(default)]
            succeeded: bool,
        }
        let request = json!({"compare": self.conditions, "success": self.changes});
        let outcome: Outcome = self.etcd.call("kv/txn", &request).await?;
        Ok(outcome.succeeded.then_some(outcome.header.revision))
    }
}
