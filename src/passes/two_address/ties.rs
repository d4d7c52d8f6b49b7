//! Making each tied source name the register of its def.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Tie;
use super::avoid::Obstacles;
use super::commute::is_free;
use super::trail::Trail;
use crate::mir::{Function, Inst, Instr, Reg, RegFlags, RegOperand};
use crate::target::{Opcode, SubReg};
use crate::timeline::{Failure, Kind, Recorder};

pub type Ties = SmallVec<Tie, 2>;

/// The ties that need a value moved. An undefined source is renamed on the spot.
pub fn unsatisfied(rec: &mut Recorder, inst: Inst) -> Result<Ties, Failure> {
    let tied = rec.function[inst].regs().filter(|(_, operand)| operand.is_use());
    let all: Ties = tied.filter_map(|(source, operand)| Some(Tie { def: operand.tied_to()?, source })).collect();
    let mut ties = Ties::new();
    for tie in all {
        let (def, source) = (rec.function[inst].reg(tie.def), rec.function[inst].reg(tie.source));
        // A vector instruction may have `$noreg` for a source that it does not need.
        if def.reg == source.reg || source.reg == Reg::None {
            continue;
        }
        if source.is_undef() && def.sub.is_none() {
            rec.event(Kind::TIE, def.reg).fact("instruction", inst).fact("source", source.reg);
            rec.fact("reason", "the source is undefined");
            narrow_def(rec, def, source.with_sub(SubReg::NONE));
            read_whole(rec, inst, tie.source, def.reg);
        } else if source.virt().is_some() && def.sub.is_none() {
            ties.push(tie);
        } else {
            let code = rec.function.show(inst);
            return Err(Failure::new(format!(
                "`{code}` ties different registers, of which one is physical or partial"
            )));
        }
    }
    Ok(ties)
}

pub fn satisfy(rec: &mut Recorder, trail: &mut Trail, inst: Inst, ties: &[Tie], obstacles: &Obstacles) {
    for source in copy_order(&rec.function[inst], ties) {
        let group: Ties = ties.iter().copied().filter(|tie| tie.regs(&rec.function[inst]).1 == source).collect();
        match group[..] {
            [tie] if rec.function[inst].opcode == Opcode::STATEPOINT && merge(rec, inst, tie) => {}
            _ => copy_source(rec, trail, inst, source, &group, obstacles),
        }
    }
}

/// A copy can only go before a whole bundle, so only the ties on its header can be satisfied.
pub fn refuse_ties_inside_bundle(function: &Function, first: Inst) -> Result<(), Failure> {
    let is_unsatisfied =
        |instr: &Instr| instr.regs().any(|(_, it)| it.tied_to().is_some_and(|to| instr.reg(to).reg != it.reg));
    function.bundle(first).skip(1).find(|&member| is_unsatisfied(&function[member])).map_or(Ok(()), |member| {
        Err(Failure::new(format!("`{}` is inside a bundle and has a tie that its header lacks", function.show(member))))
    })
}

/// The distinct sources, in the order in which LLVM copies them: by their places in a small table that is
/// indexed by register number.
fn copy_order(instr: &Instr, ties: &[Tie]) -> SmallVec<Reg, 2> {
    let mut sources = SmallVec::<Reg, 2>::new();
    for (_, source) in ties.iter().map(|tie| tie.regs(instr)) {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    if sources.len() < 2 {
        return sources;
    }
    let size = if sources.len() == 2 { 4 } else { (2 * sources.len()).next_power_of_two().max(64) };
    let mut table = vec![None; size];
    for source in sources {
        let home = source.virt().map_or(0, |reg| 37 * reg.index());
        let mut places = (0..size).map(|step| (home + step * (step + 1) / 2) % size);
        places.find(|&place| table[place].is_none()).into_iter().for_each(|free| table[free] = Some(source));
    }
    table.into_iter().flatten().collect()
}

/// A statepoint relocates a pointer in place, so one that ends there can simply live on as the result.
fn merge(rec: &mut Recorder, inst: Inst, tie: Tie) -> bool {
    let function = &rec.function;
    let (Reg::Virt(def), Reg::Virt(source)) = tie.regs(&function[inst]) else { return false };
    let class = function.target.common_sub_class(function.class(source), function.class(def));
    let Some(class) = class.filter(|_| function[inst].kills(source.into())) else { return false };
    rec.event(Kind::TIE, def).fact("instruction", inst).fact("source", source);
    rec.fact("reason", "the source ends here, so it can become the result").set_class(source, class);
    rec.set_killed(inst, source.into(), false);
    rec.rename(def, source);
    true
}

/// Copies one source to each def that it is tied to.
fn copy_source(rec: &mut Recorder, trail: &mut Trail, inst: Inst, source: Reg, ties: &[Tie], obstacles: &Obstacles) {
    let is_killed = rec.function[inst].kills(source);
    let is_free = is_free(rec, inst, source, |_| true);
    let mut last = None;
    for tie in ties {
        let (def, read) = (rec.function[inst].reg(tie.def), rec.function[inst].reg(tie.source));
        let value = RegOperand::read(source).with_sub(read.sub);
        let copy = Instr::copy(RegOperand::def(def.reg), value).with_debug_location(rec.function[inst].debug_location);
        rec.event(Kind::TIED_COPY, def.reg).fact("instruction", inst).fact("source", source);
        let copy = rec.insert(rec.function.before(inst), copy);
        rec.fact("copy", copy);
        if !is_free {
            rec.fact("reason", if is_killed { "is a copy of a register that lives on" } else { "lives on" });
            obstacles.iter().for_each(|&(way, obstacle)| _ = rec.fact(way, obstacle));
        }
        trail.recount(&[copy, inst]);
        narrow_def(rec, def, read);
        read_whole(rec, inst, tie.source, def.reg);
        last = Some((copy, def.reg, read.sub));
    }
    let Some((copy, def, part)) = last else { return };

    // Other reads can take the copy too, unless it is overwritten before they happen.
    let is_clobbered_early = ties.iter().any(|tie| rec.function[inst].reg(tie.def).is_early_clobber());
    let mut is_still_read = false;
    for member in rec.function.bundle(inst).collect::<SmallVec<_, 4>>() {
        for index in 0..rec.function[member].operands.len() {
            let Some(operand) = rec.function[member].reg_at(index).filter(|it| it.reg == source) else { continue };
            if member != inst {
                rec.edit_operand(member, index, |operand| {
                    (operand.reg, operand.flags) = (def, operand.flags - RegFlags::KILL)
                });
            } else if operand.is_use() && operand.sub == part && !is_clobbered_early && !operand.is_tied() {
                read_whole(rec, inst, index, def);
            } else {
                is_still_read = true;
            }
        }
    }
    if is_killed {
        rec.set_killed(if is_still_read { inst } else { copy }, source, true);
        if !is_still_read {
            trail.set_origin(def, source);
        }
    }
}

/// The def takes the source's place as an operand, so it must be of a class that the source could be.
fn narrow_def(rec: &mut Recorder, def: RegOperand, source: RegOperand) {
    if let (Some(def), Some(source), SubReg::NONE) = (def.virt(), source.virt(), source.sub) {
        rec.constrain_class(def, rec.function.class(source));
    }
}

fn read_whole(rec: &mut Recorder, inst: Inst, index: usize, reg: Reg) {
    rec.edit_operand(inst, index, |operand| {
        (operand.reg, operand.sub) = (reg, SubReg::NONE);
        operand.flags.remove(RegFlags::KILL);
    });
}
