//! The code that an allocation is held against, with what only the intervals know written into it.

use crate::mir::{Function, Inst, Instr, Properties, RegOperand};
use crate::target::{Opcode, SubReg};
use crate::timeline::State;

/// The code, with an `IMPLICIT_DEF` above each read of lanes that hold no value.
///
/// An operand can only be `undef` as a whole. So once the coalescer has joined a partly undefined register with
/// another, the code alone seems to read what those lanes held last, which an allocator need not keep.
pub fn reference(state: &State) -> Function {
    let mut function = state.function.clone();
    for inst in state.function.all_insts().filter(|&inst| state.has_liveness() && !state.function[inst].is_debug()) {
        for (_, read) in state.function[inst].regs().filter(|(_, operand)| operand.is_use() && operand.reads()) {
            for sub in undefined_parts(state, inst, read) {
                let def = RegOperand::def(read.reg).with_sub(sub);
                let undefined = function.instrs.push(Instr::new(Opcode::IMPLICIT_DEF, [def.into()]));
                function.place(undefined, function.before(function.bundle_start(inst)));
                function.properties.remove(Properties::SSA);
            }
        }
    }
    function
}

fn undefined_parts(state: &State, inst: Inst, read: RegOperand) -> Vec<SubReg> {
    let Some(reg) = read.virt().filter(|&reg| state.has_interval(reg) && !state.interval(reg).subs.is_empty()) else {
        return Vec::new();
    };
    let (target, class) = (state.function.target, state.function.class(reg));
    let live = state.interval(reg).lanes_live_at(state.slots().of(inst));
    let undefined = target.sub_reg_lanes(read.sub) & target.class(class).lanes & !live;
    let is_undefined = |&sub: &SubReg| {
        undefined.contains(target.sub_reg_lanes(sub)) && target.sub_class_with_sub_reg(class, sub) == Some(class)
    };
    target.sub_reg_indexes().filter(is_undefined).collect()
}
