//! The last point of a block at which a range can still be copied or stored.

use super::{LiveRange, Slot, Slots};
use crate::mir::{Block, BlockData, Function, Place};
use crate::target::Opcode;

impl BlockData {
    /// Whether control can come here from before the end of a predecessor.
    pub fn is_entered_midway(&self) -> bool {
        self.is_landing_pad || self.is_asm_goto_target
    }
}

/// Before the terminators or, if the range is needed where a call or an `asm goto` may leave for, before that.
pub fn last_split_place(function: &Function, slots: &Slots, range: &LiveRange, block: Block) -> Place {
    let early_exit = || {
        let successors = || function[block].successors.iter().copied();
        successors().find(|&next| function[next].is_entered_midway() && range.live_at(slots.block_start(next)))?;
        let unwinds = successors().any(|next| function[next].is_landing_pad);
        let leaves = |&inst: &_| (unwinds && function.is_call(inst)) || function[inst].opcode == Opcode::INLINEASM_BR;
        let exit = function.bundle_start(function.insts_backward(block).find(leaves)?);
        let (slot, end) = (slots.of(exit), slots.block_end(block));
        // A value defined by or after the exit cannot be the one that takes it, but a statepoint's can.
        let def = range.def(range.value_before(end)?);
        let is_relocated = def.same_instr(slot) && function[exit].opcode == Opcode::STATEPOINT;
        (is_relocated || !(slot..end).contains(&def)).then(|| function.before(exit))
    };
    early_exit().unwrap_or_else(|| function.first_terminator(block))
}

/// The B slot of the instruction below [`last_split_place`], or the block's end.
pub fn last_split_point(function: &Function, slots: &Slots, range: &LiveRange, block: Block) -> Slot {
    last_split_place(function, slots, range, block).before.map_or(slots.block_end(block), |inst| slots.of(inst))
}
