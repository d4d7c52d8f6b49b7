//! The register coalescer: the order in which copies are tried, and what is left to do at the end.

mod attempt;
mod debug_values;
mod fallbacks;
mod join;
mod lanes;
mod obstacle;
mod ranges;
mod remat;
mod rename;
mod reserved;
mod trivial;
mod values;

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;

use self::attempt::Progress;
use self::debug_values::DebugValues;
use super::analyze::{Intervals, ensure_liveness};
use super::edit::{self, RangeEdit};
use crate::analysis::{Loops, Move};
use crate::mir::{Block, Inst, Properties, VirtReg};
use crate::timeline::{Failure, Kind, Recorder};

pub fn run(rec: &mut Recorder) -> Result<(), Failure> {
    rec.set_property(Properties::SSA, false);
    ensure_liveness(rec);
    // After a second return, a joined register could hold a later value than the copy would have kept.
    if !rec.function.properties.contains(Properties::EXPOSES_RETURNS_TWICE) {
        let mut coalescer = Coalescer { debug_values: DebugValues::find(rec), ..Coalescer::default() };
        coalescer.try_all_copies(rec);
        coalescer.inflate_survivors(rec);
    }
    Ok(())
}

#[derive(Default)]
struct Coalescer {
    /// Copies that a later join may make possible, in order of first failure.
    retries: Vec<Inst>,
    /// Sources of rematerializations that have too many copies to be shrunk after each.
    overlong: Vec<VirtReg>,
    /// Survivors whose class could be wider, once the copies that narrowed it are gone.
    narrowed: Vec<VirtReg>,
    /// How often each interval with many values has been judged.
    costly_attempts: SecondaryMap<VirtReg, u32>,
    debug_values: DebugValues,
    intervals: Intervals,
}

impl Coalescer {
    fn try_all_copies(&mut self, rec: &mut Recorder) {
        let defers_locals = rec.function.subtarget.join_global_copies();
        let mut locals = Vec::new();
        let mut current_depth = u32::MAX;
        for (depth, block) in blocks_by_priority(rec) {
            if depth < current_depth {
                self.try_each(rec, std::mem::take(&mut locals));
                current_depth = depth;
            }
            let mut copies: Vec<Inst> = rec.function.insts(block).filter(|&inst| is_candidate(rec, inst)).collect();
            copies.sort_by_cached_key(|&copy| should_go_last(rec, copy));
            locals.extend(copies.extract_if(.., |copy| defers_locals && is_local(rec, *copy)));
            self.try_each(rec, copies);
        }
        self.shrink_overlong(rec);
        self.try_each(rec, locals);
        loop {
            let retries = std::mem::take(&mut self.retries);
            if !self.try_each(rec, retries) {
                break;
            }
        }
        self.shrink_overlong(rec);
    }

    /// Returns whether any copy went.
    fn try_each(&mut self, rec: &mut Recorder, copies: Vec<Inst>) -> bool {
        let mut any_went = false;
        for copy in copies {
            match self.attempt(rec, copy) {
                Progress::Made => any_went = true,
                Progress::Possible => self.retries.push(copy),
                Progress::None => {}
            }
        }
        any_went
    }

    fn shrink_overlong(&mut self, rec: &mut Recorder) {
        for reg in std::mem::take(&mut self.overlong) {
            if rec.has_interval(reg) {
                shrink_and_sweep(rec, &mut self.intervals, reg);
            }
        }
    }

    fn inflate_survivors(mut self, rec: &mut Recorder) {
        self.narrowed.sort_unstable();
        self.narrowed.dedup();
        for reg in self.narrowed {
            if rec.uses().is_unused(reg) {
                continue;
            }
            edit::inflate(rec, reg);
            if !rec.interval(reg).subs.is_empty() && !rec.function.subtarget.tracks_lanes_of(rec.function.class(reg)) {
                rec.edit_interval(reg, |interval, _| interval.subs.clear());
            }
        }
    }
}

/// Deep loops first, where copies cost most; then the best connected blocks, while intervals are still short.
fn blocks_by_priority(rec: &Recorder) -> Vec<(u32, Block)> {
    let function = &rec.function;
    let loops = Loops::compute(function, &rec.live.dominators);
    let mut blocks: Vec<_> = function.layout.iter().map(|&block| (loops.depth(block), block)).collect();
    let edges = |block: Block| function[block].predecessors.len() + function[block].successors.len();
    blocks.sort_by_cached_key(|&(depth, block)| (Reverse(depth), Reverse(edges(block)), block));
    blocks
}

fn is_candidate(rec: &Recorder, inst: Inst) -> bool {
    rec.function[inst].is_copy_like() && !rec.function.is_bundled(inst)
}

fn is_local(rec: &Recorder, copy: Inst) -> bool {
    let instr = &rec.function[copy];
    if !instr.is_copy() || instr.reg(1).is_undef() {
        return false;
    }
    let (Some(to), Some(from)) = (instr.reg(0).virt(), instr.reg(1).virt()) else { return false };
    [from, to].into_iter().any(|reg| rec.interval(reg).main.local_block(rec.slots()).is_some())
}

/// The terminal rule: a copy into a register with no other copy waits, if joining it could block a
/// neighbouring copy that leads further.
fn should_go_last(rec: &Recorder, copy: Inst) -> bool {
    let function = &rec.function;
    let ends = |inst: Inst| Move::of(function.target, &function[inst]).map(|it| (it.from.reg.virt(), it.to.reg.virt()));
    let is_terminal = |reg, copy| rec.uses().insts(reg).all(|inst| inst == copy || !function[inst].is_copy_like());
    let Some((Some(source), Some(destination))) = ends(copy) else { return false };
    let blocks_neighbour = |neighbour: Inst| {
        let other = ends(neighbour).and_then(|(from, to)| if to == Some(source) { from } else { to });
        other.is_some_and(|other| {
            !is_terminal(other, neighbour) && rec.interval(other).main.overlaps_range(&rec.interval(destination).main)
        })
    };
    let block = function.block_of(copy);
    is_terminal(destination, copy)
        && rec
            .uses()
            .insts(source)
            .filter(|&inst| inst != copy && function.block_of(inst) == block)
            .any(blocks_neighbour)
}

/// Shrinks a range to its readers. If that breaks it apart, each further piece gets a register of its own.
fn shrink(rec: &mut Recorder, intervals: &mut Intervals, reg: VirtReg, dead: Option<&mut Vec<Inst>>) {
    if intervals.shrink_to_uses(rec, reg, dead) {
        intervals.separate_components(rec, reg);
    }
}

/// Shrinks a range, and erases the defs that nothing reads any more.
fn shrink_and_sweep(rec: &mut Recorder, intervals: &mut Intervals, reg: VirtReg) {
    let mut dead = Vec::new();
    shrink(rec.event(Kind::SHRINK, reg), intervals, reg, Some(&mut dead));
    if !dead.is_empty() {
        erase_dead(rec, dead);
    }
}

fn erase_dead(rec: &mut Recorder, dead: Vec<Inst>) {
    let edit = RangeEdit::begin(rec, None);
    edit.eliminate_dead_defs(rec, &mut (), dead, &[]);
    edit.finish(rec);
}
