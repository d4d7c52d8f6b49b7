//! A range block by block: where it is used, and where it only passes through.

use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::graph::{BlockFacts, Graph};
use crate::analysis::{Interval, Loops, Slot, skip_while};
use crate::mir::{Block, VirtReg};
use crate::timeline::Recorder;

/// An unbroken part of a range within a block that uses it.
#[derive(Clone, Copy, Debug)]
pub struct UseRecord {
    pub block: Block,
    pub first: Slot,
    /// The last use, or the end of the range if it is not live out.
    pub last: Slot,
    pub live_in: bool,
    pub live_out: bool,
    pub has_def: bool,
}

impl UseRecord {
    /// Whether a changed value comes in and goes out, so that spilling needs a reload and a store.
    fn updates(&self) -> bool {
        self.live_in && self.live_out && self.has_def
    }
}

#[derive(Default)]
pub struct Summary {
    pub interval: Rc<Interval>,
    /// One for each instruction that reads or writes the register, sorted.
    pub uses: Vec<Slot>,
    pub records: Vec<UseRecord>,
    /// The blocks in which the range is live and not used, by position.
    pub through: FixedBitSet,
}

impl Summary {
    pub fn analyze(&mut self, rec: &Recorder, graph: &Graph, reg: VirtReg) {
        self.interval = rec.interval(reg).clone();
        self.uses.clear();
        self.uses.extend(self.interval.main.values().map(|(_, def)| def).filter(|def| !def.is_block()));
        let reads = rec.uses().uses(reg).iter().filter(|at| !at.get(&rec.function).is_undef());
        self.uses.extend(reads.map(|at| rec.slots().of(at.inst).register()));
        self.uses.sort_unstable();
        self.uses.dedup_by_key(|slot| slot.base());

        self.records.clear();
        let (mut uses, mut segments) = (&self.uses[..], &self.interval.main.segments[..]);
        self.through = graph.live_blocks(rec.slots(), &self.interval.main);
        while let Some(&first) = uses.first() {
            let block = rec.slots().block_of(first);
            let BlockFacts { start: top, end, position, .. } = graph[block];
            let count = uses.iter().take_while(|&&slot| slot < end).count();
            let last = uses[count - 1];
            uses = &uses[count..];
            self.through.remove(position as usize);
            segments = skip_while(segments, |segment| segment.end <= top);
            let segments = &segments[..segments.iter().take_while(|segment| segment.start < end).count()];
            for (index, run) in segments.chunk_by(|upper, lower| upper.end == lower.start).enumerate() {
                let (start, stop) = (run[0].start, run[run.len() - 1].end);
                let (live_in, live_out) = (start <= top, stop >= end);
                let (first, last) = (if index == 0 { first } else { start }, if live_out { last } else { stop });
                let has_def = !live_in || run.len() > 1;
                self.records.push(UseRecord { block, first, last, live_in, live_out, has_def });
            }
        }
    }

    /// What the copies would cost if each block with uses had the value to itself.
    pub fn isolation_cost(&self, graph: &Graph) -> u64 {
        let costs = self.records.iter().map(|record| graph[record.block].frequency << u8::from(record.updates()));
        costs.fold(0, u64::saturating_add)
    }

    pub fn looks_like_induction_variable(&self, loops: &Loops) -> bool {
        self.records.len() == 2 && self.records.iter().any(|record| record.updates() && loops.is_latch(record.block))
    }
}
