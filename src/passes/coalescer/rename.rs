//! Rewriting the operands of a register that has become another, or a part of another.

use smallvec::SmallVec;

use crate::analysis::{LiveRange, OperandRef, SubRange};
use crate::mir::{Inst, RegFlags, RegOperand, VirtReg};
use crate::target::{PhysReg, SubReg};
use crate::timeline::Recorder;

/// Makes `old` the part `index` of `new`, which may be itself. The interval of `new` must already cover it.
/// Returns whether that interval may now be too long.
pub fn into_virtual(rec: &mut Recorder, old: VirtReg, new: VirtReg, index: SubReg) -> bool {
    let target = rec.function.target;
    let tracks_lanes = rec.function.subtarget.tracks_lanes_of(rec.function.class(new));
    let mut has_slack = false;
    for inst in users(rec, old) {
        let slot = rec.slots().try_of(inst);
        // A def of what is now a part keeps the other lanes, if there is anything in them.
        let keeps_lanes =
            || rec.function[inst].reads_writes(old).0 || slot.is_some_and(|slot| rec.interval(new).main.live_at(slot));
        let starts_afresh = index.is_some().then(|| !keeps_lanes());
        for position in positions(rec, inst, old) {
            let mut operand = rec.function[inst].reg(position);
            (operand.reg, operand.sub) = (new.into(), target.compose(index, operand.sub));
            if let Some(starts_afresh) = starts_afresh.filter(|_| operand.is_def()) {
                operand.flags.set(RegFlags::UNDEF, starts_afresh);
            }
            if tracks_lanes && operand.is_use() && !operand.is_undef() && operand.sub.is_some() {
                ensure_sub_ranges(rec, new, index);
                has_slack |= mark_if_undefined(rec, inst, new, &mut operand);
            }
            rec.set_operand(inst, position, operand.into());
        }
    }
    has_slack
}

pub fn into_physical(rec: &mut Recorder, old: VirtReg, new: PhysReg) {
    for inst in users(rec, old) {
        for position in positions(rec, inst, old) {
            make_physical(rec, inst, position, new);
        }
    }
}

pub fn make_physical(rec: &mut Recorder, inst: Inst, position: usize, whole: PhysReg) {
    let target = rec.function.target;
    rec.edit_operand(inst, position, |operand| *operand = operand.in_physical(target, whole));
}

/// Flags the operands that read only lanes without a value. Returns whether the interval may now be too long.
pub fn mark_undefined_reads(rec: &mut Recorder, reg: VirtReg) -> bool {
    let mut has_slack = false;
    if !rec.interval(reg).subs.is_empty() {
        for at in rec.operands_of(reg) {
            let mut operand = at.get(&rec.function);
            if operand.reads() {
                has_slack |= mark_if_undefined(rec, at.inst, reg, &mut operand);
                rec.set_operand(at.inst, at.index(), operand.into());
            }
        }
    }
    has_slack
}

/// Returns whether the main range ends at an operand that turned out not to read it.
fn mark_if_undefined(rec: &Recorder, inst: Inst, reg: VirtReg, operand: &mut RegOperand) -> bool {
    let slots = rec.slots();
    let slot = slots.try_of(inst).unwrap_or_else(|| slots.above(&rec.function, inst)).early();
    let named = rec.function.target.sub_reg_lanes(operand.sub);
    let read = if operand.is_def() { !named } else { named };
    let interval = rec.interval(reg);
    if operand.is_internal() || interval.subs.iter().any(|sub| sub.lanes.intersects(read) && sub.range.live_at(slot)) {
        return false;
    }
    operand.flags.insert(RegFlags::UNDEF);
    interval.main.query(slot).value_out().is_none()
}

/// Starts tracking the lanes of a register of which only the part `index` is in use.
fn ensure_sub_ranges(rec: &mut Recorder, reg: VirtReg, index: SubReg) {
    if rec.interval(reg).subs.is_empty() {
        let target = rec.function.target;
        let (all, used) = (target.class(rec.function.class(reg)).lanes, target.sub_reg_lanes(index));
        rec.edit_interval(reg, |interval, _| {
            let unused = SubRange { lanes: all & !used, range: LiveRange::default() };
            interval.subs.extend(Some(unused).filter(|unused| unused.lanes.any()));
            interval.subs.push(SubRange { lanes: all & used, range: interval.main.clone() });
        });
    }
}

/// The instructions that name a register, once each and in the order of its use list, debug ones last.
fn users(rec: &Recorder, reg: VirtReg) -> SmallVec<Inst, 8> {
    let is_first_mention = |at: &&OperandRef| positions(rec, at.inst, reg)[0] == at.index();
    let operands = rec.uses().operands(reg).iter().chain(rec.uses().debug_uses(reg));
    operands.filter(is_first_mention).map(|at| at.inst).collect()
}

fn positions(rec: &Recorder, inst: Inst, reg: VirtReg) -> SmallVec<usize, 4> {
    rec.function[inst].regs().filter(|(_, operand)| operand.reg == reg).map(|(position, _)| position).collect()
}
