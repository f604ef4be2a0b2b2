//! Which machines a request gets, from what each of them offers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::cluster::record::Wait;
use crate::cluster::{Listed, Result};
use crate::ledger::{Member, Offer};
use crate::vocabulary::WaitCode;
use crate::wire::{Problem, ProblemCode, Spread};

pub type Survey = Vec<(Listed, Result<Vec<Offer>>)>;

#[derive(Clone, Debug)]
pub struct Pick {
    pub member: Member,
    pub offer: Offer,
}

#[derive(Debug)]
pub enum Choice {
    /// The best machines, in the order of their names. Not all need be ready.
    Machines(Vec<Pick>),
    /// No release would be enough, so it reserves nothing.
    Blocked(Wait),
    Never(Problem),
}

impl Pick {
    pub fn is_ready(&self) -> bool {
        self.offer.obstacle.is_none()
    }

    /// Ready, or sure to be within a notice of preemption.
    pub fn is_near(&self) -> bool {
        matches!(self.offer.obstacle, None | Some(WaitCode::Clearing | WaitCode::Preemption))
    }

    /// Whether a new hold would give notice to a preemptible lease.
    pub fn would_preempt(&self) -> bool {
        !self.offer.held && self.offer.obstacle == Some(WaitCode::Preemption)
    }

    fn is_in_service(&self) -> bool {
        use WaitCode::{OutOfService, Paused, Quota};
        !matches!(self.offer.obstacle, Some(Quota | OutOfService | Paused))
    }

    /// In MB/s, which can be ordered.
    #[expect(clippy::cast_possible_truncation, reason = "only the order matters")]
    fn ring(&self) -> i64 {
        (self.offer.ring_gb_per_s.unwrap_or(0.0) * 1000.0) as i64
    }

    /// Lower is better. A hold is kept, so that a waiter only ever gains.
    fn rank(&self) -> impl Ord + use<> {
        let Offer { held, may_time_out, free_devices: free, .. } = self.offer;
        // The fullest machine that is ready leaves whole ones free; the emptiest is ready soonest.
        let fit = if self.is_ready() { free } else { usize::MAX - free };
        (!self.is_ready(), !self.is_near(), !held, may_time_out, Reverse(self.ring()), fit)
    }
}

pub fn admits(spread: &Spread, machine: &Listed) -> bool {
    let mut wanted = spread.match_labels.iter().flatten();
    wanted.all(|(key, value)| machine.labels.get(key) == Some(value))
        && spread.same_label.as_ref().is_none_or(|key| machine.labels.contains_key(key))
}

/// Every offer that the request could end up with.
pub fn candidates(spread: &Spread, survey: &Survey) -> impl Iterator<Item = Pick> {
    let in_service = groups(spread, survey).into_values().map(|group| in_service(&group));
    in_service.filter(|group| group.len() >= spread.machine_count()).flatten()
}

/// Who has a hold for the request already, perhaps from an earlier term.
pub fn holders(survey: &Survey) -> Vec<Member> {
    let holders = survey.iter().filter(|(_, answer)| answer.iter().flatten().any(|it| it.held));
    holders.map(|(machine, _)| machine.member.clone()).collect()
}

pub fn choose(spread: &Spread, survey: &Survey) -> Choice {
    let (wanted, groups) = (spread.machine_count(), groups(spread, survey));
    let best = groups.values().filter_map(|group| best_of(group, wanted));
    if let Some((_, picks)) = best.min_by(|(one, _), (other, _)| one.cmp(other)) {
        return Choice::Machines(picks);
    }

    let mut silent = BTreeMap::<_, Vec<&str>>::new();
    for (machine, answer) in survey {
        if answer.as_ref().is_err_and(|problem| problem.code == ProblemCode::Unavailable) {
            silent.entry(domain(spread, machine)).or_default().push(&machine.member.machine);
        }
    }
    // A machine that says nothing may be of any model.
    let silent_in = |domain| silent.get(domain).map_or(&[][..], Vec::as_slice);
    let known = groups.iter().map(|((domain, _), group)| (&group[..], silent_in(domain)));
    let possible = known.chain(silent.values().map(|names| (&[][..], &names[..])));
    match possible.max_by_key(|(group, silent)| group.len() + silent.len()) {
        Some((group, silent)) if group.len() + silent.len() >= wanted => {
            Choice::Blocked(blocked(group, silent, wanted))
        }
        most => {
            let most = most.map_or(0, |(group, silent)| group.len() + silent.len());
            Choice::Never(never(spread, survey, wanted, most))
        }
    }
}

