//! The rules of Arm, Thumb-1 and Thumb-2.

use super::branches::plain_branches;
use super::lowering::{build, commute_as_described, swapped};
use super::{AllocationRules, Branches, LoweringRules, is_plainly_rematerializable};
use crate::mir::{Block, Function, Inst, Instr, Operand, Reg, RegOperand};
use crate::target::OpcodeFlags;

pub struct Arm;

/// The condition code of an instruction that is not predicated.
const ALWAYS: i64 = 14;

impl LoweringRules for Arm {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        let has = |feature| function.subtarget.has_feature(feature);
        if !has("thumb-mode") {
            return build(function, "B", [Operand::Block(to)]);
        }
        let operands = [Operand::Block(to), Operand::Imm(ALWAYS), RegOperand::read(Reg::None).into()];
        build(function, if has("thumb2") { "t2B" } else { "tB" }, operands)
    }

    /// The branches of hardware loops come in sets that must stay as they are.
    fn branches(&self, function: &Function, block: Block) -> Option<Branches> {
        plain_branches(function, block, |name| matches!(name, "Bcc" | "tBcc" | "t2Bcc"))
    }

    fn reverse(&self, _: &Function, condition: &Instr) -> Option<Instr> {
        with_opposite_condition(condition.clone(), 1)
    }

    fn is_unspillable_terminator(&self, function: &Function, inst: Inst) -> bool {
        let name = function.opcode_name(&function[inst]);
        matches!(name, "t2LoopEndDec" | "t2DoLoopStartTP" | "t2WhileLoopStartLR" | "t2WhileLoopStartTP")
    }

    fn commute(&self, function: &Function, instr: &Instr, a: usize, b: usize) -> Option<Instr> {
        match function.opcode_name(instr) {
            "MOVCCr" | "t2MOVCCr" if (a.min(b), a.max(b)) == (1, 2) => {
                with_opposite_condition(swapped(instr, a, b)?, 3)
            }
            _ => commute_as_described(function, instr, a, b),
        }
    }
}

impl AllocationRules for Arm {
    fn move_source(&self, function: &Function, inst: Inst) -> Option<usize> {
        let instr = &function[inst];
        let is_move = function.info(inst).has(OpcodeFlags::MOVE_REG)
            && (function.opcode_name(instr) != "VORRq" || instr.reg_at(1)?.reg == instr.reg_at(2)?.reg);
        is_move.then_some(1)
    }

    fn can_recompute(&self, function: &Function, inst: Inst) -> bool {
        let instr = &function[inst];
        match function.opcode_name(instr) {
            // Each has a label of its own in the constant pool, which a clone would define twice.
            "tLDRpci_pic" | "t2LDRpci_pic" => false,
            name if name.starts_with("MVE_VCTP") && instr.operands.get(2) == Some(&Operand::Imm(0)) => true,
            _ => is_plainly_rematerializable(self, function, inst),
        }
    }
}

/// Condition codes come in pairs that differ in their lowest bit.
fn with_opposite_condition(mut instr: Instr, operand: usize) -> Option<Instr> {
    let code = instr.operands.get(operand)?.imm().filter(|&code| code < ALWAYS)?;
    instr.operands[operand] = Operand::Imm(code ^ 1);
    Some(instr)
}
