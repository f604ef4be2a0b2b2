//! The child's side of a check: it makes the copies that it is asked for.

use std::collections::HashMap;
use std::io;
use std::time::Instant;

use super::{Outcome, Prepared, Route};
use crate::cuda::memory::{DeviceBuffer, HostBuffer};
use crate::cuda::{Error, Target};
use crate::driver::child::Line;
use crate::limits::{CHECK_BYTES, CHECK_TIMING};

/// Each copy takes the pattern from another offset, so what an earlier one left cannot pass for it.
const OFFSETS: usize = 4096;
/// Keeps every offset aligned for the copy engines.
const STRIDE: usize = 256;

/// Answers each route that the server sends, until it kills this process.
pub fn run(mut server: Line) -> io::Result<()> {
    let mut copier = Copier::default();
    loop {
        let route = server.receive()?;
        let prepared = copier.prepare(&route);
        server.send(&Prepared)?;
        let outcome = prepared.and_then(|()| copier.copy(&route));
        server.send(&outcome.unwrap_or_else(|error| match error {
            Error::NotHere { .. } => Outcome::Refused("CUDA does not list the device".into()),
            Error::Call { function, .. } if function != "cuInit" => {
                Outcome::Refused(error.to_string())
            }
            _ => Outcome::NoCuda(error.to_string()),
        }))?;
    }
}

#[derive(Default)]
struct Copier {
    devices: HashMap<String, (Target, DeviceBuffer)>,
    host: Option<Host>,
    copies_made: usize,
}

struct Host {
    pattern: HostBuffer,
    arrived: HostBuffer,
}

impl Copier {
    /// Does the slow part, which says nothing about the link.
    fn prepare(&mut self, route: &Route) -> Result<(), Error> {
        for uuid in route.devices() {
            if self.devices.contains_key(uuid) {
                continue;
            }
            let target = Target::new("this machine", uuid);
            if self.host.is_none() {
                let arrived = HostBuffer::zeroed(&target, CHECK_BYTES)?;
                self.host = Some(Host { pattern: pattern(&target)?, arrived });
            }
            let buffer = DeviceBuffer::new(&target, CHECK_BYTES)?;
            self.devices.insert(uuid.to_owned(), (target, buffer));
        }
        Ok(())
    }

    fn copy(&mut self, route: &Route) -> Result<Outcome, Error> {
        const PREPARED: &str = "the route was prepared";
        let Host { pattern, arrived } = self.host.as_mut().expect(PREPARED);
        self.copies_made += 1;
        let sent = &pattern[self.copies_made % OFFSETS * STRIDE..][..CHECK_BYTES];

        let gb_per_s = match route {
            Route::FromHost(uuid) => {
                let (_, buffer) = self.devices.get_mut(uuid).expect(PREPARED);
                let speed = measure(|times| buffer.upload(sent, times))?;
                buffer.download(arrived, 1)?;
                speed
            }
            Route::ToHost(uuid) => {
                let (_, buffer) = self.devices.get_mut(uuid).expect(PREPARED);
                buffer.upload(sent, 1)?;
                measure(|times| buffer.download(arrived, times))?
            }
            Route::Peer { from, to } => {
                let [(from, source), (to, destination)] =
                    self.devices.get_disjoint_mut([from, to]).map(|it| it.expect(PREPARED));
                // Without this the driver would quietly copy through the host.
                from.gain_access(to)?;
                source.upload(sent, 1)?;
                let speed = measure(|times| source.send(destination, times))?;
                destination.download(arrived, 1)?;
                speed
            }
        };
        Ok(match first_difference(sent, arrived) {
            None => Outcome::Intact { gb_per_s },
            Some(offset) => Outcome::Wrong { offset },
        })
    }
}

/// No two of its words are equal, and every bit varies.
fn pattern(target: &Target) -> Result<HostBuffer, Error> {
    let mut pattern = HostBuffer::zeroed(target, CHECK_BYTES + OFFSETS * STRIDE)?;
    for (word, number) in pattern.as_chunks_mut().0.iter_mut().zip(1_u64..) {
        *word = number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes();
    }
    Ok(pattern)
}

/// In GB/s. The batch of copies doubles until the cost of starting it no longer counts.
fn measure(mut copy: impl FnMut(u32) -> Result<(), Error>) -> Result<f64, Error> {
    // The first copy pays for mapping the memory.
    copy(1)?;
    let mut times = 1;
    loop {
        let start = Instant::now();
        copy(times)?;
        let elapsed = start.elapsed();
        if elapsed >= CHECK_TIMING {
            let gb_per_s = CHECK_BYTES as f64 * f64::from(times) / elapsed.as_secs_f64() / 1e9;
            return Ok((gb_per_s * 100.0).ceil() / 100.0);
        }
        times *= 2;
    }
}

fn first_difference(sent: &[u8], arrived: &[u8]) -> Option<usize> {
    // Comparing whole slices is much the faster way to find that there is none.
    if sent == arrived {
        return None;
    }
    sent.iter().zip(arrived).position(|(sent, arrived)| sent != arrived)
}
