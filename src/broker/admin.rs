//! Admins' orders.

use std::sync::Arc;

use super::{Admin, Broker, DriverOrder, DriverState};
use crate::health::Fault;
use crate::ledger::Refusal;
use crate::store::{Order, Settings};
use crate::vocabulary::{CheckStatus, EventKind, Mode};

impl Broker {
    pub(super) fn administer(&mut self, order: Admin, by: Arc<str>) -> Result<(), Refusal> {
        let since = self.journal.now.wall;
        let signed = |reason| Order { reason, by: by.to_string(), since };
        let (kind, device, detail) = match order {
            Admin::SetMode(Mode::Safe) if self.draft.has_no_safe_device() => {
                return Err(Refusal::NoSafeDevices);
            }
            Admin::SetMode(mode) => {
                self.settings().mode = Some(mode);
                (EventKind::ModeChanged, None, Some(mode.to_string()))
            }
            Admin::Cordon { device, reason } => {
                self.settings().cordons.insert(device.clone(), signed(reason.clone()));
                (EventKind::DeviceCordoned, Some(device), reason)
            }
            Admin::Uncordon { device } if !self.draft.settings.cordons.contains_key(&device) => {
                return Ok(());
            }
            Admin::Uncordon { device } => {
                self.settings().cordons.remove(&device);
                (EventKind::DeviceUncordoned, Some(device), None)
            }
            Admin::Condemn { device, reason } => {
                let fault = Fault { reason, since: self.journal.now.uptime, firm: true };
                self.change_health(&device, |health| health.condemn(fault));
                self.brief_ledger();
                return Ok(());
            }
            Admin::ClearFault { device } => {
                self.settings().missing.remove(&device);
                // A device that is away has no health to change.
                self.settings().faults.remove(&device);
                self.change_health(&device, |health| health.clear_faults());
                self.journal.orders.push(DriverOrder::Examine(device.clone()));
                (EventKind::FaultCleared, Some(device), None)
            }
            Admin::BeginMaintenance { reason } => {
                if self.settings().maintenance.replace(signed(reason.clone())).is_none() {
                    self.journal.orders.push(DriverOrder::Suspend);
                }
                (EventKind::MaintenanceBegan, None, reason)
            }
            Admin::EndMaintenance if self.draft.settings.maintenance.is_none() => return Ok(()),
            Admin::EndMaintenance => {
                self.settings().maintenance = None;
                self.draft.driver = DriverState::Starting;
                self.journal.orders.push(DriverOrder::Resume);
                (EventKind::MaintenanceEnded, None, None)
            }
            Admin::RecordChecks(checks) => {
                let failed =
                    checks.iter().filter(|copy| copy.check.status == CheckStatus::Failed).count();
                let detail = format!("{failed} of {} copies failed", checks.len());
                checks.into_iter().for_each(|check| self.settings().record_check(check));
                self.offer_machine();
                (EventKind::LinksChecked, None, Some(detail))
            }
        };
        self.announce(kind, device.as_deref(), detail).by = Some(by.to_string());
        self.brief_ledger();
        Ok(())
    }

    /// Whatever is changed through this is stored with the step.
    pub(super) fn settings(&mut self) -> &mut Settings {
        Arc::make_mut(&mut self.draft.settings)
    }
}
