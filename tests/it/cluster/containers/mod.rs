//! Faults under load, in containers.

mod load;
mod site;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use self::load::{Load, clash};
use self::site::{ETCD, MACHINES, Site};
use crate::support::until;

/// Ends the load even if the test fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
#[ignore = "needs etcd and Docker"]
fn no_fault_puts_a_device_in_two_leases_or_leaves_one_held() {
    let site = Site::start();
    let load = &Load::new((0..MACHINES).map(|number| site.api(number)).collect());
    let await_grants = || {
        let before = load.cluster_grants.load(Relaxed);
        until("cluster leases are granted", || load.cluster_grants.load(Relaxed) > before + 5);
    };
    let recovered = || {
        for machine in &load.machines {
            until("it listens", || machine.try_call("GET", "/readyz", "").is_ok());
            machine.await_reachable(MACHINES);
        }
        await_grants();
        load.machines[0].coordinator()
    };

    thread::scope(|scope| {
        let _stop = Stop(&load.stop);
        for worker in 0..6 {
            scope.spawn(move || load.work(worker < 2));
        }
        // Only the coordinator's transactions are conditional on its own key.
        let mark = BASE64_STANDARD.encode("/lessor/coordinator") + r#"","mod_revision""#;
        for step in [r#"{"offers":"#, r#"{"hold":"#, &mark, r#""roster":{"#] {
            let coordinator = recovered();
            // It is asked too, so that the confirmations die with it.
            load.asked.store(coordinator, Relaxed);
            let relay =
                &site.relays[if step == mark { ETCD } else { (coordinator + 1) % MACHINES }];
            relay.swallow(step);
            until(&format!("a grant stops at {step}"), || relay.has_swallowed());
            site.docker("kill", coordinator);
            relay.mend();
            site.docker("start", coordinator);
        }
        for distance in [0, 1] {
            let victim = (recovered() + distance) % MACHINES;
            let witness = (victim + 1) % MACHINES;
            load.asked.store(witness, Relaxed);
            site.cut_off(victim);
            until("its membership has lapsed", || {
                let machines = &load.machines[witness].read("/cluster/machines")["machines"];
                machines[victim]["trouble"].as_str().is_some_and(|it| it.contains("etcd"))
            });
            await_grants();
            site.reconnect(victim);
        }
        recovered();
        site.docker("kill", ETCD);
        site.docker("start", ETCD);
        recovered();
    });

    let tenures = load.tenures.lock().unwrap();
    assert!(tenures.len() > 100, "only {} devices were seen in leases", tenures.len());
    assert!(clash(&tenures).is_none(), "{:?}", clash(&tenures));
    load.machines.iter().for_each(|machine| machine.await_free());
    until("etcd has no live lease", || {
        load.machines[0].read("/cluster/leases")["leases"] == json!([])
    });
}
