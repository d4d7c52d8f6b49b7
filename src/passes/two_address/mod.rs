//! Two-address lowering: a def that is tied to a source comes to name the same register.
//!
//! That takes a copy, unless the instruction can be commuted, moved, converted or unfolded so that the
//! source dies in it.

mod avoid;
mod commute;
mod expand;
mod reschedule;
mod ties;
mod trail;

use super::analyze::drop_liveness;
use crate::mir::{Inst, Instr, Properties, Reg};
use crate::target::Opcode;
use crate::timeline::{Failure, Recorder};
use avoid::{Obstacles, Outcome};
use trail::Trail;

pub fn run(rec: &mut Recorder) -> Result<(), Failure> {
    drop_liveness(rec);
    rec.set_property(Properties::SSA, false);
    rec.set_property(Properties::TIES_REWRITTEN, true);
    let mut trail = Trail::default();
    for block in rec.function.layout.clone() {
        trail.enter(block);
        let mut next = rec.function.first(block);
        while let Some(inst) = next {
            next = lower(rec, &mut trail, inst)?;
        }
    }
    Ok(())
}

/// Lowers one instruction or bundle, and returns the one to go on with.
fn lower(rec: &mut Recorder, trail: &mut Trail, mut inst: Inst) -> Result<Option<Inst>, Failure> {
    let next = rec.function.after(inst).before;
    if rec.function[inst].is_debug() {
        return Ok(next);
    }
    if rec.function[inst].opcode == Opcode::REG_SEQUENCE {
        inst = expand::reg_sequence(rec, inst)?;
    }
    trail.pass(rec, inst);
    let ties = ties::unsatisfied(rec, inst)?;
    let mut obstacles = Obstacles::default();
    if let [tie] = ties[..]
        && !rec.function.properties.contains(Properties::OPT_NONE)
    {
        match avoid::avoid_copy(rec, trail, inst, tie, &mut obstacles) {
            Outcome::StillTied(replacement) => inst = replacement,
            Outcome::ResumeAt(resume) => {
                trail.forget_clobbered(&rec.function, inst);
                return Ok(resume);
            }
        }
    }
    ties::satisfy(rec, trail, inst, &ties, &obstacles);
    ties::refuse_ties_inside_bundle(&rec.function, inst)?;
    if rec.function[inst].opcode == Opcode::INSERT_SUBREG {
        expand::insert_subreg(rec, inst)?;
    }
    trail.forget_clobbered(&rec.function, inst);
    Ok(next)
}

/// The operand indices of a def and the source that must share its register.
#[derive(Clone, Copy)]
struct Tie {
    def: usize,
    source: usize,
}

impl Tie {
    /// The def's register, then the source's.
    fn regs(self, instr: &Instr) -> (Reg, Reg) {
        (instr.reg(self.def).reg, instr.reg(self.source).reg)
    }
}

/// The def to which an instruction ties a read of `reg`.
fn tied_def(instr: &Instr, reg: Reg) -> Option<Reg> {
    let mut reads = instr.regs().filter(|(_, operand)| operand.is_use() && operand.reg == reg);
    reads.find_map(|(_, operand)| Some(instr.reg(operand.tied_to()?).reg))
}

/// The destination and the source of an instruction that the coalescer may make vanish.
fn copied(instr: &Instr) -> Option<(Reg, Reg)> {
    let source = if instr.opcode == Opcode::INSERT_SUBREG { 2 } else { instr.copied_index()? };
    Some((instr.reg_at(0)?.reg, instr.reg_at(source)?.reg))
}
