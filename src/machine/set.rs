//! Sets of devices, as bits.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A device's place in [`super::Machine::devices`]. Unlike its index, it has no gaps.
pub type Slot = usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceSet(u128);

impl DeviceSet {
    pub const EMPTY: Self = Self(0);

    pub const fn only(slot: Slot) -> Self {
        Self(1 << slot)
    }

    /// Bit `n` stands for slot `n`.
    pub const fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    pub const fn bits(self) -> u128 {
        self.0
    }

    pub fn first(self) -> Option<Slot> {
        self.iter().next()
    }

    pub const fn is_subset(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn contains(self, slot: Slot) -> bool {
        self.0 >> slot & 1 == 1
    }

    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn set(&mut self, slot: Slot, member: bool) {
        self.0 = self.0 & !(1 << slot) | (member as u128) << slot;
    }

    pub fn filter(self, mut keep: impl FnMut(Slot) -> bool) -> Self {
        self.iter().filter(|&slot| keep(slot)).collect()
    }

    /// In rising order.
    pub fn iter(self) -> impl Iterator<Item = Slot> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let slot = (rest != 0).then(|| rest.trailing_zeros() as Slot)?;
            rest &= rest - 1;
            Some(slot)
        })
    }
}

impl FromIterator<Slot> for DeviceSet {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        slots.into_iter().map(Self::only).fold(Self::EMPTY, BitOr::bitor)
    }
}

impl BitAnd for DeviceSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for DeviceSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for DeviceSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Sub for DeviceSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
