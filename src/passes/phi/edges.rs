//! Splitting the critical edges on which a PHI's copy would do harm.

use super::live_sets::LiveSets;
use super::{Input, inputs, phis};
use crate::analysis::{Dominators, Loops};
use crate::mir::{Block, BlockData, Function, Inst, Instr, Operand, Place, Probability, VirtReg};
use crate::rules::{self, Branches};
use crate::timeline::{Change, Kind, Recorder};

pub fn split_critical_edges(rec: &mut Recorder, live: &mut LiveSets) {
    let function = &rec.function;
    let has_phis = |&block: &Block| phis(function, block).next().is_some() && !function[block].is_landing_pad;
    let merges: Vec<Block> = function.layout.iter().copied().filter(has_phis).collect();
    if merges.is_empty() {
        return;
    }
    let loops = Loops::compute(function, &Dominators::compute(function));
    let mut next_label = function.blocks.iter().map(|(_, data)| data.label + 1).max().unwrap_or(0);
    for to in merges {
        let mut kept = Vec::new();
        for phi in phis(&rec.function, to).collect::<Vec<_>>() {
            for index in (1..rec.function[phi].operands.len()).step_by(2) {
                let operands = &rec.function[phi].operands;
                let (Some(reg), Some(from)) = (operands[index].virt(), operands[index + 1].block()) else { continue };
                let edge = Edge { from, to };
                let Some((reason, needer)) = edge.harm(&rec.function, live, &loops, reg) else { continue };
                if kept.contains(&from) {
                    continue;
                }
                let exit = edge.exit(rec);
                rec.event(if exit.is_ok() { Kind::SPLIT_EDGE } else { Kind::KEEP_EDGE }, reg);
                rec.fact("from", from).fact("to", to).fact("reason", reason).fact("needed_in", needer);
                match exit {
                    Ok(exit) => {
                        edge.split(rec, live, exit, next_label);
                        next_label += 1;
                    }
                    Err(obstacle) => {
                        rec.fact("obstacle", obstacle);
                        kept.push(from);
                    }
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Edge {
    from: Block,
    to: Block,
}

/// How control takes an edge, and so what must change to send it elsewhere.
enum Exit {
    Table(u32),
    Branches(Branches),
}

impl Edge {
    /// Why the copy of `input` should not stand at the end of the predecessor, and the block that needs it too.
    fn harm(
        self,
        function: &Function,
        live: &LiveSets,
        loops: &Loops,
        input: VirtReg,
    ) -> Option<(&'static str, Block)> {
        let Self { from, to } = self;
        if function[from].successors.len() < 2 || from == to {
            return None;
        }
        // A block on a back edge would lengthen every trip around the loop.
        let from_loop = loops.innermost(from);
        if from_loop.is_some_and(|inner| loops.header(inner) == to) {
            return None;
        }
        let needer = live.needing_successor(function, input, from)?;
        if !live.enters(input, to) {
            Some(("lives on along another edge, where it would overlap its copy", needer))
        } else {
            let leaves_loop = from_loop.is_some_and(|inner| !loops.contains(inner, to));
            leaves_loop.then_some(("would be copied on every trip around the loop that the edge leaves", needer))
        }
    }

    fn exit(self, rec: &Recorder) -> Result<Exit, &'static str> {
        let (function, rules) = (&rec.function, rules::lowering(&rec.function));
        if function[self.to].is_asm_goto_target {
            return Err("inline assembly jumps there");
        }
        if rules.jump(function, self.to).is_none() {
            return Err("regscope has no rules for this target's branches");
        }
        if let Some(table) = rules.jump_table(function, rec.uses(), self.from) {
            let may_share = |&other: &Block| {
                other != self.from
                    && rules.branches(function, other).is_none()
                    && rules.jump_table(function, rec.uses(), other).is_none_or(|theirs| theirs == table)
            };
            let entry = function.jump_tables.get(table as usize).and_then(|entries| entries.first());
            let is_private = entry.is_some_and(|&entry| !function[entry].predecessors.iter().any(may_share));
            return is_private.then_some(Exit::Table(table)).ok_or("another block may use the same jump table");
        }
        let mut branches = rules.branches(function, self.from).ok_or("its branches cannot be rebuilt")?;
        let runs_into = |next: &Block| function[self.from].successors.contains(next) && !function[*next].is_landing_pad;
        branches.jump = branches.jump.or(function.layout.get(self.position(function)).copied().filter(runs_into));
        match &branches.conditional {
            Some((_, taken)) if branches.jump.is_none_or(|other| other == *taken) => Err("both arms lead to one block"),
            _ => Ok(Exit::Branches(branches)),
        }
    }

    /// The place in the layout directly after the predecessor.
    fn position(self, function: &Function) -> usize {
        function.layout.iter().take_while(|&&block| block != self.from).count() + 1
    }

    fn split(self, rec: &mut Recorder, live: &mut LiveSets, exit: Exit, label: u32) {
        let Self { from, to } = self;
        let position = self.position(&rec.function);
        let runs_on = rec.function.layout.get(position) == Some(&to);
        let data = BlockData {
            label,
            successors: [to].into(),
            probabilities: [Probability::ONE].into(),
            predecessors: [from].into(),
            live_ins: rec.function[to].live_ins.clone(),
            ..BlockData::default()
        };
        let middle = rec.new_block(position, data);
        rec.fact("block", middle);
        let redirect = |block: Block| if block == to { middle } else { block };
        rec.edit_block(from, |data| data.successors.iter_mut().for_each(|block| *block = redirect(*block)));
        rec.remove_predecessor(to, from);
        rec.add_predecessor(to, middle);
        match exit {
            Exit::Table(table) => {
                let entries = rec.function.jump_tables[table as usize].iter().copied().map(redirect).collect();
                rec.apply(Change::JumpTable(table, entries));
            }
            Exit::Branches(Branches { conditional, jump }) => {
                let conditional = conditional.map(|(condition, taken)| (condition, redirect(taken)));
                rebuild_branches(rec, from, Branches { conditional, jump: jump.map(redirect) }, middle);
            }
        }
        if let Some(jump) = rules::lowering(&rec.function).jump(&rec.function, to).filter(|_| !runs_on) {
            rec.insert(Place::end_of(middle), jump);
        }

        let all = phis(&rec.function, to).flat_map(|phi| inputs(&rec.function[phi]).map(move |input| (phi, input)));
        let moved: Vec<(Inst, Input)> = all.filter(|(_, input)| input.from == from).collect();
        for (phi, input) in &moved {
            rec.set_operand(*phi, input.index + 1, Operand::Block(middle));
        }
        let read = moved.iter().filter(|(_, input)| input.value.reads()).filter_map(|(_, input)| input.value.virt());
        live.add_edge_block(middle, to, read.collect());
    }
}

/// Ends a block with as few branches as lead where `branches` says, given the block that follows it.
fn rebuild_branches(rec: &mut Recorder, block: Block, branches: Branches, next: Block) {
    let (function, rules) = (&rec.function, rules::lowering(&rec.function));
    let (mut code, mut jump) = (Vec::<Instr>::new(), branches.jump);
    if let (Some((condition, taken)), Some(other)) = (branches.conditional, jump) {
        code = match rules.reverse(function, &condition).filter(|_| taken == next) {
            Some(reversed) => {
                jump = None;
                rules.branch(function, &reversed, other, next)
            }
            None => rules.branch(function, &condition, taken, other),
        };
    }
    code.extend(jump.filter(|&to| to != next).and_then(|to| rules.jump(function, to)));
    for old in rules::terminators(function, block).collect::<Vec<_>>() {
        rec.erase(old);
    }
    for instr in code {
        rec.insert(Place::end_of(block), instr);
    }
}
