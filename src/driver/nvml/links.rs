//! How the GPUs are joined, as `nvidia-smi topo -m` would say.

use std::collections::BTreeMap;

use nvml_wrapper::Device as Handle;
use nvml_wrapper::enum_wrappers::device::{P2pCapabilitiesIndex, P2pStatus, TopologyLevel};
use nvml_wrapper_sys::bindings::field_id::NVML_FI_DEV_C2C_LINK_COUNT;
use nvml_wrapper_sys::bindings::{
    NVML_NVLINK_MAX_LINKS, nvmlIntNvLinkDeviceType_enum_NVML_NVLINK_DEVICE_TYPE_GPU as GPU,
    nvmlIntNvLinkDeviceType_enum_NVML_NVLINK_DEVICE_TYPE_IBMNPU as CPU,
    nvmlIntNvLinkDeviceType_enum_NVML_NVLINK_DEVICE_TYPE_SWITCH as SWITCH,
};

use super::{Gpu, Roster, Unit, raw};
use crate::machine::{Link, PciBusId};

/// Where a live NVLink ends.
#[derive(Clone, Copy, PartialEq)]
enum End {
    /// The GPU of this index.
    Gpu(u32),
    Switch,
    Host,
    /// As in a virtual machine, which does not see the switches.
    Unidentified,
}

/// The live NVLinks of each GPU, by its index.
pub struct Wiring(BTreeMap<u32, Vec<End>>);

impl Wiring {
    pub fn trace(roster: &Roster) -> Self {
        let ends = |gpu: &Gpu| Some((gpu.index, ends_of(gpu.handle.as_ref().ok()?, roster)));
        Self(roster.gpus.iter().filter_map(ends).collect())
    }

    fn count(&self, gpu: &Gpu, end: End) -> u8 {
        let ends = self.0.get(&gpu.index).into_iter().flatten();
        ends.filter(|&&each| each == end).count().try_into().unwrap_or(u8::MAX)
    }

    pub fn to_host(&self, gpu: &Gpu) -> u32 {
        let grace = gpu.handle.as_ref().ok().map(|h| raw::field(h, NVML_FI_DEV_C2C_LINK_COUNT));
        let grace = grace.and_then(|count| count.ok()?.try_into().ok()).unwrap_or(0_u32);
        grace.max(self.count(gpu, End::Host).into())
    }

    pub fn link(&self, from: Unit, to: Unit) -> Option<Link> {
        if from.uuid() == to.uuid() {
            return Some(Link::Same);
        }
        let (a, b) = (from.gpu.handle.as_ref().ok()?, to.gpu.handle.as_ref().ok()?);
        if from.gpu.index == to.gpu.index {
            return Some(Link::Pix);
        }
        let both = |end| self.count(from.gpu, end).min(self.count(to.gpu, end));
        // An unidentified end may be a bridge to one other GPU, so the driver gets a veto.
        let denied = || status(a, b, P2pCapabilitiesIndex::NvLink) == Some(false);
        let unidentified = Some(both(End::Unidentified)).filter(|&count| count > 0 && !denied());
        let nvlinks = self.count(from.gpu, End::Gpu(to.gpu.index))
            + both(End::Switch)
            + unidentified.unwrap_or(0);
        if nvlinks > 0 && from.slice.is_none() && to.slice.is_none() {
            return Some(Link::Nv(nvlinks));
        }
        Some(match a.nvml().topology_common_ancestor(a, b).ok()? {
            TopologyLevel::Internal | TopologyLevel::Single => Link::Pix,
            TopologyLevel::Multiple => Link::Pxb,
            TopologyLevel::HostBridge => Link::Phb,
            TopologyLevel::Node => Link::Node,
            TopologyLevel::System => Link::Sys,
        })
    }

    /// Stands until CUDA has been asked. A MIG slice has no peers.
    pub fn access(from: Unit, to: Unit) -> bool {
        let whole = from.slice.is_none() && to.slice.is_none() && from.uuid() != to.uuid();
        let handles = from.handle().zip(to.handle()).filter(|_| whole);
        handles.and_then(|(a, b)| status(a, b, P2pCapabilitiesIndex::Read)).unwrap_or(false)
    }
}

fn status(from: &Handle, to: &Handle, ability: P2pCapabilitiesIndex) -> Option<bool> {
    match from.p2p_status(to, ability).ok()? {
        P2pStatus::Unknown => None,
        status => Some(status == P2pStatus::Ok),
    }
}

fn ends_of(gpu: &Handle, roster: &Roster) -> Vec<End> {
    let end = |number| {
        let link = gpu.link_wrapper_for(number);
        link.is_active().ok().filter(|&live| live)?;
        let far: Option<PciBusId> = link.remote_pci_info().ok().and_then(|p| p.bus_id.parse().ok());
        let peer = roster.gpus.iter().find(|peer| far.is_some() && peer.pci_bus_id == far);
        match (raw::far_end_kind(gpu, number), peer) {
            (Ok(SWITCH), _) => Some(End::Switch),
            (Ok(CPU), _) => Some(End::Host),
            (_, Some(peer)) => Some(End::Gpu(peer.index)),
            // A GPU that this container does not have.
            (Ok(GPU), None) if far.is_some_and(|id| id.bus != u8::MAX) => None,
            (_, None) => Some(End::Unidentified),
        }
    };
    (0..NVML_NVLINK_MAX_LINKS).filter_map(end).collect()
}
