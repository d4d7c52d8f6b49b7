//! Whether a split could gain anything.

use super::graph::Graph;
use super::summary::UseRecord;
use crate::analysis::Slot;
use crate::analysis::operands::VirtAccess;
use crate::mir::{Inst, VirtReg};
use crate::rules;
use crate::target::{LaneMask, Opcode, PhysReg};
use crate::timeline::{Recorder, State};

/// Beyond this many segments, a range that can be computed anywhere is not worth a region.
const HUGE: usize = 5000;

pub fn is_huge_constant(rec: &Recorder, reg: VirtReg) -> bool {
    let function = &rec.function;
    rec.interval(reg).main.segments.len() > HUGE
        && rec.uses().unique_def(reg).is_some_and(|def| {
            rules::allocation(function).is_rematerializable(function, def)
                && function[def].regs().all(|(_, operand)| operand.is_def() || operand.virt().is_none())
        })
}

/// The frequency of the copies that would vanish if the range had the hinted register.
pub fn hint_gain(rec: &Recorder, graph: &Graph, reg: VirtReg, hint: PhysReg) -> u64 {
    let (function, interval) = (&rec.function, rec.interval(reg));
    let copies = rec.uses().operands(reg).iter().filter(|at| function[at.inst].is_copy() && at.index() < 2);
    let vanishing = copies.filter(|at| {
        let (own, other) = (at.get(function), function[at.inst].reg(1 - at.index()));
        let (slot, is_whole) = (rec.slots().of(at.inst).register(), own.sub.is_none());
        let lives_on = || {
            let lanes = function.target.sub_reg_lanes(own.sub);
            let read = if own.is_def() { !lanes } else { lanes };
            if is_whole { interval.main.live_at(slot) } else { interval.lanes_live_at(slot).intersects(read) }
        };
        other.reg != reg
            && (is_whole || other.sub.is_none() || own.sub == other.sub)
            && rec.resolve(other.reg) == if is_whole { Some(hint) } else { function.target.sub_reg(hint, own.sub) }
            && !(own.reads() && lives_on())
    });
    vanishing.map(|at| graph[function.block_of(at.inst)].frequency).fold(0, u64::saturating_add)
}

/// A lone instruction is worth a range of its own only if that may free the rest from a narrow class.
pub fn is_worth_isolating(state: &State, reg: VirtReg, record: &UseRecord) -> bool {
    let function = &state.function;
    let is_copy = |inst: Inst| {
        function[inst].opcode == Opcode::SUBREG_TO_REG
            || rules::allocation(function).copy_operands(function, inst).is_some()
    };
    // An end that an earlier split made would only be cut off again and again.
    let is_original_end = || {
        let original = &state.interval(state.original(reg)).main;
        match original.segment_at(record.first) {
            Some(segment) => segment.start == record.first,
            None => original.value_before(record.first).is_some(),
        }
    };
    !record.first.same_instr(record.last)
        || (function.subtarget.is_proper_subclass(function.class(reg))
            && ((record.live_in && record.live_out)
                || (!state.slots().inst_at(record.first).is_some_and(is_copy) && is_original_end())))
}

/// Whether the instruction at a slot is what ties the range to a narrow class, or needs only some of its lanes.
pub fn is_constraining(state: &State, reg: VirtReg, slot: Slot) -> bool {
    let (function, interval) = (&state.function, state.interval(reg));
    let Some(inst) = state.slots().inst_at(slot) else { return false };
    let (class, subtarget) = (function.class(reg), &function.subtarget);
    let copy = rules::allocation(function).copy_operands(function, inst);
    if copy.is_some_and(|(to, from)| to.sub.is_none() && from.sub.is_none()) {
        false
    } else if subtarget.is_proper_subclass(class) {
        let largest = subtarget.largest_legal_super_class(class);
        let allowed = function.narrow_for_reg(inst, reg, largest).map_or(0, |class| subtarget.order(class).len());
        allowed != subtarget.order(largest).len()
    } else if interval.subs.is_empty()
        || (copy.is_some_and(|(to, from)| to.sub == from.sub) && !function.is_bundled(inst))
    {
        false
    } else {
        let mut read = VirtAccess::of(function, inst, reg).read_lanes;
        if read == LaneMask::ALL {
            read = function.target.class(class).lanes;
        }
        !(interval.lanes_live_at(slot) & function.target.covering_lanes()).contains(read)
    }
}
