//! `lessor lease`.

use std::io::{IsTerminal, stdout};
use std::process::ExitCode;

use clap::Args;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::getpgrp;

use super::connection::Remote;
use super::environment::{self, Naming};
use super::held;
use super::output::{self, Output, describe};
use super::request::Request;
use super::signals::{self, Signals};
use super::spread::{self, Spread};
use super::waiting::{Patience, Waited, give_back};
use crate::client::{Client, LeaseGuard};
use crate::limits;
use crate::wire::{Lease, LeaseRequest};

/// Lease GPUs to this shell: prints exports for `eval`
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct Take {
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    request: Request,
    #[command(flatten)]
    spread: Spread,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    remote: Remote,
}

const AFTER_HELP: &str = "\
Nothing renews the lease: it lasts for --ttl, else --for, else an hour.

Example:
  eval \"$(lessor lease --for 8h)\"
  jupyter lab
  lessor release";

impl Take {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let ending =
            SigSet::from_iter(signals::ENDING.into_iter().filter(|&it| signals::would_end_us(it)));
        ending.thread_block()?;
        let outcome = self.remote.run(async |client, output| {
            let signals = Signals::new(&ending)?;
            let interruption =
                async || signals.next().await.map_or(Signal::SIGTERM, |(signal, _)| signal);
            match self.spread.over(self.unattended_request()) {
                Some(request) => {
                    spread::take(client, request, &self.patience, output, interruption).await
                }
                None => self.take(client, output, interruption).await,
            }
        });
        if !matches!(outcome, Ok(Waited::Done(()))) && !self.remote.output.json {
            fail_the_eval();
        }
        Ok(match outcome? {
            Waited::Done(()) => ExitCode::SUCCESS,
            Waited::Interrupted(signal) => signals::die_by(signal as i32),
        })
    }

    async fn take(
        &self,
        client: &Client,
        output: Output,
        interruption: impl AsyncFn() -> Signal,
    ) -> anyhow::Result<Waited<(), Signal>> {
        let view = self.naming.begin_reading();
        let mut guard =
            match self.patience.ask(client, self.unattended_request(), interruption()).await? {
                Waited::Done(guard) => guard,
                Waited::Interrupted(signal) => return Ok(Waited::Interrupted(signal)),
            };
        let hand_over = async |guard: &mut LeaseGuard| {
            let lease = self.patience.wait(guard, getpgrp()).await?;
            let environment = view.environment(&lease, client, &self.remote.connection).await?;
            let exports = environment::exports(&environment)?;
            output.show(&Lease { env: Some(environment), ..lease }, |_| exports)
        };
        let outcome = tokio::select! {
            outcome = hand_over(&mut guard) => outcome.map(Waited::Done),
            signal = interruption() => Ok(Waited::Interrupted(signal)),
        };
        match outcome {
            Ok(Waited::Done(())) => self.tell(&guard.detach()),
            _ => drop(give_back(guard).await),
        }
        outcome
    }

    /// Nobody will renew it, so the client's short TTL will not do.
    fn unattended_request(&self) -> LeaseRequest {
        let request = self.request.to_send();
        let whole_time = request.max_duration_s.map(|seconds| seconds.min(limits::TTL_S));
        LeaseRequest {
            ttl_s: request.ttl_s.or(whole_time).or(Some(limits::DEFAULT_TTL_S)),
            ..request
        }
    }

    fn tell(&self, lease: &Lease) {
        lease.warnings.iter().for_each(|warning| output::warn(&warning.detail));
        if self.patience.quiet || self.remote.output.json {
            return;
        }
        output::note(describe::tenure(lease));
        if stdout().is_terminal() {
            output::note("paste those lines, or next time write: eval \"$(lessor lease)\"");
        } else if let Some(earlier) = held::surrounding() {
            output::note(format_args!(
                "this does not release the shell's earlier lease, {}",
                describe::short_id(&earlier)
            ));
        }
    }
}

/// `eval` of nothing succeeds, and the script would go on to use every GPU.
pub fn fail_the_eval() {
    if !stdout().is_terminal() {
        let _ = output::print("false");
    }
}
