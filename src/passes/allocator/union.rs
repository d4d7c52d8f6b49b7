//! The segments assigned to one register unit.

use smallvec::SmallVec;

use crate::analysis::{Segment, Slot, skip_while};
use crate::mir::VirtReg;

/// Short enough that inserting moves little, long enough that most functions need one chunk.
const CHUNK: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupant {
    pub start: Slot,
    pub end: Slot,
    pub reg: VirtReg,
}

/// Disjoint occupants in order, in chunks of which none is empty.
#[derive(Clone, Default)]
pub struct Union {
    chunks: SmallVec<Vec<Occupant>, 1>,
    /// The last end in each chunk.
    ends: SmallVec<Slot, 2>,
}

impl Union {
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// The chunk and index of the first occupant that ends after `slot`.
    fn find(&self, slot: Slot) -> Option<(usize, usize)> {
        let chunk = self.ends.partition_point(|&end| end <= slot);
        Some((chunk, self.chunks.get(chunk)?.partition_point(|occupant| occupant.end <= slot)))
    }

    pub fn from(&self, slot: Slot) -> impl Iterator<Item = &Occupant> {
        let found = self.find(slot);
        let (first, rest) = found
            .map_or((&[][..], &[][..]), |(chunk, index)| (&self.chunks[chunk][index..], &self.chunks[chunk + 1..]));
        first.iter().chain(rest.iter().flatten())
    }

    /// Shows `visit` each occupant that overlaps the segments, in order, until it gives an answer.
    pub fn find_overlap<T>(
        &self,
        mut segments: &[Segment],
        mut visit: impl FnMut(&Occupant) -> Option<T>,
    ) -> Option<T> {
        let (mut chunk, index) = self.find(segments.first()?.start)?;
        let mut occupants = &self.chunks[chunk][index..];
        loop {
            let segment = segments.first()?;
            let Some(occupant) = occupants.first() else {
                chunk += 1 + self.ends[chunk + 1..].partition_point(|&end| end <= segment.start);
                occupants = self.chunks.get(chunk)?;
                continue;
            };
            if occupant.end <= segment.start {
                occupants = skip_while(occupants, |occupant| occupant.end <= segment.start);
            } else if segment.end <= occupant.start {
                segments = skip_while(segments, |segment| segment.end <= occupant.start);
            } else if let Some(answer) = visit(occupant) {
                return Some(answer);
            } else {
                occupants = &occupants[1..];
            }
        }
    }

    pub fn add(&mut self, reg: VirtReg, segments: &[Segment]) {
        for (start, end) in fused(segments) {
            if self.is_empty() {
                self.chunks.push(Vec::with_capacity(16));
                self.ends.push(end);
            }
            let last = self.chunks.len() - 1;
            let (chunk, index) = self.find(start).unwrap_or((last, self.chunks[last].len()));
            self.chunks[chunk].insert(index, Occupant { start, end, reg });
            self.ends[chunk] = self.ends[chunk].max(end);
            if self.chunks[chunk].len() == CHUNK {
                let upper = self.chunks[chunk].split_off(CHUNK / 2);
                self.ends.insert(chunk, self.chunks[chunk][CHUNK / 2 - 1].end);
                self.chunks.insert(chunk + 1, upper);
            }
        }
    }

    /// Removes what [`Union::add`] added for the same segments.
    pub fn remove(&mut self, segments: &[Segment]) {
        for (start, _) in fused(segments) {
            let Some((chunk, index)) = self.find(start) else { return };
            self.chunks[chunk].remove(index);
            if let Some(last) = self.chunks[chunk].last() {
                self.ends[chunk] = last.end;
            } else {
                self.chunks.remove(chunk);
                self.ends.remove(chunk);
            }
        }
    }
}

fn fused(segments: &[Segment]) -> impl Iterator<Item = (Slot, Slot)> {
    segments.chunk_by(|upper, lower| upper.end == lower.start).map(|run| (run[0].start, run[run.len() - 1].end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::ValueId;

    fn segment(start: u64, end: u64) -> Segment {
        Segment { start: Slot(start), end: Slot(end), value: ValueId(0) }
    }

    #[test]
    fn overlaps_are_found_across_chunks_and_after_removals() {
        let mut union = Union::default();
        let scattered = (0..1000).map(|index| index * 7 % 1000);
        scattered.clone().for_each(|at| union.add(VirtReg::from_u32(at as u32), &[segment(10 * at, 10 * at + 5)]));
        scattered.filter(|at| (100..900).contains(at)).for_each(|at| union.remove(&[segment(10 * at, 10 * at + 5)]));
        let mut met = Vec::new();
        union.find_overlap(
            &[segment(5, 10), segment(984, 5000), segment(8990, 9001), segment(9994, 20000)],
            |occupant| {
                met.push(occupant.reg.as_u32());
                None::<()>
            },
        );
        assert_eq!(met, [98, 99, 900, 999]);
        assert_eq!(union.from(Slot(995)).next().map(|occupant| occupant.start), Some(Slot(9000)));
    }
}
