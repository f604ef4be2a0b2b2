//! Who goes first, and that nobody starves.

use std::collections::VecDeque;

use super::rig::{Rig, ask, machine};
use crate::ledger::{Policy, Refusal};
use crate::limits;
use crate::vocabulary::LeaseState::{Active, Queued};
use crate::vocabulary::WaitCode::{Devices, Turn};

#[test]
fn priority_comes_first_then_who_holds_least_then_arrival() {
    let mut rig = Rig::new(4);
    rig.grants(ask("ann").count(2));
    rig.grants(ask("bob"));
    let mut running = rig.grants(ask("root"));
    let urgent = rig.queues(ask("ann").priority(1));
    let humble = rig.queues(ask("eve").priority(-1));
    let [ann, bob, cat, dan] = ["ann", "bob", "cat", "dan"].map(|owner| rig.queues(ask(owner)));

    let order = [urgent, cat, dan, bob, ann, humble];
    assert_eq!(rig.queue(), order);
    for next in order {
        rig.release(running);
        assert_eq!(rig.state(next), Active);
        running = next;
    }
}

#[test]
fn owners_take_turns_however_early_one_of_them_filled_the_queue() {
    let mut rig = Rig::new(4);
    let all = rig.grants(ask("root").count(4));
    let anns = [(); 4].map(|()| rig.queues(ask("ann")));
    let bobs = [(); 4].map(|()| rig.queues(ask("bob")));
    rig.release(all);
    for waiters in [anns, bobs] {
        assert_eq!(waiters.map(|id| rig.state(id)), [Active, Active, Queued, Queued]);
    }
}

#[test]
fn the_front_is_kept_against_all_but_a_higher_priority_and_across_a_restart() {
    let mut rig = Rig::new(2);
    rig.grants(ask("ann").count(2));
    let first = rig.queues(ask("ann"));
    let (second, modest) = (rig.queues(ask("ann")), rig.queues(ask("bob")));
    assert_eq!(rig.queue(), [first, modest, second]);

    let urgent = rig.queues(ask("cat").priority(1));
    rig.restart(5);
    let later = rig.queues(ask("dan"));
    assert_eq!(rig.queue(), [urgent, first, modest, later, second]);
}

#[test]
fn a_new_request_takes_its_place_like_any_other() {
    let mut rig = Rig::new(2);
    rig.grants(ask("ann"));
    rig.queues(ask("bob").count(2));
    assert!(rig.is_busy_for(ask("cat")).contains("Waiters ahead"));
    rig.grants(ask("cat").priority(1).at_once());
}

#[test]
fn a_waiter_holds_up_no_request_for_devices_that_it_could_not_use() {
    let mut rig = Rig::with(machine(&["H100", "H100", "A100"]), Policy::default());
    rig.grants(ask("ann").model("H100"));
    rig.queues(ask("bob").model("H100").count(2));
    let other = rig.grants(ask("cat"));
    assert_eq!(rig.slots(other), [2]);
}

#[test]
fn d7_a_request_for_eight_starts_when_the_earlier_holders_end() {
    let mut rig = Rig::new(8);
    let holders = [(); 8].map(|()| rig.grants(ask("ann")));
    let large = rig.queues(ask("bob").count(8));
    for (number, holder) in holders.into_iter().enumerate() {
        assert_eq!(rig.waits(large), (Devices, None));
        rig.queues(ask(&format!("user-{number}")));
        rig.release(holder);
        rig.is_busy_for(ask("cat"));
    }
    assert_eq!(rig.state(large), Active);
}

#[test]
fn d9_a_waiter_for_a_card_that_never_comes_does_not_expose_the_next_to_single_requests() {
    let mut rig = Rig::new(8);
    rig.grants(ask("ann").devices(&[0]));
    let holders = [1, 2, 3, 4, 5, 6, 7].map(|nth| rig.grants(ask("bob").lasting(nth * 10_000)));
    let stuck = rig.queues(ask("cat").devices(&[0]));
    let four = rig.queues(ask("bob").count(4));
    assert_eq!(rig.waits(four), (Devices, Some(40_000)));
    for holder in &holders[..4] {
        let single = rig.queues(ask("dan"));
        rig.release(*holder);
        assert_eq!(rig.waits(single), (Turn, None));
    }
    assert_eq!((rig.state(four), rig.state(stuck)), (Active, Queued));
}

#[test]
fn an_owner_who_holds_something_is_passed_only_so_often() {
    let mut rig = Rig::new(2);
    rig.grants(ask("ann"));
    let mut stream = VecDeque::from([rig.grants(ask("first")), rig.queues(ask("second"))]);
    let passed = rig.queues(ask("ann"));
    let mut grants = 0;
    while rig.state(passed) == Queued {
        stream.push_back(rig.queues(ask(&format!("user-{grants}"))));
        rig.release(stream.pop_front().unwrap());
        grants += 1;
        assert!(grants <= limits::GRANTS_BEFORE_OVERDUE + 1);
    }
    assert!(grants > limits::GRANTS_BEFORE_OVERDUE);
}

#[test]
fn two_streams_that_each_have_a_card_of_their_own_cannot_keep_the_card_that_they_share() {
    let mut rig = Rig::with(machine(&["left right", "left", "right"]), Policy::default());
    rig.grants(ask("root").devices(&[1, 2]));
    let holder = rig.grants(ask("root").devices(&[0]));
    let (left, right) = (ask("lou").model("left"), ask("ray").model("right"));
    let (first_left, first_right) = (rig.queues(left.clone()), rig.queues(right.clone()));
    let between = rig.queues(ask("ann").devices(&[0]));
    rig.queues(left);
    rig.queues(right);
    for running in [holder, first_left, first_right] {
        rig.release(running);
    }
    assert_eq!(rig.state(between), Active);
}

#[test]
fn the_queue_holds_ten_thousand_and_refuses_only_those_who_would_join_it() {
    let mut rig = Rig::new(2);
    let holder = rig.grants(ask("ann").devices(&[0]));
    rig.queue_all((0..10_000).map(|_| ask("bob").devices(&[0])));
    let refusal = rig.try_ask(ask("cat").devices(&[0]));
    assert!(matches!(refusal, Err(Refusal::OverLimit(why)) if why.contains("full at 10000")));
    rig.grants(ask("cat"));

    rig.release(holder);
    let last = rig.queues(ask("bob").devices(&[0]));
    assert_eq!(rig.place(last).position, 10_000);
}

#[test]
fn a_waiter_that_sees_enough_free_devices_is_told_that_others_come_first() {
    for behind in [ask("cat"), ask("cat").share(1000)] {
        let mut rig = Rig::new(3);
        rig.grants(ask("ann").devices(&[1]));
        rig.grants(ask("ann").devices(&[2]).lasting(100));
        rig.queues(ask("bob").devices(&[0, 1]));
        let behind = rig.queues(behind);
        assert_eq!(rig.waits(behind), (Turn, Some(100)));
    }
}
