//! HTTP by hand, over any stream.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{PATIENCE, Server};

pub fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(server.url.rsplit('/').next().unwrap()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// `head` is a method and a path, and then any headers, a line each.
pub fn send(stream: &mut impl Write, head: &str, body: &str) {
    let mut lines = head.lines();
    let start = lines.next().unwrap();
    let headers: String = lines.map(|line| format!("{line}\r\n")).collect();
    let length = body.len();
    let request = format!("{start} HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
    stream.write_all(request.as_bytes()).unwrap();
}

/// The status, and the body if it is JSON. A stream of events is not waited for.
pub fn receive(stream: impl Read) -> (u16, Value) {
    let mut stream = BufReader::new(stream);
    let lines = stream.by_ref().lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).unwrap();
    let status = head.first().expect("a reply").split(' ').nth(1).unwrap();
    (status.parse().unwrap(), serde_json::from_slice(&body).unwrap_or_default())
}

pub fn call(mut stream: impl Read + Write, head: &str, body: &str) -> (u16, Value) {
    send(&mut stream, head, body);
    receive(stream)
}
