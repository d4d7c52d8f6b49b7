//! Branch rules that several targets have in common.

use super::{Branches, Generic, LoweringRules};
use crate::mir::{Block, Function};

/// How a block ends, unless it has a conditional branch whose opcode is not plain.
pub(super) fn plain_branches(function: &Function, block: Block, is_plain: fn(&str) -> bool) -> Option<Branches> {
    let branches = Generic.branches(function, block)?;
    let condition = branches.conditional.as_ref().map(|(instr, _)| function.opcode_name(instr));
    condition.is_none_or(is_plain).then_some(branches)
}
