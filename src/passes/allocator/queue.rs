//! The order in which ranges are served.

use std::collections::BinaryHeap;

use crate::analysis::Slot;
use crate::mir::VirtReg;
use crate::timeline::{Stage, State};

const SIZE_BITS: u32 = 24;
const SLOTS_PER_INSTR: u32 = 16;

/// The largest key first, then the lowest register. The two are packed so that one comparison decides.
#[derive(Default)]
pub struct Queue(BinaryHeap<u64>);

impl Queue {
    pub fn push(&mut self, key: u32, reg: VirtReg) {
        self.0.push(u64::from(key) << 32 | u64::from(!reg.as_u32()));
    }

    pub fn pop(&mut self) -> Option<(u32, VirtReg)> {
        self.0.pop().map(|packed| ((packed >> 32) as u32, VirtReg::from_u32(!packed as u32)))
    }
}

/// Greedy serves long and hinted ranges first, then local ones top down, and those waiting to be split last.
pub fn greedy_key(state: &State, reg: VirtReg, stage: Stage) -> u32 {
    let (function, slots, range) = (&state.function, state.slots(), &state.interval(reg).main);
    let size = range.size(slots);
    if stage == Stage::Split {
        return size;
    }
    let (subtarget, class) = (&function.subtarget, function.class(reg));
    let info = function.target.class(class);
    let bottom_up = subtarget.reverse_local_assignment();
    let is_long = !bottom_up && size / SLOTS_PER_INSTR > 2 * subtarget.order(class).len() as u32;
    let is_local = stage == Stage::Assign && !info.global_priority && !is_long && range.local_block(slots).is_some();
    let rank = match (is_local, bottom_up) {
        (false, _) => size,
        (true, false) => slots.distance(range.start().base(), slots.end()) / 4,
        (true, true) => slots.distance(Slot(0), range.end().base()) / 4,
    };
    let (global, priority) = (u32::from(!is_local), u32::from(info.priority));
    let tier = if subtarget.priority_trumps_globalness() { priority << 1 | global } else { global << 5 | priority };
    let has_preference = state.first_hint(reg).and_then(|hint| state.resolve(hint)).is_some();
    1 << 31 | u32::from(has_preference) << 30 | tier << SIZE_BITS | rank.min((1 << SIZE_BITS) - 1)
}

/// Basic serves the heaviest first. The bits of a non-negative float sort as it does.
pub fn basic_key(state: &State, reg: VirtReg) -> u32 {
    state.allocations[reg].weight.to_bits()
}
