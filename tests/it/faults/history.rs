//! Judges what clients saw. A call that got no answer may have taken effect or not.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Instant;

/// One lease, as its client lived through it.
#[derive(Clone, Debug)]
pub struct Tenure {
    pub id: String,
    pub fence: u64,
    pub devices: Vec<String>,
    /// When the request was first sent: the grant cannot be earlier.
    pub asked: Instant,
    /// From the answer with the grant until the release was first sent: certainly held.
    pub held: Range<Instant>,
    /// The id that a repeat of its request was answered with.
    pub repeat: String,
    /// The statuses of renewals while it was held, and of the release.
    pub while_held: Vec<u16>,
    /// The status of a renewal after the release was acknowledged.
    pub afterwards: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    DeviceInTwoLeases,
    FenceDidNotRise,
    LeaseLost,
    LeaseReturned,
    KeyForgotten,
}

/// Prints the first evidence of each kind.
pub fn violations(history: &[Tenure]) -> BTreeSet<Violation> {
    let mut found = BTreeSet::new();
    let mut note = |violated, violation, evidence: &[&Tenure]| {
        if violated && found.insert(violation) {
            eprintln!("{violation:?}: {evidence:#?}");
        }
    };
    for (number, one) in history.iter().enumerate() {
        note(one.while_held.iter().any(|&status| status != 200), Violation::LeaseLost, &[one]);
        note(one.afterwards != 410, Violation::LeaseReturned, &[one]);
        note(one.repeat != one.id, Violation::KeyForgotten, &[one]);
        for other in &history[..number] {
            let [first, second] =
                if one.held.start < other.held.start { [one, other] } else { [other, one] };
            let meet = first.devices.iter().any(|device| second.devices.contains(device));
            let overlap = meet && second.held.start < first.held.end;
            note(overlap, Violation::DeviceInTwoLeases, &[first, second]);
            let in_known_order = first.held.start < second.asked || meet;
            let fell = first.fence == second.fence || in_known_order && first.fence > second.fence;
            note(fell, Violation::FenceDidNotRise, &[first, second]);
        }
    }
    found
}

#[test]
fn each_kind_of_violation_is_told_apart() {
    let origin = Instant::now();
    let at = |second| origin + std::time::Duration::from_secs(second);
    let tenure = |fence: u64, device: &str, asked, held: Range<u64>| Tenure {
        id: fence.to_string(),
        fence,
        devices: vec![device.into()],
        asked: at(asked),
        held: at(held.start)..at(held.end),
        repeat: fence.to_string(),
        while_held: vec![200],
        afterwards: 410,
    };
    let first = tenure(5, "a", 1, 2..10);
    let judge = |second| Vec::from_iter(violations(&[first.clone(), second]));

    // Granted earlier and answered later; asked for early and granted on the release.
    assert_eq!(judge(tenure(4, "b", 0, 3..9)), []);
    let next = tenure(6, "a", 0, 11..12);
    assert_eq!(judge(next.clone()), []);

    for (planted, violation) in [
        (tenure(6, "a", 3, 9..12), Violation::DeviceInTwoLeases),
        (tenure(4, "a", 0, 11..12), Violation::FenceDidNotRise),
        (tenure(4, "b", 3, 4..5), Violation::FenceDidNotRise),
        (tenure(5, "b", 0, 1..5), Violation::FenceDidNotRise),
        (Tenure { while_held: vec![200, 404], ..next.clone() }, Violation::LeaseLost),
        (Tenure { afterwards: 200, ..next.clone() }, Violation::LeaseReturned),
        (Tenure { repeat: "7".into(), ..next }, Violation::KeyForgotten),
    ] {
        assert_eq!(judge(planted), [violation]);
    }
}
