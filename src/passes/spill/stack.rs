//! The second half of a spill: what is left of the group moves to a stack slot.

use smallvec::SmallVec;

use super::fold::{self, Source};
use super::{Spill, cannot_spill, hoist, insert_store};
use crate::analysis::ValueId;
use crate::analysis::operands::VirtAccess;
use crate::mir::{Inst, Instr, RegFlags, RegOperand, StackObject, StackSlot, VirtReg};
use crate::rules;
use crate::target::Opcode;
use crate::timeline::{Failure, Kind};

impl Spill<'_> {
    pub(super) fn move_to_stack(&mut self) -> Result<StackSlot, Failure> {
        let slot = self.rec.allocations[self.original].stack.unwrap_or_else(|| self.new_slot());
        for reg in [self.original, self.edit.parent()].into_iter().chain(self.group.clone()) {
            self.rec.edit_allocation(reg, |allocation| allocation.stack = Some(slot));
        }
        for reg in self.group.clone() {
            self.spiller.on_stack[self.original].push(self.rec.interval(reg).clone());
            // A fold can leave an `undef` read behind, so the list may grow.
            let mut users = self.users(reg);
            users.reverse();
            while let Some(inst) = users.pop() {
                if self.rec.function.is_placed(inst) && !self.inner_copies.contains(&inst) {
                    let folded = self.serve_user(reg, inst, slot)?;
                    let names_reg = |&inst: &Inst| self.rec.function[inst].regs().any(|(_, it)| it.reg == reg);
                    users.splice(0..0, folded.filter(names_reg));
                }
            }
        }
        self.eliminate_dead_defs();
        for reg in self.group.clone() {
            while let Some(copy) = self.rec.uses().operands(reg).first().map(|operand| operand.inst) {
                self.announce_needless(reg, copy, "both its ends are the slot");
                self.rec.erase(copy);
            }
        }
        for reg in self.group.clone() {
            self.erase_reg(reg);
        }
        Ok(slot)
    }

    fn new_slot(&mut self) -> StackSlot {
        let (subtarget, class) = (self.rec.function.subtarget.clone(), self.rec.function.class(self.original));
        let most_align = if subtarget.can_realign_stack() { u32::MAX } else { subtarget.stack_align() };
        let stack_id = subtarget.spill_form(class).and_then(|form| form.stack_id.as_deref());
        let object = StackObject {
            is_spill_slot: true,
            size: subtarget.spill_size(class).into(),
            align: subtarget.spill_align(class).min(most_align),
            stack_id: stack_id.map_or_default(|id| self.rec.add_text(id)),
            ..StackObject::default()
        };
        self.rec.new_stack_object(object)
    }

    /// Returns the instruction that has taken the user's place, if it was folded.
    fn serve_user(&mut self, reg: VirtReg, inst: Inst, slot: StackSlot) -> Result<Option<Inst>, Failure> {
        let access = VirtAccess::of(&self.rec.function, inst, reg);
        if access.operands.is_empty() {
            return Ok(None);
        }
        if self.stores_or_loads(inst, reg).is_some() {
            self.announce_needless(reg, inst, "it would move the slot to itself");
            self.rec.erase(inst);
            return Ok(None);
        }
        match self.copied_sibling(inst, reg) {
            Some(sibling) if self.group.contains(&sibling) => {
                self.inner_copies.insert(inst);
                return Ok(None);
            }
            Some(source) if access.writes && self.store_at_def(reg, inst, source, slot)? => return Ok(None),
            Some(destination) if !access.writes => {
                let value = self.rec.interval(destination).main.value_at(self.rec.slots().of(inst).register());
                value.into_iter().for_each(|value| self.drop_stores_of(destination, value));
            }
            _ => {}
        }
        match self.fold(reg, &access.operands, Source::Slot(slot)) {
            Ok(folded) => Ok(Some(folded)),
            Err(not_folded) => self.go_through_register(reg, inst, &access, slot, not_folded).map(|()| None),
        }
    }

    /// Reloads a new register before the instruction and stores it afterwards, as far as each is needed.
    fn go_through_register(
        &mut self,
        reg: VirtReg,
        inst: Inst,
        access: &VirtAccess,
        slot: StackSlot,
        not_folded: &'static str,
    ) -> Result<(), Failure> {
        let product = self.edit.create_from(self.rec, reg);
        if access.reads {
            let reload = rules::reload(&self.rec.function, product.into(), slot, self.rec.function.class(product));
            let reload = reload.ok_or_else(|| cannot_spill(self.rec, reg, "the target has no load for its class"))?;
            let place = self.rec.function.before(inst);
            fold::insert(self.rec.event(Kind::RELOAD, reg).fact("slot", slot), place, reload);
            self.rec.fact("user", inst).fact("not_folded", not_folded);
            self.explain_reload(inst);
        }
        self.hand_over(&access.operands, reg, product);
        let function = &self.rec.function;
        let mut operands = access.operands.iter().map(|&(member, index)| function[member].reg(index));
        if operands.any(|operand| operand.is_def() && !operand.is_dead()) {
            let (instr, place) = (&function[inst], function.after(inst));
            if function.is_terminator(inst) {
                return Err(cannot_spill(self.rec, reg, "a terminator defines it, and no store may follow one"));
            } else if instr.opcode == Opcode::IMPLICIT_DEF && instr.reg(0).sub.is_none() {
                let kill = Instr::new(Opcode::KILL, [RegOperand::read(product).into()]);
                let kill = kill.with_debug_location(instr.debug_location);
                let kill = self.rec.event(Kind::STORE, reg).fact("how", "the value is undefined").insert(place, kill);
                self.rec.fact("instruction", kill);
            } else {
                let store = insert_store(self.rec, reg, product, slot, place)?;
                self.rec.fact("user", inst).fact("not_folded", not_folded);
                self.spiller.stores.add(self.rec, self.original, store);
            }
        }
        self.complete(product);
        Ok(())
    }

    /// Adds to the newest event why a reader gets its value from the slot.
    pub(super) fn explain_reload(&mut self, reader: Inst) {
        if let Some(&reason) = self.not_rematerialized.get(&reader) {
            self.rec.fact("not_rematerialized", reason);
        }
    }

    /// Where a sibling lives only to be copied to `reg` in its own block, stores it as soon as it is defined.
    fn store_at_def(&mut self, reg: VirtReg, copy: Inst, source: VirtReg, slot: StackSlot) -> Result<bool, Failure> {
        let (function, slots, range) = (&self.rec.function, self.rec.slots(), &self.rec.interval(source).main);
        let (query, block) = (range.query(slots.of(copy)), function.block_of(copy));
        let Some(value) = query.value_in.filter(|&value| query.is_kill && slots.block_of(range.def(value)) == block)
        else {
            return Ok(false);
        };
        let place = match slots.inst_at(range.def(value)) {
            Some(def) => function.after(def),
            None => rules::allocation(function).block_top(function, block, Some(source)),
        };
        self.drop_stores_of(source, value);
        let store = insert_store(self.rec, reg, source, slot, place)?;
        self.rec.fact("how", "hoisted to the def of the copy's source").fact("user", copy);
        self.rec.set_flag(copy, 0, RegFlags::DEAD, true);
        self.spiller.stores.add(self.rec, self.original, store);
        self.dead.push(copy);
        Ok(true)
    }

    /// The slot is known to hold a sibling's value, so no store of it is needed, nor of its copies.
    fn drop_stores_of(&mut self, sibling: VirtReg, value: ValueId) {
        let mut work = SmallVec::<_, 8>::from([(sibling, value)]);
        while let Some((reg, value)) = work.pop() {
            if self.group.contains(&reg) {
                continue;
            }
            for inst in SmallVec::<_, 8>::from_iter(self.rec.uses().uses(reg).iter().map(|operand| operand.inst)) {
                let slot = self.rec.slots().of(inst);
                let holds_value = || self.rec.interval(reg).main.value_at(slot) == Some(value);
                if let Some(copy) = self.copied_sibling(inst, reg).filter(|&copy| copy != reg && holds_value()) {
                    let defined = self.rec.interval(copy).main.query(slot).value_defined();
                    work.extend(defined.map(|value| (copy, value)));
                } else if self.stores_or_loads(inst, reg) == Some(true) && holds_value() {
                    self.announce_needless(reg, inst, "the slot already holds the value");
                    hoist::disarm(self.rec, inst);
                    self.dead.push(inst);
                }
            }
        }
    }

    fn announce_needless(&mut self, reg: VirtReg, inst: Inst, reason: &'static str) {
        self.rec.event(Kind::NEEDLESS, reg).fact("instruction", inst).fact("reason", reason);
    }
}
