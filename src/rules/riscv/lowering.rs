//! What lowering asks of RISC-V.

use super::RiscV;
use crate::mir::{Block, Function, Inst, Instr, Operand, RegFlags, RegOperand};
use crate::rules::lowering::{build, renamed_opposite};
use crate::rules::{LoweringRules, Replacement};

impl LoweringRules for RiscV {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        build(function, "PseudoBR", [Operand::Block(to)])
    }

    fn reverse(&self, function: &Function, condition: &Instr) -> Option<Instr> {
        renamed_opposite(function, condition, &[["BEQ", "BNE"], ["BLT", "BGE"], ["BLTU", "BGEU"]])
    }

    /// A widening vector operation need not overwrite its wide source if the tail may hold anything.
    fn three_address(&self, function: &Function, inst: Inst) -> Option<Replacement> {
        let instr = &function[inst];
        let name = function.opcode_name(instr).strip_suffix("_TIED")?;
        let (explicit, implicit) = instr.operands.split_at_checked(function.info(inst).operands.len())?;
        let (def, policy) = (instr.reg_at(0)?, explicit.last()?.imm()?);
        let untied = |mut operand: Operand| {
            operand.reg_mut().into_iter().for_each(|operand| operand.set_tied_to(None));
            operand
        };
        let passed_through = RegOperand::new(def.reg, RegFlags::UNDEF).into();
        let operands = [def.into(), passed_through].into_iter().chain(explicit[1..].iter().copied());
        let mut untied = build(function, name, operands.map(untied)).filter(|_| policy & 1 == 1)?;
        untied.operands.truncate(explicit.len() + 1);
        untied.operands.extend(implicit);
        untied.flags = instr.flags;
        Some(Replacement { instrs: vec![untied], ..Replacement::default() })
    }
}
