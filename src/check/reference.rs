//! The code that an allocation is held against, with what only the intervals know written into it.

use crate::mir::{Function, Instr, Place, Properties, RegOperand, VirtReg};
use crate::target::{LaneMask, Opcode, SubReg};
use crate::timeline::State;

/// The code, with an `IMPLICIT_DEF` above each read of lanes that hold no value, and on each edge that brings
/// none to a merge.
///
/// An operand can only be `undef` as a whole. So once the coalescer has joined a partly undefined register with
/// another, the code alone seems to read what those lanes held last, which an allocator need not keep.
pub fn reference(state: &State) -> Function {
    let mut function = state.function.clone();
    if !state.has_liveness() {
        return function;
    }
    for (reg, lanes, place) in undefined_reads(state).chain(undefined_edges(state)) {
        let (target, class) = (function.target, function.class(reg));
        let is_within = |&sub: &SubReg| {
            lanes.contains(target.sub_reg_lanes(sub)) && target.sub_class_with_sub_reg(class, sub) == Some(class)
        };
        for sub in target.sub_reg_indexes().filter(is_within) {
            let def = RegOperand::def(reg).with_sub(sub);
            let undefined = function.instrs.push(Instr::new(Opcode::IMPLICIT_DEF, [def.into()]));
            function.place(undefined, place);
            function.properties.remove(Properties::SSA);
        }
    }
    function
}

fn undefined_reads(state: &State) -> impl Iterator<Item = (VirtReg, LaneMask, Place)> {
    let (function, target) = (&state.function, state.function.target);
    function.all_insts().filter(|&inst| !function[inst].is_debug()).flat_map(move |inst| {
        function[inst].regs().filter(|(_, operand)| operand.is_use() && operand.reads()).filter_map(move |(_, read)| {
            let reg = read.virt().filter(|&reg| !state.interval(reg).subs.is_empty())?;
            let live = state.interval(reg).lanes_live_at(state.slots().of(inst));
            let lanes = target.sub_reg_lanes(read.sub) & target.class(function.class(reg)).lanes & !live;
            lanes.any().then(|| (reg, lanes, function.before(function.bundle_start(inst))))
        })
    })
}

fn undefined_edges(state: &State) -> impl Iterator<Item = (VirtReg, LaneMask, Place)> {
    let (function, slots) = (&state.function, state.slots());
    let subs = function.virt_regs.keys().flat_map(|reg| state.interval(reg).subs.iter().map(move |sub| (reg, sub)));
    subs.flat_map(move |(reg, sub)| {
        let merges = sub.range.values().filter(|(_, def)| def.is_block());
        let sources = merges.flat_map(move |(_, def)| &function[slots.block_of(def)].predecessors);
        sources.filter_map(move |&block| {
            let (place, end) = (function.first_terminator(block), slots.block_end(block));
            let from = place.before.map_or(end.just_before(), |terminator| slots.of(terminator));
            (!sub.range.overlaps(from, end)).then_some((reg, sub.lanes, place))
        })
    })
}
