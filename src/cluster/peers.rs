//! Calls between machines. Each is safe to repeat.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Result, token_hash, unavailable};
use crate::client::root_cause;
use crate::ledger::{Attempt, LeaseId, Member, Owner, Renewal, Request, Roster, Standing, Terms};
use crate::limits;
use crate::vocabulary::LeaseState;
use crate::wire::Problem;

/// The number is that of the format of [`Envelope`] and its answers.
pub const PEER_PATH: &str = "/cluster/peer/1";
pub const SECRET_HEADER: &str = "Cluster-Secret";
const TOO_SLOW: &str = "it did not answer in time";

#[derive(Serialize, Deserialize)]
pub struct Envelope<C> {
    /// An address can pass to another machine, whose "no such lease" would prove nothing.
    pub to: String,
    pub call: C,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Summary,
    Devices,
    Offers(Order),
    Hold {
        order: Order,
        attempt: Attempt,
    },
    DropHold {
        id: LeaseId,
        attempt: Attempt,
    },
    /// A roster confirms a hold before the action.
    Visit {
        id: LeaseId,
        roster: Option<Arc<Roster>>,
        action: Action,
    },
    Read(Vec<LeaseId>),
    /// To the coordinator.
    KeepPlace(LeaseId),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Read,
    Renew(Renewal),
    End { state: LeaseState, reason: String },
}

/// What is asked of each machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub id: LeaseId,
    pub owner: Arc<str>,
    pub by_admin: bool,
    pub terms: Terms,
}

impl From<Order> for Request {
    fn from(Order { id, owner, by_admin, terms }: Order) -> Self {
        let standing = if by_admin { Standing::Admin } else { Standing::User };
        // A user id means nothing on another machine.
        let owner = Owner { name: owner, uid: None, standing };
        Self { id, owner, terms, key: None, waits: false }
    }
}

pub struct Peers {
    http: reqwest::Client,
    pub(super) secret: Option<String>,
    /// Who has let a call time out, and when.
    silent: Mutex<HashMap<String, Instant>>,
}

impl Peers {
    pub fn new(http: reqwest::Client, secret: Option<String>) -> Self {
        Self { http, secret, silent: Mutex::default() }
    }

    /// Where both have no secret, the caller has been let in as an admin. Comparing hashes
    /// gives nothing away by its timing.
    pub fn admits(&self, shown: Option<&str>) -> bool {
        self.secret.as_deref().map(token_hash) == shown.map(token_hash)
    }

    /// For a question to many: a machine that has just been silent does not hold it up again.
    pub(super) async fn canvass<T: DeserializeOwned>(&self, to: &Member, call: &Call) -> Result<T> {
        if self.silent().get(&to.machine).is_none_or(|at| at.elapsed() > limits::SUSPICION) {
            return self.call(to, call).await;
        }
        let answer = tokio::time::timeout(limits::SUSPECT_CALL, self.call(to, call)).await;
        answer.unwrap_or_else(|_| Err(unreachable(to, TOO_SLOW)))
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, to: &Member, call: &Call) -> Result<T> {
        let twice = async {
            // One failure is most often a connection that the other side had closed.
            match self.send(to, call).await {
                Err(_) => self.send(to, call).await,
                answer => answer,
            }
        };
        let Ok(outcome) = tokio::time::timeout(limits::PEER_CALL, twice).await else {
            self.silent().insert(to.machine.clone(), Instant::now());
            return Err(unreachable(to, TOO_SLOW));
        };
        self.silent().remove(&to.machine);
        outcome.unwrap_or_else(|error| Err(unreachable(to, root_cause(&error))))
    }

    fn silent(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        self.silent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        to: &Member,
        call: &Call,
    ) -> reqwest::Result<Result<T>> {
        let envelope = Envelope { to: to.machine.clone(), call };
        let mut request = self.http.post(format!("{}{PEER_PATH}", to.url)).json(&envelope);
        if let Some(secret) = &self.secret {
            request = request.header(SECRET_HEADER, secret);
        }
        let response = request.send().await?;
        if response.status().is_success() {
            // The machine's own verdict, refusals included.
            return response.json().await;
        }
        let problem: Problem = response.json().await?;
        Ok(Err(unavailable(format!("It does not take this machine's calls: {problem}"))))
    }
}

fn unreachable(member: &Member, cause: impl std::fmt::Display) -> Problem {
    unavailable(format!("It cannot be reached at {}: {cause}.", member.url))
}
