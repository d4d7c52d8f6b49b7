//! What lowering asks of AArch64.

use super::AArch64;
use crate::analysis::{Liveness, OperandRef, UseLists};
use crate::mir::{Block, Function, Instr, Operand};
use crate::rules::lowering::{build, renamed_opposite};
use crate::rules::{Join, LoweringRules};

impl LoweringRules for AArch64 {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        build(function, "B", [Operand::Block(to)])
    }

    fn reverse(&self, function: &Function, condition: &Instr) -> Option<Instr> {
        if function.opcode_name(condition) == "Bcc" {
            let mut reversed = condition.clone();
            reversed.operands[0] = Operand::Imm(condition.operands[0].imm()? ^ 1);
            return Some(reversed);
        }
        let opposites = [["CBZW", "CBNZW"], ["CBZX", "CBNZX"], ["TBZW", "TBNZW"], ["TBZX", "TBNZX"]];
        renamed_opposite(function, condition, &opposites)
    }

    fn should_coalesce(&self, function: &Function, uses: &UseLists, _: &Liveness, join: &Join) -> bool {
        let (target, copy) = (function.target, &function[join.copy]);
        if !copy.is_copy() {
            return true;
        }
        let (destination, source) = (copy.reg(0), copy.reg(1));
        // A copy of one low half to another is there to clear the high half.
        let is_wide = matches!(target.class_name(join.destination_class), "gpr64" | "gpr64common");
        if is_wide && destination.sub.is_some() && source.sub.is_some() {
            return false;
        }
        // The length of a scalable vector changes with the streaming mode, which these barriers mark.
        let is_scalable = |class| target.class_by_name("zpr").is_some_and(|zpr| target.has_sub_class_eq(zpr, class));
        let has_barrier = |operands: &[OperandRef]| {
            operands.iter().any(|it| function.opcode_name(&function[it.inst]).starts_with("COALESCER_BARRIER"))
        };
        join.source_index == join.destination_index
            || !(is_scalable(join.source_class) || is_scalable(join.destination_class))
            || !(source.virt().is_some_and(|reg| has_barrier(uses.defs(reg)))
                || destination.virt().is_some_and(|reg| has_barrier(uses.uses(reg))))
    }
}
