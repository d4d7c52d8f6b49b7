//! Register pressure: how many registers the live ranges need at each point, against how many there are.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;

use crate::analysis::{Interval, Liveness, Slot, UseLists};
use crate::mir::{Function, VirtReg};
use crate::target::{PhysReg, RegClass};
use crate::timeline::State;

/// Classes that compete for the same registers, such as `gr8` and `gr64`, counted in those of the finest one.
#[derive(Clone, Debug)]
pub struct Pool {
    pub class: RegClass,
    /// The registers that there are; none overlaps another.
    pub registers: Vec<PhysReg>,
    /// Each range in the pool, with how many registers it takes when all its lanes are live.
    pub members: Vec<(VirtReg, u32)>,
    /// From each slot on, this many are needed.
    steps: Vec<(Slot, u32)>,
}

/// The registers of a pool that ranges need across a call, and those that the call leaves alone.
pub struct Call {
    pub slot: Slot,
    pub needed: u32,
    pub preserved: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Pressure {
    /// The most oversubscribed first.
    pub pools: Vec<Pool>,
}

impl Pressure {
    pub fn compute(state: &State, live: &Liveness, uses: &UseLists) -> Self {
        let function = &state.function;
        // A range that was split or spilled stays on record, but needs no register.
        let needs_register =
            |reg: &VirtReg| (state.assigned(*reg).is_some() || !uses.is_unused(*reg)) && live.interval(*reg).is_some();
        let regs: Vec<_> = function
            .virt_regs
            .keys()
            .filter(needs_register)
            .filter_map(|reg| Some((reg, function.try_class(reg)?)))
            .collect();
        let mut classes: Vec<_> =
            regs.iter().flat_map(|&(_, class)| [class, function.subtarget.largest_legal_super_class(class)]).collect();
        classes.sort();
        classes.dedup();

        let mut candidates: Vec<_> = classes.iter().map(|&class| (class, disjoint_registers(state, class))).collect();
        candidates
            .sort_by_key(|(class, registers)| std::cmp::Reverse((registers.len(), function.target.class(*class).bits)));
        let (mut pools, mut shares) = (Vec::<Pool>::new(), SecondaryMap::<RegClass, Option<(usize, u32)>>::new());
        for (class, registers) in candidates {
            let Some(&sample) = registers.first() else { continue };
            let width = |pool: &Pool| {
                pool.registers.iter().filter(|&&register| function.target.overlap(register, sample)).count() as u32
            };
            shares[class] = pools.iter().map(width).enumerate().find(|&(_, width)| width > 0).or_else(|| {
                pools.push(Pool { class, registers, members: Vec::new(), steps: Vec::new() });
                Some((pools.len() - 1, 1))
            });
        }
        for (reg, class) in regs {
            shares[class].into_iter().for_each(|(pool, width)| pools[pool].members.push((reg, width)));
        }
        pools.retain(|pool| !pool.members.is_empty());
        pools.iter_mut().for_each(|pool| pool.count(function, live));
        pools.sort_by_cached_key(|pool| std::cmp::Reverse(1000 * pool.peak().1 / pool.limit()));
        Self { pools }
    }
}

fn disjoint_registers(state: &State, class: RegClass) -> Vec<PhysReg> {
    let target = state.function.target;
    let mut taken = FixedBitSet::with_capacity(target.unit_count());
    let mut is_apart = |register: &PhysReg| {
        let units = target.units(*register).iter().map(|unit| usize::from(unit.0));
        let is_apart = !state.is_withheld(*register) && !units.clone().any(|unit| taken[unit]);
        taken.extend(units.filter(|_| is_apart));
        is_apart
    };
    state.function.subtarget.order(class).iter().copied().filter(&mut is_apart).collect()
}

impl Pool {
    pub fn limit(&self) -> u32 {
        self.registers.len() as u32
    }

    pub fn at(&self, slot: Slot) -> u32 {
        self.steps[..self.steps.partition_point(|step| step.0 <= slot)].last().map_or(0, |step| step.1)
    }

    /// The highest pressure in `[start, end)`.
    pub fn highest_between(&self, start: Slot, end: Slot) -> u32 {
        let later = &self.steps[self.steps.partition_point(|step| step.0 <= start)..];
        later.iter().take_while(|step| step.0 < end).fold(self.at(start), |highest, step| highest.max(step.1))
    }

    /// The first slot of the highest pressure, and that pressure.
    pub fn peak(&self) -> (Slot, u32) {
        self.steps.iter().rev().copied().max_by_key(|step| step.1).unwrap_or((Slot(0), 0))
    }

    /// Of the calls within these slots, the first that is shortest of registers.
    pub fn tightest_call(&self, function: &Function, live: &Liveness, within: Range<Slot>) -> Option<Call> {
        let calls = live.masks_between(within.start, within.end).iter().map(|&(slot, mask)| Call {
            slot,
            needed: self.at(slot),
            preserved: self.registers.iter().filter(|&&register| !function.clobbers(mask, register)).count() as u32,
        });
        calls.filter(|call| call.needed > 0).min_by_key(|call| i64::from(call.preserved) - i64::from(call.needed))
    }

    pub fn live_at(&self, live: &Liveness, slot: Slot) -> impl Iterator<Item = VirtReg> {
        self.members
            .iter()
            .map(|member| member.0)
            .filter(move |&reg| live.interval(reg).is_some_and(|interval| interval.main.live_at(slot)))
    }

    fn count(&mut self, function: &Function, live: &Liveness) {
        let mut deltas = Vec::new();
        for &(reg, width) in &self.members {
            let Some(Interval { main, subs }) = live.interval(reg) else { continue };
            let lane_count = function.target.class(function.class(reg)).lanes.0.count_ones().max(1);
            let parts = subs.iter().map(|sub| (&sub.range, (width * sub.lanes.0.count_ones()).div_ceil(lane_count)));
            let counts_lanes = width > 1 && !subs.is_empty();
            for (range, share) in parts.filter(|_| counts_lanes).chain((!counts_lanes).then_some((main, width))) {
                deltas.extend(
                    range
                        .segments
                        .iter()
                        .flat_map(|segment| [(segment.start, share as i32), (segment.end, -(share as i32))]),
                );
            }
        }
        deltas.sort_unstable_by_key(|delta| delta.0);
        let mut level = 0;
        self.steps = (deltas.chunk_by(|a, b| a.0 == b.0))
            .map(|same| {
                level += same.iter().map(|delta| delta.1).sum::<i32>();
                (same[0].0, level as u32)
            })
            .collect();
    }
}
