//! The present state, read from the view at each scrape. What is unknown has no series.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::api::{App, render};
use crate::broker::{DriverState, View};
use crate::clock;
use crate::wire::{Device, DeviceState, HealthStatus, LeaseState};

const MIB: f64 = 1024.0 * 1024.0;

type Labels = Vec<(&'static str, String)>;

pub fn register(registry: &mut Registry, app: &App) {
    let view = app.broker.view();
    let devices =
        Vec::from_iter(view.machine().all().iter().map(|slot| render::device(app, &view, slot)));
    let mut gauges = Gauges(registry);
    gauges.server(app, &view);
    gauges.leases(&view);
    gauges.device_counts(&devices);
    gauges.each_device(&devices, view.driver == DriverState::Running);
}

struct Gauges<'a>(&'a mut Registry);

impl Gauges<'_> {
    fn server(&mut self, app: &App, view: &View) {
        let about = vec![
            ("version", env!("CARGO_PKG_VERSION").into()),
            ("machine", app.name.clone()),
            ("simulated", app.simulated.to_string()),
        ];
        self.family("info", "Always 1", [(about, 1.0)]);
        self.single(
            "ready",
            "Whether leases can be granted, as in /readyz",
            view.unready().is_none(),
        );
        let in_maintenance = view.settings.maintenance.is_some();
        self.single("maintenance", "Whether the machine is in maintenance", in_maintenance);
    }

    fn leases(&mut self, view: &View) {
        let (leases, queued) = (view.ledger.leases(), view.ledger.queue_length());
        let counts = [(LeaseState::Active, leases.len() - queued), (LeaseState::Queued, queued)];
        let series =
            counts.map(|(state, count)| (vec![("state", state.to_string())], count as f64));
        self.family("leases", "Live leases", series);
        let oldest = leases.values().find(|lease| lease.state == LeaseState::Queued);
        let waited = oldest.map(|lease| clock::now().wall.duration_since(lease.created_at));
        self.single(
            "queue_longest_wait_seconds",
            "How long the oldest waiter has waited; zero with none",
            waited.unwrap_or_default().as_secs_f64(),
        );
    }

    fn device_counts(&mut self, devices: &[Device]) {
        let count = |test: &dyn Fn(&Device) -> bool| devices.iter().filter(|it| test(it)).count();
        let series = DeviceState::KNOWN.iter().flat_map(|&state| {
            HealthStatus::KNOWN.iter().map(move |&health| {
                let alike = count(&|it| it.state == state && it.health.status == health);
                (vec![("state", state.to_string()), ("health", health.to_string())], alike as f64)
            })
        });
        self.family("devices", "Devices, by who is on them and by health", series);
        let available = count(&|device| device.available);
        self.single(
            "devices_available",
            "Devices that are free, healthy, not cordoned and in the active pool",
            available as f64,
        );
    }

    fn each_device(&mut self, devices: &[Device], is_sampling: bool) {
        let now = clock::now().wall;
        let mut each = |name: &str, help, value: &dyn Fn(&Device) -> Option<f64>| {
            let series = devices.iter().filter_map(|device| {
                let labels =
                    vec![("index", device.index.to_string()), ("uuid", device.uuid.clone())];
                Some((labels, value(device)?))
            });
            self.family(&format!("device_{name}"), help, series);
        };
        each("faulty", "Whether it has a fault", &|it| {
            Some((it.health.status == HealthStatus::Faulty).into())
        });
        each("cordoned", "Whether it is cordoned", &|it| Some(it.cordon.is_some().into()));
        each("leases", "The leases that hold it", &|it| Some(it.leases.len() as f64));
        each("memory_bytes", "The memory that CUDA can use", &|it| {
            Some(it.memory_mib? as f64 * MIB)
        });
        each("sample_age_seconds", "The time since it was last sampled", &|it| {
            Some(now.duration_since(it.usage.as_ref()?.sampled_at).as_secs_f64())
        });
        // Prometheus would record the last sample as new at every scrape.
        if !is_sampling {
            return;
        }
        each("memory_used_bytes", "The memory in use", &|it| {
            Some(it.usage.as_ref()?.memory_used_mib? as f64 * MIB)
        });
        each("utilization_ratio", "The share of recent time in which a kernel ran", &|it| {
            Some(f64::from(it.usage.as_ref()?.utilization_percent?) / 100.0)
        });
        each("temperature_celsius", "Of the die", &|it| {
            Some(it.usage.as_ref()?.temperature_c?.into())
        });
        each("power_watts", "Of the whole board", &|it| it.usage.as_ref()?.power_w);
    }

    fn single(&mut self, name: &str, help: &str, value: impl Into<f64>) {
        let gauge = Gauge::<f64, AtomicU64>::default();
        gauge.set(value.into());
        self.0.register(name, help, gauge);
    }

    fn family(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for (labels, value) in series {
            family.get_or_create(&labels).set(value);
        }
        self.0.register(name, help, family);
    }
}
