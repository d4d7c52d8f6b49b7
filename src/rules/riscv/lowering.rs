//! What lowering asks of RISC-V.

use super::RiscV;
use crate::mir::{Block, Function, Inst, Instr, Operand, RegFlags, RegOperand};
use crate::rules::lowering::{build, commute_as_described, renamed, renamed_opposite, swapped};
use crate::rules::{LoweringRules, Replacement};

/// Vector multiply-adds that overwrite the addend, each with the one that overwrites a factor instead.
const MULTIPLY_ADDS: [[&str; 2]; 6] = [
    ["PseudoVMACC", "PseudoVMADD"],
    ["PseudoVNMSAC", "PseudoVNMSUB"],
    ["PseudoVFMACC", "PseudoVFMADD"],
    ["PseudoVFMSAC", "PseudoVFMSUB"],
    ["PseudoVFNMACC", "PseudoVFNMADD"],
    ["PseudoVFNMSAC", "PseudoVFNMSUB"],
];

impl LoweringRules for RiscV {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        build(function, "PseudoBR", [Operand::Block(to)])
    }

    fn reverse(&self, function: &Function, condition: &Instr) -> Option<Instr> {
        renamed_opposite(function, condition, &[["BEQ", "BNE"], ["BLT", "BGE"], ["BLTU", "BGEU"]])
    }

    fn commute(&self, function: &Function, instr: &Instr, a: usize, b: usize) -> Option<Instr> {
        let (operation, form) = function.opcode_name(instr).split_once('_').unwrap_or_default();
        let names = MULTIPLY_ADDS.as_flattened();
        let Some(position) = names.iter().position(|&name| name == operation) else {
            return commute_as_described(function, instr, a, b);
        };
        if form.ends_with("_MASK") || !is_tail_agnostic(function, instr) {
            return None;
        }
        match (a.min(b), a.max(b)) {
            (1, 3) => renamed(function, &swapped(instr, a, b)?, &format!("{}_{form}", names[position ^ 1])),
            (1, 2) if position % 2 == 1 && form.starts_with("VV") => swapped(instr, a, b),
            _ => None,
        }
    }

    /// A widening vector operation need not overwrite its wide source if the tail may hold anything.
    fn three_address(&self, function: &Function, inst: Inst) -> Option<Replacement> {
        let instr = &function[inst];
        let name = function.opcode_name(instr).strip_suffix("_TIED")?;
        let (explicit, implicit) = instr.operands.split_at_checked(function.info(inst).operands.len())?;
        let def = instr.reg_at(0).filter(|_| is_tail_agnostic(function, instr))?;
        let untied = |mut operand: Operand| {
            operand.reg_mut().into_iter().for_each(|operand| operand.set_tied_to(None));
            operand
        };
        let passed_through = RegOperand::new(def.reg, RegFlags::UNDEF).into();
        let operands = [def.into(), passed_through].into_iter().chain(explicit[1..].iter().copied());
        let mut untied = build(function, name, operands.map(untied))?;
        untied.operands.truncate(explicit.len() + 1);
        untied.operands.extend(implicit);
        untied.flags = instr.flags;
        Some(Replacement { instrs: vec![untied], ..Replacement::default() })
    }
}

/// Whether the policy, a vector instruction's last explicit operand, lets the elements past its length change.
fn is_tail_agnostic(function: &Function, instr: &Instr) -> bool {
    let last = function.target.opcode(instr.opcode).operands.len().checked_sub(1);
    last.and_then(|last| instr.operands.get(last)?.imm()).is_some_and(|policy| policy & 1 == 1)
}
