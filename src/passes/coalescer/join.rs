//! Joining two virtual registers.

use smallvec::SmallVec;

use super::lanes::{self, Slack};
use super::obstacle::Obstacle;
use super::values::{ABSORBED, Fate, SURVIVOR, Scope, Side, Verdicts, judge};
use super::{Coalescer, rename, shrink};
use crate::analysis::{CopyPair, Interval, LiveRange, Slot, ValueId};
use crate::mir::{Inst, RegFlags, VirtReg};
use crate::timeline::{Kind, Recorder};

/// An interval with this many values is judged only [`COSTLY_ATTEMPTS`] times, which bounds compile time.
const COSTLY_VALUES: usize = 100;
const COSTLY_ATTEMPTS: u32 = 256;

impl Coalescer {
    pub(super) fn join(&mut self, rec: &mut Recorder, pair: CopyPair) -> Result<(), Obstacle> {
        let (survivor, absorbed) = (pair.flipped().absorbed, pair.absorbed);
        self.spend_attempt(rec, survivor)?;
        self.spend_attempt(rec, absorbed)?;
        let sides = sides(pair, [survivor, absorbed].map(|reg| &rec.interval(reg).main));
        let mut verdicts = judge(rec, pair, sides, Scope::Whole).map_err(Obstacle::Overlap)?;

        rec.event(Kind::JOIN, absorbed).fact("into", survivor);
        if pair.absorbed_index.is_some() {
            let target = rec.function.target;
            rec.fact("part", target.sub_reg_name(pair.absorbed_index));
        }
        let (mut slack, other_sources) = self.join_intervals(rec, pair, &mut verdicts);
        if let Some(class) = pair.class {
            rec.set_class(survivor, class);
            self.narrowed.extend(rec.function.subtarget.is_proper_subclass(class).then_some(survivor));
        }
        if pair.survivor_index.is_some() {
            slack.in_main |= rename::into_virtual(rec, survivor, survivor, pair.survivor_index);
        }
        slack.in_main |= rename::mark_undefined_reads(rec, survivor);
        slack.in_main |= rename::into_virtual(rec, absorbed, survivor, pair.absorbed_index);
        rec.remove_interval(absorbed);

        for reg in other_sources.into_iter().rev() {
            shrink(rec, &mut self.intervals, reg, None);
        }
        slack.in_main |= rec.interval(survivor).subs.iter().any(|sub| sub.lanes.intersects(slack.lanes));
        if slack.in_main || self.overlong.contains(&absorbed) {
            shrink(rec, &mut self.intervals, survivor, None);
        }
        Ok(())
    }

    fn spend_attempt(&mut self, rec: &Recorder, reg: VirtReg) -> Result<(), Obstacle> {
        if rec.interval(reg).main.defs.len() >= COSTLY_VALUES {
            if self.costly_attempts[reg] == COSTLY_ATTEMPTS {
                return Err(Obstacle::TooCostly(reg));
            }
            self.costly_attempts[reg] += 1;
        }
        Ok(())
    }

    /// Gives the survivor the joined interval, and erases the instructions that become pointless.
    /// Returns where that interval may be too long, and the other registers that those instructions read.
    fn join_intervals(
        &mut self,
        rec: &mut Recorder,
        pair: CopyPair,
        verdicts: &mut Verdicts,
    ) -> (Slack, SmallVec<VirtReg, 2>) {
        let regs = [pair.flipped().absorbed, pair.absorbed];
        let [mut kept, mut added] = regs.map(|reg| Interval::clone(rec.interval(reg)));
        let calculator = &mut self.intervals.calculator;
        let mut slack = lanes::join(rec, calculator, pair, &mut kept, &added, verdicts);
        let ends = verdicts.make_room(rec.code(), calculator, [&mut kept.main, &mut added.main]);
        for value in verdicts.spent_placeholders(SURVIVOR) {
            remove_placeholder(&mut kept, value);
        }
        verdicts.spent_placeholders(ABSORBED).for_each(|value| added.main.remove_value(value));

        let mut other_sources = SmallVec::new();
        for (side, reg) in regs.into_iter().enumerate() {
            for (index, verdict) in verdicts.sides[side].iter().enumerate() {
                let is_touched = verdict.loses_its_def() || (verdict.fate == Fate::Replace && !verdict.def.is_block());
                let Some(inst) = is_touched.then(|| rec.slots().inst_at(verdict.def)).flatten() else { continue };
                if verdict.fate == Fate::Replace {
                    revive_defs(rec, inst, reg, verdicts.keeps_earlier_lanes(side, index));
                    continue;
                }
                let instr = &rec.function[inst];
                let source = if instr.is_copy() { instr.reg(1).virt() } else { None };
                other_sources.extend(source.filter(|source| !regs.contains(source)));
                slack.in_main |= instr.reg(0).is_dead();
                rec.erase(inst);
            }
        }
        self.debug_values.blank_changed(rec, regs, [&kept.main, &added.main], verdicts);
        kept.main = verdicts.unite([&kept.main, &added.main]);
        calculator.extend_to(rec.code(), &mut kept.main, ends, &[]);
        rec.set_interval(regs[SURVIVOR], kept);
        (slack, other_sources)
    }
}

pub fn sides(pair: CopyPair, [survivor, absorbed]: [&LiveRange; 2]) -> [Side<'_>; 2] {
    [
        Side { reg: pair.flipped().absorbed, index: pair.survivor_index, range: survivor },
        Side { reg: pair.absorbed, index: pair.absorbed_index, range: absorbed },
    ]
}

/// A def that takes over is no longer dead, as the lanes that it does not write live on through it.
fn revive_defs(rec: &mut Recorder, inst: Inst, reg: VirtReg, keeps_earlier_lanes: bool) {
    for index in 0..rec.function[inst].operands.len() {
        if rec.function[inst].reg_at(index).is_some_and(|operand| operand.is_def() && operand.reg == reg) {
            rec.edit_operand(inst, index, |def| {
                def.flags.remove(RegFlags::DEAD);
                if def.sub.is_some() && keeps_earlier_lanes {
                    def.flags.remove(RegFlags::UNDEF);
                }
            });
        }
    }
}

/// Removes the value of an IMPLICIT_DEF. Where other lanes live across it, the value before it covers them.
fn remove_placeholder(interval: &mut Interval, value: ValueId) {
    let def = interval.main.def(value);
    let end = interval.main.segment_at(def).map_or(def, |segment| segment.end);
    interval.main.remove_value(value);
    let next_segments = interval.subs.iter().filter_map(|sub| sub.range.segments.get(sub.range.find(def)));
    let crossing_end = next_segments.clone().filter(|segment| segment.start <= def).map(|segment| segment.end).max();
    let next_def = next_segments.map(|segment| segment.start).filter(|&start| start > def).min();
    if let (Some(crossing_end), Some(before)) = (crossing_end, interval.main.find(def).checked_sub(1)) {
        interval.main.segments[before].end = end.min(crossing_end).min(next_def.unwrap_or(Slot::NONE));
    }
}
