//! Basic blocks and edge probabilities.

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use super::Text;
use crate::target::{LaneMask, PhysReg};

/// A block by its load-order number, which is the one that breaks ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block);

/// A numerator over 2^31.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Probability(pub u32);

impl Probability {
    pub const ONE: Self = Self(1 << 31);

    /// The nearest probability to `part / whole`.
    pub fn of(part: u32, whole: u32) -> Self {
        Self((((u64::from(part) << 31) + u64::from(whole / 2)) / u64::from(whole)) as u32)
    }

    /// What llc gives the edges of a block that lists no successors: equal shares, rounded down.
    pub(super) fn shares(count: usize) -> Vec<Self> {
        (0..count).map(|_| Self(Self::ONE.0 / count as u32)).collect()
    }

    pub fn scale(self, value: u64) -> u64 {
        ((u128::from(value) * u128::from(self.0)) >> 31) as u64
    }

    pub fn scale_by_inverse(self, value: u64) -> u64 {
        (u128::from(value) << 31).checked_div(self.0.into()).and_then(|wide| wide.try_into().ok()).unwrap_or(u64::MAX)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockData {
    /// The N of `bb.N` in the user's file.
    pub label: u32,
    /// What follows `bb.N` in its heading, without the colon.
    pub heading: Text,
    pub is_landing_pad: bool,
    pub is_funclet_entry: bool,
    pub is_asm_goto_target: bool,
    pub successors: SmallVec<Block, 4>,
    /// One for each successor, as written. Readers renormalise them, as llc does when it loads MIR.
    pub probabilities: SmallVec<Probability, 4>,
    pub predecessors: SmallVec<Block, 4>,
    pub live_ins: Vec<(PhysReg, LaneMask)>,
    /// Live-ins that the target description lacks, as written.
    pub unknown_live_ins: Vec<Text>,
}
