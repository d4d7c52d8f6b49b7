//! The first half of a spill: readers whose value can be computed again need no slot.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Spill;
use super::fold::Source;
use crate::analysis::operands::VirtAccess;
use crate::analysis::{Slot, ValueId};
use crate::mir::{Inst, RegFlags, VirtReg};
use crate::passes::allocator::Order;
use crate::passes::edit::{Position, Remat};
use crate::target::OpcodeFlags;
use crate::timeline::Kind;

/// The values of the group that some reader still needs from the slot.
type Needed = FxHashSet<(VirtReg, ValueId)>;

impl Spill<'_> {
    /// Members that are left without operands drop out of the group.
    pub(super) fn recompute(&mut self, order: Option<&Order>) {
        let (mut needed, mut has_changed) = (Needed::default(), false);
        for reg in self.group.clone() {
            for inst in self.users(reg) {
                has_changed |= self.rec.function.is_placed(inst) && self.serve_reader(reg, inst, order, &mut needed);
            }
        }
        if !has_changed {
            return;
        }
        for reg in self.group.clone() {
            let interval = self.rec.interval(reg).clone();
            for (value, def) in interval.main.values() {
                if !def.is_block() && !needed.contains(&(reg, value)) {
                    self.mark_dead(reg, def);
                }
            }
        }
        if self.dead.is_empty() {
            return;
        }
        self.eliminate_dead_defs();
        for reg in std::mem::take(&mut self.group) {
            if self.rec.uses().is_unused(reg) { self.erase_reg(reg) } else { self.group.push(reg) }
        }
    }

    /// Returns whether the instruction has ceased to read the register.
    fn serve_reader(&mut self, reg: VirtReg, inst: Inst, order: Option<&Order>, needed: &mut Needed) -> bool {
        let mut access = VirtAccess::of(&self.rec.function, inst, reg);
        if !access.reads {
            return false;
        }
        let (slot, all_operands) = (self.rec.slots().of(inst), access.operands.clone());
        access.operands.retain(|&(member, index)| {
            let operand = self.rec.function[member].reg(index);
            operand.is_use() && !operand.is_internal()
        });
        let Some(value) = self.rec.interval(reg).main.value_at(slot) else {
            self.rec.event(Kind::UNDEF_READ, reg).fact("instruction", inst);
            for (member, index) in access.operands {
                self.rec.set_flag(member, index, RegFlags::UNDEF, true);
            }
            return true;
        };
        if self.inner_copies.contains(&inst) {
            return false;
        }
        let remat = Remat::of(self.rec, self.original, slot, false).map_err(|refusal| refusal.name());
        match remat.and_then(|remat| if access.tied { Err("tied") } else { Ok(remat) }) {
            Ok(remat)
                if self.wants_folding(remat, slot, order)
                    && self.fold(reg, &all_operands, Source::Load(remat.def)).is_ok() =>
            {
                self.edit.mark_rematerialized(value);
            }
            Ok(remat) => self.clone_for(reg, inst, &access.operands, remat, value),
            Err(reason) => {
                self.not_rematerialized.insert(inst, reason);
                self.keep(reg, value, needed);
                return false;
            }
        }
        true
    }

    /// A constant that takes no load is made in a register, unless there is none to spare.
    fn wants_folding(&self, remat: Remat, slot: Slot, order: Option<&Order>) -> bool {
        let is_free = |register| !self.allocator.matrix.is_held_between(register, slot, slot.early());
        self.rec.function.has(remat.def, OpcodeFlags::FOLDABLE_AS_LOAD)
            && (self.rec.function.may_load(remat.def) || !order.is_some_and(|order| order.iter().any(is_free)))
    }

    fn clone_for(&mut self, reg: VirtReg, reader: Inst, reads: &[(Inst, usize)], remat: Remat, value: ValueId) {
        let product = self.edit.create_from(self.rec, self.original);
        let position = Position::Early(self.rec.function.before(reader));
        let clone = self.edit.rematerialize(self.rec, remat, value, product, position);
        self.rec.fact("register", reg).fact("reader", reader);
        self.rec.constrain_class(product, self.rec.function.class(reg));
        let location = self.rec.function[reader].debug_location;
        if location != self.rec.function[clone].debug_location {
            self.rec.edit_instr(clone, |instr| instr.debug_location = location);
        }
        self.hand_over(reads, reg, product);
        self.complete(product);
    }

    /// Notes that a value is needed, and so are those that reach it through merges and inner copies.
    fn keep(&self, reg: VirtReg, value: ValueId, needed: &mut Needed) {
        let (function, slots) = (&self.rec.function, self.rec.slots());
        let mut work = SmallVec::<_, 8>::from([(reg, value)]);
        while let Some((reg, value)) = work.pop() {
            if !needed.insert((reg, value)) {
                continue;
            }
            let range = &self.rec.interval(reg).main;
            let def = range.def(value);
            if def.is_block() {
                let ends = function[slots.block_of(def)].predecessors.iter().map(|&block| slots.block_end(block));
                work.extend(ends.filter_map(|end| Some((reg, range.value_before(end)?))));
            } else if let Some(copy) = slots.inst_at(def).filter(|inst| self.inner_copies.contains(inst)) {
                let source = self.copied_sibling(copy, reg);
                work.extend(
                    source.and_then(|source| Some((source, self.rec.interval(source).main.value_at(def.early())?))),
                );
            }
        }
    }

    fn mark_dead(&mut self, reg: VirtReg, def: Slot) {
        let Some(inst) = self.rec.slots().inst_at(def) else { return };
        let function = &self.rec.function;
        let access = VirtAccess::of(function, inst, reg);
        // A value that is also read inside its bundle is not dead there.
        if access
            .operands
            .iter()
            .any(|&(member, index)| function[member].reg(index).is_internal() && function[member].reg(index).is_use())
        {
            return;
        }
        for (member, index) in access.operands {
            if self.rec.function[member].reg(index).is_def() {
                self.rec.set_flag(member, index, RegFlags::DEAD, true);
            }
        }
        if self.rec.function[inst].regs().all(|(_, operand)| operand.is_use() || operand.is_dead()) {
            self.dead.push(inst);
        }
    }
}
