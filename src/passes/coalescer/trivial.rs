//! Copies that need no join: those of nothing, and those of a register to itself.

use super::ranges::merge_values;
use super::rename;
use crate::analysis::{Interval, LiveRange, Move, Slot};
use crate::mir::{Inst, Reg, RegFlags, VirtReg};
use crate::passes::analyze::Intervals;
use crate::target::{LaneMask, Opcode};
use crate::timeline::Recorder;

/// Does away with a copy whose source has no value, and returns whether it was one.
pub fn drop_if_undefined(rec: &mut Recorder, intervals: &mut Intervals, copy: Inst, ends: Move) -> bool {
    let (Reg::Virt(source), Reg::Virt(destination)) = (ends.from.reg, ends.to.reg) else { return false };
    let (target, slot) = (rec.function.target, rec.slots().of(copy));
    if has_value(rec.interval(source), target.sub_reg_lanes(ends.from.sub), slot) {
        return false;
    }
    let range = &rec.interval(destination).main;
    let next_value = range.segment_at(slot.register()).and_then(|segment| range.value_at(segment.end));
    let is_def_needed = next_value.map_or(!range.live_at(slot), |next| range.is_phi(next));
    if is_def_needed {
        rec.edit_instr(copy, |instr| {
            instr.opcode = Opcode::IMPLICIT_DEF;
            instr.operands.retain(|operand| operand.reg().is_some_and(|operand| operand.is_def()));
        });
        return true;
    }
    let written = target.sub_reg_lanes(ends.to.sub);
    rec.edit_interval(destination, |interval, _| {
        let is_update = merge_across(&mut interval.main, slot);
        let subs = interval.subs.iter_mut().filter(|sub| !is_update || sub.lanes.intersects(written));
        for range in subs.map(|sub| &mut sub.range).chain((!is_update).then_some(&mut interval.main)) {
            range.query(slot).value_defined().into_iter().for_each(|value| range.remove_value(value));
        }
        interval.subs.retain(|sub| !sub.range.is_empty());
    });
    rec.erase(copy);
    for at in rec.operands_of(destination) {
        let operand = at.get(&rec.function);
        let lanes = if operand.is_def() { LaneMask::ALL } else { target.sub_reg_lanes(operand.sub) };
        if operand.reads() && !has_value(rec.interval(destination), lanes, rec.slots().of(at.inst)) {
            rec.set_flag(at.inst, at.index(), RegFlags::UNDEF, true);
        }
    }
    intervals.shrink_to_uses(rec, destination, None);
    true
}

pub fn erase_identity(rec: &mut Recorder, intervals: &mut Intervals, copy: Inst, reg: VirtReg) {
    let slot = rec.slots().of(copy);
    let mut lost_lanes = false;
    rec.edit_interval(reg, |interval, _| {
        merge_across(&mut interval.main, slot);
        for sub in &mut interval.subs {
            if !merge_across(&mut sub.range, slot)
                && let Some(value) = sub.range.query(slot).value_defined()
            {
                sub.range.remove_value(value);
                lost_lanes = true;
            }
        }
        interval.subs.retain(|sub| !sub.range.is_empty());
    });
    rec.erase(copy);
    if lost_lanes {
        rename::mark_undefined_reads(rec, reg);
        intervals.shrink_to_uses(rec, reg, None);
    }
}

/// Lets the value that reaches an instruction stand for the one that it defines, if there are both.
fn merge_across(range: &mut LiveRange, slot: Slot) -> bool {
    let query = range.query(slot);
    query.value_defined().zip(query.value_in).map(|(defined, read)| merge_values(range, defined, read)).is_some()
}

fn has_value(interval: &Interval, lanes: LaneMask, slot: Slot) -> bool {
    if lanes == LaneMask::ALL || interval.subs.is_empty() {
        return interval.main.live_at(slot);
    }
    interval.subs.iter().any(|sub| sub.lanes.intersects(lanes) && sub.range.live_at(slot))
}
