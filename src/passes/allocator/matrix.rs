//! Who holds each register unit where, and what stands between a range and a register.

use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use super::statepoint;
use super::union::{Occupant, Union};
use crate::analysis::{CopyPair, Interval, LiveRange, Segment, Slot, Span, skip_while};
use crate::mir::{Function, Mask, VirtReg};
use crate::target::{PhysReg, RegUnit, Subtarget, Target};
use crate::timeline::State;

/// A range that asks for a register, with what every candidate needs to know about it.
pub struct Claim {
    pub reg: VirtReg,
    pub interval: Rc<Interval>,
    /// Each different mask that the range is live across, and the first place.
    pub masks: SmallVec<(Mask, Slot), 2>,
}

impl Claim {
    pub fn new(state: &State, reg: VirtReg) -> Self {
        let interval = state.interval(reg).clone();
        let mut masks = SmallVec::<(Mask, Slot), 2>::new();
        let mut previous = None;
        crossed_masks(state, reg).for_each(|(slot, mask)| {
            if previous.replace(mask) != Some(mask) && masks.iter().all(|&(seen, _)| seen != mask) {
                masks.push((mask, slot));
            }
        });
        Self { reg, interval, masks }
    }

    /// What no eviction can clear away.
    pub fn immovable_obstacle(&self, state: &State, register: PhysReg) -> Option<Interference> {
        (self.clobbered_at(state, register).map(Interference::Mask))
            .or_else(|| self.fixed_overlap(state, register).map(Interference::Fixed))
    }

    /// The first call that the range crosses and that clobbers the register.
    pub fn clobbered_at(&self, state: &State, register: PhysReg) -> Option<Slot> {
        self.masks.iter().find(|&&(mask, _)| state.function.clobbers(mask, register)).map(|&(_, slot)| slot)
    }

    /// The first place where the code itself uses the register while the range is live.
    pub fn fixed_overlap(&self, state: &State, register: PhysReg) -> Option<Slot> {
        let target = state.function.target;
        by_unit(target, target.units(register), &self.interval, register).find_map(|(unit, mut segments)| {
            let spans = &state.live.fixed[unit];
            let start = segments.first()?.start;
            let mut spans = &spans[spans.partition_point(|span| span.end <= start)..];
            loop {
                let segment = segments.first()?;
                spans = skip_while(spans, |span| span.end <= segment.start);
                let span = spans.first()?;
                let meeting = segment.start.max(span.start);
                if meeting < segment.end && !self.is_copied_at(state, register, meeting) {
                    return Some(meeting);
                }
                if span.end < segment.end {
                    spans = &spans[1..];
                } else {
                    segments = skip_while(&segments[1..], |segment| segment.end <= span.start);
                }
            }
        })
    }

    /// After a copy between the two they hold the same value, so their overlap does no harm.
    fn is_copied_at(&self, state: &State, register: PhysReg, slot: Slot) -> bool {
        let Some(inst) = state.slots().inst_at(slot).filter(|_| !slot.is_block()) else { return false };
        CopyPair::with_physical(self.reg, register).is_coalescable(state.function.target, &state.function[inst])
    }
}

/// Each mask that a range is live across, in order.
pub fn crossed_masks(state: &State, reg: VirtReg) -> impl Iterator<Item = (Slot, Mask)> {
    let mut masks = &state.live.masks[..];
    state.interval(reg).main.segments.iter().flat_map(move |segment| {
        masks = skip_while(masks, |&(slot, _)| slot < segment.start);
        let reads_through = move |slot| {
            state.slots().inst_at(slot).is_some_and(|inst| statepoint::reads_after_call(&state.function[inst], reg))
        };
        masks
            .iter()
            .copied()
            .take_while(move |&(slot, _)| slot < segment.end || (slot == segment.end && reads_through(slot)))
    })
}

