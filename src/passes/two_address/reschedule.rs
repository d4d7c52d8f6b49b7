//! Swapping a tied instruction and the last reader of its source, so that the source ends at the tie.

use std::iter::successors;

use smallvec::SmallVec;

use super::trail::Trail;
use super::{Tie, tied_def};
use crate::mir::{Function, Inst, Reg, RegOperand};
use crate::timeline::{Kind, Recorder};

/// How far below a tied instruction the last reader of its source may be.
const REACH: usize = 11;

const DEPENDENT: &str = "an instruction in between depends on the one to move, or would have a range lengthened";

type Regs = SmallVec<Reg, 6>;

/// Moves the instruction, with the copies of its result that follow it, below the last reader of its source.
/// Returns the first instruction that it passed.
pub fn sink(rec: &mut Recorder, trail: &mut Trail, inst: Inst, tie: Tie) -> Result<Inst, &'static str> {
    let function = &rec.function;
    let (def, source) = tie.regs(&function[inst]);
    if function.is_bundled(inst) || !function.is_safe_to_move(inst, true) {
        return Err("it cannot be moved");
    }
    if function.info(inst).latency > 1 {
        return Err("its result would come too late");
    }
    let mut moved = Footprint::of(function, inst, source);
    let mut last_moved = inst;
    for copy in below(function, inst) {
        if !function[copy].is_copy() || !overlaps(function, &moved.defs, function[copy].reg(1).reg) {
            break;
        }
        moved.defs.push(function[copy].reg(0).reg);
        last_moved = copy;
    }
    let (passed, reader) = way_to_last_reader(function, below(function, last_moved), source)?;
    for other in passed.iter().copied().chain([reader]) {
        let conflicts = |operand: RegOperand| {
            let reg = operand.reg;
            let is_in = |regs| overlaps(function, regs, reg);
            if operand.is_def() {
                is_in(&moved.reads) || (!operand.is_dead() && is_in(&moved.defs))
            } else {
                let ends_a_read = function[other].kills(reg) && is_in(&moved.reads);
                is_in(&moved.defs) || (reg != source && (ends_a_read || is_in(&moved.kills)))
            }
        };
        if operands(function, other).any(conflicts) {
            return Err(DEPENDENT);
        }
    }

    let end = function.next(last_moved);
    let group: Vec<Inst> = successors(Some(inst), |&it| function.next(it)).take_while(|&it| Some(it) != end).collect();
    let place = function.after(reader);
    rec.event(Kind::SINK, def).fact("instruction", inst).fact("source", source).fact("reader", reader);
    group.into_iter().for_each(|member| rec.move_to(member, place));
    hand_over_kill(rec, trail, source, reader, inst);
    Ok(passed.first().copied().unwrap_or(reader))
}

/// Moves the last reader of the source above the instruction, and returns that reader.
pub fn hoist(rec: &mut Recorder, trail: &mut Trail, inst: Inst, tie: Tie) -> Result<Inst, &'static str> {
    let function = &rec.function;
    let (def, source) = tie.regs(&function[inst]);
    if is_fence(function, inst) {
        return Err("nothing can be moved across it");
    }
    let (passed, reader) = way_to_last_reader(function, below(function, inst), source)?;
    if !function.is_safe_to_move(reader, true) {
        return Err("the last reader cannot be moved");
    }
    let mut moved = Footprint::of(function, reader, source);
    let is_lasting = |def: &RegOperand| def.is_def() && (!def.is_dead() || def.virt().is_some());
    let lasting_defs: Regs = operands(function, reader).filter(is_lasting).map(|def| def.reg).collect();
    for other in [inst].into_iter().chain(passed) {
        let conflicts = |operand: RegOperand| {
            let is_in = |regs| overlaps(function, regs, operand.reg);
            if operand.is_def() {
                is_in(&moved.reads) || is_in(&lasting_defs)
            } else {
                is_in(&moved.defs) || is_in(&moved.kills)
            }
        };
        if operands(function, other).any(conflicts) {
            return Err(DEPENDENT);
        }
        // Below another def of the register, its readers no longer see what the moved instruction writes.
        moved.defs.retain(|reg| !operands(function, other).any(|operand| operand.is_def() && operand.reg == *reg));
    }
    if moved.reads.iter().any(|&reg| comes_too_late(rec, trail, reg, inst)) {
        return Err("an operand of the last reader would not be ready");
    }

    rec.event(Kind::HOIST, def).fact("instruction", inst).fact("source", source).fact("reader", reader);
    rec.move_to(reader, rec.function.before(inst));
    hand_over_kill(rec, trail, source, reader, inst);
    Ok(reader)
}

