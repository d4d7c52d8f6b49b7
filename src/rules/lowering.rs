//! What PHI elimination, two-address lowering and the coalescer ask of a target.

use std::iter::successors;

use crate::analysis::{Liveness, UseLists};
use crate::mir::{Block, Function, Inst, Instr, Operand, Place, RegFlags, RegOperand, VirtReg};
use crate::target::{Opcode, OpcodeFlags, RegClass, SubReg};

/// How a block ends. With neither part, it runs on into the next one.
#[derive(Clone, Debug, Default)]
pub struct Branches {
    /// A branch that stands for the condition, and where it leads.
    pub conditional: Option<(Instr, Block)>,
    pub jump: Option<Block>,
}

/// Instructions to stand in for one, and the registers that they need.
#[derive(Debug, Default)]
pub struct Replacement {
    pub instrs: Vec<Instr>,
    /// The classes of the registers to create, in order. The instructions already name them.
    pub new_regs: Vec<RegClass>,
    pub narrowed: Vec<(VirtReg, RegClass)>,
}

impl Replacement {
    /// The register that the pass will create for this class.
    pub(super) fn new_reg(&mut self, function: &Function, class: RegClass) -> VirtReg {
        self.new_regs.push(class);
        VirtReg::from_u32((function.virt_regs.len() + self.new_regs.len() - 1) as u32)
    }
}

/// Two virtual registers that the coalescer is about to join, in the order of the copy's operands.
#[derive(Clone, Copy, Debug)]
pub struct Join {
    pub copy: Inst,
    pub source_class: RegClass,
    /// Where the source lies in the joined register.
    pub source_index: SubReg,
    pub destination_class: RegClass,
    pub destination_index: SubReg,
    pub joined_class: RegClass,
}

pub trait LoweringRules {
    /// An unconditional branch. A target that has none never has an edge split.
    fn jump(&self, _function: &Function, _to: Block) -> Option<Instr> {
        None
    }

    /// What the terminators of a block do, if they are only branches that can be rebuilt.
    fn branches(&self, function: &Function, block: Block) -> Option<Branches> {
        combined_branches(function, block, |_, _| None)
    }

    /// Code that goes to `taken` under a condition of [`Branches`], and otherwise reaches its own end or `not_taken`.
    fn branch(&self, _function: &Function, condition: &Instr, taken: Block, _not_taken: Block) -> Vec<Instr> {
        vec![aimed_at(condition, taken)]
    }

    fn reverse(&self, _function: &Function, _condition: &Instr) -> Option<Instr> {
        None
    }

    /// The jump table through which a block leaves, if the target can tell.
    fn jump_table(&self, _function: &Function, _uses: &UseLists, _block: Block) -> Option<u32> {
        None
    }

    /// Where a PHI's result copy goes, given the place below the block's PHIs, labels and prologue.
    fn phi_result_place(&self, _function: &Function, top: Place, _result: VirtReg) -> Place {
        top
    }

    /// The place and opcode of the copy of a PHI's input, given its usual place.
    fn phi_input_copy(&self, _function: &Function, usual: Place, _input: VirtReg) -> (Place, Opcode) {
        (usual, Opcode::COPY)
    }

    /// Whether nothing may follow this terminator's def, so that a PHI must take it without a copy.
    fn is_unspillable_terminator(&self, _function: &Function, _inst: Inst) -> bool {
        false
    }

    /// The operand that the target would swap with this one, given the choice.
    fn commutable_with(&self, function: &Function, instr: &Instr, index: usize) -> Option<usize> {
        let mut others = (0..function.target.opcode(instr.opcode).operands.len()).rev().filter(|&other| other != index);
        let differs = |&other: &usize| instr.reg_at(other).map(|it| it.reg) != instr.reg_at(index).map(|it| it.reg);
        let commutes = |&other: &usize| self.commute(function, instr, index, other).is_some();
        others.clone().filter(differs).find(commutes).or_else(|| others.find(commutes))
    }

    /// The same computation with two register operands swapped. A def that shared the register of its
    /// tied operand goes on sharing it.
    fn commute(&self, function: &Function, instr: &Instr, a: usize, b: usize) -> Option<Instr> {
        commute_as_described(function, instr, a, b)
    }

    /// Whether swapping the two sources is better or worse, where nothing else decides.
    fn prefers_commuted(&self, _function: &Function, _uses: &UseLists, _inst: Inst) -> Option<bool> {
        None
    }

