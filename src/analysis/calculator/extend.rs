//! Making a range live up to new points, with merge values wherever different values meet.

use super::{Calculator, Code};
use crate::analysis::{LiveRange, Segment, Slot, ValueId};
use crate::mir::Block;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum LiveOut {
    /// The block passes on whatever enters it, which is not known yet.
    #[default]
    Unknown,
    Undefined,
    Value(ValueId),
}

/// A block that the range enters with a value that is still to be found.
#[derive(Clone, Copy)]
pub(super) struct LiveIn {
    block: Block,
    /// Where the value ends, unless it runs through the block.
    end: Option<Slot>,
    value: Option<ValueId>,
    is_merge: bool,
}

impl Calculator {
    /// Makes `range` live up to each point. No value passes a point of `undefined`.
    pub fn extend_to(
        &mut self,
        code: Code,
        range: &mut LiveRange,
        points: impl IntoIterator<Item = Slot>,
        undefined: &[Slot],
    ) {
        self.begin_range();
        points.into_iter().for_each(|point| self.extend(code, range, point, undefined));
    }

    /// Forgets what is known of the previous range. Call it before the first [`Self::extend`] of another.
    pub fn begin_range(&mut self) {
        self.live_out.clear();
    }

    /// Makes `range` live up to `point`, building on what was learnt since [`Self::begin_range`].
    pub fn extend(&mut self, code: Code, range: &mut LiveRange, point: Slot, undefined: &[Slot]) {
        let home = code.slots.block_of(point.just_before());
        if reach_in_block(range, code.slots.block_start(home), point, undefined) != LiveOut::Unknown {
            return;
        }
        let (mut end, mut reaching) = (Some(point), LiveOut::Unknown);
        let (mut is_mixed, mut meets_undefined) = (false, false);
        self.blocks.clear();
        self.blocks.push(home);
        let mut next = 0;
        while let Some(&block) = self.blocks.get(next) {
            next += 1;
            meets_undefined |= code.function[block].predecessors.is_empty();
            for &predecessor in &code.function[block].predecessors {
                let out = self.live_out.get(predecessor).unwrap_or_else(|| {
                    let (start, block_end) = code.slots.block_range(predecessor);
                    let out = reach_in_block(range, start, block_end, undefined);
                    self.live_out.set(predecessor, out);
                    match out {
                        LiveOut::Unknown if predecessor == home => end = None,
                        LiveOut::Unknown => self.blocks.push(predecessor),
                        _ => {}
                    }
                    out
                });
                meets_undefined |= out == LiveOut::Undefined;
                if out != LiveOut::Unknown {
                    is_mixed |= reaching != LiveOut::Unknown && reaching != out;
                    reaching = out;
                }
            }
        }
        is_mixed |= meets_undefined && !undefined.is_empty();
        // The order of the blocks numbers the merge values, and LLVM leaves short lists as they were found.
        if self.blocks.len() > 4 {
            self.blocks.sort_unstable();
        }
        let value = match reaching {
            _ if is_mixed => None,
            LiveOut::Value(value) => Some(value),
            _ => return,
        };
        if is_mixed && !undefined.is_empty() {
            self.keep_defined_blocks(code);
        }
        let entered = |&block| LiveIn { block, end: end.filter(|_| block == home), value, is_merge: false };
        self.live_in.extend(self.blocks.iter().map(entered));
        if is_mixed {
            self.place_merges(code, range);
        }
        self.add_live_in_segments(code, range);
    }

    /// Says that `value` leaves a block or, with none, that whatever enters the block does.
    pub fn set_live_out(&mut self, block: Block, value: Option<ValueId>) {
        self.live_out.set(block, value.map_or(LiveOut::Unknown, LiveOut::Value));
    }

    /// Says that the range enters a block and lives to `end`, or through the block.
    pub fn add_live_in(&mut self, block: Block, end: Option<Slot>) {
        self.live_in.push(LiveIn { block, end, value: None, is_merge: false });
    }

    /// Finds the values of the blocks given to [`Self::add_live_in`], and adds their segments.
    pub fn resolve_live_ins(&mut self, code: Code, range: &mut LiveRange) {
        self.place_merges(code, range);
        self.add_live_in_segments(code, range);
    }

    /// Drops the blocks that no def reaches.
    fn keep_defined_blocks(&mut self, code: Code) {
        self.visited.clear();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.blocks {
                let brings_value = |&from: &Block| match self.live_out.get(from) {
                    Some(LiveOut::Unknown) => self.visited.contains(from),
                    out => matches!(out, Some(LiveOut::Value(_))),
                };
                changed |= code.function[block].predecessors.iter().any(brings_value) && self.visited.insert(block);
            }
        }
        self.blocks.retain(|&block| self.visited.contains(block));
    }

    /// Pushes values down the dominator tree. A block needs a merge if a value defined below its immediate
    /// dominator reaches it.
    fn place_merges(&mut self, code: Code, range: &mut LiveRange) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for entry in self.live_in.iter_mut().filter(|entry| !entry.is_merge) {
                let from_above = code.dominators.idom(entry.block).and_then(|idom| {
                    let inherited = self.live_out.get(idom)?;
                    let differs = |&predecessor: &Block| match self.live_out.get(predecessor).unwrap_or_default() {
                        out if out == inherited => false,
                        LiveOut::Unknown => false,
                        LiveOut::Undefined => true,
                        LiveOut::Value(value) => code.dominators.dominates(idom, code.slots.block_of(range.def(value))),
                    };
                    (!code.function[entry.block].predecessors.iter().any(differs)).then_some(inherited)
                });
                let value = match from_above {
                    None => range.add_value(code.slots.block_start(entry.block)),
                    Some(LiveOut::Value(value)) => value,
                    Some(_) => continue,
                };
                (entry.value, entry.is_merge) = (Some(value), from_above.is_none());
                changed |= entry.is_merge;
                if entry.end.is_none() {
                    changed |= self.live_out.get(entry.block) != Some(LiveOut::Value(value));
                    self.live_out.set(entry.block, LiveOut::Value(value));
                }
            }
        }
    }

    fn add_live_in_segments(&mut self, code: Code, range: &mut LiveRange) {
        self.segments.clear();
        for LiveIn { block, end, value, .. } in self.live_in.drain(..) {
            let Some(value) = value else { continue };
            if end.is_none() {
                self.live_out.set(block, LiveOut::Value(value));
            }
            let (start, block_end) = code.slots.block_range(block);
            let end = end.unwrap_or(block_end);
            match self.segments.last_mut() {
                Some(last) if last.end == start && last.value == value => last.end = end,
                _ => self.segments.push(Segment { start, end, value }),
            }
        }
        range.add_segments(&self.segments);
    }
}

/// Extends the last value that is live in `[start, point)` up to `point`, unless it becomes undefined on the way.
fn reach_in_block(range: &mut LiveRange, start: Slot, point: Slot, undefined: &[Slot]) -> LiveOut {
    if !undefined.is_empty() {
        let last = range.segments[..range.segments.partition_point(|segment| segment.start < point)].last();
        let gap = last.map_or(start, |segment| segment.end.max(start))..point.just_before();
        if undefined.iter().any(|slot| gap.contains(slot)) {
            return LiveOut::Undefined;
        }
    }
    range.extend_in_block(start, point).map_or(LiveOut::Unknown, LiveOut::Value)
}
