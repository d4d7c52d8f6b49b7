//! Judges each value of two ranges against the value of the other that is live at its def. Changes nothing.

use smallvec::SmallVec;

use super::obstacle::Overlap;
use crate::analysis::{CopyPair, LiveRange, Query, Slot, ValueId};
use crate::mir::{Inst, Reg, VirtReg};
use crate::target::{LaneMask, Opcode, SubReg};
use crate::timeline::State;

/// Indexes the two sides of a join.
pub const SURVIVOR: usize = 0;
pub const ABSORBED: usize = 1;

/// What a join does with one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    /// It meets no value of the other register.
    #[default]
    Keep,
    /// It is the other value already, so its def is erased.
    Erase,
    /// It is defined together with the other value, and the two become one.
    Merge,
    /// It takes over from the other value.
    Replace,
    /// It takes over, provided that nothing reads the lanes it spoils.
    Spoil,
    Conflict,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Verdict {
    pub fate: Fate,
    pub def: Slot,
    /// The value of the other register that it meets.
    pub other: Option<ValueId>,
    /// Its number in the joined range.
    pub joined: Option<ValueId>,
    /// It is a copy of the same origin as the other value.
    pub is_twin: bool,
    /// Something takes over from it.
    pub is_cut: bool,
    /// Whether it is a copy of a value that is cut has been looked up.
    pub is_cut_known: bool,
    /// It is an IMPLICIT_DEF that is not needed once something takes over.
    is_placeholder: bool,
    is_started: bool,
    written: LaneMask,
    /// The lanes that hold something afterwards.
    valid: LaneMask,
    /// It keeps the other lanes of an earlier value.
    is_update: bool,
}

impl Verdict {
    pub fn is_spent_placeholder(&self) -> bool {
        self.fate == Fate::Keep && self.is_placeholder && self.is_cut
    }

    pub fn loses_its_def(&self) -> bool {
        self.fate == Fate::Erase || self.is_spent_placeholder()
    }
}

/// How two ranges fit together.
#[derive(Default)]
pub struct Verdicts {
    /// By side, then by value.
    pub sides: [SmallVec<Verdict, 4>; 2],
    /// The side and the value that each value of the joined range comes from.
    pub joined: SmallVec<(usize, ValueId), 8>,
}

/// A register on its way into a join.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub reg: VirtReg,
    /// Where it lies in the joined register.
    pub index: SubReg,
    pub range: &'a LiveRange,
}

/// Which ranges are being joined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Whole,
    /// Sub-ranges for these lanes of the joined register. The whole ranges are known to fit.
    Lanes(LaneMask),
}

pub fn judge(state: &State, pair: CopyPair, sides: [Side; 2], scope: Scope) -> Result<Verdicts, Overlap> {
    let blank = |side: Side| side.range.defs.iter().map(|&def| Verdict { def, ..Verdict::default() }).collect();
    let verdicts = Verdicts { sides: sides.map(blank), joined: SmallVec::new() };
    let mut judge = Judge { state, pair, sides, scope, verdicts };
    let values = || (0..2).flat_map(|side| (0..sides[side].range.defs.len() as u32).map(move |id| (side, ValueId(id))));
    for (side, value) in values() {
        if judge.settle(side, value).fate == Fate::Conflict {
            return Err(judge.overlap(side, value));
        }
    }
    for (side, value) in values() {
        if judge.verdict(side, value).fate == Fate::Spoil {
            if judge.are_spoiled_lanes_needed(side, value) {
                return Err(judge.overlap(side, value));
            }
            judge.verdict(side, value).fate = Fate::Replace;
        }
    }
    Ok(judge.verdicts)
}

struct Judge<'a> {
    state: &'a State,
    pair: CopyPair,
    sides: [Side<'a>; 2],
    scope: Scope,
    verdicts: Verdicts,
}

