//! Live ranges with value numbers, and intervals with sub-ranges.

use smallvec::SmallVec;

use super::{Slot, Slots};
use crate::mir::Block;
use crate::target::LaneMask;

/// One definition or merge point within a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Half open: the value is not live at `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: Slot,
    pub end: Slot,
    pub value: ValueId,
}

impl Segment {
    /// Lets `earlier` absorb this segment if they touch and have one value. Made for `dedup_by`.
    pub fn fuse_into(&mut self, earlier: &mut Self) -> bool {
        let fuses = self.value == earlier.value && self.start <= earlier.end;
        if fuses {
            earlier.end = earlier.end.max(self.end);
        }
        fuses
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LiveRange {
    /// Sorted and disjoint. Touching segments of one value are fused.
    pub segments: SmallVec<Segment, 2>,
    /// Where each value is defined: a B slot for a merge, [`Slot::NONE`] once it is unused.
    pub defs: SmallVec<Slot, 2>,
}

/// What a range does at one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Query {
    pub value_in: Option<ValueId>,
    pub value_out_or_dead: Option<ValueId>,
    /// The end of the last segment that touches the instruction.
    pub end: Slot,
    /// The incoming value ends here.
    pub is_kill: bool,
}

impl Query {
    pub fn is_dead_def(self) -> bool {
        self.end != Slot::NONE && self.end.is_dead()
    }

    pub fn value_out(self) -> Option<ValueId> {
        self.value_out_or_dead.filter(|_| !self.is_dead_def())
    }

    pub fn value_defined(self) -> Option<ValueId> {
        self.value_out_or_dead.filter(|_| self.value_out_or_dead != self.value_in)
    }
}

impl LiveRange {
    /// A range of values that nothing reads yet, numbered in the given order.
    pub fn of_dead_defs(defs: impl IntoIterator<Item = Slot>) -> Self {
        let mut range = Self::default();
        for def in defs {
            range.add_dead_def(def);
        }
        range
    }

    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    /// The first start. The range must not be empty.
    pub fn start(&self) -> Slot {
        self.segments[0].start
    }

    /// The last end. The range must not be empty.
    pub fn end(&self) -> Slot {
        self.segments[self.segments.len() - 1].end
    }

    pub fn def(&self, value: ValueId) -> Slot {
        self.defs[value.index()]
    }

    pub fn is_phi(&self, value: ValueId) -> bool {
        self.def(value).is_block()
    }

    pub fn is_unused(&self, value: ValueId) -> bool {
        self.def(value) == Slot::NONE
    }

    /// The values in use, with their defs.
    pub fn values(&self) -> impl Iterator<Item = (ValueId, Slot)> {
        (0..).map(ValueId).zip(self.defs.iter().copied()).filter(|&(_, def)| def != Slot::NONE)
    }

    /// The index of the first segment that ends after `slot`.
    pub fn find(&self, slot: Slot) -> usize {
        self.segments.partition_point(|segment| segment.end <= slot)
    }

    pub fn segment_at(&self, slot: Slot) -> Option<Segment> {
        self.segments.get(self.find(slot)).copied().filter(|segment| segment.start <= slot)
    }

    pub fn value_at(&self, slot: Slot) -> Option<ValueId> {
        self.segment_at(slot).map(|segment| segment.value)
    }

    /// The value that is live up to `slot`, such as the one that leaves a block at its end.
    pub fn value_before(&self, slot: Slot) -> Option<ValueId> {
        self.value_at(slot.just_before()).filter(|_| slot.0 > 0)
    }

    pub fn live_at(&self, slot: Slot) -> bool {
        self.segment_at(slot).is_some()
    }

