//! Joining, and staying. The etcd session stands for membership alone, never for a lease.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout_at};

use super::etcd::Session;
use super::{Cluster, Result, Standing, unavailable};
use crate::limits;
use crate::wire::{Problem, ProblemCode};

pub const MACHINES: &str = "machines/";
pub const PRESENT: &str = "present/";

/// A name's claim, which lasts as long as its session.
#[derive(Clone, Serialize, Deserialize)]
pub struct Presence {
    url: String,
    boot_id: String,
    session: Session,
}

impl Cluster {
    /// Joins, and joins again whenever the membership is lost.
    pub(super) async fn belong(&self, current: &mut Option<Session>) -> Infallible {
        loop {
            let (standing, pause) = match self.join().await {
                Ok(session) => {
                    *current = Some(session);
                    self.stand(Standing::Joined);
                    let standing = tokio::select! {
                        standing = self.keep_alive(session) => standing,
                        never = self.publish_summaries(session) => match never {},
                        never = self.campaign(session) => match never {},
                    };
                    (standing, limits::ETCD_PAUSE)
                }
                Err(standing) => (standing, limits::REJOIN_PAUSE),
            };
            self.stand(standing);
            sleep(pause).await;
        }
    }

    async fn join(&self) -> Result<Session, Standing> {
        let (name, url) = (&self.own.member.machine, &self.own.member.url);
        let key = format!("{PRESENT}{name}");
        if let Some(claim) = self.etcd.get::<Presence>(&key).await? {
            let Presence { url: its_url, boot_id, session } = claim.value;
            // Only one process can listen at an address, so a claim from it in this boot is ours.
            if (&its_url, &boot_id) != (url, &self.boot_id) {
                return Err(Standing::NameTaken(unavailable(format!(
                    "The name {name} is in use by the machine at {its_url}, so this one has not \
                     joined the cluster. Start it with another --name; a clone also needs an \
                     empty --state-dir."
                ))));
            }
            self.etcd.close_session(session).await;
        }
        let session = self.etcd.open_session().await?;
        let presence = Presence { url: url.clone(), boot_id: self.boot_id.clone(), session };
        let claim = self.etcd.transaction().if_absent(&key).put_for(session, &key, &presence);
        let claimed = claim.put(&format!("{MACHINES}{name}"), &self.own).commit().await?;
        claimed.map(|_| session).ok_or(Standing::Joining)
    }

    /// Returns once etcd may have given the session up, so that a cut-off coordinator stands down.
    async fn keep_alive(&self, session: Session) -> Standing {
        let mut lapses_at = Instant::now() + limits::MEMBERSHIP;
        loop {
            sleep(limits::MEMBERSHIP_RENEWAL).await;
            let asked_at = Instant::now();
            match timeout_at(lapses_at, self.etcd.keep_alive(session)).await {
                Ok(Ok(true)) => {
                    lapses_at = asked_at + limits::MEMBERSHIP;
                    self.stand(Standing::Joined);
                }
                Ok(Ok(false)) => return Standing::Joining,
                Ok(Err(problem)) if asked_at < lapses_at => self.stand(problem.into()),
                _ => return unavailable("etcd has stopped answering this machine.").into(),
            }
        }
    }

    fn stand(&self, standing: Standing) {
        if self.standing.send_replace(standing.clone()) != standing {
            match standing {
                Standing::Joining => tracing::warn!("the cluster membership was lost"),
                Standing::Joined => tracing::info!(url = self.own.member.url, "in the cluster"),
                Standing::NoEtcd(problem) => tracing::warn!("{problem}"),
                Standing::NameTaken(problem) => tracing::error!("{problem}"),
            }
        }
    }

    /// Whether this machine may speak for the cluster: it has been part of it, and is no impostor.
    pub(super) async fn check_standing(&self) -> Result<()> {
        let knows_itself = async {
            let name = &self.own.member.machine;
            self.machines.subscribe().wait_for(|all| all.entries.contains_key(name)).await.ok();
            self.present.subscribe().wait_for(|all| all.revision > 0).await.ok();
        };
        let knows_itself = tokio::time::timeout(limits::PEER_CALL, knows_itself).await.is_ok();
        match &*self.standing.borrow() {
            Standing::NameTaken(problem) => Err(problem.clone()),
            _ if knows_itself => Ok(()),
            Standing::NoEtcd(problem) => Err(problem.clone()),
            _ => Err(unavailable("This machine is joining the cluster. Try again in a moment.")),
        }
    }

    /// Takes a machine that has left off the list. It is listed again if it comes back.
    pub async fn forget(&self, name: &str) -> Result<()> {
        self.check_standing().await?;
        self.listed(name)?;
        let if_gone = self.etcd.transaction().if_absent(&format!("{PRESENT}{name}"));
        let Some(revision) = if_gone.delete(&format!("{MACHINES}{name}")).commit().await? else {
            let detail = format!("{name} is in the cluster. Stop its server first.");
            return Err(Problem::new(ProblemCode::Busy, detail));
        };
        let mut machines = self.machines.subscribe();
        let seen = machines.wait_for(|machines| machines.revision >= revision);
        tokio::time::timeout(limits::ETCD_CALL, seen).await.ok();
        Ok(())
    }
}

impl From<Problem> for Standing {
    fn from(problem: Problem) -> Self {
        Self::NoEtcd(problem)
    }
}
