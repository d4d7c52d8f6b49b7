//! Cutting a range down: to what its reads need, or from some point on.

use smallvec::SmallVec;

use super::{Calculator, Code};
use crate::analysis::{Interval, LiveRange, OperandRef, Segment, Slot, SubRange, ValueId};
use crate::mir::{Block, VirtReg};

impl Calculator {
    /// Shrinks an interval and its sub-ranges to what the remaining reads need. The main range keeps its unread
    /// values, merges too, as dead points.
    pub fn shrink_to_uses(&mut self, code: Code, reg: VirtReg, interval: &mut Interval) {
        interval.subs.iter_mut().for_each(|sub| self.shrink_sub_range(code, reg, sub));
        interval.remove_empty_sub_ranges();
        let reads = |at: &&OperandRef| {
            let operand = at.get(code.function);
            if at.is_def { operand.reads() && code.function[at.inst].reads_writes(reg).0 } else { !operand.is_undef() }
        };
        self.shrink(code, &mut interval.main, code.uses.operands(reg).iter().filter(reads));
    }

    /// Shrinks one sub-range to the reads of its lanes, and drops its unread merges.
    pub fn shrink_sub_range(&mut self, code: Code, reg: VirtReg, sub: &mut SubRange) {
        let reads = |at: &&OperandRef| {
            let operand = at.get(code.function);
            operand.reads() && code.lanes_at(operand.sub).intersects(sub.lanes)
        };
        self.shrink(code, &mut sub.range, code.uses.uses(reg).iter().filter(reads));
        sub.range.remove_dead_merges();
    }

    fn shrink<'a>(&mut self, code: Code, range: &mut LiveRange, reads: impl Iterator<Item = &'a OperandRef>) {
        self.needs.extend(reads.filter_map(|at| {
            let slot = code.slots.try_of(at.inst)?.register();
            let query = range.query(slot);
            // A tied early-clobber def takes over one slot sooner.
            Some((query.value_defined().map_or(slot, |value| range.def(value)), query.value_in?))
        }));
        self.rebuild_from_needs(code, range, LiveRange::value_before);
    }

    /// Replaces the segments by the paths from each need back to its value's def.
    /// `leaving` gives the value that is live up to a block's end.
    pub(super) fn rebuild_from_needs(
        &mut self,
        code: Code,
        range: &mut LiveRange,
        leaving: impl Fn(&LiveRange, Slot) -> Option<ValueId>,
    ) {
        self.visited.clear();
        self.entered.clear();
        self.segments.clear();
        self.segments.extend(range.values().map(|(value, def)| Segment { start: def, end: def.dead(), value }));
        while let Some((end, value)) = self.needs.pop() {
            let block = code.slots.block_of(end.just_before());
            let (top, def) = (code.slots.block_start(block), range.def(value));
            let start = if (top..end).contains(&def) { def } else { top };
            match self.segments.last_mut() {
                Some(last) if last.start == start => last.end = last.end.max(end),
                // The walk mostly goes on in the block above, and what is fused now need not be sorted.
                Some(last) if (last.start, last.value) == (end, value) => last.start = start,
                _ => self.segments.push(Segment { start, end, value }),
            }
            if start == top && self.entered.insert(block) {
                for &predecessor in &code.function[block].predecessors {
                    if self.visited.insert(predecessor) {
                        let end = code.slots.block_end(predecessor);
                        self.needs.extend(leaving(range, end).map(|value| (end, value)));
                    }
                }
            }
        }
        self.segments.sort_unstable_by_key(|segment| segment.start);
        self.segments.dedup_by(Segment::fuse_into);
        range.segments = SmallVec::from(self.segments.as_slice());
    }

    /// Removes the value that is live at `from`, from there on. Extending the range to the points added to
    /// `ends` would restore it.
    pub fn prune_value(&mut self, code: Code, range: &mut LiveRange, from: Slot, ends: &mut Vec<Slot>) {
        let query = range.query(from);
        let Some(value) = query.value_out_or_dead else { return };
        self.visited.clear();
        self.blocks.clear();
        let mut cut = |range: &mut LiveRange, waiting: &mut Vec<Block>, block: Block, start: Slot, end: Slot| {
            let block_end = code.slots.block_end(block);
            range.remove_segment(start, end.min(block_end));
            ends.push(end.min(block_end));
            if end >= block_end {
                waiting.extend(code.function[block].successors.iter().rev());
            }
        };
        cut(range, &mut self.blocks, code.slots.block_of(from), from, query.end);
        while let Some(block) = self.blocks.pop() {
            if self.visited.insert(block) {
                let start = code.slots.block_start(block);
                let query = range.query(start);
                if query.value_in == Some(value) {
                    cut(range, &mut self.blocks, block, start, query.end);
                }
            }
        }
    }
}
