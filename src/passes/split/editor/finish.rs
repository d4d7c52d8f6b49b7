//! Finishing a split: the parent's operands and liveness go to the products.

use super::{Editor, Mapping, Part, Remainder};
use crate::analysis::{Calculator, Code, Interval, LiveRange, Segment, Slot, ValueId, read_slot};
use crate::mir::VirtReg;
use crate::passes::analyze::{flag_defs, separate_components};
use crate::timeline::Kind;

/// What one product takes over from the parent.
#[derive(Clone, Default)]
struct Share {
    /// With the product's own values.
    single: Vec<Segment>,
    /// With the parent's values.
    several: Vec<Segment>,
    reads: Vec<Slot>,
    /// The parent's merges.
    merges: Vec<Slot>,
}

impl Editor<'_> {
    /// Returns each new register with the product that it is, or is a component of. Registers that dead-code
    /// removal made count as further products.
    pub fn finish(mut self, calculator: &mut Calculator) -> Vec<(VirtReg, Part)> {
        self.stretches.sort_unstable_by_key(|stretch| stretch.start);
        self.stretches.dedup_by(|lower, upper| {
            let fuses = (lower.part, lower.start) == (upper.part, upper.end);
            upper.end = if fuses { lower.end } else { upper.end.min(lower.start) };
            fuses
        });
        let parent = self.parent.clone();
        parent.main.values().for_each(|(value, def)| self.define(self.owner_at(def), value, def));
        let recomputed = self.recomputed_values();
        if self.remainder != Remainder::Competes {
            self.merge_copies();
        }

        let mut shares = vec![Share::default(); self.products.len()];
        let needs_rebuilding = self.share_segments(&recomputed, &mut shares);
        self.rec.event(Kind::HAND_OVER, self.edit.parent());
        self.share_operands(&mut shares);
        for ((reg, mut range), share) in std::mem::take(&mut self.products).into_iter().zip(shares) {
            let code = self.rec.code();
            let mut interval = Interval::clone(self.rec.interval(reg));
            if parent.subs.is_empty() {
                share.take_over(calculator, code, &parent.main, &mut range);
                if needs_rebuilding {
                    share.extend_to_reads(calculator, code, &parent.main, &mut range);
                }
                interval.main = range;
            } else {
                calculator.compute_sub_ranges(code, reg, &mut interval);
            }
            interval.main.renumber_values();
            self.rec.set_interval(reg, interval);
        }
        if needs_rebuilding {
            self.eliminate_dead_defs();
        }
        self.separate_and_weigh()
    }

    fn owner_at(&self, slot: Slot) -> Part {
        let stretch = self.stretches.get(self.stretches.partition_point(|stretch| stretch.end <= slot));
        stretch.filter(|stretch| stretch.start <= slot).map_or(super::REMAINDER, |stretch| stretch.part)
    }

    /// Which values of the parent may have lost readers in any product: the rematerialized ones, and all that
    /// flow into those. With sub-ranges, every value is treated so.
    fn recomputed_values(&self) -> Vec<bool> {
        let (range, slots) = (&self.parent.main, self.rec.slots());
        let mut recomputed = vec![!self.parent.subs.is_empty(); range.defs.len()];
        let values = range.values().map(|(value, _)| value);
        let mut waiting: Vec<ValueId> = values.filter(|&value| self.edit.did_rematerialize(value)).collect();
        while let Some(value) = waiting.pop() {
            if !std::mem::replace(&mut recomputed[value.index()], true) && range.is_phi(value) {
                let predecessors = &self.rec.function[slots.block_of(range.def(value))].predecessors;
                waiting.extend(predecessors.iter().filter_map(|&block| range.value_before(slots.block_end(block))));
            }
        }
        recomputed
    }

    /// Cuts the parent's segments along the stretches. Returns whether any piece is left to be rebuilt.
    fn share_segments(&self, recomputed: &[bool], shares: &mut [Share]) -> bool {
        let (mut stretches, mut needs_rebuilding) = (&self.stretches[..], false);
        for &Segment { mut start, end: stop, value } in &self.parent.main.segments {
            while start < stop {
                stretches = &stretches[stretches.iter().take_while(|stretch| stretch.end <= start).count()..];
                let (part, end) = match stretches.first() {
                    Some(stretch) if stretch.start <= start => (stretch.part, stretch.end.min(stop)),
                    next => (super::REMAINDER, next.map_or(stop, |next| next.start.min(stop))),
                };
                let mapping =
                    if recomputed[value.index()] { Some(&Mapping::Rebuilt) } else { self.mappings.get(&(part, value)) };
                match mapping {
                    Some(Mapping::Rebuilt) => needs_rebuilding = true,
                    Some(&Mapping::Single(value)) => shares[part].single.push(Segment { start, end, value }),
                    _ => shares[part].several.push(Segment { start, end, value }),
                }
                start = end;
            }
        }
        for (_, def) in self.parent.main.values().filter(|(_, def)| def.is_block()) {
            shares[self.owner_at(def)].merges.push(def);
        }
        needs_rebuilding
    }

    fn share_operands(&mut self, shares: &mut [Share]) {
        for at in self.rec.operands_of(self.edit.parent()) {
            let (operand, slot) = (at.get(&self.rec.function), self.rec.slots().of(at.inst));
            let is_read = operand.is_use() && !operand.is_undef();
            let part = self.owner_at(if is_read { slot } else { slot.for_def(operand.is_early_clobber()) });
            self.rec.set_reg(at.inst, at.index(), self.products[part].0);
            let point = read_slot(&self.rec.function[at.inst], operand, slot);
            let keeps_old_value = || {
                (operand.sub.is_some() || operand.is_early_clobber()) && self.parent.main.value_before(point).is_some()
            };
            if !operand.is_undef() && !operand.is_internal() && (is_read || keeps_old_value()) {
                shares[part].reads.push(point);
            }
        }
    }

    fn eliminate_dead_defs(&mut self) {
        let mut dead = Vec::new();
        for reg in self.rec.collected().clone() {
            flag_defs(self.rec, reg, Some(&mut dead));
        }
        self.edit.eliminate_dead_defs(self.rec, self.allocator, dead, &[]);
    }

    fn separate_and_weigh(self) -> Vec<(VirtReg, Part)> {
        let Self { rec, allocator, edit, .. } = self;
        let mut products: Vec<_> = rec.collected().iter().copied().zip(0..).collect();
        for index in 0..products.len() {
            let (reg, part) = products[index];
            let range = &rec.interval(reg).main;
            if !range.is_numbered_in_order() {
                rec.edit_interval(reg, |interval, _| interval.main.renumber_values());
            }
            let original = Some(rec.original(reg));
            let components =
                separate_components(rec, reg, |rec, new| rec.edit_allocation(new, |new| new.original = original));
            products.extend(components.into_iter().map(|component| (component, part)));
        }
        edit.weigh_products(rec, &allocator.flow);
        edit.finish(rec);
        products
    }
}