    pub fn query(&self, slot: Slot) -> Query {
        let mut rest = &self.segments[self.find(slot.base())..];
        let mut query = Query::default();
        if let Some(incoming) = rest.first().filter(|segment| segment.start <= slot.base()) {
            // A merge defined at this very point is not live into it.
            query.value_in = Some(incoming.value).filter(|&value| self.def(value) != slot.base());
            query.end = incoming.end;
            query.is_kill = slot.same_instr(incoming.end);
            rest = &rest[usize::from(query.is_kill)..];
        }
        if let Some(outgoing) = rest.first().filter(|segment| !slot.earlier_instr(segment.start)) {
            query.value_out_or_dead = Some(outgoing.value);
            query.end = outgoing.end;
        }
        query
    }

    pub fn overlaps(&self, start: Slot, end: Slot) -> bool {
        self.segments.get(self.find(start)).is_some_and(|segment| segment.start < end)
    }

    pub fn overlaps_range(&self, other: &Self) -> bool {
        let (short, long) = if self.segments.len() < other.segments.len() { (self, other) } else { (other, self) };
        short.segments.iter().any(|segment| long.overlaps(segment.start, segment.end))
    }

    /// The sum of the segments' lengths, in slot numbers.
    pub fn size(&self, slots: &Slots) -> u32 {
        self.segments.iter().map(|segment| slots.distance(segment.start, segment.end)).sum()
    }

    /// The block that holds the whole range, if it touches no block boundary.
    pub fn local_block(&self, slots: &Slots) -> Option<Block> {
        let (start, end) = (self.segments.first()?.start, self.end());
        let block = slots.block_of(start);
        (!start.is_block() && !end.is_block() && block == slots.block_of(end)).then_some(block)
    }

    pub fn add_value(&mut self, def: Slot) -> ValueId {
        self.defs.push(def);
        ValueId(self.defs.len() as u32 - 1)
    }

    /// Defines a value that nothing reads yet, or returns the one that this instruction already defines.
    pub fn add_dead_def(&mut self, def: Slot) -> ValueId {
        let index = self.find(def);
        if let Some(segment) = self.segments.get_mut(index).filter(|segment| segment.start.same_instr(def)) {
            // An instruction with an early-clobber and a plain def of one register starts it early.
            segment.start = segment.start.min(def);
            self.defs[segment.value.index()] = segment.start;
            return segment.value;
        }
        let value = self.add_value(def);
        self.segments.insert(index, Segment { start: def, end: def.dead(), value });
        value
    }

    /// Adds a segment, fusing it with those of the same value that it touches.
    pub fn add_segment(&mut self, mut new: Segment) {
        let mut first = self.segments.partition_point(|segment| segment.end < new.start);
        if self.segments.get(first).is_some_and(|segment| segment.value != new.value && segment.end == new.start) {
            first += 1;
        }
        let fuses =
            |segment: &&Segment| segment.start < new.end || (segment.start == new.end && segment.value == new.value);
        let count = self.segments[first..].iter().take_while(fuses).count();
        if count == 0 {
            return self.segments.insert(first, new);
        }
        new.start = new.start.min(self.segments[first].start);
        new.end = new.end.max(self.segments[first + count - 1].end);
        self.segments[first] = new;
        self.segments.drain(first + 1..first + count);
    }

    /// Adds segments, in any order, in one pass if there are many.
    pub fn add_segments(&mut self, new: &[Segment]) {
        if new.len() <= 4 {
            return new.iter().for_each(|&segment| self.add_segment(segment));
        }
        self.segments.extend_from_slice_copy(new);
        self.segments.sort_by_key(|segment| segment.start);
        self.segments.dedup_by(Segment::fuse_into);
    }

    /// Extends the last value that is live in `[start, point)` up to `point`, and returns it.
    pub fn extend_in_block(&mut self, start: Slot, point: Slot) -> Option<ValueId> {
        let index = self.segments.partition_point(|segment| segment.start < point).checked_sub(1)?;
        let Segment { end, value, .. } = Some(self.segments[index]).filter(|segment| segment.end > start)?;
        if end < point {
            let joins_next =
                self.segments.get(index + 1).is_some_and(|next| (next.start, next.value) == (point, value));
            self.segments[index].end = if joins_next { self.segments.remove(index + 1).end } else { point };
        }
        Some(value)
    }

