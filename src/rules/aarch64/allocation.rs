//! What allocation asks of AArch64.

use super::{AArch64, immediates};
use crate::mir::{Function, Inst, Reg, RegFlags, RegOperand, StackSlot};
use crate::rules::{AllocationRules, Declined, FoldResult, Folded, reload, spill};
use crate::target::{OpcodeFlags, RegClass};

impl AllocationRules for AArch64 {
    fn move_source(&self, function: &Function, inst: Inst) -> Option<usize> {
        let instr = &function[inst];
        let is_unshifted = || instr.operands.get(3).is_some_and(|shift| shift.imm() == Some(0));
        // A 32-bit move that also defines the upper half is an extension.
        let is_whole =
            || instr.regs().all(|(index, operand)| operand.is_use() || (index == 0 && operand.sub.is_none()));
        let is_move = match function.opcode_name(instr) {
            "ORRWrr" => is_whole(),
            "ORRWrs" => is_unshifted() && is_whole(),
            "ORRXrs" => is_unshifted(),
            _ => false,
        };
        (is_move && matches!(phys_name(function, instr.reg_at(1)?), "wzr" | "xzr")).then_some(2)
    }

    fn is_cheap_as_move(&self, function: &Function, inst: Inst) -> bool {
        let immediate = |index: usize| function[inst].operands.get(index).and_then(|operand| operand.imm());
        match function.opcode_name(&function[inst]) {
            "ADDWrs" | "ADDXrs" | "SUBWrs" | "SUBXrs" => {
                immediate(3).is_some_and(|shift| shift <= 4) && function.subtarget.has_feature("alu-lsl-fast")
            }
            "MOVi32imm" => true,
            "MOVi64imm" => immediate(1).is_some_and(|value| immediates::takes_two_instructions(value as u64)),
            _ => function.info(inst).has(OpcodeFlags::CHEAP_AS_A_MOVE),
        }
    }

    fn fold_slot(&self, function: &Function, inst: Inst, operands: &[usize], slot: StackSlot) -> FoldResult {
        let instr = &function[inst];
        let (true, &[index @ (0 | 1)]) = (instr.is_copy(), operands) else {
            return Err(Declined::because("only copies have a memory form"));
        };
        let (spilled, other) = (instr.reg(index), instr.reg(1 - index));
        let immovable = Declined::because("the other register cannot be loaded or stored");
        match phys_name(function, other) {
            "nzcv" => Err(immovable),
            "sp" => {
                Err(Declined { narrowing: spilled.virt().zip(function.target.class_by_name("gpr64")), ..immovable })
            }
            _ if instr.is_full_copy() => fold_full_copy(function, other, slot).ok_or(immovable),
            _ => fold_widening_copy(function, spilled, other, slot).ok_or(Declined::SUB_REGISTER),
        }
    }
}

/// The access is in the class of the other side, so that even a copy between banks folds.
fn fold_full_copy(function: &Function, other: RegOperand, slot: StackSlot) -> Option<Folded> {
    let class = class_of(function, other.reg)?;
    if other.is_def() {
        reload(function, other.reg, slot, class)
    } else {
        spill(function, other.reg, other.is_kill(), slot, class)
    }
}

/// A copy into the low part of a register whose other lanes are undefined.
fn fold_widening_copy(function: &Function, spilled: RegOperand, other: RegOperand, slot: StackSlot) -> Option<Folded> {
    let target = function.target;
    let general = target.class_by_name("gpr64")?;
    if spilled.is_def() {
        let clears = spilled.is_undef()
            && phys_name(function, other) == "wzr"
            && target.class(class_of(function, spilled.reg)?).bits == 64;
        return spill(function, target.reg_by_name("xzr").filter(|_| clears)?.into(), other.is_kill(), slot, general);
    }
    let part = match target.sub_reg_name(other.sub) {
        _ if spilled.sub.is_some() || !other.is_undef() => return None,
        "sub_32" if target.has_sub_class_eq(general, class_of(function, other.reg)?) => "gpr32",
        "ssub" => "fpr32",
        "dsub" => "fpr64",
        _ => return None,
    };
    let mut load = reload(function, other.reg, slot, target.class_by_name(part)?)?;
    load.instr.operands[0] = RegOperand::new(other.reg, RegFlags::DEF | RegFlags::UNDEF).with_sub(other.sub).into();
    Some(load)
}

fn class_of(function: &Function, reg: Reg) -> Option<RegClass> {
    reg.virt().map(|reg| function.class(reg)).or_else(|| function.target.minimal_class(reg.phys()?))
}

/// Empty unless the register is physical.
fn phys_name(function: &Function, operand: RegOperand) -> &str {
    operand.phys().map_or("", |reg| function.target.reg_name(reg))
}
