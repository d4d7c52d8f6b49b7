//! Hand edits, made between two of the allocator's decisions.

use super::run::Run;
use super::{Claim, Interference};
use crate::mir::VirtReg;
use crate::target::PhysReg;
use crate::timeline::{Change, Edit, Failure, Kind, Recorder, Stage, Value};

impl Run<'_> {
    pub fn make_edits(&mut self, rec: &mut Recorder) -> Result<(), Failure> {
        while let Some(edit) = rec.take_edit(|edit| !matches!(edit, Edit::Bundle(..) | Edit::Unbundle(_))) {
            if let Some(reg) = edit.reg() {
                self.require_alive(rec, reg)?;
            }
            let request = edit.describe(rec);
            let scope = rec.event(Kind::WHAT_IF, edit.reg()).fact("request", request).nest();
            self.make_edit(rec, edit)?;
            self.queue_products(rec);
            rec.end(scope);
        }
        Ok(())
    }

    fn make_edit(&mut self, rec: &mut Recorder, edit: Edit) -> Result<(), Failure> {
        match edit {
            Edit::Force(reg, register) => self.force(rec, reg, register)?,
            Edit::Spill(reg) if !rec.is_spillable(reg) => {
                let name = rec.function.show(reg);
                return Err(Failure::refusal(format!(
                    "{name} cannot be spilled: its weight is infinite, as `why {name}` explains"
                )));
            }
            Edit::Spill(reg) => {
                self.take_out(rec, reg);
                self.spill(rec, reg, None)?;
            }
            Edit::Split(reg, inst) => {
                self.take_out(rec, reg);
                let (splitter, allocator) = self.splitter(rec);
                let products = splitter.split_at(rec, allocator, reg, inst)?;
                self.to_queue.extend(products);
            }
            Edit::Weight(reg, weight) => {
                rec.edit_allocation(reg, |allocation| allocation.weight = weight);
                if rec.allocations[reg].queued.is_some() {
                    // A deferred range may not evict, so its new weight would count for nothing.
                    if rec.allocations[reg].stage == Stage::Split {
                        self.allocator.set_stage(rec, reg, Stage::Assign);
                    }
                    self.allocator.push(rec, reg);
                }
            }
            Edit::Reserve(register) => self.reserve(rec, register)?,
            Edit::Greedy(is_greedy) => {
                self.allocator.is_greedy = is_greedy;
                for reg in rec.function.virt_regs.keys() {
                    if rec.allocations[reg].queued.is_some() {
                        self.allocator.push(rec, reg);
                    }
                }
            }
            Edit::Bundle(..) | Edit::Unbundle(_) => unreachable!("the allocator does not take these"),
        }
        Ok(())
    }

    fn require_alive(&self, rec: &Recorder, reg: VirtReg) -> Result<(), Failure> {
        let name = rec.function.show(reg);
        if rec.function.virt_regs.contains(reg) && !rec.uses().is_unused(reg) {
            let waits = rec.assigned(reg).is_some() || rec.allocations[reg].queued.is_some();
            return waits
                .then_some(())
                .ok_or_else(|| Failure::refusal(format!("{name} is not this allocator's to place")));
        }
        let mut joins = rec.events().iter().filter(|event| event.kind == Kind::JOIN);
        let mut survivor = Value::Virt(reg);
        while let Some(join) = joins.find(|join| join.subject == survivor) {
            survivor = join.get("into").clone();
        }
        if survivor != Value::Virt(reg) {
            return Err(Failure::refusal(format!(
                "the coalescer joins {name} into {} before any allocator sees it",
                survivor.show(rec)
            )));
        }
        let selected =
            rec.events().iter().rposition(|event| event.kind == Kind::SELECT && event.subject.virt() == Some(reg));
        Err(Failure::refusal(match selected {
            Some(event) => {
                format!("{name} is split or spilled before the next decision; `goto {}` to act before that", event - 1)
            }
            None => format!(
                "{name} has no operands left by the allocator's next decision; `why {name}` says what became of it"
            ),
        }))
    }

    /// Takes a range out of its register or out of the queue.
    fn take_out(&mut self, rec: &mut Recorder, reg: VirtReg) {
        self.forced.remove(reg);
        rec.edit_allocation(reg, |allocation| allocation.queued = None);
        self.allocator.unassign(rec, reg);
    }

    fn force(&mut self, rec: &mut Recorder, reg: VirtReg, register: PhysReg) -> Result<(), Failure> {
        let (function, claim) = (&rec.function, Claim::new(rec, reg));
        let class = function.class(reg);
        let holders = self.allocator.matrix.holders(&claim.interval, register);
        let obstacle = if !function.target.class(class).contains(register) {
            Some(format!("it is not in the class {}", function.show(class)))
        } else if !function.subtarget.order(class).contains(&register) || rec.is_withheld(register) {
            Some("it is reserved".into())
        } else {
            match claim.immovable_obstacle(rec, register) {
                Some(Interference::Mask(slot)) => Some(format!("the call at {} clobbers it", rec.slots().number(slot))),
                Some(Interference::Fixed(slot)) => {
                    Some(format!("the code itself uses it at {}", rec.slots().number(slot)))
                }
                _ => holders
                    .iter()
                    .find(|&&holder| holder != reg && self.forced.contains(holder))
                    .map(|&holder| format!("{} was forced into it", function.show(holder))),
            }
        };
        if let Some(obstacle) = obstacle {
            return Err(Failure::refusal(format!(
                "{} cannot have {}: {obstacle}",
                function.show(reg),
                function.show(register)
            )));
        }
        self.take_out(rec, reg);
        self.displace(rec, holders.into_iter().filter(|&holder| holder != reg).collect());
        self.allocator.assign(rec, reg, register, "forced");
        // A finished range is never evicted.
        self.allocator.set_stage(rec, reg, Stage::Done);
        self.forced.insert(reg);
        Ok(())
    }

    fn reserve(&mut self, rec: &mut Recorder, register: PhysReg) -> Result<(), Failure> {
        let function = &rec.function;
        let holds = |reg: &VirtReg| {
            rec.assigned(*reg).is_some_and(|held| function.target.overlap(held, register))
                && !rec.uses().is_unused(*reg)
        };
        let holders: Vec<_> = function.virt_regs.keys().filter(holds).collect();
        let name = function.show(register);
        if function.subtarget.is_reserved(register) || rec.withheld.contains(&register) {
            return Err(Failure::refusal(format!("{name} is already reserved")));
        }
        if let Some(&forced) = holders.iter().find(|&&holder| self.forced.contains(holder)) {
            return Err(Failure::refusal(format!(
                "{name} cannot be reserved: {} was forced into it",
                function.show(forced)
            )));
        }
        rec.apply(Change::Withheld([&rec.withheld[..], &[register]].concat()));
        self.displace(rec, holders);
        Ok(())
    }

    fn displace(&mut self, rec: &mut Recorder, holders: Vec<VirtReg>) {
        holders.iter().for_each(|&holder| _ = self.allocator.unassign(rec, holder));
        self.to_queue.extend(holders);
    }
}
