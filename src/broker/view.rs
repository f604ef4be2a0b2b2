//! Everything that the broker knows, as a value. Readers get the last one that was stored.

use std::sync::{Arc, OnceLock};

use imbl::OrdMap;

use super::Config;
use super::readings::Readings;
use crate::health::DeviceHealth;
use crate::ledger::{Condition, Lease, Ledger, Place, Places, Trouble};
use crate::machine::{Device, DeviceSet, Machine, ResolveError};
use crate::store::Settings;
use crate::vocabulary::{CheckStatus, LeaseState, Mode, RejectionCode, Warning, WarningCode};

#[derive(Clone)]
pub struct View {
    /// Differs from one published view to the next.
    pub serial: u64,
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub settings: Arc<Settings>,
    /// As the driver reported it, devices that are not offered included.
    pub discovered: Arc<Machine>,
    /// By UUID.
    pub health: OrdMap<String, DeviceHealth>,
    pub readings: Readings,
    pub driver: DriverState,
    pub store_failure: Option<Arc<str>>,
    pub last_event_id: u64,
    /// Worked out by the first reader who asks. A draft must never have it, or it would go stale.
    places: OnceLock<Arc<Places>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DriverState {
    Starting,
    Running,
    Failed(Arc<str>),
    Closed,
}

impl DriverState {
    pub fn trouble(&self) -> Option<Arc<str>> {
        match self {
            Self::Running => None,
            Self::Starting => {
                Some("The devices are being discovered. Try again in a moment.".into())
            }
            Self::Failed(cause) => Some(cause.clone()),
            Self::Closed => Some("The driver is closed for maintenance.".into()),
        }
    }
}

impl View {
    pub(super) fn new(
        config: Config,
        ledger: Ledger,
        settings: Settings,
        machine: Option<Machine>,
        last_event_id: u64,
    ) -> Self {
        Self {
            serial: 0,
            config: Arc::new(config),
            ledger,
            settings: Arc::new(settings),
            discovered: Arc::new(machine.unwrap_or_default()),
            health: OrdMap::new(),
            readings: Readings::default(),
            driver: DriverState::Starting,
            store_failure: None,
            last_event_id,
            places: OnceLock::new(),
        }
    }

    /// A copy for the broker to change, without what readers have worked out from this one.
    pub(super) fn to_draft(&self) -> Self {
        Self { places: OnceLock::new(), ..self.clone() }
    }

    /// The devices on offer, with the links that they have when they are well.
    pub fn machine(&self) -> &Arc<Machine> {
        self.ledger.machine()
    }

    /// The same, with no links to a lost device. Placement goes by [`Self::machine`], since a
    /// request that a repair would meet is only busy.
    pub fn machine_as_linked(&self) -> Arc<Machine> {
        let mut machine = self.machine().clone();
        let lost = machine.all().filter(|slot| self.is_lost(&machine.devices[slot]));
        lost.iter().for_each(|slot| Arc::make_mut(&mut machine).cut_off(slot));
        machine
    }

    /// CUDA passes over a lost GPU, so it counts those behind one lower than their indices.
    pub fn is_behind_lost_gpu(&self, index: u32) -> bool {
        self.discovered.devices.iter().any(|device| device.index < index && self.is_lost(device))
    }

    fn is_lost(&self, device: &Device) -> bool {
        self.health[&device.uuid].is_lost()
    }

    /// Why nothing can be granted.
    pub fn unready(&self) -> Option<Arc<str>> {
        self.store_failure.clone().or_else(|| self.pause())
    }

    pub fn place(&self, lease: &Lease) -> Option<Place> {
        (lease.state == LeaseState::Queued).then(|| self.places().of(&self.ledger, lease))?
    }