    /// Whether a segment is all that there is of a value that nothing reads.
    pub fn is_dead(&self, segment: Segment) -> bool {
        segment.end == self.def(segment.value).dead()
    }

    pub fn has_dead_value(&self) -> bool {
        self.segments.iter().any(|&segment| self.is_dead(segment))
    }

    /// Makes the merges that nothing reads unused.
    pub fn remove_dead_merges(&mut self) {
        self.segments.retain(|segment| {
            let def = &mut self.defs[segment.value.index()];
            let is_dead = def.is_block() && segment.end == def.dead();
            if is_dead {
                *def = Slot::NONE;
            }
            !is_dead
        });
    }

    /// Removes `[start, end)`, which must lie within one segment.
    pub fn remove_segment(&mut self, start: Slot, end: Slot) {
        let index = self.find(start);
        let Some(old) = self.segments.get(index).copied() else { return };
        match (old.start < start, end < old.end) {
            (false, false) => drop(self.segments.remove(index)),
            (false, true) => self.segments[index].start = end,
            (true, has_tail) => {
                self.segments[index].end = start;
                if has_tail {
                    self.segments.insert(index + 1, Segment { start: end, ..old });
                }
            }
        }
    }

    /// Removes a value with its segments. Its number is given back only if no later one is in use.
    pub fn remove_value(&mut self, value: ValueId) {
        self.segments.retain(|segment| segment.value != value);
        self.defs[value.index()] = Slot::NONE;
        if value.index() + 1 == self.defs.len() {
            while self.defs.last() == Some(&Slot::NONE) {
                self.defs.pop();
            }
        }
    }

    /// Whether [`Self::renumber_values`] would change nothing.
    pub fn is_numbered_in_order(&self) -> bool {
        let count_values = |count: usize, segment: &Segment| {
            (segment.value.index() <= count).then(|| count.max(segment.value.index() + 1))
        };
        self.segments.iter().try_fold(0, count_values) == Some(self.defs.len())
    }

    /// Numbers the values in order of their first segment, dropping those without one.
    pub fn renumber_values(&mut self) {
        let old_defs = std::mem::take(&mut self.defs);
        let mut renamed: SmallVec<Option<ValueId>, 8> = std::iter::repeat_n(None, old_defs.len()).collect();
        for segment in &mut self.segments {
            let old = segment.value.index();
            segment.value = *renamed[old].get_or_insert_with(|| {
                self.defs.push(old_defs[old]);
                ValueId(self.defs.len() as u32 - 1)
            });
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SubRange {
    pub lanes: LaneMask,
    pub range: LiveRange,
}

/// Where a virtual register is live.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interval {
    pub main: LiveRange,
    /// In LLVM's printed order: a new one goes to the front.
    pub subs: Vec<SubRange>,
}

impl Interval {
    /// The lanes of the sub-ranges that are live at a slot.
    pub fn lanes_live_at(&self, slot: Slot) -> LaneMask {
        self.subs.iter().filter(|sub| sub.range.live_at(slot)).fold(LaneMask::NONE, |lanes, sub| lanes | sub.lanes)
    }

    pub fn remove_empty_sub_ranges(&mut self) {
        self.subs.retain(|sub| !sub.range.is_empty());
    }

    /// Removes the value that the instruction at `slot` defines, from the sub-ranges too.
    pub fn remove_def_at(&mut self, slot: Slot) {
        for range in std::iter::once(&mut self.main).chain(self.subs.iter_mut().map(|sub| &mut sub.range)) {
            if let Some(value) = range.value_at(slot).filter(|&value| range.def(value).same_instr(slot)) {
                range.remove_value(value);
            }
        }
        self.remove_empty_sub_ranges();
    }
}
