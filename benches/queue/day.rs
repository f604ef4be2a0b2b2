//! Seeded days of mixed jobs on one machine, which they ask a little too much of.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::broker::Command;
use crate::rig::{Rig, ask};
use crate::time::seconds;
use crate::vocabulary::LeaseState;

const GPUS: u32 = 8;
const DAY_S: u32 = 86_400;
const JOBS: usize = 190;
const SIZES: [u32; 12] = [1, 1, 1, 1, 1, 1, 1, 2, 2, 4, 4, 8];

struct Job {
    owner: u8,
    gpus: u32,
    arrives_s: u32,
    runs_s: u32,
    /// People ask for up to three times what they need.
    max_duration_s: u32,
}

struct Outcome {
    utilization: f64,
    small: Waits,
    large: Waits,
}

/// In minutes.
struct Waits {
    mean: f64,
    longest: f64,
}

pub fn compare() {
    for (title, seeds) in [("One day", 1..=1), ("Thirty days, each from empty", 1..=30)] {
        println!("\n{title}: {JOBS} jobs a day on {GPUS} GPUs, with waits in minutes\n");
        println!(
            "{:<14} {:>11} {:>22} {:>22}",
            "", "utilization", "1-2 GPUs: mean, most", "4-8 GPUs: mean, most"
        );
        let days: Vec<_> = seeds.map(jobs).collect();
        let strict = outcome("arrival order", &days, in_arrival_order);
        let ours = outcome("lessor", &days, in_our_order);
        assert!(ours.utilization > strict.utilization, "the machine must be used better");
        assert!(ours.small.mean < strict.small.mean, "small jobs must wait less");
        // In arrival order nobody starves, which makes its longest wait the measure.
        assert!(ours.large.longest <= strict.large.longest, "a large job was starved");
    }
}

fn jobs(seed: u64) -> Vec<Job> {
    let mut random = Rng::with_seed(seed);
    let job = |_| {
        // From two minutes to two hours, with as many in each doubling.
        let least_s = 112 << random.u8(..6);
        let runs_s = random.u32(least_s..2 * least_s);
        Job {
            owner: random.u8(..6),
            gpus: SIZES[random.usize(..SIZES.len())],
            arrives_s: random.u32(..DAY_S),
            runs_s,
            max_duration_s: random.u32(runs_s + 1..=3 * runs_s),
        }
    };
    let mut jobs: Vec<_> = (0..JOBS).map(job).collect();
    jobs.sort_by_key(|job| job.arrives_s);
    jobs
}

/// When each job starts if none may pass another.
fn in_arrival_order(jobs: &[Job]) -> Vec<u32> {
    let (mut free_at, mut start) = ([0; GPUS as usize], 0);
    let starts = jobs.iter().map(|job| {
        free_at.sort_unstable();
        let taken = &mut free_at[..job.gpus as usize];
        start = start.max(job.arrives_s).max(taken[taken.len() - 1]);
        taken.fill(start + job.runs_s);
        start
    });
    starts.collect()
}

fn in_our_order(jobs: &[Job]) -> Vec<u32> {
    let mut rig = Rig::new(GPUS as usize);
    let (mut waiting, mut running) = (BTreeMap::new(), Vec::new());
    let (mut starts, mut arrivals) = (vec![0; jobs.len()], jobs.iter().enumerate().peekable());
    for now_s in 0.. {
        let done = running.extract_if(.., |&mut (_, ends_s)| ends_s <= now_s);
        let mut commands: Vec<_> = done.map(|(id, _)| Command::Release(id)).collect();
        while let Some((number, job)) = arrivals.next_if(|(_, job)| job.arrives_s <= now_s) {
            let ask = ask(&job.owner.to_string()).count(job.gpus as usize);
            let command = rig.request(ask.lasting(job.max_duration_s));
            if let Command::Request(request) = &command {
                waiting.insert(request.id, number);
            }
            commands.push(command);
        }
        for lease in rig.step(commands).leases.iter().filter(|it| it.state == LeaseState::Active) {
            let number = waiting.remove(&lease.id).unwrap();
            starts[number] = now_s;
            running.push((lease.id, now_s + jobs[number].runs_s));
        }
        if waiting.is_empty() && arrivals.peek().is_none() {
            break;
        }
        rig.skip(seconds(1));
    }
    starts
}

fn outcome(name: &str, days: &[Vec<Job>], schedule: fn(&[Job]) -> Vec<u32>) -> Outcome {
    let started: Vec<_> = days.iter().flat_map(|jobs| jobs.iter().zip(schedule(jobs))).collect();
    let within_the_day = |&(job, start_s): &(&Job, u32)| {
        f64::from(job.gpus * job.runs_s.min(DAY_S.saturating_sub(start_s)))
    };
    let waits = |sizes: RangeInclusive<u32>| {
        let sized = started.iter().filter(|(job, _)| sizes.contains(&job.gpus));
        let all: Vec<_> =
            sized.map(|(job, start_s)| f64::from(start_s - job.arrives_s) / 60.0).collect();
        let mean = all.iter().sum::<f64>() / all.len() as f64;
        Waits { mean, longest: all.into_iter().fold(0.0, f64::max) }
    };
    let capacity = f64::from(GPUS * DAY_S) * days.len() as f64;
    let utilization = 100.0 * started.iter().map(within_the_day).sum::<f64>() / capacity;
    let (small, large) = (waits(1..=2), waits(4..=8));
    println!(
        "{name:<14} {utilization:>10.1}% {:>16.0} {:>5.0} {:>16.0} {:>5.0}",
        small.mean, small.longest, large.mean, large.longest
    );
    Outcome { utilization, small, large }
}
