//! The process that takes the lease, starts the job, and gives the lease back.

use std::os::unix::net::UnixStream;

use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getppid, setpgid, setsid};

use super::exit::Exit;
use super::job::Job;
use super::line::{Line, Message};
use super::supervise::{Bulletin, supervise};
use super::witness::Witness;
use super::{Origin, Run, inside};
use crate::cli::connection::block_on;
use crate::cli::environment::View;
use crate::cli::waiting::{Waited, give_back};
use crate::cli::{failure, held, signals};
use crate::client::{Client, LeaseGuard};

const OURSELVES: Pid = Pid::from_raw(0);

/// Runs with every signal blocked: the front decides what a signal means.
pub fn serve(run: &Run, origin: Origin, socket: UnixStream) {
    let outcome = block_on(async {
        let mut line = Line::new(socket)?;
        let exit = attend(run, origin, &mut line).await.unwrap_or_else(Exit::after);
        line.send(Message::End(exit)).await;
        origin.signal_front(Signal::SIGCONT);
        Ok(())
    });
    if let Err(error) = outcome.flatten() {
        failure::report(&error.into());
    }
}

async fn attend(run: &Run, origin: Origin, line: &mut Line) -> anyhow::Result<Exit> {
    origin.leave_group();
    prctl::set_name(c"lessor-guardian")?;
    prctl::set_child_subreaper(true)?;

    let view = run.naming.begin_reading();
    let client = run.patience.client(&run.connection)?;
    let surrounding = run.lease.clone().or_else(held::surrounding);
    let mut guard = match &surrounding {
        Some(name) => tokio::select! {
            guard = inside::join(&client, name, run.lease.is_none()) => guard?,
            exit = interruption(line) => return Ok(exit),
        },
        None => match run.patience.ask(&client, run.request.to_send(), interruption(line)).await? {
            Waited::Done(guard) => guard,
            Waited::Interrupted(exit) => return Ok(exit),
        },
    };

    let mut bulletin = Bulletin::default();
    let tenancy = Tenancy { run, origin, client: &client, is_joined: surrounding.is_some() };
    let outcome = tenancy.use_lease(&mut guard, view, line, &mut bulletin).await;
    // A fault that killed the job may be known only now.
    if surrounding.is_none()
        && let Some(ended) = give_back(guard).await
    {
        bulletin.tell_warnings(&ended);
    }
    outcome
}

struct Tenancy<'a> {
    run: &'a Run,
    origin: Origin,
    client: &'a Client,
    is_joined: bool,
}

impl Tenancy<'_> {
    async fn use_lease(
        &self,
        guard: &mut LeaseGuard,
        view: View,
        line: &mut Line,
        bulletin: &mut Bulletin,
    ) -> anyhow::Result<Exit> {
        let Self { run, origin, client, is_joined } = *self;
        // Before the wait, so that its start does not delay the job's.
        let witness = Witness::start(origin).ok();
        let prepare = async {
            let lease = run.patience.wait(guard, origin.group).await?;
            if is_joined {
                inside::refuse_conflicts(client, &run.request.as_typed(), &lease).await?;
            }
            view.environment(&lease, client, &run.connection).await
        };
        let environment = tokio::select! {
            environment = prepare => environment?,
            exit = interruption(line) => return Ok(exit),
        };

        line.send(Message::Ready).await;
        if let Some(exit) = go_ahead(line).await {
            return Ok(exit);
        }
        // The front may have been stopped for a long time.
        let lease = guard.granted().await?;
        bulletin.tell_warnings(&lease);
        let job = Job::start(run, origin, &environment, &lease, witness)?;
        origin.leave_session();
        supervise(job, run, guard, line, bulletin).await
    }
}

/// Returns when the user gives up before the job has started.
async fn interruption(line: &mut Line) -> Exit {
    loop {
        if let Some(exit) = go_ahead(line).await {
            return exit;
        }
    }
}

/// `None` once the front says go; else how to end.
async fn go_ahead(line: &mut Line) -> Option<Exit> {
    loop {
        match line.receive().await {
            Some(Message::Go) => return None,
            Some(Message::Signal(signal)) if signals::would_end_us(signal) => {
                return Some(Exit::Signal(signal as u8));
            }
            Some(_) => {}
            None => return Some(Exit::Signal(Signal::SIGKILL as u8)),
        }
    }
}

impl Origin {
    /// A group led from outside our PID namespace has no number here: it can only be inherited.
    pub(super) fn nameable_group(self) -> Option<Pid> {
        Some(self.group).filter(|group| group.as_raw() != 0)
    }

    /// Stays in the session, since only from there can the job be put into the shell's group.
    fn leave_group(self) {
        if self.nameable_group().is_some() {
            let _ = setpgid(OURSELVES, OURSELVES);
        }
    }

    /// With a parent in its session, the job would be stopped by Ctrl-Z even where no shell could
    /// continue it, as under `ssh -t`.
    fn leave_session(self) {
        // A group's leader may not start a session.
        if self.nameable_group().is_some() && setpgid(OURSELVES, self.group).is_err() {
            return;
        }
        let _ = setsid();
    }

    pub(super) fn signal_front(self, signal: Signal) {
        // Once it has died, its number may be another's.
        if getppid() == self.front {
            let _ = kill(self.front, signal);
        }
    }
}
