//! The structural verifier: what must be true of a function before any pass can trust it.

use super::{definitions, operands};
use crate::analysis::Marks;
use crate::mir::{Block, Function, Inst, Operand, Properties, RegFlags};
use crate::target::Opcode;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub block: Option<Block>,
    pub inst: Option<Inst>,
    pub message: String,
}

impl Fault {
    pub(super) fn at(function: &Function, inst: Inst, message: String) -> Self {
        Self { block: Some(function.block_of(inst)), inst: Some(inst), message }
    }

    /// The message with its block and instruction, on one line.
    pub fn describe(&self, function: &Function) -> String {
        match (self.block, self.inst) {
            (_, Some(inst)) => format!("{}: {}", quote(function, inst), self.message),
            (Some(block), None) => format!("{}: {}", function.show(block), self.message),
            (None, None) => self.message.clone(),
        }
    }
}

/// An instruction and its block, without what only makes the line long.
pub(super) fn quote(function: &Function, inst: Inst) -> String {
    let instr = function[inst].abridged(RegFlags::RENAMABLE);
    format!("`{}` in {}", function.show(&instr), function.show(function.block_of(inst)))
}

/// Every fault, block by block, and then the registers that are read before they are written.
pub fn structure(function: &Function) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut marks = Marks::default();
    for (position, &block) in function.layout.iter().enumerate() {
        check_edges(function, block, function.layout.get(position + 1).copied(), &mut marks, &mut faults);
        check_order(function, block, &mut faults);
        for inst in function.insts(block) {
            let fault = operands::fault(function, inst).or_else(|| phi_fault(function, inst, &mut marks));
            faults.extend(fault.map(|message| Fault::at(function, inst, message)));
        }
    }
    // A name that the description lacks hides what it defines.
    if faults.is_empty() && !function.has_unknown_names() {
        definitions::check(function, &mut faults);
    }
    faults
}

fn check_edges(
    function: &Function,
    block: Block,
    next: Option<Block>,
    marks: &mut Marks<Block>,
    faults: &mut Vec<Fault>,
) {
    let mut report = |message| faults.push(Fault { block: Some(block), inst: None, message });
    let terminator = function.first_terminator(block).before;
    marks.clear();
    for &successor in &function[block].successors {
        let is_abnormal = function[successor].is_landing_pad || function[successor].is_asm_goto_target;
        if !marks.insert(successor) {
            report(format!("{} is listed twice as a successor", function.show(successor)));
        } else if terminator.is_none() && Some(successor) != next && !is_abnormal && !names(function, block, successor)
        {
            report(format!("{} is a successor, but nothing branches or falls through to it", function.show(successor)));
        }
    }
    for inst in std::iter::successors(terminator, |&inst| function.next(inst)).filter(|&inst| function.is_branch(inst))
    {
        if let Some(target) = function[inst].operands.iter().filter_map(Operand::block).find(|&to| !marks.contains(to))
        {
            let message =
                format!("it branches to {}, which is not among the block's successors", function.show(target));
            faults.push(Fault::at(function, inst, message));
        }
    }
}

fn names(function: &Function, block: Block, other: Block) -> bool {
    function.insts(block).any(|inst| function[inst].operands.contains(&Operand::Block(other)))
}

/// PHIs come first and terminators last.
pub(super) fn check_order(function: &Function, block: Block, faults: &mut Vec<Fault>) {
    let (mut past_phis, mut past_terminator) = (false, false);
    for inst in function.insts(block).filter(|&inst| !function[inst].is_bundled_with_previous()) {
        let (instr, is_terminator) = (&function[inst], function.is_terminator(inst));
        let message = if instr.is_phi() && past_phis {
            "a PHI must come before every other instruction of its block"
        } else if instr.is_phi() && function.properties.contains(Properties::NO_PHIS) {
            "the function says `noPhis: true`"
        } else if past_terminator && !is_terminator && !instr.is_debug() && instr.opcode != Opcode::UNKNOWN {
            "only terminators may follow a terminator"
        } else {
            ""
        };
        if !message.is_empty() {
            faults.push(Fault::at(function, inst, message.into()));
        }
        past_phis |= !instr.is_phi();
        past_terminator |= is_terminator && !function.info(inst).has(crate::target::OpcodeFlags::PRE_ISEL);
    }
}

fn phi_fault(function: &Function, inst: Inst, marks: &mut Marks<Block>) -> Option<String> {
    if !function[inst].is_phi() {
        return None;
    }
    let predecessors = &function[function.block_of(inst)].predecessors;
    let sources = || function[inst].operands.iter().filter_map(Operand::block);
    marks.clear();
    predecessors.iter().for_each(|&block| _ = marks.insert(block));
    if let Some(stranger) = sources().find(|&block| !marks.contains(block)) {
        return Some(format!("{} is not a predecessor of this block", function.show(stranger)));
    }
    marks.clear();
    sources().for_each(|block| _ = marks.insert(block));
    let missed = predecessors.iter().find(|&&block| !marks.contains(block))?;
    Some(format!("it has no value for the predecessor {}", function.show(*missed)))
}
