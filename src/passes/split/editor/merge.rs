//! Merging the copies into a remainder that will be spilled. Each would be a store, and one that dominates the
//! others does the work of them all.

use smallvec::SmallVec;

use super::{Editor, REMAINDER, Remainder};
use crate::analysis::{Flow, Slot, ValueId};
use crate::mir::{Block, Inst};
use crate::timeline::Kind;

impl Editor<'_> {
    pub(super) fn merge_copies(&mut self) {
        let mut defs = std::mem::take(&mut self.remainder_defs);
        defs.sort_by_key(|&(_, value)| value);
        let mut needless = Vec::new();
        for copies in defs.chunk_by(|one, other| one.1 == other.1).filter(|copies| copies.len() > 1) {
            let value = copies[0].1;
            if self.edit.did_rematerialize(value) {
                continue;
            }
            let copies: SmallVec<Slot, 8> = copies.iter().map(|&(def, _)| def).collect();
            match self.dominating_def(value, &copies) {
                Some(kept) => needless.extend(copies.iter().filter(|&&def| def != kept).map(|&def| (def, value))),
                None if self.remainder == Remainder::SpillsFast => {
                    let is_dominated = |&&lower: &&Slot| copies.iter().any(|&upper| self.dominates(upper, lower));
                    needless.extend(copies.iter().filter(is_dominated).map(|&def| (def, value)));
                }
                None => {}
            }
        }
        // The order of creation decides which neighbour each copy still has when it goes.
        needless.sort_by_cached_key(|&(def, _)| self.products[REMAINDER].1.value_at(def));
        needless.into_iter().for_each(|(def, value)| self.erase_copy(def, value));
    }

    fn dominates(&self, upper: Slot, lower: Slot) -> bool {
        let [above, below] = [upper, lower].map(|slot| self.rec.slots().block_of(slot));
        if above == below { upper < lower } else { self.allocator.flow.dominators.dominates(above, below) }
    }

    /// The one def that can stand for all the remainder's defs of a value. It is a new copy if that pays.
    fn dominating_def(&mut self, value: ValueId, defs: &[Slot]) -> Option<Slot> {
        let (flow, slots, source) = (&self.allocator.flow, self.rec.slots(), self.parent.main.def(value));
        if defs.contains(&source) {
            return Some(source);
        }
        let (mut common, mut saving) = (slots.block_of(defs[0]), 0u64);
        // As in LLVM, the saving leaves out the first copy and those in the common dominator so far.
        for block in defs.iter().map(|&def| slots.block_of(def)) {
            if block != common {
                common = flow.dominators.nearest_common(common, block);
                saving = saving.saturating_add(flow.frequency(block));
            }
        }
        if let Some(earliest) = defs.iter().copied().filter(|&def| slots.block_of(def) == common).min() {
            return Some(earliest);
        }
        let target = shallow_dominator(flow, common, slots.block_of(source));
        let point = self.last_split_point(target);
        if point <= source || (self.remainder == Remainder::SpillsFast && flow.frequency(target) > saving) {
            return None;
        }
        let event = self.rec.event(Kind::HOIST_COPIES, self.products[REMAINDER].0).nest();
        self.rec.fact("count", defs.len()).fact("block", target);
        self.rec.fact("cost", flow.relative(target)).fact("saving", flow.per_entry(saving));
        let hoisted = self.copy(REMAINDER, value, point, self.last_split_place(target));
        self.rec.end(event);
        Some(hoisted)
    }

    fn erase_copy(&mut self, def: Slot, value: ValueId) {
        self.rebuild(REMAINDER, value);
        let (function, slots) = (&self.rec.function, self.rec.slots());
        let copy = slots.inst_at(def).expect("a copy defines the remainder here");
        let above = slots.above(function, copy);
        let reads_above = slots.inst_at(above).is_some_and(|inst| function[inst].reads_writes(self.edit.parent()).0);
        let members: SmallVec<Inst, 2> = function.bundle(copy).collect();
        let (remainder, range) = &mut self.products[REMAINDER];
        self.rec.event(Kind::MERGE_COPY, *remainder).fact("instruction", copy);
        members.into_iter().rev().for_each(|member| self.rec.erase(member));
        range.value_at(def).into_iter().for_each(|own| range.remove_value(own));

        // The product that the copy read now ends at its previous use.
        let Ok(index) = self.stretches.binary_search_by_key(&def, |stretch| stretch.end) else { return };
        let stretch = &mut self.stretches[index];
        if reads_above && above.register() > stretch.start {
            stretch.end = above.register();
        } else {
            let part = stretch.part;
            self.rebuild(part, value);
        }
    }
}

/// The dominator of `block` that is in the fewest loops and is still dominated by `source`.
fn shallow_dominator(Flow { dominators, loops, .. }: &Flow, mut block: Block, source: Block) -> Block {
    let mut best = block;
    while let Some(innermost) = loops.innermost(block).filter(|&found| Some(found) != loops.innermost(source)) {
        if loops.depth(block) < loops.depth(best) {
            best = block;
        }
        match dominators.idom(loops.header(innermost)).filter(|&above| dominators.dominates(source, above)) {
            Some(above) => block = above,
            None => return best,
        }
    }
    block
}
