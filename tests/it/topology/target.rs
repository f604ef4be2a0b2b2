//! `lessor::cuda`, as a Rust job uses it.

use std::pin::pin;
use std::task::{Context, Waker};
use std::thread;

use lessor::cuda::{Error, Target};

use crate::support::stand_in::{Machine, Slice, StandIn};

fn targets<const N: usize>(driver: &StandIn) -> [Target; N] {
    std::array::from_fn(|index| Target::new("gpu-07", driver.uuid(index)))
}

fn arguments(driver: &StandIn, function: &str) -> Vec<String> {
    driver.calls(function).into_iter().map(|call| call.arguments).collect()
}

fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

fn error_on(machine: Machine, expected: &str) {
    StandIn::in_process(machine, |driver| {
        let [target] = targets(driver);
        let error = target.bind().unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert_eq!(wait(target.drained()), Err(error));
        assert_eq!(Target::current(), Ok(None));
    });
}

#[test]
fn naming_a_target_touches_no_driver() {
    StandIn::in_process(Machine::pcie(2), |driver| {
        let [first, second] = targets(driver);
        let json = serde_json::to_value(&first).unwrap();
        assert_eq!(json, serde_json::json!({"machine": "gpu-07", "uuid": driver.uuid(0)}));
        assert_eq!(serde_json::from_value::<Target>(json).unwrap(), first);
        assert_eq!(Target::new("gpu-07", driver.uuid(0).to_uppercase()), first);
        assert_eq!(Target::new("gpu-07", driver.uuid(0).to_lowercase()).uuid(), driver.uuid(0));
        assert_ne!(first, second);
        assert!(first < Target::new("gpu-08", driver.uuid(0)));
        assert!(driver.calls("cuInit").is_empty());
    });
}

#[test]
fn context_and_stream_come_on_first_use_and_go_with_the_last_target() {
    StandIn::in_process(Machine::pcie(2), |driver| {
        let ([_, target], [_, equal]) = (targets(driver), targets(driver));
        target.bind().unwrap();
        assert_eq!(driver.contexts(), [target.uuid()]);
        assert!(driver.calls("cuStreamCreate").is_empty());

        assert_eq!(target.stream().unwrap(), equal.stream().unwrap());
        assert_eq!(arguments(driver, "cuStreamCreate"), [target.uuid()]);
        drop(target);
        equal.synchronize().unwrap();
        assert_eq!(driver.contexts(), [equal.uuid()]);

        drop(equal);
        assert_eq!(arguments(driver, "cuStreamDestroy_v2"), [driver.uuid(1)]);
        assert!(driver.contexts().is_empty());
        assert_eq!(Target::current(), Ok(None));
    });
}

#[test]
fn bind_prefers_l1_and_holds_for_one_thread() {
    StandIn::in_process(Machine::pcie(2), |driver| {
        let [first, second] = targets(driver);
        first.synchronize().unwrap();
        assert_eq!(Target::current(), Ok(None));
        second.bind().unwrap();
        assert_eq!(arguments(driver, "cuCtxSetCacheConfig"), [format!("{} 2", second.uuid())]);
        assert_eq!(thread::spawn(Target::current).join().unwrap(), Ok(None));
        first.synchronize().unwrap();
        assert_eq!(Target::current(), Ok(Some(second)));
    });
}

#[test]
fn a1_a_target_is_found_by_uuid_whatever_cudas_order() {
    StandIn::in_process(Machine::pcie(2).with(|m| m.gpus[0].multiprocessors = 40), |driver| {
        let [slow, _] = targets(driver);
        assert_eq!(slow.ordinal(), Ok(1));
        assert_eq!(driver.contexts(), [slow.uuid()]);
    });
}

#[test]
fn a5_a_mig_slice_is_a_target() {
    let slice = Slice::new(0, "1g.18gb", 16_384);
    let target = Target::new("gpu-07", &slice.uuid);
    StandIn::in_process(Machine::pcie(1).with(|m| m.gpus[0].mig = Some(vec![slice])), |driver| {
        target.synchronize().unwrap();
        assert_eq!(driver.contexts(), [target.uuid()]);
    });
}