    pub fn places(&self) -> &Places {
        self.places.get_or_init(|| Arc::new(Places::new(&self.ledger)))
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = [&self.config.warnings[..], &self.discovered.warnings].concat();
        let mut warn = |code, detail: Option<String>| {
            warnings.extend(detail.map(|detail| Warning::new(code, detail)))
        };
        let in_maintenance = self.settings.maintenance.is_some();
        let paused =
            if in_maintenance { WarningCode::Maintenance } else { WarningCode::DriverUnavailable };
        warn(paused, self.pause().map(|cause| cause.to_string()));
        let unsafe_only = "Every device may time out, so the server runs in unsafe mode: long kernels can be ended by the watchdog.";
        warn(WarningCode::NoSafeDevices, self.has_no_safe_device().then(|| unsafe_only.into()));
        if self.driver == DriverState::Running {
            for name in self.config.devices.iter().flatten() {
                let error = self.discovered.resolve(name).err();
                warn(
                    WarningCode::SettingIgnored,
                    error.map(|(ResolveError::Unknown(why) | ResolveError::Ambiguous(why))| {
                        format!("--devices: {why}")
                    }),
                );
            }
        }
        warnings.extend(self.settings.missing.iter().map(|(uuid, description)| {
            let detail = format!("{description} is gone. If that is intended, `DELETE /devices/{uuid}/fault` forgets it.");
            Warning::about(uuid, WarningCode::DeviceMissing, detail)
        }));
        warnings
    }

    pub(super) fn has_no_safe_device(&self) -> bool {
        let devices = &self.machine().devices;
        !devices.is_empty() && devices.iter().all(|device| device.may_time_out)
    }

    pub(super) fn effective_mode(&self) -> Mode {
        if self.has_no_safe_device() {
            Mode::Unsafe
        } else {
            self.settings.mode.unwrap_or(Mode::Safe)
        }
    }

    pub(super) fn pause(&self) -> Option<Arc<str>> {
        if let Some(order) = &self.settings.maintenance {
            let reason =
                order.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
            return Some(format!("The machine is in maintenance{reason}. An admin ends it with `DELETE /maintenance`.").into());
        }
        self.driver
            .trouble()
            .or_else(|| self.machine().devices.is_empty().then(|| self.why_empty()))
    }

    fn why_empty(&self) -> Arc<str> {
        match self.discovered.uncut_cards().next() {
            Some(warning) if self.discovered.devices.is_empty() => {
                format!("No GPU can be used: {}.", warning.detail).into()
            }
            _ => "`--devices` names none of this machine's devices. Correct it, and restart the server."
                .into(),
        }
    }

    pub(super) fn condition(&self, uuid: &str) -> Condition {
        let health = &self.health[uuid];
        let faulty = health.fault().map(|reason| Trouble {
            code: RejectionCode::Faulty,
            detail: format!("is faulty: {reason}"),
        });
        let cordoned = self.settings.cordons.get(uuid).map(|order| Trouble {
            code: RejectionCode::Cordoned,
            detail: order
                .reason
                .as_ref()
                .map_or("is cordoned".into(), |reason| format!("is cordoned: {reason}")),
        });
        let sample = health.sample();
        Condition {
            trouble: faulty.or(cordoned),
            sampled: sample.map(|sample| sample.began.uptime),
            in_use: sample.is_some_and(|sample| self.config.health.in_use(sample)),
            used_mib: sample.and_then(|sample| sample.memory_used_mib).unwrap_or(0),
            background_mib: sample.map_or(0, |sample| self.config.health.background_mib(sample)),
            single_process: !health.allows_sharing(),
        }
    }

    pub(super) fn machine_to_offer(&self) -> Machine {
        let found = &*self.discovered;
        let offered: DeviceSet = match &self.config.devices {
            Some(names) => names.iter().filter_map(|name| found.resolve(name).ok()).collect(),
            None => found.all(),
        };
        let uuid = |slot: usize| found.devices[slot].uuid.as_str();
        let failed = |from, to| {
            self.settings
                .check(Some(uuid(from)), Some(uuid(to)))
                .is_some_and(|check| check.status == CheckStatus::Failed)
        };
        Machine {
            devices: offered.iter().map(|slot| found.devices[slot].clone()).collect(),
            links: matrix(offered, |from, to| found.links[from][to]),
            access: matrix(offered, |from, to| {
                found.access[from][to] && !(failed(from, to) || failed(to, from))
            }),
            nic_links: offered.iter().map(|slot| found.nic_links[slot].clone()).collect(),
            ..found.clone()
        }
    }
}

fn matrix<T>(devices: DeviceSet, cell: impl Fn(usize, usize) -> T) -> Vec<Vec<T>> {
    devices.iter().map(|from| devices.iter().map(|to| cell(from, to)).collect()).collect()
}
