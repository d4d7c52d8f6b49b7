//! What the rewriter must know about registers whose lanes are live separately.

use std::cell::OnceCell;

use smallvec::SmallVec;

use crate::analysis::{Slot, SubRange};
use crate::mir::{Inst, Instr, RegOperand, VirtReg};
use crate::passes::allocator::Matrix;
use crate::target::{LaneMask, PhysReg};
use crate::timeline::State;

/// The lanes of the sub-ranges that pass a test.
pub fn lanes_where(subs: &[SubRange], test: impl Fn(&SubRange) -> bool) -> LaneMask {
    subs.iter().filter(|sub| test(sub)).fold(LaneMask::NONE, |lanes, sub| lanes | sub.lanes)
}

/// Whether any lane that the operand names has a value.
pub fn reads_any(state: &State, reg: VirtReg, operand: RegOperand, slot: Slot) -> bool {
    let subs = &state.interval(reg).subs;
    let live = lanes_where(subs, |sub| sub.range.live_at(slot));
    subs.is_empty() || live.intersects(state.function.target.sub_reg_lanes(operand.sub))
}

/// Whether a kill flag would be true of every lane. An undefined lane may belong to another range.
pub fn ends_whole(state: &State, instr: &Instr, reg: VirtReg, end: Slot) -> bool {
    let (target, interval) = (state.function.target, state.interval(reg));
    let ending =
        lanes_where(&interval.subs, |sub| sub.range.segment_at(end.just_before()).is_some_and(|it| it.end == end));
    let all = target.class(state.function.class(reg)).lanes;
    let operands = || instr.regs().map(|(_, operand)| operand).filter(|operand| operand.reg == reg);
    let reads_only_ending = interval.subs.is_empty()
        || operands().all(|operand| operand.is_def() || ending.contains(target.sub_reg_lanes(operand.sub) & all));
    reads_only_ending
        && (!interval.main.live_at(end) || operands().any(|operand| operand.is_def() && operand.sub.is_none()))
}

/// The parts that an `undef` def leaves undefined, but that a successor lists as live because another path
/// defines them. Each needs a def here, unless another range is using it.
pub fn merged_later(
    state: &State,
    matrix: &OnceCell<Matrix>,
    inst: Inst,
    def: RegOperand,
    reg: VirtReg,
    whole: PhysReg,
) -> SmallVec<PhysReg, 4> {
    let (function, slots, target) = (&state.function, state.slots(), state.function.target);
    let (block, slot) = (function.block_of(inst), slots.of(inst));
    let merged = lanes_where(&state.interval(reg).subs, |sub| {
        !sub.range.live_at(slots.block_end(block).just_before())
            && function[block].successors.iter().any(|&next| sub.range.live_at(slots.block_start(next)))
    });
    let mut wanted = merged & !target.sub_reg_lanes(def.sub);
    if wanted.is_empty() {
        return SmallVec::new();
    }
    let matrix = matrix.get_or_init(|| Matrix::of(state));
    for (&unit, &lanes) in target.units(whole).iter().zip(target.unit_lanes(whole)) {
        if matrix.occupants_from(unit, slot).next().is_some_and(|occupant| occupant.start < slot.register()) {
            wanted &= !lanes;
        }
    }
    let mut parts = SmallVec::new();
    loop {
        let within = target.sub_regs(whole).filter(|&(index, _)| wanted.contains(target.sub_reg_lanes(index)));
        let widest = within.min_by_key(|&(index, _)| std::cmp::Reverse(target.sub_reg_lanes(index).count()));
        let Some((index, part)) = widest else { return parts };
        wanted &= !target.sub_reg_lanes(index);
        parts.push(part);
    }
}
