//! A machine, rearranged for questions about sets of its devices.

use std::collections::{BTreeMap, BTreeSet};

use crate::machine::{DeviceSet, Machine, Slot, Speed};

pub struct Topology {
    members: Vec<Member>,
    /// Every speed that some pair has, rising.
    pub speeds: Vec<Speed>,
    pub slowest_nvlink: Speed,
    /// The devices of each known NUMA node.
    pub numa_nodes: Vec<DeviceSet>,
}

struct Member {
    /// To each device, in the slower direction.
    speeds: Vec<Speed>,
    /// The same by speed. There are few, so a sum over a set takes a few population counts.
    bands: Vec<(Speed, DeviceSet)>,
    /// With access both ways.
    peers: DeviceSet,
    same_model: DeviceSet,
    /// Empty when its node is unknown: two unknown nodes are not the same node.
    same_numa_node: DeviceSet,
    alone: Profile,
}

/// What ranks a set whatever the request, and whatever else is free.
#[derive(Clone, Copy)]
pub struct Profile {
    pub may_time_out: u8,
    pub models: u8,
    pub memory_mib: u64,
    /// The slowest hop of its widest ring, which whoever finds that ring fills in.
    pub ring: Speed,
    pub pair_sum: u32,
    pub numa_nodes: u8,
    pub all_peers: bool,
}

impl Profile {
    pub const EMPTY: Self = Self {
        may_time_out: 0,
        models: 0,
        memory_mib: 0,
        ring: Speed::UNKNOWN,
        pair_sum: 0,
        numa_nodes: 0,
        all_peers: true,
    };
}

impl Topology {
    pub fn new(machine: &Machine) -> Self {
        let members: Vec<_> = machine.all().iter().map(|slot| Member::new(machine, slot)).collect();
        let speeds: BTreeSet<_> = members.iter().flat_map(|it| &it.speeds).copied().collect();
        let numa_nodes: BTreeSet<_> = members.iter().map(|it| it.same_numa_node).collect();
        Self {
            members,
            speeds: speeds.into_iter().collect(),
            slowest_nvlink: machine.speeds().slowest_nvlink(),
            numa_nodes: numa_nodes.into_iter().filter(|node| !node.is_empty()).collect(),
        }
    }

    pub fn device_count(&self) -> usize {
        self.members.len()
    }

    pub fn speed(&self, one: Slot, other: Slot) -> Speed {
        self.members[one].speeds[other]
    }

    /// The slowest hop, going round `ring` in its order.
    pub fn width(&self, ring: &[Slot]) -> Speed {
        hops(ring).map(|(from, to)| self.speed(from, to)).min().unwrap_or(Speed::UNKNOWN)
    }

    /// The sum of the speeds from `slot` to each of `others`.
    pub fn sum_to(&self, slot: Slot, others: DeviceSet) -> u32 {
        let bands = self.members[slot].bands.iter();
        bands.map(|&(speed, band)| speed.0 * (band & others).bits().count_ones()).sum()
    }

    /// The other devices that `slot` reaches at `speed` or better.
    pub fn reached_at(&self, slot: Slot, speed: Speed) -> DeviceSet {
        let fast_enough = self.members[slot].bands.iter().filter(|band| band.0 >= speed);
        fast_enough.fold(DeviceSet::EMPTY, |reached, &(_, band)| reached | band)
    }

    pub fn peers(&self, slot: Slot) -> DeviceSet {
        self.members[slot].peers
    }

    pub fn same_model(&self, slot: Slot) -> DeviceSet {
        self.members[slot].same_model
    }

    pub fn alone(&self, slot: Slot) -> &Profile {
        &self.members[slot].alone
    }

    /// The profile of `set`, given as `profile`, once `slot` has joined it.
    pub fn joined(&self, set: DeviceSet, profile: &Profile, slot: Slot) -> Profile {
        let member = &self.members[slot];
        Profile {
            may_time_out: profile.may_time_out + member.alone.may_time_out,
            models: profile.models + u8::from(!set.intersects(member.same_model)),
            memory_mib: profile.memory_mib.saturating_add(member.alone.memory_mib),
            ring: Speed::UNKNOWN,
            pair_sum: profile.pair_sum + self.sum_to(slot, set),
            numa_nodes: profile.numa_nodes + u8::from(!set.intersects(member.same_numa_node)),
            all_peers: profile.all_peers && set.is_subset(member.peers),
        }
    }

    pub fn profile(&self, set: DeviceSet) -> Profile {
        let join = |(so_far, profile), slot| {
            (so_far | DeviceSet::only(slot), self.joined(so_far, &profile, slot))
        };
        set.iter().fold((DeviceSet::EMPTY, Profile::EMPTY), join).1
    }
}

impl Member {
    fn new(machine: &Machine, slot: Slot) -> Self {
        let (all, scale, device) = (machine.all(), machine.speeds(), &machine.devices[slot]);
        let others = all - DeviceSet::only(slot);
        let slower = |other| scale.between(slot, other).min(scale.between(other, slot));
        let speeds: Vec<_> = all.iter().map(slower).collect();
        let mut bands = BTreeMap::<Speed, DeviceSet>::new();
        for other in others.iter() {
            bands.entry(speeds[other]).or_default().set(other, true);
        }
        Self {
            speeds,
            bands: bands.into_iter().collect(),
            peers: others.filter(|it| machine.access[slot][it] && machine.access[it][slot]),
            same_model: all.filter(|it| machine.devices[it].name == device.name),
            same_numa_node: all.filter(|it| {
                device.numa_node.is_some() && machine.devices[it].numa_node == device.numa_node
            }),
            alone: Profile {
                may_time_out: device.may_time_out.into(),
                models: 1,
                memory_mib: device.memory_mib.unwrap_or(0),
                numa_nodes: 1,
                ..Profile::EMPTY
            },
        }
    }
}

/// Each device with the next, and the last with the first.
pub fn hops(ring: &[Slot]) -> impl Iterator<Item = (Slot, Slot)> {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}