impl Judge<'_> {
    fn verdict(&mut self, side: usize, value: ValueId) -> &mut Verdict {
        &mut self.verdicts.sides[side][value.index()]
    }

    fn lanes(&self, side: usize, sub: SubReg) -> LaneMask {
        let target = self.state.function.target;
        target.sub_reg_lanes(target.compose(self.sides[side].index, sub))
    }

    fn overlap(&self, side: usize, value: ValueId) -> Overlap {
        let (verdict, holder) = (self.verdicts.sides[side][value.index()], self.sides[1 - side]);
        Overlap {
            writer: self.sides[side].reg,
            written_at: verdict.def,
            holder: holder.reg,
            held_from: verdict.other.map_or(Slot::NONE, |other| holder.range.def(other)),
            held_until: holder.range.query(verdict.def).end,
        }
    }

    /// Decides a value, after the values above it that its fate depends on.
    fn settle(&mut self, side: usize, value: ValueId) -> Verdict {
        if !std::mem::replace(&mut self.verdict(side, value).is_started, true) {
            let fate = self.decide(side, value);
            let mut joined = None;
            match (fate, self.verdict(side, value).other) {
                (Fate::Erase | Fate::Merge, Some(other)) => joined = self.verdict(1 - side, other).joined,
                (Fate::Replace | Fate::Spoil, Some(other)) => self.verdict(1 - side, other).is_cut = true,
                _ => {}
            }
            if joined.is_none() {
                joined = Some(ValueId(self.verdicts.joined.len() as u32));
                self.verdicts.joined.push((side, value));
            }
            let verdict = self.verdict(side, value);
            (verdict.fate, verdict.joined) = (fate, joined);
        }
        *self.verdict(side, value)
    }

    fn decide(&mut self, side: usize, value: ValueId) -> Fate {
        let def = self.verdict(side, value).def;
        if def == Slot::NONE {
            return Fate::Keep;
        }
        let inst = if def.is_block() { None } else { self.state.slots().inst_at(def) };
        self.find_lanes(side, value, inst);
        let there = self.sides[1 - side].range.query(def);
        if let Some(other) = there.value_defined() {
            return self.decide_simultaneous(side, value, other, there);
        }
        let Some(other) = there.value_in else { return Fate::Keep };
        self.verdict(side, value).other = Some(other);
        if self.settle(1 - side, other).is_placeholder {
            self.review_placeholder(1 - side, other, inst);
        }
        // A real clash with a merge shows in a predecessor.
        let Some(inst) = inst else { return Fate::Replace };
        let instr = &self.state.function[inst];
        let held = self.verdict(1 - side, other).valid;
        if instr.opcode == Opcode::IMPLICIT_DEF {
            Fate::Erase
        } else if !self.state.function.is_bundled(inst) && self.pair.is_coalescable(self.state.function.target, instr) {
            let verdict = self.verdict(side, value);
            verdict.valid &= !verdict.written | held;
            Fate::Erase
        } else if there.is_kill && there.end <= def {
            Fate::Keep
        } else if instr.is_full_copy() && !self.pair.is_partial && self.are_twins(side, value, other) {
            self.verdict(side, value).is_twin = true;
            Fate::Erase
        } else if self.scope != Scope::Whole || !self.verdict(side, value).written.intersects(held) {
            Fate::Replace
        } else {
            self.decide_overwrite(side, value, there)
        }
    }

    fn find_lanes(&mut self, side: usize, value: ValueId, inst: Option<Inst>) {
        let function = &self.state.function;
        let Side { reg, range, .. } = self.sides[side];
        let is_placeholder = inst.is_some_and(|inst| function[inst].opcode == Opcode::IMPLICIT_DEF);
        let (mut written, mut earlier) = (LaneMask::NONE, None);
        match (self.scope, inst) {
            (Scope::Lanes(_), _) => written = LaneMask::ALL,
            (Scope::Whole, None) => written = self.lanes(side, SubReg::NONE),
            (Scope::Whole, Some(inst)) => {
                let operands = function.bundle(inst).flat_map(|member| function[member].regs());
                for (_, def) in operands.filter(|(_, operand)| operand.is_def() && operand.reg == reg) {
                    written |= self.lanes(side, def.sub);
                    if def.reads() {
                        earlier = range.query(range.def(value)).value_in;
                    }
                }
            }
        }
        let valid = if is_placeholder && self.scope != Scope::Whole { LaneMask::NONE } else { written };
        let verdict = self.verdict(side, value);
        *verdict = Verdict { written, valid, is_placeholder, is_update: earlier.is_some(), ..*verdict };
        if let Some(earlier) = earlier {
            let kept = self.settle(side, earlier).valid;
            self.verdict(side, value).valid |= kept;
        }
    }

    /// Both registers are defined by one instruction, or merge at one block.
    fn decide_simultaneous(&mut self, side: usize, value: ValueId, other: ValueId, there: Query) -> Fate {
        let (def, other_def) = (self.verdict(side, value).def, self.verdict(1 - side, other).def);
        if other_def < def {
            self.settle(1 - side, other);
        } else if def < other_def && there.value_in.is_some() {
            self.verdict(side, value).other = there.value_in;
            return Fate::Conflict;
        }
        self.verdict(side, value).other = Some(other);
        let other = *self.verdict(1 - side, other);
        if other.joined.is_none() {
            Fate::Keep
        } else if !def.is_block() && self.verdict(side, value).valid.intersects(other.valid) {
            Fate::Conflict
        } else {
            Fate::Merge
        }
    }

    /// An IMPLICIT_DEF holds nothing, unless erasing it could leave some path without any def.
    fn review_placeholder(&mut self, side: usize, value: ValueId, rival: Option<Inst>) {
        let (function, slots) = (&self.state.function, self.state.slots());
        let Some(inst) = slots.inst_at(self.sides[side].range.def(value)) else { return };
        let block = function.block_of(inst);
        let is_live_in = || self.sides[1 - side].range.live_at(slots.block_start(block));
        let is_needed = rival.is_some_and(|rival| function.block_of(rival) != block || is_live_in())
            || function[block].successors.iter().any(|&successor| function[successor].is_landing_pad);
        let verdict = self.verdict(side, value);
        if is_needed {
            verdict.is_placeholder = false;
            verdict.valid = function.target.sub_reg_lanes(function[inst].reg(0).sub);
        } else {
            verdict.valid &= !verdict.written;
        }
    }

    /// The def writes lanes that hold something in the other register, which lives on.
    fn decide_overwrite(&self, side: usize, value: ValueId, there: Query) -> Fate {
        let (function, slots) = (&self.state.function, self.state.slots());
        let Verdict { def, written, .. } = self.verdicts.sides[side][value.index()];
        let holder = self.sides[1 - side];
        if there.is_kill || written.contains(self.lanes(1 - side, SubReg::NONE)) {
            return Fate::Conflict;
        }
        if self.pair.class.is_some_and(|class| function.subtarget.tracks_lanes_of(class)) {
            let subs = &self.state.interval(holder.reg).subs;
            let mut spoiled =
                subs.iter().filter(|sub| function.target.compose_lanes(holder.index, sub.lanes).intersects(written));
            let lives_on = |query: Query| query.value_in.is_some() && query.end > def;
            let is_needed = (subs.is_empty() && self.lanes(1 - side, SubReg::NONE).intersects(written))
                || spoiled.any(|sub| lives_on(sub.range.query(def)));
            return if is_needed { Fate::Conflict } else { Fate::Replace };
        }
        if there.end >= slots.block_end(slots.block_of(def)) { Fate::Conflict } else { Fate::Spoil }
    }

    /// Follows the spoiled lanes down the block until they are rewritten. To leave the block is to be needed.
    fn are_spoiled_lanes_needed(&self, side: usize, value: ValueId) -> bool {
        let (function, slots) = (&self.state.function, self.state.slots());
        let Verdict { def, written, other, .. } = self.verdicts.sides[side][value.index()];
        let (holder, held) = (self.sides[1 - side], &self.verdicts.sides[1 - side]);
        let block_end = slots.block_end(slots.block_of(def));
        let mut spoiled = other.map_or(LaneMask::NONE, |other| written & held[other.index()].valid);
        let mut from = def;
        for (count, segment) in holder.range.segments[holder.range.find(def)..].iter().enumerate() {
            if count > 0 {
                let update = &held[segment.value.index()];
                spoiled &= !update.written;
                if segment.start >= block_end || !update.is_update || spoiled.is_empty() {
                    break;
                }
            }
            let mut entries = slots.entries_from(from).skip_while(|entry| entry.register() <= from);
            let mut reads = (entries.by_ref().take_while(|&entry| entry <= segment.end))
                .filter_map(|entry| slots.inst_at(entry))
                .flat_map(|inst| function.bundle(inst).flat_map(|member| function[member].regs()))
                .filter(|(_, operand)| operand.reg == holder.reg && operand.is_use() && operand.reads());
            if segment.end >= block_end || reads.any(|(_, read)| self.lanes(1 - side, read.sub).intersects(spoiled)) {
                return true;
            }
            from = segment.end.register();
        }
        false
    }

    fn are_twins(&self, side: usize, value: ValueId, other: ValueId) -> bool {
        let origin = self.origin(side, value);
        let holder = self.sides[1 - side];
        origin == (holder.reg, Some(holder.range.def(other))) || origin == self.origin(1 - side, other)
    }

    /// The register and the def that a value comes from through full copies. An undefined one has no def.
    fn origin(&self, side: usize, value: ValueId) -> (VirtReg, Option<Slot>) {
        let function = &self.state.function;
        let Side { mut reg, index, range } = self.sides[side];
        let mut def = range.def(value);
        loop {
            let inst = self.state.slots().inst_at(def).filter(|&inst| !def.is_block() && !function.is_bundled(inst));
            let copy = inst.map(|inst| &function[inst]).filter(|instr| instr.is_full_copy());
            let Some(Reg::Virt(source)) = copy.map(|copy| copy.reg(1).reg) else { return (reg, Some(def)) };
            let interval = self.state.interval(source);
            let incoming = |range: &LiveRange| range.query(def).value_in.map(|value| range.def(value));
            let earlier = match self.scope {
                Scope::Lanes(lanes) if !interval.subs.is_empty() => {
                    let subs = interval.subs.iter();
                    let subs = subs.filter(|sub| function.target.compose_lanes(index, sub.lanes).intersects(lanes));
                    let mut defs = subs.filter_map(|sub| incoming(&sub.range));
                    let first = defs.next();
                    if defs.next().is_some() {
                        return (reg, Some(def));
                    }
                    first
                }
                _ => incoming(&interval.main),
            };
            let Some(earlier) = earlier else { return (source, None) };
            (reg, def) = (source, earlier);
        }
    }
}
