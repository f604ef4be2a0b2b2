//! The stream of changes.

use futures_util::{Stream, stream};
use reqwest::Response;

use super::call::Pauses;
use super::{Client, Result, limits};
use crate::wire::Event;

/// Which events to follow. The default is all, from now on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventFilter {
    /// Those about this lease.
    pub lease: Option<String>,
    /// Those about this device.
    pub device: Option<String>,
    /// Begins with the event after this id.
    pub after: Option<u64>,
}

/// Events as they happen. A cut connection is taken up again after the last one seen.
#[derive(Debug)]
pub struct Events {
    client: Client,
    filter: EventFilter,
    response: Option<Response>,
    decoder: Decoder,
}

impl Client {
    /// Follows `/events`. Whatever happens after this returns is in the stream.
    pub async fn events(&self, filter: &EventFilter) -> Result<Events> {
        let response = Some(self.open_events(filter).await?);
        let (client, filter) = (self.clone(), filter.clone());
        Ok(Events { client, filter, response, decoder: Decoder::default() })
    }

    async fn open_events(&self, filter: &EventFilter) -> Result<Response> {
        self.get(&["events"])
            .query("lease", filter.lease.as_ref())
            .query("device", filter.device.as_ref())
            .header("accept", Some("text/event-stream"))
            .header("last-event-id", filter.after.map(|id| id.to_string()).as_deref())
            .open()
            .await
    }
}

impl Events {
    /// Waits for the next event. Nothing is lost by dropping the future, or by calling this again
    /// after an error.
    pub async fn next(&mut self) -> Result<Event> {
        let mut pauses = Pauses::default();
        loop {
            while let Some(message) = self.decoder.message() {
                self.filter.after = message.id.or(self.filter.after);
                if !message.data.trim().is_empty() {
                    let event = serde_json::from_str(&message.data);
                    return event.map_err(|error| self.client.unexpected(200, error));
                }
            }
            if self.decoder.unread.len() > limits::EVENT_BYTES {
                self.hang_up();
                return Err(self.client.unexpected(200, "an event has no end"));
            }
            match &mut self.response {
                Some(response) => match response.chunk().await {
                    Ok(Some(chunk)) => self.decoder.feed(&chunk),
                    Ok(None) | Err(_) => self.hang_up(),
                },
                None => {
                    pauses.pause().await;
                    self.response = Some(self.client.open_events(&self.filter).await?);
                }
            }
        }
    }

    /// The same as a stream, which never ends.
    pub fn into_stream(self) -> impl Stream<Item = Result<Event>> + Send {
        stream::unfold(self, |mut events| async { Some((events.next().await, events)) })
    }

    fn hang_up(&mut self) {
        self.response = None;
        self.decoder = Decoder::default();
    }
}

/// Cuts server-sent events out of chunks.
#[derive(Debug, Default)]
struct Decoder {
    unread: Vec<u8>,
}

#[derive(Debug, Default, PartialEq)]
struct Message {
    id: Option<u64>,
    data: String,
}

impl Decoder {
    fn feed(&mut self, chunk: &[u8]) {
        self.unread.extend(chunk.iter().filter(|&&byte| byte != b'\r'));
    }

    fn message(&mut self) -> Option<Message> {
        let end = self.unread.windows(2).position(|pair| pair == b"\n\n")?;
        let mut message = Message::default();
        for line in String::from_utf8_lossy(&self.unread[..end]).lines() {
            match line.split_once(':') {
                Some(("id", id)) => message.id = id.trim().parse().ok(),
                Some(("data", data)) => message.data += data,
                _ => {}
            }
        }
        self.unread.drain(..end + 2);
        Some(message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_the_same_wherever_the_chunks_are_cut() {
        let sent =
            ": alive\n\nid: 7\r\nevent: x\r\ndata:{\"é\":\r\ndata:1}\r\n\r\nid: 8\ndata: half";
        for size in 1..sent.len() {
            let (mut decoder, mut messages) = (Decoder::default(), Vec::new());
            for chunk in sent.as_bytes().chunks(size) {
                decoder.feed(chunk);
                messages.extend(std::iter::from_fn(|| decoder.message()));
            }
            let event = Message { id: Some(7), data: "{\"é\":1}".to_owned() };
            assert_eq!(messages, [Message::default(), event]);
        }
    }
}
