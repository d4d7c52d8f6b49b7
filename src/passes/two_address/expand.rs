//! Instructions that build a register from parts become copies into those parts.

use crate::mir::{Function, Inst, Instr, Operand, RegFlags, RegOperand};
use crate::target::{Opcode, SubReg};
use crate::timeline::{Failure, Kind, Recorder};

/// Returns the first instruction of the expansion.
pub fn reg_sequence(rec: &mut Recorder, inst: Inst) -> Result<Inst, Failure> {
    let function = &rec.function;
    let (def, location) = (whole(function, inst)?, function[inst].debug_location);
    let indices = (1..function[inst].operands.len()).step_by(2);
    let mut pieces = indices.map(|index| piece(function, inst, index)).collect::<Result<Vec<_>, _>>()?;
    pieces.retain(|(source, _)| !source.is_undef());
    rec.event(Kind::EXPAND, def.reg).fact("instruction", inst);
    let mut first = None;
    for (position, &(source, part)) in pieces.iter().enumerate() {
        let is_killed = pieces.iter().any(|(other, _)| other.reg == source.reg && other.is_kill());
        let is_last = pieces[position + 1..].iter().all(|(later, _)| later.reg != source.reg);
        let def = RegOperand::def(def.reg).with_sub(part).with_flag(RegFlags::UNDEF, position == 0);
        let copy = Instr::copy(def, source.with_flag(RegFlags::KILL, is_killed && is_last));
        let copy = rec.insert(rec.function.before(inst), copy.with_debug_location(location));
        rec.fact("copy", copy);
        first = first.or(Some(copy));
    }
    let Some(first) = first else {
        return Ok(rec.replace(inst, Instr::new(Opcode::IMPLICIT_DEF, [def.into()]).with_debug_location(location)));
    };
    rec.erase(inst);
    Ok(first)
}

/// The tie must be satisfied already, so that only the new part is left to write.
pub fn insert_subreg(rec: &mut Recorder, inst: Inst) -> Result<(), Failure> {
    let function = &rec.function;
    let (def, (source, part)) = (whole(function, inst)?, piece(function, inst, 2)?);
    let is_base_undefined = function[inst].reg_at(1).is_none_or(RegOperand::is_undef);
    let mut def = def.with_sub(part).with_flag(RegFlags::UNDEF, is_base_undefined);
    def.set_tied_to(None);
    rec.event(Kind::EXPAND, def.reg).fact("instruction", inst).edit_instr(inst, |instr| {
        instr.opcode = Opcode::COPY;
        instr.operands.splice(..4, [def.into(), source.into()]);
    });
    rec.fact("copy", inst);
    Ok(())
}

fn whole(function: &Function, inst: Inst) -> Result<RegOperand, Failure> {
    function[inst].reg_at(0).filter(|def| def.is_def() && def.virt().is_some()).ok_or_else(|| malformed(function, inst))
}

/// The register at `index`, and the part of the result that the next operand says it becomes.
fn piece(function: &Function, inst: Inst, index: usize) -> Result<(RegOperand, SubReg), Failure> {
    let part = match function[inst].operands.get(index + 1) {
        Some(&Operand::SubRegIndex(part)) => Some(part),
        Some(&Operand::Imm(number)) => function.target.sub_reg_indexes().find(|part| i64::from(part.0) == number),
        _ => None,
    };
    function[inst].reg_at(index).zip(part).ok_or_else(|| malformed(function, inst))
}

fn malformed(function: &Function, inst: Inst) -> Failure {
    let code = function.show(inst);
    Failure::new(format!("`{code}` does not build a virtual register from registers and sub-register indices"))
}
