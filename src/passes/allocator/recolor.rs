//! Last-chance recolouring: a bounded search that moves the holders of a register out of the way.

use smallvec::SmallVec;

use super::queue::Queue;
use super::run::{Fate, Run};
use super::{Claim, Order};
use crate::mir::VirtReg;
use crate::target::PhysReg;
use crate::timeline::{Failure, Kind, Recorder, Stage};

const DEEPEST: u32 = 5;
const MOST_HOLDERS: usize = 8;

type Holders = SmallVec<VirtReg, 8>;

impl Run<'_> {
    pub fn recolor(&mut self, rec: &mut Recorder, claim: &Claim, order: &Order, depth: u32) -> Result<Fate, Failure> {
        if depth >= DEEPEST {
            return Ok(Fate::Stuck);
        }
        let reg = claim.reg;
        self.pinned.push(reg);
        for register in order.iter() {
            let Some(holders) = self.movable_holders(rec, claim, register) else { continue };
            let scope = rec.event(Kind::RECOLOR, reg).fact("register", register).nest();
            let (pinned, recolored) = (self.pinned.len(), self.recolored.len());
            let earlier_products = std::mem::take(&mut self.to_queue);
            let is_freed = self.move_holders(rec, reg, register, &holders, depth)?;
            let still_exists = self.allocator.unassign(rec, reg);
            if !is_freed {
                self.pinned.truncate(pinned);
                self.to_queue.retain(|product| !holders.contains(product));
                self.restore(rec, recolored);
            }
            self.to_queue.splice(..0, earlier_products);
            rec.fact_on(scope, "outcome", if is_freed { "freed" } else { "failed" }).end(scope);
            if is_freed {
                return Ok(if still_exists { Fate::Takes(register, "recolored") } else { Fate::Replaced });
            }
        }
        Ok(Fate::Stuck)
    }

    /// The ranges in the way, unless one of them plainly cannot move.
    fn movable_holders(&self, rec: &Recorder, claim: &Claim, register: PhysReg) -> Option<Holders> {
        let (function, matrix) = (&rec.function, &self.allocator.matrix);
        let is_crowded = |&unit| {
            matrix.find_holder(unit, &claim.interval, |_, count| (count == MOST_HOLDERS).then_some(())).is_some()
        };
        if claim.immovable_obstacle(rec, register).is_some() || matrix.units(register).iter().any(is_crowded) {
            return None;
        }
        let has_tied_def = |reg| rec.uses().defs(reg).iter().any(|def| def.get(function).is_tied());
        // A finished range of the same class would be stuck in just the same way.
        let is_as_stuck = |holder| {
            rec.allocations[holder].stage == Stage::Done
                && function.class(holder) == function.class(claim.reg)
                && rec.assigned(holder) == Some(register)
                && (has_tied_def(holder) || !has_tied_def(claim.reg))
        };
        let holders = matrix.holders(&claim.interval, register);
        let stays =
            |&holder: &VirtReg| is_as_stuck(holder) || self.pinned.contains(&holder) || self.forced.contains(holder);
        (!holders.iter().any(stays)).then_some(holders)
    }

    /// Gives `reg` the register, and returns whether each holder then found another.
    fn move_holders(
        &mut self,
        rec: &mut Recorder,
        reg: VirtReg,
        register: PhysReg,
        holders: &Holders,
        depth: u32,
    ) -> Result<bool, Failure> {
        let mut queue = Queue::default();
        for &holder in holders {
            queue.push(self.allocator.key(rec, holder).0, holder);
            self.recolored.extend(rec.assigned(holder).map(|old| (holder, old)));
        }
        holders.iter().for_each(|&holder| _ = self.allocator.unassign(rec, holder));
        self.allocator.assign(rec, reg, register, "on trial");
        while let Some((_, holder)) = queue.pop() {
            match self.decide(rec, holder, depth + 1)? {
                Fate::Takes(new, how) => {
                    self.allocator.assign(rec, holder, new, how);
                    self.pinned.push(holder);
                }
                Fate::Replaced if rec.interval(holder).main.is_empty() => {}
                Fate::Replaced | Fate::Stuck => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Undoes the moves since `mark`, those of nested searches that succeeded included.
    fn restore(&mut self, rec: &mut Recorder, mark: usize) {
        let moves = self.recolored.split_off(mark);
        moves.iter().rev().for_each(|&(reg, _)| _ = self.allocator.unassign(rec, reg));
        for (reg, register) in moves {
            if rec.assigned(reg).is_none() && !rec.interval(reg).main.is_empty() && !rec.uses().is_unused(reg) {
                self.allocator.assign(rec, reg, register, "restored");
            }
        }
    }
}
