//! PHI elimination: each PHI becomes a copy into a temporary in every predecessor, and a copy out of it.

mod copies;
mod edges;
mod last_uses;
mod live_sets;
mod prune;

use super::analyze::drop_liveness;
use crate::mir::{Block, Function, Inst, Instr, Properties, RegOperand};
use crate::timeline::{Failure, Recorder};
use live_sets::LiveSets;

pub fn run(rec: &mut Recorder) -> Result<(), Failure> {
    drop_liveness(rec);
    refuse_malformed_phis(rec)?;
    prune::remove_unreachable_blocks(rec);
    prune::forward_single_inputs(rec);
    let mut live = LiveSets::compute(&rec.function, rec.uses());
    last_uses::mark(rec, &live);
    rec.set_property(Properties::SSA, false);
    edges::split_critical_edges(rec, &mut live);
    copies::lower_phis(rec, &live);
    rec.set_property(Properties::NO_PHIS, true);
    Ok(())
}

fn refuse_malformed_phis(rec: &Recorder) -> Result<(), Failure> {
    let function = &rec.function;
    for &block in &function.layout {
        for phi in function.insts(block).filter(|&inst| function[inst].is_phi()) {
            let instr = &function[phi];
            let fault = if function.previous(phi).is_some_and(|above| !function[above].is_phi()) {
                "is not at the top of its block"
            } else if instr.operands.len() != 1 + 2 * inputs(instr).count()
                || instr.operands[0].virt().is_none()
                || inputs(instr).any(|input| input.value.virt().is_none())
            {
                "is not a virtual register, then pairs of a virtual register and a block"
            } else {
                continue;
            };
            return Err(Failure::new(format!("`{}` in {} {fault}", function.show(phi), function.show(block))));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Input {
    /// Of the value among the PHI's operands. The block comes next.
    index: usize,
    value: RegOperand,
    from: Block,
}

fn inputs(phi: &Instr) -> impl DoubleEndedIterator<Item = Input> {
    (1..phi.operands.len()).step_by(2).filter_map(|index| {
        Some(Input { index, value: phi.reg_at(index)?, from: phi.operands.get(index + 1)?.block()? })
    })
}

fn phis(function: &Function, block: Block) -> impl Iterator<Item = Inst> {
    function.insts(block).take_while(|&inst| function[inst].is_phi())
}
