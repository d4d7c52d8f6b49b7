//! Rematerialisation, as far as it is the same on every target.

use super::AllocationRules;
use crate::mir::{Function, Inst, Instr, InstrFlags, Operand, Reg};
use crate::target::{OpcodeFlags, PhysReg, SubReg};

/// Whether the instruction does nothing but compute operand 0 from virtual registers and constants.
pub fn is_plainly_rematerializable(rules: &(impl AllocationRules + ?Sized), function: &Function, inst: Inst) -> bool {
    let instr = &function[inst];
    let Some(result) = instr.reg_at(0) else { return false };
    let access = rules.stack_access(function, inst);
    if access.is_some_and(|access| !access.is_store && function.frame.objects[access.slot].is_immutable) {
        return true;
    }
    let is_pinned = function.has(inst, OpcodeFlags::NOT_DUPLICABLE)
        || instr.is_inline_asm()
        || function.may_store(inst)
        || function.may_raise_fp_exception(inst)
        || function.has_side_effects(inst)
        || (function.may_load(inst) && !function.is_invariant_load(inst));
    !is_pinned
        && instr.regs().all(|(_, operand)| match operand.reg {
            Reg::None => true,
            Reg::Phys(reg) => operand.is_use() && rules.is_constant_reg(function, reg),
            Reg::Virt(_) => operand.is_use() || operand.reg == result.reg,
        })
}

/// Whether the target declares the register constant, or it is neither allocatable nor ever written.
pub fn is_constant_reg(function: &Function, reg: PhysReg) -> bool {
    let target = function.target;
    let writes = |inst: Inst| {
        let mut defs = function[inst].regs().filter(|(_, operand)| operand.is_def());
        defs.any(|(_, def)| def.phys().is_some_and(|def| target.overlap(def, reg)))
    };
    function.subtarget.is_constant(reg)
        || !(target.aliases(reg).any(|alias| function.subtarget.is_allocatable(alias))
            || function.all_insts().any(writes))
}

/// Makes the clone of an instruction define the part `sub` of `destination` in place of its operand 0.
pub fn retarget(function: &Function, mut instr: Instr, destination: Reg, sub: SubReg) -> Instr {
    let (target, old) = (function.target, instr.reg(0).reg);
    instr.flags.remove(InstrFlags::BUNDLED_WITH_PREVIOUS);
    instr.debug_number = 0;
    for operand in instr.operands.iter_mut().filter_map(Operand::reg_mut).filter(|operand| operand.reg == old) {
        let part = target.compose(sub, operand.sub);
        match destination {
            Reg::Phys(whole) => *operand = operand.with_sub(part).in_physical(target, whole),
            _ => (operand.reg, operand.sub) = (destination, part),
        }
    }
    instr
}
