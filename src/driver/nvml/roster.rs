//! Which GPUs and MIG slices there are.

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device as Handle, Nvml};
use nvml_wrapper_sys::bindings::NVML_DEVICE_MIG_ENABLE;

use crate::driver::sysfs::{Remembered, Sysfs};
use crate::machine::{Device, PciBusId};

pub struct Roster<'nvml> {
    pub gpus: Vec<Gpu<'nvml>>,
}

pub struct Gpu<'nvml> {
    pub index: u32,
    pub uuid: String,
    pub name: Option<String>,
    pub pci_bus_id: Option<PciBusId>,
    /// Or why the GPU could not be had.
    pub handle: Result<Handle<'nvml>, NvmlError>,
    /// Present in MIG mode.
    pub slices: Option<Vec<Slice<'nvml>>>,
}

pub struct Slice<'nvml> {
    pub uuid: String,
    pub handle: Handle<'nvml>,
    /// The GPU instance, by which an event names it.
    pub instance: Option<u32>,
}

/// What can be leased: a whole GPU, or one of its slices.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub gpu: &'a Gpu<'a>,
    pub slice: Option<&'a Slice<'a>>,
}

impl<'nvml> Roster<'nvml> {
    /// `known` are the devices of an earlier discovery, which may name a GPU that is now lost.
    pub fn call(nvml: &'nvml Nvml, known: &[Device]) -> Result<Self, NvmlError> {
        let mut gpus: Vec<Gpu> = (0..nvml.device_count()?).map(|i| Gpu::open(nvml, i)).collect();
        // A cgroup keeps these from us, and from CUDA.
        gpus.retain(|gpu| !matches!(gpu.handle, Err(NvmlError::NoPermission)));
        if gpus.iter().any(|gpu| gpu.handle.is_err()) {
            name_the_silent(&mut gpus, known);
        }
        Ok(Self { gpus })
    }

    /// The whole GPUs, then the slices.
    pub fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        let of = |mig| self.gpus.iter().filter(move |gpu| gpu.slices.is_some() == mig);
        of(false).chain(of(true)).flat_map(Gpu::units)
    }

    /// Whether a GPU has come or come back, or slices were made or destroyed. A GPU that has
    /// fallen silent is no change: it stays listed, as faulty.
    pub fn is_outdated(&self, nvml: &Nvml) -> bool {
        let uuids = |gpu: &Gpu| gpu.units().map(|unit| unit.uuid().to_owned()).collect::<Vec<_>>();
        let count = nvml.device_count().unwrap_or(0);
        (0..count).map(|i| Gpu::open(nvml, i)).filter(|now| now.handle.is_ok()).any(|now| {
            let before = self.gpus.iter().find(|gpu| gpu.uuid == now.uuid && gpu.handle.is_ok());
            before.is_none_or(|before| uuids(before) != uuids(&now))
        })
    }
}

impl<'nvml> Gpu<'nvml> {
    fn open(nvml: &'nvml Nvml, index: u32) -> Self {
        let (mut uuid, mut name, mut pci_bus_id, mut slices) = (String::new(), None, None, None);
        let handle = nvml.device_by_index(index).and_then(|handle| {
            name = handle.name().ok();
            pci_bus_id = handle.pci_info().ok().and_then(|pci| pci.bus_id.parse().ok());
            uuid = handle.uuid()?;
            slices = slices_of(&handle)?;
            Ok(handle)
        });
        Self { index, uuid, name, pci_bus_id, handle, slices }
    }

    pub fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        let slices = self.slices.iter().flatten().map(Some);
        slices.chain(self.slices.is_none().then_some(None)).map(|slice| Unit { gpu: self, slice })
    }
}

fn slices_of<'nvml>(gpu: &Handle<'nvml>) -> Result<Option<Vec<Slice<'nvml>>>, NvmlError> {
    if super::optional(gpu.mig_mode())?.is_none_or(|mode| mode.current != NVML_DEVICE_MIG_ENABLE) {
        return Ok(None);
    }
    // The count is of places for slices, and any of them may be empty.
    let slice = |place| {
        let handle = gpu.mig_device_by_index(place).ok()?;
        let instance = super::raw::gpu_instance(&handle).ok();
        Some(Slice { uuid: handle.uuid().ok()?, instance, handle })
    };
    Ok(Some((0..gpu.mig_device_count().unwrap_or(0)).filter_map(slice).collect()))
}

/// Finds the UUIDs of GPUs that do not answer, so that their leases and faults stay theirs.
fn name_the_silent(gpus: &mut [Gpu], known: &[Device]) {
    let mut unclaimed = Sysfs::new().remembered_gpus();
    unclaimed.retain(|entry| {
        !gpus.iter().any(|gpu| gpu.handle.is_ok() && gpu.pci_bus_id == entry.pci_bus_id)
    });
    let silent: Vec<usize> = (0..gpus.len()).filter(|&at| gpus[at].handle.is_err()).collect();
    // In a container the kernel lists the host's GPUs too, and then order proves nothing.
    let in_order = unclaimed.len() == silent.len();
    for (nth, at) in silent.into_iter().enumerate() {
        let gpu = &gpus[at];
        let on_its_bus = unclaimed.iter().find(|entry| entry.pci_bus_id == gpu.pci_bus_id);
        let by_kernel = on_its_bus.or(unclaimed.get(nth).filter(|_| in_order)).cloned();
        let by_us = known.iter().find(|device| {
            let taken = gpus.iter().any(|other| other.uuid == device.uuid);
            device.index == gpu.index && device.mig.is_none() && !taken
        });
        let Remembered { uuid, name, pci_bus_id } = by_kernel.unwrap_or_default();
        let gpu = &mut gpus[at];
        if gpu.uuid.is_empty() {
            let uuid = uuid.or(by_us.map(|device| device.uuid.clone()));
            gpu.uuid = uuid.unwrap_or_else(|| format!("{}{}", Device::UNIDENTIFIED, gpu.index));
        }
        gpu.name = gpu.name.take().or(name).or(by_us.and_then(|device| device.name.clone()));
        gpu.pci_bus_id = gpu.pci_bus_id.or(pci_bus_id).or(by_us.and_then(|d| d.pci_bus_id));
    }
}

impl<'a> Unit<'a> {
    pub fn uuid(self) -> &'a str {
        self.slice.map_or(&self.gpu.uuid, |slice| &slice.uuid)
    }

    pub fn handle(self) -> Option<&'a Handle<'a>> {
        self.slice.map(|slice| &slice.handle).or(self.gpu.handle.as_ref().ok())
    }
}
