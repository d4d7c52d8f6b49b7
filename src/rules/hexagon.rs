//! The rules of Hexagon.

use super::branches::{opposite, plain_branches};
use super::lowering::build;
use super::{AllocationRules, Branches, LoweringRules};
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

    /// A hardware loop goes where its set-up says, so aiming its end elsewhere would change nothing.
    fn branches(&self, function: &Function, block: Block) -> Option<Branches> {
        plain_branches(function, block, |name| !name.starts_with("ENDLOOP"))
    }

    fn reverse(&self, function: &Function, condition: &Instr) -> Option<Instr> {
        opposite(function, condition, OPPOSITE_BRANCHES)
    }
}

impl AllocationRules for Hexagon {}
