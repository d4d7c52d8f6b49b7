//! The rules of Hexagon.

use super::lowering::{build, renamed_opposite};
use super::{AllocationRules, LoweringRules};
use crate::mir::{Block, Function, Instr, Operand};

pub struct Hexagon;

const OPPOSITE_BRANCHES: &[[&str; 2]] = &[
    ["J2_jumpt", "J2_jumpf"],
    ["J2_jumptpt", "J2_jumpfpt"],
    ["J2_jumptnew", "J2_jumpfnew"],
    ["J2_jumptnewpt", "J2_jumpfnewpt"],
];

impl LoweringRules for Hexagon {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        build(function, "J2_jump", [Operand::Block(to)])
    }

    fn reverse(&self, function: &Function, condition: &Instr) -> Option<Instr> {
        renamed_opposite(function, condition, OPPOSITE_BRANCHES)
    }
}

impl AllocationRules for Hexagon {}