fn domain(spread: &Spread, machine: &Listed) -> Option<String> {
    machine.labels.get(spread.same_label.as_ref()?).cloned()
}

/// The offers that could be in one lease: by domain and model.
fn groups(
    spread: &Spread,
    survey: &Survey,
) -> BTreeMap<(Option<String>, Option<String>), Vec<Pick>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (machine, answer) in survey {
        for offer in answer.iter().flatten() {
            let pick = Pick { member: machine.member.clone(), offer: offer.clone() };
            groups.entry((domain(spread, machine), offer.model.clone())).or_default().push(pick);
        }
    }
    groups
}

fn in_service(group: &[Pick]) -> Vec<Pick> {
    group.iter().filter(|pick| pick.is_in_service()).cloned().collect()
}

/// The best machines of one group, and how they compare with another group's.
fn best_of(group: &[Pick], wanted: usize) -> Option<(impl Ord + use<>, Vec<Pick>)> {
    let mut picks = in_service(group);
    picks.sort_by_key(Pick::rank);
    let ready_in_group = picks.iter().filter(|pick| pick.is_ready()).count();
    picks.truncate(wanted);
    picks.sort_by(|one, other| one.member.machine.cmp(&other.member.machine));
    let count = |counts: fn(&Pick) -> bool| picks.iter().filter(|pick| counts(pick)).count();
    let rank = (
        count(|pick| !pick.is_near()),
        count(|pick| !pick.is_ready()),
        count(|pick| !pick.offer.held),
        count(|pick| pick.offer.may_time_out),
        Reverse(picks.iter().map(Pick::ring).min()),
        picks.iter().map(|pick| pick.offer.free_devices).sum::<usize>(),
        // Leaves whole racks free, as the line above leaves whole machines.
        ready_in_group,
        picks.first().map(|pick| pick.member.machine.clone()),
    );
    (picks.len() == wanted).then_some((rank, picks))
}

fn blocked(group: &[Pick], silent: &[&str], wanted: usize) -> Wait {
    const NAMED: usize = 4;
    let stuck = group.iter().filter(|pick| !pick.is_in_service());
    let by_quota = stuck.clone().any(|pick| pick.offer.obstacle == Some(WaitCode::Quota));
    let names: Vec<_> = stuck.map(|pick| &*pick.member.machine).chain(silent.to_vec()).collect();
    let (code, cause) = match by_quota {
        true => (WaitCode::Quota, "The owner is at its quota, or devices are out of service"),
        false => (WaitCode::OutOfService, "Out of service or not reachable"),
    };
    let reason = format!(
        "Suitable machines in service: {}; needed: {wanted}. {cause}: {}{}.",
        group.len() + silent.len() - names.len(),
        names[..names.len().min(NAMED)].join(", "),
        if names.len() > NAMED { " and more" } else { "" },
    );
    Wait { code, reason }
}

fn never(spread: &Spread, survey: &Survey, wanted: usize, most: usize) -> Problem {
    let refusals = survey.iter().filter_map(|(machine, answer)| {
        let problem = answer.as_ref().err().filter(|it| it.code != ProblemCode::Unavailable)?;
        Some((&machine.member.machine, problem))
    });
    let alike = match &spread.same_label {
        Some(label) => format!("one model and one {label:?}"),
        None => "one model".into(),
    };
    let shortfall = format!(
        "Machines asked for: {wanted}; passing the labels: {}; suitable, with {alike}: {most}.",
        survey.len()
    );
    match refusals.min_by_key(|(_, problem)| problem.code != ProblemCode::OverLimit) {
        Some((machine, problem)) => {
            Problem { detail: format!("{shortfall} On {machine}: {problem}"), ..problem.clone() }
        }
        None => {
            let detail = format!("{shortfall} Ask for fewer, or see GET /cluster/machines.");
            Problem {
                rejected: Some(Vec::new()),
                ..Problem::new(ProblemCode::Unsatisfiable, detail)
            }
        }
    }
}

impl Wait {
    pub fn for_machines(picks: &[Pick]) -> Self {
        let (ready, wanted) = (picks.iter().filter(|pick| pick.is_ready()).count(), picks.len());
        let reason = format!("Suitable machines with the devices free: {ready}; needed: {wanted}.");
        Self { code: WaitCode::Devices, reason }
    }

    pub fn for_turn() -> Self {
        Self { code: WaitCode::Turn, reason: "Waiters ahead in the queue come first.".into() }
    }

    pub fn refusal(&self) -> Problem {
        let remedy = "Try again later, or wait for a turn with `wait_s` or `queue`.";
        Problem::new(ProblemCode::Busy, format!("{} {remedy}", self.reason))
    }
}
