//! Keeping a copy of the keys under a prefix.

use std::convert::Infallible;

use imbl::OrdMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::watch;

use super::keys::Pair;
use super::{Entry, Etcd, Revision};
use crate::limits;

#[derive(Clone)]
pub struct Listing<T> {
    /// By what follows the prefix.
    pub entries: OrdMap<String, Entry<T>>,
    /// Zero until etcd has been read.
    pub revision: Revision,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { entries: OrdMap::new(), revision: 0 }
    }
}

#[derive(Deserialize)]
struct Message {
    result: News,
}

#[derive(Deserialize)]
struct News {
    #[serde(default)]
    events: Vec<Event>,
    #[serde(default)]
    canceled: bool,
}

#[derive(Deserialize)]
struct Event {
    kv: Pair,
}

impl Etcd {
    /// After any break it reads everything afresh, so no compaction can hide a change.
    pub async fn mirror<T: DeserializeOwned + Clone>(
        &self,
        prefix: &str,
        copy: &watch::Sender<Listing<T>>,
    ) -> Infallible {
        loop {
            if let Ok(listing) = self.list(prefix).await {
                copy.send_replace(listing);
                tokio::select! {
                    _ = self.follow(prefix, copy) => {}
                    () = self.failed.notified() => {}
                }
            }
            tokio::time::sleep(limits::ETCD_PAUSE).await;
        }
    }

    async fn follow<T: DeserializeOwned + Clone>(
        &self,
        prefix: &str,
        copy: &watch::Sender<Listing<T>>,
    ) -> Option<Infallible> {
        let mut request = self.span(prefix);
        request["start_revision"] = (copy.borrow().revision + 1).into();
        let mut stream = self.open("watch", &json!({"create_request": request})).await.ok()?;
        let mut unread = Vec::new();
        loop {
            unread.extend(stream.chunk().await.ok()??);
            while let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
                let news = serde_json::from_slice::<Message>(&unread[..end]).ok()?.result;
                unread.drain(..=end);
                if news.canceled {
                    return None;
                }
                copy.send_if_modified(|listing| {
                    for Event { kv } in &news.events {
                        self.apply(kv, prefix, listing);
                        listing.revision = kv.mod_revision;
                    }
                    !news.events.is_empty()
                });
            }
        }
    }
}