/// The registers that a moved instruction touches.
struct Footprint {
    reads: Regs,
    defs: Regs,
    /// Without the tied source.
    kills: Regs,
}

impl Footprint {
    fn of(function: &Function, inst: Inst, source: Reg) -> Self {
        let regs =
            |keep: &dyn Fn(&RegOperand) -> bool| operands(function, inst).filter(keep).map(|it| it.reg).collect();
        Self {
            reads: regs(&|operand| operand.is_use()),
            defs: regs(&|operand| operand.is_def()),
            kills: regs(&|operand| operand.is_kill() && operand.reg != source),
        }
    }
}

/// The instructions up to the next reader of `source`, and that reader, if it is the last and near enough.
fn way_to_last_reader(
    function: &Function,
    way: impl Iterator<Item = Inst>,
    source: Reg,
) -> Result<(SmallVec<Inst, REACH>, Inst), &'static str> {
    let mut passed = SmallVec::new();
    for other in way.take(REACH) {
        let instr = &function[other];
        if is_fence(function, other) {
            return Err("a call, a branch or a side effect comes before the source's last reader is passed");
        } else if !instr.regs().any(|(_, operand)| operand.reg == source && operand.is_use()) {
            passed.push(other);
        } else if !instr.kills(source) {
            return Err("the source's next reader is not its last");
        } else if instr.is_copy_like() || tied_def(instr, source).is_some() {
            return Err("the source's last reader copies or ties it too");
        } else {
            return Ok((passed, other));
        }
    }
    Err("the source's last reader is not near enough in this block")
}

/// Whether the block computes `reg` so shortly before `inst`, or after it, that a reader there would wait.
fn comes_too_late(rec: &Recorder, trail: &Trail, reg: Reg, inst: Inst) -> bool {
    let (function, block) = (&rec.function, rec.function.block_of(inst));
    let is_late = |def: Inst| {
        let distance = trail.position(inst).zip(trail.position(def)).map(|(here, there)| here - there);
        !function[def].is_copy_like() && distance.is_none_or(|distance| distance < function.info(def).latency)
    };
    match reg {
        Reg::Virt(reg) => {
            rec.uses().defs(reg).iter().any(|def| function.block_of(def.inst) == block && is_late(def.inst))
        }
        _ => {
            function.insts(block).any(|it| operands(function, it).any(|it| it.is_def() && it.reg == reg) && is_late(it))
        }
    }
}

fn hand_over_kill(rec: &mut Recorder, trail: &mut Trail, source: Reg, reader: Inst, inst: Inst) {
    rec.set_killed(reader, source, false);
    rec.set_killed(inst, source, true);
    trail.uncount(inst);
}

fn is_fence(function: &Function, inst: Inst) -> bool {
    function.has_side_effects(inst)
        || function.is_call(inst)
        || function.is_branch(inst)
        || function.is_terminator(inst)
        || function.is_bundled(inst)
}

fn below(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    successors(function.next(inst), |&inst| function.next(inst)).filter(|&inst| !function[inst].is_debug())
}

fn operands(function: &Function, inst: Inst) -> impl Iterator<Item = RegOperand> {
    function[inst].regs().map(|(_, operand)| operand).filter(|operand| operand.reg != Reg::None)
}

fn overlaps(function: &Function, regs: &Regs, reg: Reg) -> bool {
    regs.iter().any(|&other| match (other, reg) {
        (Reg::Phys(other), Reg::Phys(reg)) => function.target.overlap(other, reg),
        _ => other == reg,
    })
}
