//! Dead-def elimination, to a fixed point.

use smallvec::SmallVec;

use super::{Owner, RangeEdit, inputs_available};
use crate::analysis::{Interval, LiveRange, Slot, SubRange};
use crate::mir::{Inst, Reg, RegFlags, RegOperand, VirtReg};
use crate::passes::analyze::{Intervals, separate_components};
use crate::passes::spill::fold;
use crate::rules;
use crate::target::{Opcode, OpcodeFlags};
use crate::timeline::{Kind, Recorder};

/// The registers that wait to be shrunk, without repeats. The last is taken first.
type ToShrink = SmallVec<VirtReg, 8>;

impl RangeEdit {
    /// Erases instructions whose defs are all dead, last first, and then whatever dies with them.
    /// Registers in `being_spilled` are not separated into components.
    pub fn eliminate_dead_defs(
        &self,
        rec: &mut Recorder,
        owner: &mut dyn Owner,
        mut dead: Vec<Inst>,
        being_spilled: &[VirtReg],
    ) {
        let (mut to_shrink, mut intervals) = (ToShrink::new(), Intervals::default());
        loop {
            while let Some(inst) = dead.pop() {
                self.eliminate(rec, &mut intervals, owner, inst, &mut to_shrink);
            }
            let Some(reg) = to_shrink.pop() else { return };
            if let Some(load) = fold_as_load(rec, owner, reg) {
                dead.push(load);
                continue;
            }
            announce_shrinking(rec, owner, reg);
            if intervals.shrink_to_uses(rec, reg, Some(&mut dead)) && !being_spilled.contains(&reg) {
                separate(rec, owner, reg);
            }
        }
    }

    fn eliminate(
        &self,
        rec: &mut Recorder,
        intervals: &mut Intervals,
        owner: &mut dyn Owner,
        inst: Inst,
        to_shrink: &mut ToShrink,
    ) {
        let function = &rec.function;
        if !function.is_placed(inst) {
            return;
        }
        if function.is_bundled(inst) || function[inst].is_inline_asm() || !function.is_safe_to_move(inst, false) {
            rec.event(Kind::DEAD_DEF, inst).fact("outcome", "kept");
            return;
        }
        let slot = rec.slots().of(inst).register();
        let operands: SmallVec<RegOperand, 8> = function[inst].regs().map(|(_, operand)| operand).collect();
        let is_copy = rules::allocation(function).copy_operands(function, inst).is_some();
        let mut can_park = owner.parked().is_some() && is_original_def(rec, inst, slot);
        let mut reads_physical = false;
        let mut emptied = SmallVec::<VirtReg, 2>::new();
        let event = rec.event(Kind::DEAD_DEF, inst).nest();
        for operand in operands {
            let reg = match operand.reg {
                Reg::Virt(reg) => reg,
                Reg::Phys(reg) if operand.is_def() => {
                    intervals.remove_physical_def_at(rec, reg, slot);
                    continue;
                }
                other => {
                    reads_physical |=
                        operand.reads() && other.phys().is_some_and(|reg| !rec.function.subtarget.is_reserved(reg));
                    continue;
                }
            };
            // A widely used input, such as a base address, is not worth shrinking for one reader less.
            let is_worth_shrinking = ((operand.is_def() || is_copy) && rec.function[inst].reads_writes(reg).0)
                || (operand.reads() && (rec.uses().uses(reg).len() == 1 || is_last_read(rec, reg, operand, slot)));
            if is_worth_shrinking && !to_shrink.contains(&reg) {
                to_shrink.push(reg);
            }
            can_park &= is_worth_shrinking || !operand.reads();
            if operand.is_def() {
                if rec.interval(reg).main.live_at(slot) {
                    announce_shrinking(rec, owner, reg);
                    rec.fact("def", slot);
                }
                intervals.remove_def_at(rec, reg, slot);
                emptied.extend(Some(reg).filter(|&reg| rec.interval(reg).main.is_empty()));
            }
        }
        if can_park && rules::allocation(&rec.function).is_rematerializable(&rec.function, inst) {
            rec.fact_on(event, "outcome", "parked");
            self.park(rec, inst, slot);
            owner.parked().into_iter().for_each(|parked| parked.push(inst));
        } else if reads_physical {
            // Fixed liveness cannot be shrunk, so something must still end it here.
            rec.fact_on(event, "outcome", "reduced to a KILL");
            rec.edit_instr(inst, |instr| {
                instr.opcode = Opcode::KILL;
                instr.memory.clear();
                for index in (0..instr.operands.len()).rev() {
                    if instr.reg_at(index).and_then(RegOperand::phys).is_none() {
                        instr.remove_operand(index);
                    }
                }
            });
        } else {
            rec.fact_on(event, "outcome", "erased");
            announce_erasure(rec, owner, inst);
            rec.event(Kind::ERASE, inst).erase(inst);
        }
        for reg in emptied {
            if rec.has_interval(reg) && rec.uses().is_unused(reg) {
                to_shrink.retain(|other| *other != reg);
                self.erase_reg(rec, owner, reg);
            }
        }
        rec.end(event);
    }

