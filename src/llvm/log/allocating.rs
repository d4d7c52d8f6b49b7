//! The allocator's own lines: the queue, assignments, evictions and recolouring.

use super::replay::{Replay, Rule};
use super::words;
use crate::mir::{RegKind, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{Kind, Stage, Value};

pub const RULES: &[Rule] = &[
    ("Enqueuing ", |replay, rest| replay.enqueue(rest)),
    ("Not enqueueing ", |_, _| Some(())),
    ("selectOrSplit ", |replay, rest| replay.select(rest)),
    ("assigning ", |replay, rest| replay.assign(rest)),
    ("unassigning ", |replay, rest| replay.unassign(rest)),
    ("hints: ", |replay, rest| replay.hints(rest)),
    ("RS_", |replay, rest| replay.stage(rest)),
    ("evicting ", |replay, rest| replay.evict(rest)),
    ("wait for second round", |replay, _| replay.defer()),
    ("queuing new interval: ", |replay, rest| replay.product(rest).map(drop)),
    ("not queueing unused  ", |replay, rest| replay.drop_unused(rest)),
    ("Dropping unused ", |replay, rest| replay.drop_unused(rest)),
    ("Inflated ", |replay, rest| replay.inflated_product(rest)),
    ("Trying to reconcile hints for: ", |replay, _| replay.begin_phase()),
];

const STAGES: [(&str, Stage); 6] = [
    ("New", Stage::New),
    ("Assign", Stage::Assign),
    ("Split", Stage::Split),
    ("Split2", Stage::Split2),
    ("Spill", Stage::Spill),
    ("Done", Stage::Done),
];

impl Replay<'_, '_> {
    fn enqueue(&mut self, rest: &str) -> Option<()> {
        let (reg, _) = words::virtual_reg(rest)?;
        // The log does not print priorities, so all are the same here.
        self.rec.event(Kind::ENQUEUE, reg).edit_allocation(reg, |allocation| {
            allocation.queued = Some(0);
            // The stage of a product is told only when it is selected.
            if allocation.original.is_none() {
                allocation.stage = allocation.stage.max(Stage::Assign);
            }
        });
        Some(())
    }

    /// `GR32:%13 [16r,416r:0) 0@16r  weight:1.7e-03`.
    fn select(&mut self, rest: &str) -> Option<()> {
        let (heading, interval) = rest.split_once(' ')?;
        self.end_decision();
        self.declare(heading);
        let (reg, _) = words::virtual_reg(words::after(heading, ":")?)?;
        self.decision = Some(self.rec.event(Kind::SELECT, reg).fact("weight", words::weight(interval)).nest());
        self.selected = Some(reg);
        self.rec.edit_allocation(reg, |allocation| allocation.queued = None);
        self.take_interval(reg, interval)
    }

    /// `%13 to $ebx:` or `%13 from $ebx:`. Without its colon, the register's name may have been cut short.
    fn placement(&self, rest: &str, word: &str) -> Option<(VirtReg, PhysReg)> {
        let (reg, rest) = words::virtual_reg(rest)?;
        let (register, rest) = self.physical(rest.strip_prefix(word)?)?;
        rest.starts_with(':').then_some((reg, register))
    }

    fn assign(&mut self, rest: &str) -> Option<()> {
        let (reg, register) = self.placement(rest, " to ")?;
        self.end_step();
        self.eviction = None;
        // Outside a selection, only hint recolouring moves a register.
        let last = &self.rec.events()[self.rec.now().index()];
        if self.decision.is_none() && last.kind == Kind::UNASSIGN && last.subject == Value::Virt(reg) {
            let from = last.get("register").clone();
            self.rec.event(Kind::HINT_RECOLOR, reg).fact("from", from).fact("register", register);
        } else {
            self.rec.event(Kind::ASSIGN, reg).fact("register", register);
        }
        self.rec.edit_allocation(reg, |allocation| allocation.assigned = Some(register));
        Some(())
    }

    fn unassign(&mut self, rest: &str) -> Option<()> {
        let (reg, register) = self.placement(rest, " from ")?;
        // LLVM also says that it evicts when it takes a cheaper register that is free, so a victim begins the event.
        if let Some(emptied) = self.eviction.take() {
            self.step = Some(self.rec.event(Kind::EVICT, self.selected).fact("register", emptied).nest());
        }
        let eviction = self.step.filter(|step| self.rec.events()[step.index()].kind == Kind::EVICT);
        let cascade = eviction.and(self.selected).map(|evictor| self.rec.allocations[evictor].cascade);
        eviction.into_iter().for_each(|eviction| _ = self.rec.fact_on(eviction, "victim", reg));
        self.rec.event(Kind::UNASSIGN, reg).fact("register", register).edit_allocation(reg, |allocation| {
            allocation.assigned = None;
            allocation.cascade = cascade.unwrap_or(allocation.cascade);
        });
        Some(())
    }

    fn hints(&mut self, rest: &str) -> Option<()> {
        let hints: Option<Vec<PhysReg>> = rest.split(' ').map(|word| Some(self.physical(word)?.0)).collect();
        let decision = self.decision?;
        hints?.into_iter().for_each(|hint| _ = self.rec.fact_on(decision, "hint", hint));
        Some(())
    }

    /// `Assign Cascade 0`.
    fn stage(&mut self, rest: &str) -> Option<()> {
        let (name, cascade) = rest.split_once(" Cascade ")?;
        let (stage, cascade) = (STAGES.iter().find(|(known, _)| *known == name)?.1, words::number(cascade)?.0);
        self.rec.fact_on(self.decision?, "stage", stage);
        self.rec
            .edit_allocation(self.selected?, |allocation| (allocation.stage, allocation.cascade) = (stage, cascade));
        self.is_staged = true;
        Some(())
    }

    /// `$ebx interference: Cascade 1`.
    fn evict(&mut self, rest: &str) -> Option<()> {
        let (register, rest) = self.physical(rest)?;
        let (reg, cascade) = (self.selected?, words::number(words::after(rest, "Cascade ")?)?.0);
        self.end_step();
        self.eviction = Some(register);
        self.rec.edit_allocation(reg, |allocation| allocation.cascade = cascade);
        Some(())
    }

    fn defer(&mut self) -> Option<()> {
        let reg = self.selected?;
        self.rec.event(Kind::DEFER, reg).edit_allocation(reg, |allocation| allocation.stage = Stage::Split);
        Some(())
    }

    /// A register that a decision hands back, with its interval.
    fn product(&mut self, rest: &str) -> Option<VirtReg> {
        let (reg, interval) = self.late_product(rest)?;
        if let Some(position) = self.unmoved.iter().position(|&(component, _)| component == reg) {
            let (_, source) = self.unmoved.swap_remove(position);
            self.rec.event(Kind::DID_CLONE, reg).fact("source", source);
            self.take_interval(reg, interval)?;
            self.move_operands(source, reg);
        }
        if self.rec.allocations[reg].weight != words::weight(interval)? {
            self.rec.event(Kind::WEIGH, reg).fact("weight", words::weight(interval));
        }
        self.take_interval(reg, interval).map(|()| reg)
    }

    /// The register that a text starts with, and what follows. One that is new by now is a component or, if it
    /// is older than the other products, the remainder of a split that nothing uses.
    fn late_product<'t>(&mut self, text: &'t str) -> Option<(VirtReg, &'t str)> {
        let (reg, rest) = words::virtual_reg(text)?;
        if self.rec.function.try_class(reg).is_none() {
            let next = VirtReg::from_u32(reg.as_u32() + 1);
            let is_newest = self.rec.function.virt_regs.get(next).is_none_or(|next| next.kind == RegKind::UNSTATED);
            let source = (is_newest && !self.components.is_empty()).then(|| self.components.remove(0));
            self.introduce(reg, None, source.or(self.parent));
            self.unmoved.extend(source.map(|source| (reg, source)));
        }
        Some((reg, rest))
    }

    /// Gives a component the operands that lie in its interval.
    fn move_operands(&mut self, source: VirtReg, component: VirtReg) {
        for at in self.rec.operands_of(source) {
            let query = self.rec.interval(component).main.query(self.rec.slots().of(at.inst));
            if (if at.get(&self.rec.function).reads() { query.value_in } else { query.value_defined() }).is_some() {
                self.rec.set_reg(at.inst, at.index(), component);
            }
        }
    }

    fn drop_unused(&mut self, rest: &str) -> Option<()> {
        let (reg, _) = self.late_product(rest)?;
        self.rec.event(Kind::DROP, reg).edit_allocation(reg, |allocation| allocation.queued = None);
        self.rec.remove_interval(reg);
        Some(())
    }

    /// `%114 to GR64`.
    fn inflated_product(&mut self, rest: &str) -> Option<()> {
        let (reg, rest) = self.late_product(rest)?;
        self.inflate(reg, rest.strip_prefix(" to ")?)
    }
}
