//! The rewriter, which puts each assigned physical register in the place of its virtual one.
//!
//! Registers without an assignment stay, for an allocator that runs later on other classes.

mod copies;
mod lanes;
mod live_ins;
mod whole_regs;

use std::cell::OnceCell;

use smallvec::SmallVec;

use self::whole_regs::WholeRegs;
use super::allocator::Matrix;
use super::analyze::ensure_liveness;
use crate::analysis::{Liveness, Slot};
use crate::mir::{Inst, Properties, Reg, RegFlags, RegOperand, VirtReg};
use crate::target::{PhysReg, SubReg};
use crate::timeline::{Change, Failure, Kind, Recorder, State};

pub fn run(rec: &mut Recorder) -> Result<(), Failure> {
    ensure_liveness(rec);
    live_ins::list(rec);
    let is_last = rec.function.virt_regs.keys().all(|reg| rec.assigned(reg).is_some() || rec.uses().is_unused(reg));
    if is_last {
        rec.forget_uses();
    }
    let rewriter = Rewriter { is_last, matrix: OnceCell::new() };
    for position in 0..rec.function.layout.len() {
        let mut next = rec.function.first(rec.function.layout[position]);
        while let Some(inst) = next {
            next = rec.function.next(inst);
            rewriter.rewrite(rec, inst)?;
            copies::tidy(rec, inst)?;
        }
    }
    rec.set_property(Properties::SSA, false);
    if is_last {
        rec.set_property(Properties::NO_VIRT_REGS, true);
        rec.apply(Change::LiveIns(rec.function.live_ins.iter().map(|&(reg, _)| (reg, None)).collect()));
    } else {
        // What was assigned is fixed now, and the next allocator must keep clear of it.
        let fixed = Liveness::compute(&rec.function, rec.uses());
        rec.set_liveness(fixed);
    }
    Ok(())
}

struct Rewriter {
    /// No virtual register will be left.
    is_last: bool,
    matrix: OnceCell<Matrix>,
}

impl Rewriter {
    fn rewrite(&self, rec: &mut Recorder, inst: Inst) -> Result<(), Failure> {
        let instr = &rec.function[inst];
        let mut changed = SmallVec::<(usize, RegOperand), 8>::new();
        let mut wholes = WholeRegs::default();
        for (index, operand) in instr.regs() {
            let new = match operand.reg {
                Reg::Virt(reg) => match rec.assigned(reg) {
                    Some(whole) => self.assigned_operand(rec, inst, index, reg, whole, &mut wholes)?,
                    None if self.is_last => RegOperand::new(Reg::None, operand.flags),
                    None => continue,
                },
                // An assigned range may now carry on the value that ended here.
                Reg::Phys(reg) if operand.is_kill() && rec.function.subtarget.is_allocatable(reg) => {
                    operand.with_flag(RegFlags::KILL, false)
                }
                _ => continue,
            };
            changed.push((index, new));
        }
        if changed.is_empty() {
            return Ok(());
        }
        rec.event(Kind::REWRITE, inst);
        for &(index, operand) in &changed {
            match self.is_last {
                true => rec.apply(Change::Operand(inst, index as u32, operand.into())),
                false => rec.set_operand(inst, index, operand.into()),
            }
        }
        if !wholes.is_empty() {
            let target = rec.function.target;
            rec.edit_instr(inst, |instr| wholes.add_to(instr, target));
        }
        Ok(())
    }

    fn assigned_operand(
        &self,
        state: &State,
        inst: Inst,
        index: usize,
        reg: VirtReg,
        whole: PhysReg,
        wholes: &mut WholeRegs,
    ) -> Result<RegOperand, Failure> {
        let (function, instr) = (&state.function, &state.function[inst]);
        let mut operand = instr.reg(index);
        let part = function.target.sub_reg(whole, operand.sub).ok_or_else(|| {
            let (name, index) = (function.show(reg), function.target.sub_reg_name(operand.sub));
            Failure::new(format!("{name} is in {}, which has no part {index}", function.show(whole)))
        })?;
        if !instr.is_debug() {
            let slot = state.slots().of(inst);
            if operand.is_use() {
                operand.flags.set(RegFlags::KILL, is_kill(state, inst, index, reg, whole));
            }
            if operand.sub.is_some() && function.subtarget.tracks_lanes_of(function.class(reg)) {
                if operand.is_use() && !lanes::reads_any(state, reg, operand, slot) {
                    operand.flags |= RegFlags::UNDEF;
                } else if operand.is_def() && operand.is_undef() && !operand.is_dead() {
                    wholes.defined.extend(lanes::merged_later(state, &self.matrix, inst, operand, reg, whole));
                }
            } else if operand.sub.is_some() {
                let is_overwritten =
                    operand.is_def() && (operand.reads() || is_fixed_across(state, whole, slot, slot.dead()));
                wholes.note(whole, operand, is_overwritten || (operand.reads() && operand.is_kill()));
            }
            if operand.sub.is_some() && operand.is_def() {
                operand.flags.remove(RegFlags::UNDEF | RegFlags::INTERNAL);
            }
            operand.flags |= RegFlags::RENAMABLE;
        }
        (operand.reg, operand.sub) = (part.into(), SubReg::NONE);
        Ok(operand)
    }
}

/// Whether this is the first read of a value that ends here, in a register that is then free.
fn is_kill(state: &State, inst: Inst, index: usize, reg: VirtReg, whole: PhysReg) -> bool {
    let (instr, slot) = (&state.function[inst], state.slots().of(inst));
    let Some(end) = state.interval(reg).main.segment_at(slot).map(|segment| segment.end) else { return false };
    let is_read = |operand: RegOperand| operand.reg == reg && operand.is_use() && !operand.is_undef();
    end.same_instr(slot)
        && !instr.is_bundled_with_previous()
        && instr.regs().find(|&(_, operand)| is_read(operand)).is_some_and(|(first, _)| first == index)
        && !is_fixed_across(state, whole, end.just_before(), end)
        && (!state.function.subtarget.tracks_lanes() || lanes::ends_whole(state, instr, reg, end))
}

/// Whether some part of the register holds a value of a physical operand at both points.
fn is_fixed_across(state: &State, reg: PhysReg, from: Slot, to: Slot) -> bool {
    state.function.target.units(reg).iter().any(|&unit| {
        let spans = &state.live.fixed[unit];
        let span = spans.get(spans.partition_point(|span| span.end <= to));
        span.is_some_and(|span| span.start <= from)
    })
}
