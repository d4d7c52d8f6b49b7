//! Whether every register is written before it is read.

use cranelift_entity::EntityRef;

use super::Fault;
use crate::mir::{Block, Function, Inst, Properties, Reg, RegOperand, VirtReg};

/// A read that needs its register's value at the start of `block`, or at the end for a PHI's input.
struct Demand {
    reg: VirtReg,
    block: Block,
    at_end: bool,
    inst: Inst,
}

/// A register, and a block that defines it.
type Def = (VirtReg, Block);

pub(super) fn check(function: &Function, faults: &mut Vec<Fault>) {
    let (demands, defs) = scan_virtual(function, faults);
    check_paths(function, &demands, &defs, faults);
    if function.properties.contains(Properties::TRACKS_LIVENESS) {
        check_physical(function, faults);
    }
}

/// The reads that no def in their own block serves, and the blocks that define each register.
fn scan_virtual(function: &Function, faults: &mut Vec<Fault>) -> (Vec<Demand>, Vec<Def>) {
    let is_ssa = function.properties.contains(Properties::SSA);
    let mut last_def: Vec<Option<Block>> = vec![None; function.virt_regs.len()];
    let (mut demands, mut defs) = (Vec::new(), Vec::new());
    for &block in &function.layout {
        for inst in function.insts(block).filter(|&inst| !function[inst].is_debug()) {
            let instr = &function[inst];
            let virtuals = || instr.regs().filter_map(|(index, operand)| Some((index, operand, operand.virt()?)));
            for (index, _, reg) in virtuals().filter(|(_, operand, _)| operand.reads()) {
                match instr.operands.get(index + 1).and_then(|source| source.block()).filter(|_| instr.is_phi()) {
                    Some(block) => demands.push(Demand { reg, block, at_end: true, inst }),
                    None if last_def[reg.index()] == Some(block) => {}
                    None => demands.push(Demand { reg, block, at_end: false, inst }),
                }
            }
            for (_, _, reg) in virtuals().filter(|(_, operand, _)| operand.is_def()) {
                let earlier = last_def[reg.index()].replace(block);
                if earlier != Some(block) {
                    defs.push((reg, block));
                }
                if earlier.is_some() && is_ssa {
                    let message =
                        format!("{} is defined a second time, but the function says `isSSA: true`", function.show(reg));
                    faults.push(Fault::at(function, inst, message));
                }
            }
        }
    }
    demands.retain(|demand| {
        let is_defined = last_def[demand.reg.index()].is_some();
        if !is_defined {
            let message = format!("{} is read, but nothing defines it", function.show(demand.reg));
            faults.push(Fault::at(function, demand.inst, message));
        }
        is_defined
    });
    (demands, defs)
}

/// Floods "not yet defined" from the entry, for a word's worth of registers at a time.
fn check_paths(function: &Function, demands: &[Demand], defs: &[Def], faults: &mut Vec<Fault>) {
    const BATCH: usize = u128::BITS as usize;
    let Some(&entry) = function.layout.first() else { return };
    let mut numbers: Vec<Option<usize>> = vec![None; function.virt_regs.len()];
    let mut batches: Vec<(Vec<&Demand>, Vec<Def>)> = Vec::new();
    let mut count = 0;
    for demand in demands {
        let number = *numbers[demand.reg.index()].get_or_insert(count);
        count = count.max(number + 1);
        batches.resize_with(count.div_ceil(BATCH), Default::default);
        batches[number / BATCH].0.push(demand);
    }
    for &(reg, block) in defs {
        if let Some(number) = numbers[reg.index()] {
            batches[number / BATCH].1.push((reg, block));
        }
    }

    let bit = |reg: VirtReg| numbers[reg.index()].map_or(0, |number| 1u128 << (number % BATCH));
    for (demands, defs) in batches {
        let [mut defined, mut undefined_on_entry] = [(); 2].map(|()| vec![0u128; function.blocks.len()]);
        defs.iter().for_each(|&(reg, block)| defined[block.index()] |= bit(reg));
        undefined_on_entry[entry.index()] = u128::MAX;
        let mut pending = std::collections::VecDeque::from([entry]);
        while let Some(block) = pending.pop_front() {
            let leaving = undefined_on_entry[block.index()] & !defined[block.index()];
            for &successor in &function[block].successors {
                if leaving & !undefined_on_entry[successor.index()] != 0 {
                    undefined_on_entry[successor.index()] |= leaving;
                    pending.push_back(successor);
                }
            }
        }
        for &Demand { reg, block, at_end, inst } in demands {
            let served = if at_end { defined[block.index()] } else { 0 };
            if undefined_on_entry[block.index()] & !served & bit(reg) != 0 {
                let message =
                    format!("{} is read, but some path from the entry does not define it", function.show(reg));
                faults.push(Fault::at(function, inst, message));
            }
        }
    }
}

/// A physical register must be a live-in of the block or be written earlier in it, at least in part.
fn check_physical(function: &Function, faults: &mut Vec<Fault>) {
    let (target, subtarget) = (function.target, &function.subtarget);
    let mut live_in: Vec<Option<Block>> = vec![None; target.unit_count()];
    for &block in &function.layout {
        for &(reg, _) in &function[block].live_ins {
            target.units(reg).iter().for_each(|unit| live_in[unit.index()] = Some(block));
        }
        for inst in function.insts(block).filter(|&inst| !function[inst].is_debug()) {
            for (_, operand) in function[inst].regs().filter(|(_, operand)| operand.reads()) {
                if let Reg::Phys(reg) = operand.reg
                    && !target.units(reg).iter().any(|unit| live_in[unit.index()] == Some(block))
                    && subtarget.is_allocatable(reg)
                    // Once the frame is laid out, these hold the caller's values throughout.
                    && !subtarget.aliases_callee_saved(reg)
                {
                    let message = format!(
                        "{} is read, but is neither defined above nor among the block's `liveins`",
                        function.show(reg)
                    );
                    faults.push(Fault::at(function, inst, message));
                }
            }
            let defs = function[inst].regs().map(|(_, operand)| operand).filter(|operand| operand.is_def());
            for reg in defs.filter_map(RegOperand::phys) {
                target.units(reg).iter().for_each(|unit| live_in[unit.index()] = Some(block));
            }
        }
    }
}
