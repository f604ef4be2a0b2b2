//! What must hold.

use std::fmt::Debug;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    ExclusiveIsExclusive,
    SharesFit,
    GrantsAreAsAsked,
    QuotasHold,
    FencesRise,
    OneLeaseToAKey,
    NothingEndsEarly,
    NothingEndsLate,
    NothingIsLost,
    NothingReturns,
    NobodyWaitsInVain,
    StartsByHolds,
    TheQueueDrains,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Broken(pub Promise, pub String);

pub fn require(holds: bool, promise: Promise, evidence: &dyn Debug) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(Broken(promise, format!("{evidence:?}"))) }
}