    /// The same computation without a tie. The last instruction defines the result.
    fn three_address(&self, _function: &Function, _inst: Inst) -> Option<Replacement> {
        None
    }

    /// A load into a new register, then the same computation on that register.
    fn unfold_load(&self, _function: &Function, _inst: Inst) -> Option<Replacement> {
        None
    }

    /// False vetoes the join.
    fn should_coalesce(&self, _function: &Function, _uses: &UseLists, _live: &Liveness, _join: &Join) -> bool {
        true
    }
}

pub fn terminators(function: &Function, block: Block) -> impl Iterator<Item = Inst> {
    let tail = successors(function.first_terminator(block).before, |&inst| function.next(inst));
    tail.filter(|&inst| !function[inst].is_debug())
}

/// Reads a conditional branch and a jump, below which nothing runs. `combine` may make one condition of two branches in a row.
pub(super) fn combined_branches(
    function: &Function,
    block: Block,
    combine: impl Fn((Instr, Block), (Instr, Block)) -> Option<(Instr, Block)>,
) -> Option<Branches> {
    let mut branches = Branches::default();
    for inst in terminators(function, block) {
        let target = direct_target(function, inst)?;
        if branches.jump.is_some() {
            continue;
        }
        if function.is_barrier(inst) {
            branches.jump = Some(target);
            continue;
        }
        let branch = (function[inst].clone(), target);
        branches.conditional = Some(match branches.conditional {
            Some(earlier) => combine(earlier, branch)?,
            None => branch,
        });
    }
    Some(branches)
}

/// Where a plain branch leads: one that stands alone, names one block and writes no virtual register.
pub(super) fn direct_target(function: &Function, inst: Inst) -> Option<Block> {
    let instr = &function[inst];
    let mut blocks = instr.operands.iter().filter_map(Operand::block);
    let is_plain = function.is_branch(inst)
        && !function.has(inst, OpcodeFlags::INDIRECT_BRANCH)
        && !function.is_bundled(inst)
        && !instr.regs().any(|(_, operand)| operand.is_def() && operand.virt().is_some());
    blocks.next().filter(|_| is_plain && blocks.next().is_none())
}

pub(super) fn aimed_at(branch: &Instr, block: Block) -> Instr {
    let mut branch = branch.clone();
    let targets = branch.operands.iter_mut().filter(|operand| operand.block().is_some());
    targets.for_each(|operand| *operand = Operand::Block(block));
    branch
}

/// An instruction by the name of its opcode, if the target has it.
pub(super) fn build(function: &Function, name: &str, explicit: impl IntoIterator<Item = Operand>) -> Option<Instr> {
    Some(Instr::build(function.target, function.target.opcode_by_name(name)?, explicit))
}

pub(super) fn renamed(function: &Function, instr: &Instr, name: &str) -> Option<Instr> {
    Some(Instr { opcode: function.target.opcode_by_name(name)?, ..instr.clone() })
}

/// The instruction under the other name of the pair that has its opcode.
pub(super) fn renamed_opposite(function: &Function, instr: &Instr, pairs: &[[&str; 2]]) -> Option<Instr> {
    let names = pairs.as_flattened();
    renamed(function, instr, names[names.iter().position(|&name| name == function.opcode_name(instr))? ^ 1])
}

/// Commutes as the target description says, unless that depends on an immediate.
pub(super) fn commute_as_described(function: &Function, instr: &Instr, a: usize, b: usize) -> Option<Instr> {
    let pair = (a.min(b), a.max(b));
    let mut known = function.target.opcode(instr.opcode).commutations.iter();
    let found = known.find(|known| (known.first.into(), known.second.into()) == pair && !known.involves_immediate)?;
    Some(Instr { opcode: found.opcode.unwrap_or(instr.opcode), ..swapped(instr, a, b)? })
}

/// Swaps two register operands and nothing else. Ties stay with the positions.
pub(super) fn swapped(instr: &Instr, a: usize, b: usize) -> Option<Instr> {
    let mut result = instr.clone();
    for (index, old, mut new) in [(a, instr.reg_at(a)?, instr.reg_at(b)?), (b, instr.reg_at(b)?, instr.reg_at(a)?)] {
        new.set_tied_to(old.tied_to());
        if let Some(def) = old.tied_to().filter(|&def| instr.reg(def).reg == old.reg) {
            new.flags.remove(RegFlags::KILL);
            let def: &mut RegOperand = result.operands[def].reg_mut()?;
            (def.reg, def.sub) = (new.reg, new.sub);
        }
        result.operands[index] = new.into();
    }
    Some(result)
}
