//! Branch rules that several targets have in common.

use super::lowering::renamed;
use super::{Branches, Generic, LoweringRules};
use crate::mir::{Block, Function, Instr};

/// How a block ends, unless it has a conditional branch whose opcode is not plain.
pub(super) fn plain_branches(function: &Function, block: Block, is_plain: fn(&str) -> bool) -> Option<Branches> {
    let branches = Generic.branches(function, block)?;
    let condition = branches.conditional.as_ref().map(|(instr, _)| function.opcode_name(instr));
    condition.is_none_or(is_plain).then_some(branches)
}

/// The same branch with the other opcode of its pair.
pub(super) fn opposite(function: &Function, condition: &Instr, pairs: &[[&str; 2]]) -> Option<Instr> {
    let name = function.opcode_name(condition);
    let pair = pairs.iter().find(|pair| pair.contains(&name))?;
    renamed(function, condition, pair[usize::from(pair[0] == name)])
}
