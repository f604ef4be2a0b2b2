//! From the job's start until nothing is left of it.

use std::pin::pin;

use nix::sys::signal::Signal;
use tokio::time::sleep;

use super::exit::Exit;
use super::job::Job;
use super::line::{Line, Message};
use super::{Run, tree};
use crate::cli::output::{self, describe, style};
use crate::cli::signals::Signals;
use crate::cli::units::Span;
use crate::client::{LeaseGuard, Standing};
use crate::wire::{Lease, Warning};

pub async fn supervise(
    job: Job,
    run: &Run,
    guard: &mut LeaseGuard,
    line: &mut Line,
    bulletin: &mut Bulletin,
) -> anyhow::Result<Exit> {
    let children = Signals::new(&Signal::SIGCHLD.into());
    let mut watch = Watch { job, line, is_abandoned: false };
    let outcome = async {
        let children = children?;
        let exit = watch.until_over(&children, run, guard, bulletin).await?;
        watch.let_finish(&children, run).await?;
        Ok(exit)
    }
    .await;
    watch.job.dismiss_witness();
    tree::kill_all(watch.job.pid()).await;
    outcome
}

struct Watch<'a> {
    job: Job,
    line: &'a mut Line,
    /// The front was killed. That would have been the end of the bare command, so it is the job's.
    is_abandoned: bool,
}

impl Watch<'_> {
    /// Until the command ends, the lease does, or the front is killed.
    async fn until_over(
        &mut self,
        children: &Signals,
        run: &Run,
        guard: &mut LeaseGuard,
        bulletin: &mut Bulletin,
    ) -> anyhow::Result<Exit> {
        let mut preempt_at = None;
        loop {
            self.job.reap();
            if let Some(status) = self.job.status {
                return Ok(Exit::like(status));
            }
            let standing = guard.standing();
            bulletin.tell(&standing);
            let lease = standing.lease;
            if lease.state.has_ended() {
                let (id, reason) = (describe::short_id(&lease.id), describe::ending(&lease));
                output::say(
                    style::BAD,
                    "lessor:",
                    format_args!("stopping the job, since lease {id} {reason}"),
                );
                return Ok(Exit::on_losing(&lease));
            }
            let was_warned = std::mem::replace(&mut preempt_at, lease.preempt_at).is_some();
            if let Some(signal) = run.preempt_signal.filter(|_| preempt_at.is_some() && !was_warned)
            {
                self.job.signal(signal);
            }

            tokio::select! {
                _ = guard.news() => {}
                received = children.next() => drop(received?),
                message = self.line.receive() => self.hear(message),
            }
            if self.is_abandoned {
                return Ok(Exit::Signal(Signal::SIGKILL as u8));
            }
        }
    }

    /// Asks whatever is left to end, and gives it time to.
    async fn let_finish(&mut self, children: &Signals, run: &Run) -> anyhow::Result<()> {
        if self.job.status.is_some() {
            self.job.dismiss_witness();
        }
        if self.is_abandoned || !tree::has_children() {
            return Ok(());
        }
        // The witness blocks them. What is stopped could not act on TERM.
        tree::signal_all(self.job.pid(), &[Signal::SIGTERM, Signal::SIGCONT]);

        let mut deadline = pin!(sleep(run.kill_after));
        while !self.is_abandoned {
            self.job.reap();
            if self.job.status.is_some() {
                self.job.dismiss_witness();
            }
            if !tree::has_children() {
                break;
            }
            tokio::select! {
                received = children.next() => drop(received?),
                message = self.line.receive() => self.hear(message),
                () = &mut deadline => {
                    let patience = Span(run.kill_after);
                    output::warn(format_args!("killing what is left of the job, {patience} after TERM"));
                    break;
                }
            }
        }
        Ok(())
    }

    fn hear(&mut self, message: Option<Message>) {
        match message {
            Some(Message::Signal(signal)) => self.job.forward(signal),
            Some(_) => {}
            None => self.is_abandoned = true,
        }
    }
}

/// Tells the user each piece of news once.
#[derive(Default)]
pub struct Bulletin {
    warnings: Vec<Warning>,
    is_in_trouble: bool,
}

impl Bulletin {
    fn tell(&mut self, standing: &Standing) {
        self.tell_warnings(&standing.lease);
        let was_in_trouble = std::mem::replace(&mut self.is_in_trouble, standing.trouble.is_some());
        match &standing.trouble {
            Some(trouble) if !was_in_trouble => {
                output::warn(format_args!(
                    "the job goes on, but its lease is not being renewed: {trouble}"
                ));
            }
            None if was_in_trouble && !standing.lease.state.has_ended() => {
                output::note("the lease is being renewed again");
            }
            _ => {}
        }
    }

    pub fn tell_warnings(&mut self, lease: &Lease) {
        for warning in lease.warnings.iter().filter(|warning| !self.warnings.contains(warning)) {
            output::warn(describe::warning(lease, warning));
        }
        self.warnings.clone_from(&lease.warnings);
    }
}
