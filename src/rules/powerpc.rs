//! The rules of PowerPC.

use super::lowering::{build, commute_as_described, renamed_opposite, swapped};
use super::{AllocationRules, LoweringRules, is_plainly_rematerializable};
use crate::mir::{Block, Function, Inst, Instr, Operand};

pub struct PowerPc;

const OPPOSITE_BRANCHES: &[[&str; 2]] = &[["BC", "BCn"], ["BDNZ", "BDZ"], ["BDNZ8", "BDZ8"]];

/// Bits of a `BCC` predicate: whether it branches on a set bit, whether it has a hint, and the hint.
const ON_SET: i64 = 8;
const HAS_HINT: i64 = 2;
const LIKELY: i64 = 1;

impl LoweringRules for PowerPc {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        build(function, "B", [Operand::Block(to)])
    }

    fn reverse(&self, function: &Function, condition: &Instr) -> Option<Instr> {
        if function.opcode_name(condition) != "BCC" {
            return renamed_opposite(function, condition, OPPOSITE_BRANCHES);
        }
        let predicate = condition.operands.first()?.imm()?;
        let mut reversed = condition.clone();
        reversed.operands[0] = Operand::Imm(predicate ^ ON_SET ^ if predicate & HAS_HINT != 0 { LIKELY } else { 0 });
        Some(reversed)
    }

    /// Inserting unrotated bits under a mask is inserting the other source under the opposite mask.
    fn commute(&self, function: &Function, instr: &Instr, a: usize, b: usize) -> Option<Instr> {
        match (function.opcode_name(instr), instr.operands.get(3..6)) {
            ("RLWIMI" | "RLWIMI_rec", Some(&[Operand::Imm(0), Operand::Imm(begin), Operand::Imm(end)])) => {
                let is_full = (end + 1) & 31 == begin;
                let mut result = swapped(instr, a, b).filter(|_| (a.min(b), a.max(b)) == (1, 2) && !is_full)?;
                result.operands[4] = Operand::Imm((end + 1) & 31);
                result.operands[5] = Operand::Imm((begin - 1) & 31);
                Some(result)
            }
            _ => commute_as_described(function, instr, a, b),
        }
    }
}

impl AllocationRules for PowerPc {
    /// These make constants, although they name the TOC pointer or are marked as loads.
    fn can_recompute(&self, function: &Function, inst: Inst) -> bool {
        let name = function.opcode_name(&function[inst]);
        let constants = ["ADDIStocHA", "ADDItocL", "LOAD_STACK_GUARD", "PPCLdFixedAddr", "XXSPLTI", "XXSETACCZ"];
        matches!(name, "LI" | "LI8" | "LIS" | "LIS8" | "PLI" | "PLI8" | "CRSET" | "CRUNSET")
            || constants.iter().any(|constant| name.starts_with(constant))
            || is_plainly_rematerializable(self, function, inst)
    }
}
