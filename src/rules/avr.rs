//! The rules of AVR.

use super::lowering::{build, renamed_opposite};
use super::{AllocationRules, Join, LoweringRules};
use crate::analysis::{Liveness, UseLists};
use crate::mir::{Block, Function, Instr, Operand};

pub struct Avr;

const OPPOSITE_BRANCHES: &[[&str; 2]] =
    &[["BREQk", "BRNEk"], ["BRSHk", "BRLOk"], ["BRGEk", "BRLTk"], ["BRMIk", "BRPLk"]];

impl LoweringRules for Avr {
    fn jump(&self, function: &Function, to: Block) -> Option<Instr> {
        build(function, "RJMPk", [Operand::Block(to)])
    }

    fn reverse(&self, function: &Function, condition: &Instr) -> Option<Instr> {
        renamed_opposite(function, condition, OPPOSITE_BRANCHES)
    }

    /// Only Z is free to take a displacement, so ranges that need one are kept short.
    fn should_coalesce(&self, function: &Function, _: &UseLists, _: &Liveness, join: &Join) -> bool {
        function.target.class_name(join.joined_class) != "ptrdispregs"
    }
}

impl AllocationRules for Avr {}
