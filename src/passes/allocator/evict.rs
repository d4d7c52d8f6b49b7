//! Whether a range may take a register from those that hold it, and which register is cheapest to take.

use super::{Claim, Interference, Matrix, Order};
use crate::analysis::{Slot, UseLists};
use crate::mir::VirtReg;
use crate::target::PhysReg;
use crate::timeline::{Stage, State};

/// With this many ranges on one unit, one of them is likely to be heavier anyway.
pub const MOST_VICTIMS: usize = 10;
const CASCADE_PENALTY: u32 = 10;

/// Compared field by field. Victims count once for each unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Cost {
    pub broken_hints: u32,
    pub heaviest: f32,
}

impl Cost {
    const UNBOUNDED: Self = Self { broken_hints: u32::MAX, heaviest: 0.0 };
}

/// Why a range looks for victims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// No register is free.
    Any,
    /// Another is free, but this is its hint.
    Hint(PhysReg),
    /// One is free, but each use of it costs this much.
    CheaperThan(u8),
}

impl Goal {
    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Hint(_) => "hint",
            Self::CheaperThan(_) => "cheaper",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Mask(Slot),
    Fixed(Slot),
    TooManyVictims,
    /// A spill product or a forced range, which has nowhere else to go.
    Finished(VirtReg),
    /// Held in place by the recolouring that is under way.
    Pinned(VirtReg),
    /// Evicting it could go round in circles.
    Cascade(VirtReg),
    Heavier(VirtReg),
    /// It costs no less than an earlier candidate, or than the goal allows.
    Costlier(VirtReg),
    /// Both are local, so evicting would only move the problem.
    NowhereElse(VirtReg),
}

impl Refusal {
    /// The range that may not be evicted.
    pub fn victim(self) -> Option<VirtReg> {
        match self {
            Self::Mask(_) | Self::Fixed(_) | Self::TooManyVictims => None,
            Self::Finished(victim) | Self::Pinned(victim) | Self::Cascade(victim) | Self::Heavier(victim) => {
                Some(victim)
            }
            Self::Costlier(victim) | Self::NowhereElse(victim) => Some(victim),
        }
    }
}

/// Reads the state and changes nothing, so `why` can ask it again at a rewound cursor.
pub struct Judge<'a> {
    pub state: &'a State,
    pub uses: &'a UseLists,
    pub matrix: &'a Matrix,
    pub next_cascade: u32,
    pub pinned: &'a [VirtReg],
}

