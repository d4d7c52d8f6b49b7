//! Everything that is live anywhere in a function.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;

use super::{Interval, Slot, Slots};
use crate::mir::{Mask, VirtReg};
use crate::target::RegUnit;

/// The half-open stretch in which one physical value is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: Slot,
    pub end: Slot,
}

#[derive(Clone, Debug, Default)]
pub struct Liveness {
    pub slots: Slots,
    /// Shared, so that history and passes can hold an earlier version without copying it.
    pub intervals: SecondaryMap<VirtReg, Option<Arc<Interval>>>,
    /// Where each unit holds a value of a physical operand, sorted.
    pub fixed: SecondaryMap<RegUnit, Vec<Span>>,
    /// Each point at which a mask clobbers registers, sorted.
    pub masks: Vec<(Slot, Mask)>,
}

impl Liveness {
    pub fn interval(&self, reg: VirtReg) -> Option<&Interval> {
        self.intervals[reg].as_deref()
    }
}