    /// Makes an instruction define a stand-in that is never allocated.
    fn park(&self, rec: &mut Recorder, inst: Inst, slot: Slot) {
        let def = rec.function[inst].reg(0);
        let Reg::Virt(old) = def.reg else { return };
        let mut range = LiveRange::default();
        range.add_dead_def(slot);
        let lanes = def.sub.is_some().then(|| rec.function.target.sub_reg_lanes(def.sub));
        let subs = lanes.map(|lanes| SubRange { lanes, range: range.clone() }).into_iter().collect();
        let stand_in = self.create(rec, old, Some(Interval { main: range, subs }));
        rec.collected().pop();
        for index in 0..rec.function[inst].operands.len() {
            if rec.function[inst].operands[index].virt() == Some(old) {
                rec.set_reg(inst, index, stand_in);
            }
        }
        rec.set_flag(inst, 0, RegFlags::DEAD, true);
    }
}

fn announce_erasure(rec: &mut Recorder, owner: &mut dyn Owner, inst: Inst) {
    let event = rec.event(Kind::WILL_ERASE, inst).nest();
    owner.will_erase(rec, inst);
    rec.end(event);
}

/// Leaves the event that the shrinking itself belongs to as the newest.
fn announce_shrinking(rec: &mut Recorder, owner: &mut dyn Owner, reg: VirtReg) {
    let event = rec.event(Kind::WILL_SHRINK, reg).nest();
    owner.will_shrink(rec, reg);
    rec.end(event);
    rec.event(Kind::SHRINK, reg);
}

fn separate(rec: &mut Recorder, owner: &mut dyn Owner, reg: VirtReg) {
    rec.edit_interval(reg, |interval, _| interval.main.renumber_values());
    // An original must cover all its products, so the components of one become originals themselves.
    let original = rec.allocations[reg].original;
    let inherit = |rec: &mut Recorder, new| rec.edit_allocation(new, |allocation| allocation.original = original);
    for component in separate_components(rec, reg, inherit) {
        let event = rec.event(Kind::DID_CLONE, component).fact("source", reg).nest();
        owner.did_clone(rec, component, reg);
        rec.end(event);
    }
}

/// Whether an instruction's single def is that of a value of the input register.
fn is_original_def(rec: &Recorder, inst: Inst, slot: Slot) -> bool {
    let def = rec.function[inst].reg_at(0).filter(|def| def.is_def() && rec.function.info(inst).def_count == 1);
    def.and_then(RegOperand::virt).is_some_and(|reg| {
        let range = &rec.interval(rec.original(reg)).main;
        range.value_at(slot).is_some_and(|value| range.def(value).same_instr(slot))
    })
}

fn is_last_read(rec: &Recorder, reg: VirtReg, operand: RegOperand, slot: Slot) -> bool {
    let interval = rec.interval(reg);
    let lanes = rec.function.target.sub_reg_lanes(operand.sub);
    interval.main.query(slot).is_kill
        || interval.subs.iter().any(|sub| sub.lanes.intersects(lanes) && sub.range.query(slot).is_kill)
}

/// Folds the load that defines a register into its only reader, and returns the load, now dead.
fn fold_as_load(rec: &mut Recorder, owner: &mut dyn Owner, reg: VirtReg) -> Option<Inst> {
    let function = &rec.function;
    let load = rec.uses().unique_def(reg).filter(|&load| function.has(load, OpcodeFlags::FOLDABLE_AS_LOAD))?;
    let mut reads = rec.uses().uses(reg).iter().filter(|at| !at.get(function).is_undef());
    let reader = reads.clone().next()?.inst;
    let can_move = reads.all(|at| at.inst == reader && at.get(function).sub.is_none())
        && reader != load
        && !function.is_bundled(reader)
        && function.is_safe_to_move(load, true)
        && inputs_available(rec, load, rec.slots().of(load), rec.slots().of(reader));
    if !can_move {
        return None;
    }
    let operands: SmallVec<usize, 2> =
        function[reader].regs().filter(|(_, operand)| operand.reg == reg).map(|(index, _)| index).collect();
    let folded = rules::fold_load(function, reader, &operands, load);
    let folded = folded.map_err(|declined| fold::leave_traces(rec, reader, declined)).ok()?;
    announce_erasure(rec, owner, reader);
    rec.event(Kind::FOLD_AS_LOAD, reg).fact("load", load).fact("reader", reader);
    let inst = fold::apply(rec, reader, folded);
    rec.fact("instruction", inst);
    for def in SmallVec::<_, 2>::from(rec.uses().defs(reg)) {
        rec.set_flag(def.inst, def.index(), RegFlags::DEAD, true);
    }
    Some(load)
}
