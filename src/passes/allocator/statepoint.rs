//! The operands that a statepoint still needs after its call.

use crate::mir::{Instr, Operand, VirtReg};
use crate::rules;
use crate::target::Opcode;

/// The flag that lets the call clobber its deoptimisation operands.
const DEOPT_LIVE_IN: i64 = 2;

fn immediate(instr: &Instr, index: usize) -> Option<i64> {
    instr.operands.get(index)?.imm()
}

/// Whether the instruction is a statepoint that needs `reg` to survive its call.
pub fn reads_after_call(instr: &Instr, reg: VirtReg) -> bool {
    let Some(first) = rules::first_variable_operand(instr).filter(|_| instr.opcode == Opcode::STATEPOINT) else {
        return false;
    };
    if immediate(instr, first + 3).is_none_or(|flags| flags & DEOPT_LIVE_IN != 0) {
        return false;
    }
    let mut index = first + 6;
    for _ in 0..immediate(instr, first + 5).unwrap_or(0) {
        // An immediate introduces a direct address, an indirect one or a constant.
        index += match instr.operands.get(index) {
            None => return false,
            Some(operand) if operand.virt() == Some(reg) => return true,
            Some(Operand::Imm(0)) => 3,
            Some(Operand::Imm(1)) => 4,
            Some(Operand::Imm(_)) => 2,
            Some(_) => 1,
        };
    }
    false
}
