//! Folding into the instructions that only describe where their operands are: stack maps and inline assembly.

use super::{AllocationRules, Declined, FoldResult, Folded};
use crate::mir::{AsmEffects, Function, Inst, Instr, Operand, StackSlot};
use crate::target::Opcode;

/// The marker of a stack map location that is given as size, base and offset.
const INDIRECT_LOCATION: i64 = 1;
/// The flag word of an assembly operand: the kind `mem` with the constraint `m`.
const MEMORY_GROUP: i64 = 6 | 4 << 16;

/// Where the operands begin that a stack map, patchpoint or statepoint records and does not pass on.
pub fn first_variable_operand(instr: &Instr) -> Option<usize> {
    let (fixed, argument_count) = match instr.opcode {
        Opcode::STACKMAP => return Some(2),
        Opcode::PATCHPOINT => (5, 3),
        Opcode::STATEPOINT => (4, 2),
        _ => return None,
    };
    let defs = def_count(instr);
    Some(defs + fixed + usize::try_from(instr.operands.get(defs + argument_count)?.imm()?).ok()?)
}

fn def_count(instr: &Instr) -> usize {
    let is_result = |operand: &&Operand| operand.reg().is_some_and(|reg| reg.is_def() && !reg.is_implicit());
    instr.operands.iter().take_while(is_result).count()
}

pub(super) fn fold_stack_map(function: &Function, inst: Inst, operands: &[usize], slot: StackSlot) -> FoldResult {
    let mut instr = function[inst].clone();
    let foldable_defs = if instr.opcode == Opcode::STATEPOINT { def_count(&instr) } else { 0 };
    let variable = first_variable_operand(&instr).ok_or(Declined::NO_MEMORY_FORM)?;
    if operands.iter().any(|index| (foldable_defs..variable).contains(index)) {
        return Err(Declined::because("the call needs the operand in a register"));
    }
    for &index in operands.iter().rev() {
        let operand = instr.reg(index);
        if index < foldable_defs {
            instr.remove_operand(index);
            continue;
        }
        let whole = operand.virt().map_or(0, |reg| function.subtarget.spill_size(function.class(reg)));
        let part = function.target.sub_reg_size(operand.sub).zip(function.target.sub_reg_offset(operand.sub));
        let (size, offset) = match part {
            _ if operand.sub.is_none() => (whole, 0),
            Some((size, offset)) if size % 8 == 0 && offset % 8 == 0 => (size / 8, offset / 8),
            _ => return Err(Declined::SUB_REGISTER),
        };
        let (size, offset) = (Operand::Imm(size.into()), Operand::Imm(offset.into()));
        splice(&mut instr, index, &[Operand::Imm(INDIRECT_LOCATION), size, Operand::Stack(slot), offset]);
    }
    Ok(Folded::new(instr))
}

pub(super) fn fold_inline_asm(
    rules: &dyn AllocationRules,
    function: &Function,
    inst: Inst,
    operands: &[usize],
    slot: StackSlot,
) -> FoldResult {
    let mut instr = function[inst].clone();
    let &[index] = operands else { return Err(Declined::SEVERAL_OPERANDS) };
    let allows_memory = instr.asm_group_of(index).is_some_and(|group| group.may_be_folded());
    let address = rules.slot_address(slot).filter(|_| allows_memory);
    let address = address.ok_or(Declined::because("the constraint asks for a register"))?;
    let operand = instr.reg(index);
    let mut effects = if operand.is_def() { AsmEffects::MAY_STORE } else { AsmEffects::MAY_LOAD };
    for index in operand.tied_to().into_iter().chain([index]) {
        splice(&mut instr, index, &address);
        instr.operands[index - 1] = Operand::Imm(MEMORY_GROUP | (address.len() as i64) << 3);
    }
    if operand.is_tied() {
        effects |= AsmEffects::MAY_LOAD;
    }
    instr.operands[1] = Operand::Imm(instr.operands[1].imm().unwrap_or(0) | i64::from(effects.bits()));
    Ok(Folded::new(instr))
}

/// Puts several operands in the place of one, which loses its tie. The other ties are kept.
fn splice(instr: &mut Instr, index: usize, new: &[Operand]) {
    instr.remove_operand(index);
    for operand in instr.operands.iter_mut().filter_map(Operand::reg_mut) {
        operand.set_tied_to(operand.tied_to().map(|other| if other >= index { other + new.len() } else { other }));
    }
    instr.operands.splice(index..index, new.iter().copied());
}
