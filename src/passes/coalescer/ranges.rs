//! Joining two live ranges once their values are judged, and merging two values of one range.

use smallvec::SmallVec;

use super::values::{Fate, Verdicts};
use crate::analysis::{Calculator, Code, LiveRange, Segment, Slot, ValueId};

impl Verdicts {
    /// Cuts each value off where another takes over, and returns the points that the joined range must still reach.
    pub fn make_room(&mut self, code: Code, calculator: &mut Calculator, ranges: [&mut LiveRange; 2]) -> Vec<Slot> {
        let mut ends = Vec::new();
        for side in 0..2 {
            for index in 0..self.sides[side].len() {
                let verdict = self.sides[side][index];
                if verdict.fate == Fate::Replace {
                    calculator.prune_value(code, ranges[1 - side], verdict.def, &mut ends);
                    if self.keeps_earlier_lanes(side, index) {
                        ends.push(verdict.def);
                    }
                } else if matches!(verdict.fate, Fate::Erase | Fate::Merge) && self.inherits_cut(side, index) {
                    // What it is a copy of may have been taken over on the way, so it is found afresh.
                    calculator.prune_value(code, ranges[side], verdict.def, &mut ends);
                }
            }
        }
        ends
    }

    /// Whether the def of a value that takes over becomes an update of the value before it.
    pub fn keeps_earlier_lanes(&self, side: usize, index: usize) -> bool {
        let verdict = &self.sides[side][index];
        let replaced = verdict.other.map(|other| &self.sides[1 - side][other.index()]);
        !verdict.def.is_block() && !replaced.is_some_and(|replaced| replaced.is_spent_placeholder())
    }

    fn inherits_cut(&mut self, side: usize, index: usize) -> bool {
        let verdict = &mut self.sides[side][index];
        if let (false, Fate::Erase | Fate::Merge, Some(other)) = (verdict.is_cut, verdict.fate, verdict.other)
            && !std::mem::replace(&mut verdict.is_cut_known, true)
        {
            self.sides[side][index].is_cut = self.inherits_cut(1 - side, other.index());
        }
        self.sides[side][index].is_cut
    }

    /// The values of one side that are IMPLICIT_DEFs and no longer needed.
    pub fn spent_placeholders(&self, side: usize) -> impl Iterator<Item = ValueId> {
        (0..).map(ValueId).zip(&self.sides[side]).filter(|(_, it)| it.is_spent_placeholder()).map(|(value, _)| value)
    }

    /// The union of two ranges in which no different values overlap any more.
    pub fn unite(&self, ranges: [&LiveRange; 2]) -> LiveRange {
        let def =
            |&(side, value): &(usize, ValueId)| ranges[side].defs.get(value.index()).copied().unwrap_or(Slot::NONE);
        let mut segments = SmallVec::with_capacity(ranges[0].segments.len() + ranges[1].segments.len());
        let mut rest = ranges.map(|range| range.segments.as_slice());
        loop {
            let side = match rest {
                [[], []] => return LiveRange { segments, defs: self.joined.iter().map(def).collect() },
                [[first, ..], [second, ..]] => usize::from(second.start < first.start),
                [first, _] => usize::from(first.is_empty()),
            };
            let segment = rest[side][0];
            rest[side] = &rest[side][1..];
            let value = self.sides[side][segment.value.index()].joined.expect("every value has been judged");
            append(&mut segments, Segment { value, ..segment });
        }
    }
}

/// Adds a segment that starts no earlier than the last one.
fn append(segments: &mut SmallVec<Segment, 2>, segment: Segment) {
    match segments.last_mut() {
        Some(last) if last.value == segment.value && segment.start <= last.end => last.end = last.end.max(segment.end),
        _ => segments.push(segment),
    }
}

/// Makes `from` a part of `into`. The result has the def of `into` and the lower number of the two.
pub fn merge_values(range: &mut LiveRange, from: ValueId, into: ValueId) -> ValueId {
    if from == into {
        return into;
    }
    let (kept, dropped) = (from.min(into), from.max(into));
    range.defs[kept.index()] = range.def(into);
    for segment in std::mem::take(&mut range.segments) {
        append(
            &mut range.segments,
            Segment { value: if segment.value == dropped { kept } else { segment.value }, ..segment },
        );
    }
    range.remove_value(dropped);
    kept
}
