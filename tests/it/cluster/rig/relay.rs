//! A stretch of network that can lose what is sent, without telling either end.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Relay {
    pub address: SocketAddr,
    rule: Arc<Mutex<Rule>>,
}

#[derive(Default)]
struct Rule {
    /// A connection that carries this text goes silent for good.
    swallows: Option<String>,
    swallowed: usize,
    closed: bool,
}

impl Relay {
    pub fn new(address: SocketAddr, target: SocketAddr) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), rule: Arc::default() };
        let rule = relay.rule.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten().take_while(|_| !rule.lock().unwrap().closed) {
                let rule = rule.clone();
                thread::spawn(move || {
                    let Ok(far) = TcpStream::connect(target) else { return };
                    thread::scope(|scope| {
                        scope.spawn(|| carry(&near, &far, &rule));
                        carry(&far, &near, &rule);
                    });
                });
            }
        });
        relay
    }

    /// The empty text cuts everything.
    pub fn swallow(&self, text: &str) {
        *self.rule.lock().unwrap() = Rule { swallows: Some(text.into()), ..Rule::default() };
    }

    pub fn has_swallowed(&self) -> bool {
        self.rule.lock().unwrap().swallowed > 0
    }

    pub fn mend(&self) {
        *self.rule.lock().unwrap() = Rule::default();
    }
}

fn carry(mut from: &TcpStream, mut to: &TcpStream, rule: &Mutex<Rule>) {
    let (mut buffer, mut is_silent) = (vec![0; 1 << 16], false);
    to.set_nodelay(true).ok();
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let text = String::from_utf8_lossy(&buffer[..length]);
        let mut rule = rule.lock().unwrap();
        if rule.swallows.as_ref().is_some_and(|part| text.contains(part)) {
            rule.swallowed += 1;
            is_silent = true;
        }
        drop(rule);
        if !is_silent && to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    if !is_silent {
        to.shutdown(Shutdown::Both).ok();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.rule.lock().unwrap().closed = true;
        TcpStream::connect(self.address).ok();
    }
}