impl Share {
    /// Makes a product live exactly where the parent was in its pieces.
    fn take_over(&self, calculator: &mut Calculator, code: Code, parent: &LiveRange, range: &mut LiveRange) {
        range.add_segments(&self.single);
        calculator.begin_range();
        for &Segment { mut start, end, value } in &self.several {
            while start < end {
                let block = code.slots.block_of(start);
                let (top, bottom) = code.slots.block_range(block);
                let own = if start == top && top != parent.def(value) {
                    calculator.add_live_in(block, Some(end).filter(|&end| end < bottom));
                    None
                } else {
                    range.extend_in_block(top, end.min(bottom))
                };
                if end >= bottom {
                    calculator.set_live_out(block, own);
                }
                start = bottom;
            }
        }
        calculator.resolve_live_ins(code, range);
    }

    fn extend_to_reads(&self, calculator: &mut Calculator, code: Code, parent: &LiveRange, range: &mut LiveRange) {
        self.reads.iter().for_each(|&read| calculator.extend(code, range, read, &[]));
        for &merge in &self.merges {
            let Some(segment) = range.segment_at(merge) else { continue };
            if segment.end == merge.dead() {
                range.remove_value(segment.value);
                continue;
            }
            let predecessors = &code.function[code.slots.block_of(merge)].predecessors;
            let ends = predecessors.iter().map(|&block| code.slots.block_end(block));
            ends.filter(|&end| parent.value_before(end).is_some())
                .for_each(|end| calculator.extend(code, range, end, &[]));
        }
    }
}
