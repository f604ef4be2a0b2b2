//! What the front and the guardian say to each other. Either hears the other's death as silence.

use std::io;
use std::os::unix::net::UnixStream;

use nix::sys::signal::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::exit::Exit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    /// From the guardian: the GPUs are ours.
    Ready,
    /// From the front, which cannot answer while it is stopped: start the job.
    Go,
    /// From the front, which has received it.
    Signal(Signal),
    /// From the guardian: nothing is left, so end like this.
    End(Exit),
}

/// A message is two bytes, so that it arrives whole.
pub struct Line(tokio::net::UnixStream);

impl Line {
    pub fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(socket).map(Self)
    }

    pub async fn send(&mut self, message: Message) {
        let bytes = match message {
            Message::Ready => [b'r', 0],
            Message::Go => [b'g', 0],
            Message::Signal(signal) => [b's', signal as u8],
            Message::End(Exit::Code(code)) => [b'c', code],
            Message::End(Exit::Signal(signal)) => [b'k', signal],
        };
        // If the other has died, the next `receive` says so.
        let _ = self.0.write_all(&bytes).await;
    }

    pub async fn receive(&mut self) -> Option<Message> {
        let mut bytes = [0; 2];
        self.0.read_exact(&mut bytes).await.ok()?;
        match bytes {
            [b'r', _] => Some(Message::Ready),
            [b'g', _] => Some(Message::Go),
            [b's', signal] => Signal::try_from(i32::from(signal)).ok().map(Message::Signal),
            [b'c', code] => Some(Message::End(Exit::Code(code))),
            [b'k', signal] => Some(Message::End(Exit::Signal(signal))),
            _ => None,
        }
    }
}
