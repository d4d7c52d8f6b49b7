//! Greedy's decision on one range: a free register, an eviction, a split, a spill, or a last chance.

use super::evict::{Goal, Judge};
use super::run::{Fate, Run};
use super::{Claim, Order};
use crate::mir::{Probability, Reg, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{Failure, Kind, Recorder, Stage};

impl Run<'_> {
    /// `depth` counts the recolourings that are under way.
    pub fn decide(&mut self, rec: &mut Recorder, reg: VirtReg, depth: u32) -> Result<Fate, Failure> {
        let (claim, order) = (Claim::new(rec, reg), Order::new(self.subtarget, rec, rec.uses(), reg));
        let (stage, waiting) = (rec.allocations[reg].stage, self.to_queue.len());
        let mut goal = Goal::Any;
        match self.take_free(rec, &claim, &order) {
            Some(fate @ Fate::Takes(register, _)) if self.to_queue.is_empty() => {
                match self.weigh_callee_saved(rec, reg, &order, register) {
                    FirstUse::Accepted => return Ok(fate),
                    FirstUse::Split => return Ok(Fate::Replaced),
                    FirstUse::Declined => goal = Goal::CheaperThan(1),
                }
            }
            Some(fate) => return Ok(fate),
            // As in LLVM, a victim of recolouring gives up once an earlier one has left products.
            None if waiting > 0 => return Ok(Fate::Replaced),
            None => {}
        }
        // A deferred range has already failed to evict, and gets no second try until it is split.
        if stage != Stage::Split {
            if let Some(register) = self.evict(rec, &claim, &order, goal) {
                if rec.first_hint(reg).is_some_and(|hint| hint != register) {
                    self.missed_hints.push(reg);
                }
                return Ok(Fate::Takes(register, "evicted"));
            }
            rec.event(Kind::NO_EVICTION, reg).fact("goal", goal.name());
        }
        if stage < Stage::Split {
            rec.event(Kind::DEFER, reg);
            self.allocator.set_stage(rec, reg, Stage::Split);
            self.to_queue.push(reg);
            return Ok(Fate::Replaced);
        }
        if stage < Stage::Spill && !claim.interval.main.is_empty() {
            let (splitter, allocator) = self.splitter(rec);
            let products = splitter.try_split(rec, allocator, reg, &order);
            if self.accept(products) {
                return Ok(Fate::Replaced);
            }
        }
        if stage == Stage::Done || !rec.is_spillable(reg) {
            return self.recolor(rec, &claim, &order, depth);
        }
        self.spill(rec, reg, Some(&order))
    }

    /// Returns whether a split was made.
    fn accept(&mut self, products: Vec<VirtReg>) -> bool {
        self.to_queue.extend(&products);
        !products.is_empty()
    }

    /// None if no register is free.
    fn take_free(&mut self, rec: &mut Recorder, claim: &Claim, order: &Order) -> Option<Fate> {
        let free = order.iter().find(|&register| self.allocator.matrix.is_free(rec, claim, register))?;
        if order.is_hint(free) {
            return Some(Fate::Takes(free, "hint"));
        }
        if let Some(hint) = rec.first_hint(claim.reg).and_then(Reg::phys).filter(|&hint| order.is_hint(hint)) {
            if self.evict(rec, claim, order, Goal::Hint(hint)).is_some() {
                return Some(Fate::Takes(hint, "evicted"));
            }
            let (splitter, allocator) = self.splitter(rec);
            let products = splitter.split_around_hint(rec, allocator, claim.reg, hint);
            if self.accept(products) {
                return Some(Fate::Replaced);
            }
            self.missed_hints.push(claim.reg);
        }
        let cost = rec.function.subtarget.cost(free);
        let cheaper = if cost == 0 { None } else { self.evict(rec, claim, order, Goal::CheaperThan(cost)) };
        Some(cheaper.map_or(Fate::Takes(free, "free"), |register| Fate::Takes(register, "cheaper")))
    }

    /// Empties the best register for the goal, if there is one that may be taken.
    fn evict(&mut self, rec: &mut Recorder, claim: &Claim, order: &Order, goal: Goal) -> Option<PhysReg> {
        let judge = Judge {
            state: rec,
            uses: rec.uses(),
            matrix: &self.allocator.matrix,
            next_cascade: self.next_cascade,
            pinned: &self.pinned,
        };
        let (register, cost) = judge.choose(claim, order, goal, |_, _| {})?;
        let victims = self.allocator.matrix.holders(&claim.interval, register);
        let scope = (!victims.is_empty()).then(|| {
            rec.event(Kind::EVICT, claim.reg).fact("register", register).fact("goal", goal.name());
            rec.fact("broken_hints", cost.broken_hints).fact("heaviest", cost.heaviest);
            victims.iter().fold(&mut *rec, |rec, &victim| rec.fact("victim", victim)).nest()
        });
        if rec.allocations[claim.reg].cascade == 0 {
            rec.edit_allocation(claim.reg, |allocation| allocation.cascade = self.next_cascade);
            self.next_cascade += 1;
        }
        let cascade = rec.allocations[claim.reg].cascade;
        for victim in victims {
            self.allocator.unassign(rec, victim);
            rec.edit_allocation(victim, |allocation| allocation.cascade = cascade);
            self.to_queue.push(victim);
        }
        scope.into_iter().for_each(|scope| rec.end(scope));
        Some(register)
    }

    /// The first use of a callee-saved register costs a save and a restore, which a split or a spill may beat.
    fn weigh_callee_saved(&mut self, rec: &mut Recorder, reg: VirtReg, order: &Order, register: PhysReg) -> FirstUse {
        let subtarget = &rec.function.subtarget;
        let entry = self.allocator.flow.entry_frequency();
        let cost = scale_to_entry(subtarget.callee_saved_first_use_cost().into(), entry);
        if cost == 0 || !self.allocator.matrix.is_unused_callee_saved(subtarget, register) {
            return FirstUse::Accepted;
        }
        let (splitter, allocator) = self.splitter(rec);
        match rec.allocations[reg].stage {
            Stage::Spill if rec.is_spillable(reg) => {
                let spill_cost = splitter.isolation_cost(rec, reg);
                if spill_cost >= cost {
                    return FirstUse::Accepted;
                }
                let relative = |frequency: u64| frequency as f64 / entry as f64;
                rec.event(Kind::CALLEE_SAVED, reg).fact("register", register);
                rec.fact("cost", relative(cost)).fact("spill_cost", relative(spill_cost));
                FirstUse::Declined
            }
            Stage::New | Stage::Assign => {
                let products = splitter.split_to_avoid_callee_saved(rec, allocator, reg, order, cost);
                if self.accept(products) { FirstUse::Split } else { FirstUse::Accepted }
            }
            _ => FirstUse::Accepted,
        }
    }
}

enum FirstUse {
    Accepted,
    Split,
    Declined,
}

/// Targets state the cost for an entry frequency of 2^14.
fn scale_to_entry(cost: u64, entry: u64) -> u64 {
    const STATED: u32 = 1 << 14;
    match u32::try_from(entry) {
        Ok(entry) if entry < STATED => Probability::of(entry, STATED).scale(cost),
        Ok(entry) => Probability::of(STATED, entry).scale_by_inverse(cost),
        Err(_) => cost.saturating_mul(entry / u64::from(STATED)),
    }
}
