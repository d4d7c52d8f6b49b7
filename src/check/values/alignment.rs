//! Which instruction before is which after, in a block from which the allocator may have deleted dead ones.

use rustc_hash::FxHashSet;

use super::Verdict;
use super::program::{Point, Program, Value};
use super::shapes::Shapes;
use crate::check::structure::quote;
use crate::mir::{Function, Inst};

/// The most pairings that are weighed for one block.
const MAX_TABLE: usize = 1 << 22;

pub struct Alignment {
    /// The counterpart of each instruction before.
    pub counterparts: Vec<Option<Inst>>,
    /// An instruction that may as well be the one that is gone.
    pub doubtful: Option<Inst>,
}

pub struct Aligner<'p, 'a> {
    pub before: &'p Program<'a>,
    pub after: &'p Program<'a>,
    pub olds: &'p [Inst],
    pub news: &'p [Inst],
}

impl Aligner<'_, '_> {
    fn is_like(&self, old: Inst, new: Inst) -> bool {
        !Shapes { before: self.before, after: self.after, old, new }.mappings().is_empty()
    }

    /// If it is not the unneeded instructions that are gone, others may be, and the proof will miss their results.
    pub fn align(&self, is_needed: impl Fn(Inst) -> bool) -> Result<Alignment, Verdict> {
        let is_removable = |inst| self.before.function.is_safe_to_move(inst, false);
        self.without(|inst| !is_needed(inst))
            .or_else(|| self.without(is_removable))
            .ok_or_else(|| self.first_difference())
    }

    fn without(&self, may_be_gone: impl Fn(Inst) -> bool) -> Option<Alignment> {
        let (olds, news) = (self.olds, self.news);
        let width = olds.len().checked_sub(news.len())? + 1;
        // Whether the rest can be aligned by pairing, or by dropping, an instruction with so many gone above it.
        let mut ways = vec![[false; 2]; Some((olds.len() + 1) * width).filter(|&size| size <= MAX_TABLE)?];
        *ways.last_mut()? = [true, false];
        for (position, &old) in olds.iter().enumerate().rev() {
            for gone in 0..width.min(position + 1) {
                let goes_on = |gone: usize| gone < width && ways[(position + 1) * width + gone] != [false; 2];
                let pairs = goes_on(gone) && news.get(position - gone).is_some_and(|&new| self.is_like(old, new));
                ways[position * width + gone] = [pairs, goes_on(gone + 1) && may_be_gone(old)];
            }
        }
        let (mut alignment, mut gone) = (Alignment { counterparts: Vec::new(), doubtful: None }, 0);
        for (position, &old) in olds.iter().enumerate() {
            let [pairs, drops] = Some(ways[position * width + gone]).filter(|&ways| ways != [false; 2])?;
            alignment.counterparts.push(pairs.then(|| news[position - gone]));
            alignment.doubtful = alignment.doubtful.or((pairs && drops).then_some(old));
            gone += usize::from(!pairs);
        }
        Some(alignment)
    }

    fn first_difference(&self) -> Verdict {
        let (before, after) = (self.before.function, self.after.function);
        let alike = self.olds.iter().zip(self.news).take_while(|&(&old, &new)| self.is_like(old, new)).count();
        let new = self.news.get(alike).copied();
        let reason = match (self.olds.get(alike).map(|&old| quote(before, old)), new.map(|new| quote(after, new))) {
            (Some(old), Some(new)) => format!("cannot follow how {old} became {new}"),
            (Some(old), None) => format!("cannot find {old} after allocation"),
            (None, Some(new)) => format!("cannot find {new} before allocation"),
            (None, None) => "a block is too long to follow".into(),
        };
        Verdict::unknown(reason, new)
    }
}

/// The instructions that have an effect, or whose results reach one that has. Movable ones are left out.
pub fn needed(mut program: Program) -> FxHashSet<Inst> {
    let function: &Function = program.function;
    let fixed: Vec<Inst> = function.all_insts().filter(|&inst| !program.run_movable(inst)).collect();
    for (number, &inst) in fixed.iter().enumerate() {
        program.define_all(inst, |_| Value::Shared(number));
    }
    let reads = |inst: Inst| {
        let operands = function[inst].regs().filter(|(_, operand)| operand.is_use());
        let program = &program;
        operands.flat_map(move |(_, operand)| {
            let at = program.read_position(inst, operand);
            program.read_spans(operand).into_iter().map(move |span| (function.block_of(inst), Point { span, at }))
        })
    };

    let mut needed: FxHashSet<Inst> =
        fixed.iter().copied().filter(|&inst| !function.is_safe_to_move(inst, false)).collect();
    let mut pending: Vec<_> = needed.iter().flat_map(|&inst| reads(inst)).collect();
    let mut seen = FxHashSet::default();
    while let Some((block, point)) = pending.pop() {
        if point.span.bits == 0 || !seen.insert(point) {
            continue;
        }
        let trace = program.trace(block, point);
        pending.push((block, Point { span: point.span.skip(trace.span.bits), ..point }));
        match trace.value {
            Some((Value::Shared(number), _)) if needed.insert(fixed[number]) => pending.extend(reads(fixed[number])),
            Some((Value::Computed { index, .. }, _)) => pending.extend(reads(program.computations[index].inst)),
            Some(_) => {}
            None => {
                let exit = |&from| (from, Point { span: trace.span, at: program.exit(from, block) });
                pending.extend(function[block].predecessors.iter().map(exit));
            }
        }
    }
    needed
}