/// Each of a register's `units`, with the segments that would occupy it. With sub-ranges they must be all its units.
fn by_unit<'a>(
    target: &'static Target,
    units: &'a [RegUnit],
    interval: &'a Interval,
    register: PhysReg,
) -> impl Iterator<Item = (RegUnit, &'a [Segment])> {
    units.iter().enumerate().filter_map(move |(index, &unit)| {
        if interval.subs.is_empty() {
            return Some((unit, &interval.main.segments[..]));
        }
        let lanes = target.unit_lanes(register)[index];
        interval.subs.iter().find(|sub| (sub.lanes & lanes).any()).map(|sub| (unit, &sub.range.segments[..]))
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interference {
    /// The call at this slot clobbers the register.
    Mask(Slot),
    /// The code names the register at this slot.
    Fixed(Slot),
    /// The first assigned range that is in the way.
    Virtual(Occupant),
}

pub struct Matrix {
    target: &'static Target,
    /// If ranges occupy whole registers, only the leading units need a union.
    tracks_lanes: bool,
    unions: Vec<Union>,
    /// What each range occupied when it was entered, which an edit may have changed since.
    entered: SecondaryMap<VirtReg, Option<(PhysReg, Rc<Interval>)>>,
    moves: Vec<(PhysReg, Span)>,
}

impl Matrix {
    pub fn new(function: &Function) -> Self {
        let mut entered = SecondaryMap::new();
        entered.resize(function.virt_regs.len());
        let unions = std::iter::repeat_with(Union::default).take(function.target.unit_count()).collect();
        Self {
            target: function.target,
            tracks_lanes: function.subtarget.tracks_lanes(),
            unions,
            entered,
            moves: Vec::with_capacity(function.virt_regs.len()),
        }
    }

    /// The matrix of the assignments in a state.
    pub fn of(state: &State) -> Self {
        let mut matrix = Self::new(&state.function);
        // A log may come from a compile that tracked lanes against the target's habit.
        matrix.tracks_lanes |= state.live.intervals.values().flatten().any(|interval| !interval.subs.is_empty());
        for reg in state.function.virt_regs.keys() {
            if let Some(register) = state.assigned(reg) {
                matrix.enter(reg, state.interval(reg), register);
            }
        }
        matrix
    }

    /// The units of a register that show all its occupants.
    pub fn units(&self, register: PhysReg) -> &'static [RegUnit] {
        if self.tracks_lanes { self.target.units(register) } else { self.target.leading_units(register) }
    }

    pub fn enter(&mut self, reg: VirtReg, interval: &Rc<Interval>, register: PhysReg) {
        for (unit, segments) in by_unit(self.target, self.units(register), interval, register) {
            self.unions[unit.index()].add(reg, segments);
        }
        self.note_move(register, &interval.main);
        self.entered[reg] = Some((register, interval.clone()));
    }

    pub fn withdraw(&mut self, reg: VirtReg) {
        let Some((register, interval)) = self.entered[reg].take() else { return };
        for (unit, segments) in by_unit(self.target, self.units(register), &interval, register) {
            self.unions[unit.index()].remove(segments);
        }
        self.note_move(register, &interval.main);
    }

    /// What keeps a range out of a register, if anything. What cannot be evicted is named first.
    pub fn check(&self, state: &State, claim: &Claim, register: PhysReg) -> Option<Interference> {
        claim
            .immovable_obstacle(state, register)
            .or_else(|| self.first_holder(&claim.interval, register).map(Interference::Virtual))
    }

    /// As [`Matrix::check`], but with the likeliest obstacle tested first.
    pub fn is_free(&self, state: &State, claim: &Claim, register: PhysReg) -> bool {
        claim.clobbered_at(state, register).is_none()
            && self.first_holder(&claim.interval, register).is_none()
            && claim.fixed_overlap(state, register).is_none()
    }

    pub fn first_holder(&self, interval: &Interval, register: PhysReg) -> Option<Occupant> {
        by_unit(self.target, self.units(register), interval, register)
            .find_map(|(unit, segments)| self.first_overlap(unit, segments))
    }

    /// `unit` must be one of some register's [`Self::units`].
    pub fn first_overlap(&self, unit: RegUnit, segments: &[Segment]) -> Option<Occupant> {
        self.unions[unit.index()].find_overlap(segments, |occupant| Some(*occupant))
    }

    /// Shows `visit` each range on a unit that overlaps the whole of `interval`, once, with how many have been
    /// shown including it, until it gives an answer.
    pub fn find_holder<T>(
        &self,
        unit: RegUnit,
        interval: &Interval,
        mut visit: impl FnMut(VirtReg, usize) -> Option<T>,
    ) -> Option<T> {
        let mut seen = SmallVec::<VirtReg, 10>::new();
        let leader = if self.tracks_lanes { unit } else { self.target.leader(unit) };
        let is_on_unit =
            |reg| self.entered[reg].as_ref().is_some_and(|(held, _)| self.target.units(*held).contains(&unit));
        self.unions[leader.index()].find_overlap(&interval.main.segments, |occupant| {
            if seen.contains(&occupant.reg) || (leader != unit && !is_on_unit(occupant.reg)) {
                return None;
            }
            seen.push(occupant.reg);
            visit(occupant.reg, seen.len())
        })
    }

    /// Every range in the way, unit by unit in order of first overlap.
    pub fn holders(&self, interval: &Interval, register: PhysReg) -> SmallVec<VirtReg, 8> {
        let mut holders = SmallVec::<VirtReg, 8>::new();
        for &unit in self.target.units(register) {
            self.find_holder(unit, interval, |holder, _| {
                if !holders.contains(&holder) {
                    holders.push(holder);
                }
                None::<()>
            });
        }
        holders
    }

    /// Whether an assigned range occupies the register anywhere in `[start, end)`.
    pub fn is_held_between(&self, register: PhysReg, start: Slot, end: Slot) -> bool {
        self.units(register)
            .iter()
            .any(|&unit| self.occupants_from(unit, start).next().is_some_and(|occupant| occupant.start < end))
    }

    /// Whether taking the register would add a save and a restore to the function.
    pub fn is_unused_callee_saved(&self, subtarget: &Subtarget, register: PhysReg) -> bool {
        subtarget.aliases_callee_saved(register)
            && self.units(register).iter().all(|unit| self.unions[unit.index()].is_empty())
    }

    /// The occupants of one of [`Self::units`] that end after `slot`, in order.
    pub fn occupants_from(&self, unit: RegUnit, slot: Slot) -> impl Iterator<Item = &Occupant> {
        self.unions[unit.index()].from(slot)
    }

    /// Each entry into a register and each withdrawal so far, with the stretch of code that it touched.
    pub fn moves(&self) -> &[(PhysReg, Span)] {
        &self.moves
    }

    fn note_move(&mut self, register: PhysReg, range: &LiveRange) {
        if !range.is_empty() {
            self.moves.push((register, Span { start: range.start(), end: range.end() }));
        }
    }
}