impl Judge<'_> {
    /// The best register to take, after telling `listen` the verdict on each candidate.
    pub fn choose(
        &self,
        claim: &Claim,
        order: &Order,
        goal: Goal,
        mut listen: impl FnMut(PhysReg, Result<Cost, Refusal>),
    ) -> Option<(PhysReg, Cost)> {
        let subtarget = &self.state.function.subtarget;
        let (mut bound, mut length, mut cost_limit) = (Cost::UNBOUNDED, usize::MAX, u8::MAX);
        match goal {
            Goal::Any => {}
            Goal::Hint(hint) => {
                let verdict = self.cost(claim, hint, Cost { broken_hints: 1, heaviest: 0.0 }, true);
                listen(hint, verdict);
                return Some((hint, verdict.ok()?));
            }
            Goal::CheaperThan(limit) => {
                let class = self.state.function.class(claim.reg);
                if subtarget.min_cost(class) >= limit {
                    return None;
                }
                if order.class_order().last().is_some_and(|&last| subtarget.cost(last) >= limit) {
                    length = subtarget.last_cost_change(class);
                }
                (bound, cost_limit) = (Cost { broken_hints: 0, heaviest: self.weight(claim.reg) }, limit);
            }
        }
        let mut best = None;
        for register in order.up_to(length) {
            if subtarget.cost(register) >= cost_limit
                || (cost_limit == 1 && self.matrix.is_unused_callee_saved(subtarget, register))
            {
                continue;
            }
            let verdict = self.cost(claim, register, bound, false);
            listen(register, verdict);
            if let Ok(cost) = verdict {
                (best, bound) = (Some((register, cost)), cost);
                if order.is_hint(register) {
                    break;
                }
            }
        }
        best
    }

    /// `for_hint` lets the range displace a heavier one that can still be split.
    fn cost(&self, claim: &Claim, register: PhysReg, bound: Cost, for_hint: bool) -> Result<Cost, Refusal> {
        match claim.immovable_obstacle(self.state, register) {
            Some(Interference::Mask(slot)) => return Err(Refusal::Mask(slot)),
            Some(Interference::Fixed(slot)) => return Err(Refusal::Fixed(slot)),
            _ => {}
        }
        let mut cost = Cost::default();
        for &unit in self.state.function.target.units(register) {
            let refusal = self.matrix.find_holder(unit, &claim.interval, |victim, count| match count {
                MOST_VICTIMS => Some(Refusal::TooManyVictims),
                _ => self.add_victim(&mut cost, claim, register, victim, bound, for_hint).err(),
            });
            refusal.map_or(Ok(()), Err)?;
        }
        Ok(cost)
    }

    fn add_victim(
        &self,
        cost: &mut Cost,
        claim: &Claim,
        register: PhysReg,
        victim: VirtReg,
        bound: Cost,
        for_hint: bool,
    ) -> Result<(), Refusal> {
        let state = self.state;
        let theirs = state.allocations[victim];
        if self.pinned.contains(&victim) {
            return Err(Refusal::Pinned(victim));
        }
        if theirs.stage == Stage::Done {
            return Err(Refusal::Finished(victim));
        }
        let choices = |reg| state.function.subtarget.order(state.function.class(reg)).len();
        let is_urgent =
            !state.is_spillable(claim.reg) && (state.is_spillable(victim) || choices(claim.reg) < choices(victim));
        let cascade =
            Some(state.allocations[claim.reg].cascade).filter(|&cascade| cascade != 0).unwrap_or(self.next_cascade);
        if cascade == theirs.cascade || (cascade < theirs.cascade && !is_urgent) {
            return Err(Refusal::Cascade(victim));
        }
        let breaks_hint = state.first_hint(victim).and_then(|hint| state.resolve(hint)) == theirs.assigned;
        let is_privileged = for_hint && theirs.stage < Stage::Spill && !breaks_hint;
        if !is_urgent && !is_privileged && self.weight(claim.reg) <= theirs.weight {
            return Err(Refusal::Heavier(victim));
        }
        cost.broken_hints += u32::from(breaks_hint) + if cascade < theirs.cascade { CASCADE_PENALTY } else { 0 };
        cost.heaviest = cost.heaviest.max(theirs.weight);
        if *cost >= bound {
            return Err(Refusal::Costlier(victim));
        }
        let is_local = |reg| state.interval(reg).main.local_block(state.slots()).is_some();
        if !is_urgent
            && bound != Cost::UNBOUNDED
            && is_local(claim.reg)
            && is_local(victim)
            && !self.can_move(victim, register)
        {
            return Err(Refusal::NowhereElse(victim));
        }
        Ok(())
    }

    /// As in LLVM, calls and fixed uses are ignored here.
    fn can_move(&self, victim: VirtReg, from: PhysReg) -> bool {
        let (function, segments) = (&self.state.function, &self.state.interval(victim).main.segments);
        let is_vacant = |register| {
            self.matrix.units(register).iter().all(|&unit| self.matrix.first_overlap(unit, segments).is_none())
        };
        function.subtarget.local_reassignment()
            && Order::new(&function.subtarget, self.state, self.uses, victim)
                .iter()
                .any(|register| register != from && is_vacant(register))
    }

    fn weight(&self, reg: VirtReg) -> f32 {
        self.state.allocations[reg].weight
    }
}