#[test]
fn a_target_of_another_machine_uses_no_local_device() {
    StandIn::in_process(Machine::pcie(2), |driver| {
        for uuid in ["GPU-6f1c0d52-93ab-4e07-b1d4-52c8a7e93f10", "0", "", "ééé"] {
            let error = Target::new("gpu-08", uuid).bind().unwrap_err();
            assert!(matches!(error, Error::NotHere { .. }), "{error}");
            assert!(error.to_string().contains("run it on gpu-08"), "{error}");
        }
        assert!(driver.calls("cuDevicePrimaryCtxRetain").is_empty());
    });
}

#[test]
fn the_future_completes_when_the_stream_drains_and_not_before() {
    StandIn::in_process(Machine::pcie(1).with(|m| m.gpus[0].busy = true), |driver| {
        let [target] = targets(driver);
        drop(target.drained());
        let mut drained = pin!(target.drained());
        drop(target);
        assert!(drained.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        assert_eq!(driver.contexts().len(), 1, "the future keeps the context");

        driver.update(|m| m.gpus[0].busy = false);
        assert_eq!(wait(drained), Ok(()));
        assert!(driver.contexts().is_empty());
    });
}

#[test]
fn the_future_reports_work_that_failed() {
    StandIn::in_process(Machine::pcie(1).with(|m| m.gpus[0].kernel_fault = true), |driver| {
        let [target] = targets(driver);
        let error = wait(target.drained()).unwrap_err();
        assert!(matches!(error, Error::Call { code: 719, .. }), "{error}");
    });
}

#[test]
fn peer_access_is_enabled_once_for_able_pairs_and_the_context_is_restored() {
    let machine = Machine::pcie(3).with(|m| {
        m.gpus[2].seat.numa_node = Some(1);
        m.promise(1, 0, false);
    });
    StandIn::in_process(machine, |driver| {
        let all: [_; 3] = targets(driver);
        all[2].bind().unwrap();
        Target::enable_peer_access(&all).unwrap();
        let [from, to] = [0, 1].map(|index| driver.uuid(index));
        assert_eq!(arguments(driver, "cuMemPoolSetAccess"), [format!("{to} {from} 3")]);
        assert_eq!(arguments(driver, "cuMemPoolSetAttribute"), [format!("{to} 4 {}", u64::MAX)]);

        Target::enable_peer_access(&all).unwrap();
        assert_eq!(arguments(driver, "cuCtxEnablePeerAccess"), [format!("{from} {to}")]);
        assert_eq!(Target::current().unwrap().as_ref(), Some(&all[2]));
    });
}

#[test]
fn the_context_is_restored_when_peer_access_is_refused() {
    StandIn::in_process(Machine::pcie(10), |driver| {
        let all: [_; 10] = targets(driver);
        all[5].bind().unwrap();
        let error = Target::enable_peer_access(&all).unwrap_err();
        assert!(matches!(error, Error::Call { code: 711, .. }), "{error}");
        assert_eq!(Target::current().unwrap().as_ref(), Some(&all[5]));
    });
}

#[test]
fn b3_a_driver_from_before_memory_pools_will_do() {
    let newer = vec!["cuDeviceGetUuid_v2", "cuDeviceGetDefaultMemPool", "cuMemPoolSetAccess"];
    StandIn::in_process(Machine::pcie(2).with(|m| m.missing_symbols = newer), |driver| {
        Target::enable_peer_access(&targets::<2>(driver)).unwrap();
        assert_eq!(driver.calls("cuCtxEnablePeerAccess").len(), 2);
        assert!(driver.calls("cuMemPoolSetAttribute").is_empty());
    });
}

#[test]
fn b3_no_library_is_an_error() {
    error_on(Machine::pcie(1).with(|m| m.cuda = false), "install the NVIDIA driver");
}

#[test]
fn b3_the_toolkits_stub_is_an_error() {
    error_on(Machine::pcie(1).with(Machine::use_stubs), "the toolkit's stub");
}

#[test]
fn b3_a_missing_function_is_an_error() {
    let machine = Machine::pcie(1).with(|m| m.missing_symbols = vec!["cuDevicePrimaryCtxRetain"]);
    error_on(machine, "lacks cuDevicePrimaryCtxRetain");
}

#[test]
fn b7_prohibited_mode_is_an_error() {
    error_on(Machine::pcie(1).with(|m| m.gpus[0].compute_mode = 2), "compute mode");
}
