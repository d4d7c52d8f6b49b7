//! The basic allocator's decision on one range. It never splits, and it spills whatever it evicts.

use super::run::{Fate, Run};
use super::{Claim, Order};
use crate::mir::VirtReg;
use crate::timeline::{Failure, Kind, Recorder};

impl Run<'_> {
    pub fn decide_simply(&mut self, rec: &mut Recorder, reg: VirtReg) -> Result<Fate, Failure> {
        rec.fact("allocator", "basic");
        let (claim, order) = (Claim::new(rec, reg), Order::new(self.subtarget, rec, rec.uses(), reg));
        let matrix = &self.allocator.matrix;
        if let Some(free) = order.iter().find(|&register| matrix.is_free(rec, &claim, register)) {
            return Ok(Fate::Takes(free, if order.is_hint(free) { "hint" } else { "free" }));
        }
        let is_lighter = |victim: &VirtReg| {
            rec.is_spillable(*victim) && rec.allocations[*victim].weight <= rec.allocations[reg].weight
        };
        let takeable = order
            .iter()
            .filter(|&register| claim.immovable_obstacle(rec, register).is_none())
            .map(|register| (register, matrix.holders(&claim.interval, register)))
            .find(|(_, victims)| victims.iter().all(|victim| is_lighter(victim) && !self.forced.contains(*victim)));
        let Some((register, victims)) = takeable else {
            return if rec.is_spillable(reg) { self.spill(rec, reg, None) } else { Ok(Fate::Stuck) };
        };
        rec.event(Kind::EVICT, reg).fact("register", register).fact("goal", "basic");
        let scope = victims.iter().fold(&mut *rec, |rec, &victim| rec.fact("victim", victim)).nest();
        for victim in victims {
            // Spilling one victim can take another along.
            if self.allocator.unassign(rec, victim) {
                self.spill(rec, victim, None)?;
            }
        }
        rec.end(scope);
        Ok(Fate::Takes(register, "evicted"))
    }
}
