//! The spiller's lines.

use super::code::names;
use super::replay::{Replay, Rule};
use super::words;
use crate::analysis::Slot;
use crate::mir::Instr;
use crate::timeline::{Kind, Recorder};

pub const RULES: &[Rule] = &[
    ("Inline spilling ", |replay, rest| replay.begin_spill(rest)),
    ("also spill snippet ", |replay, rest| replay.snippet(rest)),
    ("From original ", |replay, rest| replay.original(rest)),
    ("Merged spilled regs: SS#", |replay, rest| replay.choose_slot(rest)),
    ("spillAroundUses ", |replay, rest| replay.spill_around_uses(rest)),
    ("folded: ", |replay, rest| replay.folded(rest)),
    ("reload: ", |replay, rest| replay.insert_above_reader(rest, Kind::RELOAD)),
    ("remat: ", |replay, rest| replay.insert_above_reader(rest, Kind::REMAT)),
    ("rewrite: ", |replay, rest| replay.rewrite_user(rest)),
    ("spill: ", |replay, rest| replay.store(rest)),
    ("hoisted: ", |replay, rest| replay.hoisted_store(rest)),
    ("Coalescing stack access: ", |replay, rest| replay.needless_access(rest)),
    ("For Slot", |replay, _| replay.begin_phase()),
    // The reader of a clone is shown with no word before it.
    ("", |replay, line| replay.rewrite_user(line)),
];

impl Replay<'_, '_> {
    fn begin_spill(&mut self, rest: &str) -> Option<()> {
        let heading = rest.split(' ').next()?;
        self.end_step();
        self.declare(heading);
        let (reg, _) = words::virtual_reg(words::after(heading, ":")?)?;
        self.step = Some(self.rec.event(Kind::SPILL, reg).nest());
        (self.parent, self.stack) = (Some(reg), None);
        Some(())
    }

    fn original(&mut self, rest: &str) -> Option<()> {
        let (reg, (original, _)) = (self.parent?, words::virtual_reg(rest)?);
        self.rec.edit_allocation(reg, |allocation| allocation.original = Some(original).filter(|&it| it != reg));
        Some(())
    }

    fn snippet(&mut self, rest: &str) -> Option<()> {
        self.rec.fact_on(self.step?, "snippet", words::virtual_reg(rest)?.0);
        Some(())
    }

    /// The number is that of the frame index.
    fn choose_slot(&mut self, rest: &str) -> Option<()> {
        let original = self.rec.original(self.parent?);
        let slot = self.stack_slot(words::number(rest)?.0, self.rec.function.try_class(original))?;
        self.stack = Some(slot);
        self.rec
            .fact_on(self.step?, "slot", slot)
            .edit_allocation(original, |allocation| allocation.stack = Some(slot));
        Some(())
    }

    fn spill_around_uses(&mut self, rest: &str) -> Option<()> {
        let ((reg, _), slot) = (words::virtual_reg(rest)?, self.stack?);
        self.parent = Some(reg);
        self.rec.edit_allocation(reg, |allocation| allocation.stack = Some(slot));
        Some(())
    }

    fn folded(&mut self, rest: &str) -> Option<()> {
        let (reg, (number, instr)) = (self.parent?, self.numbered_instr(rest)?);
        let user = self.user_of_parent(number)?;
        match user.map(|user| &self.rec.function[user]).filter(|user| user.is_copy()).map(|copy| copy.reg(0).reg == reg) {
   Some(is_store) => self.rec.event(if is_store { Kind::STORE } else { Kind::RELOAD }, reg).fact("how", "in place of a copy"),
   None => self.rec.event(Kind::FOLD, reg).fact("user", user),
 }.fact("slot", self.stack);
        let inst = self.replace(number, instr)?;
        self.rec.fact("instruction", inst);
        Some(())
    }

    fn insert_above_reader(&mut self, rest: &str, kind: Kind) -> Option<()> {
        let (reg, (number, instr)) = (self.parent?, self.numbered_instr(rest)?);
        let subject = if kind == Kind::REMAT { instr.operands.first()?.virt()? } else { reg };
        self.rec.event(kind, subject);
        let is_above_reader = |rec: &Recorder, above: Slot| {
            let next = rec.slots().inst_at(rec.slots().next_occupied(above));
            next.is_some_and(|next| names(&rec.function[next], reg))
        };
        let inst = self.insert(number, instr, is_above_reader);
        self.rec.fact("instruction", inst).fact("slot", self.stack);
        inst.map(drop)
    }

    fn rewrite_user(&mut self, rest: &str) -> Option<()> {
        let (reg, (number, instr)) = (self.parent?, self.numbered_instr(rest)?);
        self.user_of_parent(number)?;
        let product = instr.operands.iter().filter_map(|operand| operand.virt()).max();
        self.rec.event(Kind::REPLACE, reg).fact("product", product);
        self.rewritten = self.update(number, instr);
        self.rec.fact("instruction", self.rewritten);
        self.rewritten.map(drop)
    }

    fn store(&mut self, rest: &str) -> Option<()> {
        let (reg, (number, instr), def) = (self.parent?, self.numbered_instr(rest)?, self.rewritten);
        self.rec.event(Kind::STORE, reg).fact("slot", self.stack);
        let inst = self.insert(number, instr, |rec, above| rec.slots().inst_at(above) == def);
        self.rec.fact("instruction", inst);
        inst.map(drop)
    }

    /// The slot is that of the def, below which the store goes.
    fn hoisted_store(&mut self, rest: &str) -> Option<()> {
        let (reg, (number, instr)) = (self.parent?, self.numbered_instr(rest)?);
        let (function, slots) = (&self.rec.function, self.rec.slots());
        let def = slots.find(number)?;
        let top = || crate::rules::allocation(function).block_top(function, slots.block_of(def), Some(reg));
        let place = if def.is_block() { top() } else { function.after(slots.inst_at(def)?) };
        let inst =
            self.rec.event(Kind::STORE, reg).fact("slot", self.stack).fact("how", "hoisted").insert(place, instr);
        self.rec.fact("instruction", inst);
        Some(())
    }

    /// No slot is printed, but all such instructions go, so any that is like it will do.
    fn needless_access(&mut self, rest: &str) -> Option<()> {
        let (reg, instr) = (self.parent?, self.instr(rest)?);
        let slot = |instr: &Instr| instr.operands.iter().find_map(|operand| operand.stack());
        let is_like = |other: &Instr| other.opcode == instr.opcode && slot(other) == slot(&instr);
        let inst = self.rec.uses().insts(reg).find(|&inst| is_like(&self.rec.function[inst]))?;
        self.rec
            .event(Kind::NEEDLESS, reg)
            .fact("instruction", inst)
            .fact("reason", "it accesses the slot itself")
            .erase(inst);
        Some(())
    }
}
