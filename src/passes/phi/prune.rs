//! Removing what PHI elimination need not look at: unreachable blocks, and PHIs without a choice.

use cranelift_entity::EntitySet;

use super::{Input, inputs, phis};
use crate::mir::{Block, Inst, Instr, Operand, Place};
use crate::timeline::{Change, Kind, Recorder};

pub fn remove_unreachable_blocks(rec: &mut Recorder) {
    let mut reached = EntitySet::<Block>::new();
    let mut stack: Vec<Block> = rec.function.layout.first().copied().into_iter().collect();
    while let Some(block) = stack.pop() {
        if reached.insert(block) {
            stack.extend(&rec.function[block].successors);
        }
    }
    let unreached: Vec<Block> = rec.function.layout.iter().copied().filter(|&block| !reached.contains(block)).collect();
    for block in unreached {
        rec.event(Kind::REMOVE_BLOCK, block);
        remove_block(rec, block);
    }
}

fn remove_block(rec: &mut Recorder, block: Block) {
    for successor in rec.function[block].successors.clone() {
        rec.remove_predecessor(successor, block);
        for phi in phis(&rec.function, successor).collect::<Vec<_>>() {
            rec.edit_instr(phi, |instr| {
                while let Some(at) = instr.operands.iter().position(|operand| *operand == Operand::Block(block)) {
                    instr.operands.drain(at - 1..=at);
                }
            });
        }
    }
    while let Some(inst) = rec.function.last(block) {
        rec.erase(inst);
    }
    rec.edit_block(block, |data| (data.successors, data.probabilities) = Default::default());
    let without = |blocks: &[Block]| blocks.iter().copied().filter(|&other| other != block).collect();
    for table in 0..rec.function.jump_tables.len() {
        if rec.function.jump_tables[table].contains(&block) {
            rec.apply(Change::JumpTable(table as u32, without(&rec.function.jump_tables[table])));
        }
    }
    rec.apply(Change::Layout(without(&rec.function.layout)));
}

pub fn forward_single_inputs(rec: &mut Recorder) {
    let function = &rec.function;
    let all = function.layout.iter().flat_map(|&block| phis(function, block));
    for phi in all.filter(|&phi| function[phi].operands.len() == 3).collect::<Vec<_>>() {
        let input = inputs(&rec.function[phi]).next();
        input.into_iter().for_each(|input| forward(rec, phi, input));
    }
}

fn forward(rec: &mut Recorder, phi: Inst, Input { value, .. }: Input) {
    let def = rec.function[phi].reg(0);
    let (Some(result), Some(input)) = (def.virt(), value.virt()) else { return };
    rec.event(Kind::FORWARD_PHI, result).fact("input", input);
    let obstacle = if value.sub.is_some() {
        Some("only a part of it is read")
    } else if rec.constrain_class(input, rec.function.class(result)).is_none() {
        Some("their classes have no register in common")
    } else {
        value.is_undef().then_some("it is undefined")
    };
    if let Some(reason) = obstacle {
        let block = rec.function.block_of(phi);
        let before = rec.function.insts(block).find(|&inst| !rec.function[inst].is_phi());
        let copy = Instr::copy(def, value).with_debug_location(rec.function[phi].debug_location);
        let copy = rec.insert(Place { block, before }, copy);
        rec.fact("reason", reason).fact("copy", copy).erase(phi);
    } else {
        rec.erase(phi);
        rec.rename(result, input);
    }
}
