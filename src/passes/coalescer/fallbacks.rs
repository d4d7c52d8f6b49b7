//! Three ways to get rid of a full copy whose registers cannot be joined.

use smallvec::SmallVec;

use super::ranges::merge_values;
use super::shrink;
use crate::analysis::{LiveRange, Segment, Slot, ValueId};
use crate::mir::{Block, Inst, Instr, RegOperand, VirtReg};
use crate::passes::analyze::Intervals;
use crate::rules;
use crate::target::OpcodeFlags;
use crate::timeline::Recorder;

#[derive(Clone, Copy)]
pub struct FullCopy {
    pub inst: Inst,
    pub source: VirtReg,
    pub destination: VirtReg,
    pub slot: Slot,
}

/// The word for why a fallback does not apply.
type Refusal = &'static str;

pub struct Fallback {
    pub apply: fn(&mut Recorder, &mut Intervals, FullCopy) -> Result<(), Refusal>,
    pub outcome: &'static str,
    pub refusal_key: &'static str,
}

pub const ALL: [Fallback; 3] = [
    Fallback { apply: extend_back, outcome: "extended", refusal_key: "no_extension" },
    Fallback { apply: commute_def, outcome: "commuted", refusal_key: "no_commute" },
    Fallback { apply: hoist_from_merge, outcome: "hoisted", refusal_key: "no_hoist" },
];

/// Past this many predecessors, a value is assumed to feed a merge without looking.
const MANY_PREDECESSORS: usize = 100;

impl FullCopy {
    /// The value that it reads, and the instruction that defines that value unless it is a merge.
    fn incoming(self, rec: &Recorder) -> Result<(ValueId, Option<Inst>), Refusal> {
        let range = &rec.interval(self.source).main;
        let value = range.value_at(self.slot.early()).ok_or("undefined")?;
        Ok((value, def_of(rec, range, value)))
    }

    /// Whether an instruction copies the other way.
    fn is_reversed_by(self, instr: &Instr) -> bool {
        instr.is_full_copy() && instr.reg(0).reg == self.source && instr.reg(1).reg == self.destination
    }

    /// The fallbacks are rare, so they edit main ranges only and work lanes out afresh.
    fn recompute_lanes(self, rec: &mut Recorder, intervals: &mut Intervals) {
        for reg in [self.source, self.destination] {
            if !rec.interval(reg).subs.is_empty() {
                intervals.compute(rec, reg);
            }
        }
    }
}

fn def_of(rec: &Recorder, range: &LiveRange, value: ValueId) -> Option<Inst> {
    rec.slots().inst_at(range.def(value)).filter(|_| !range.is_phi(value))
}

fn require(holds: bool, refusal: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(refusal) }
}

/// The source is a copy of what the destination held a moment ago, so the destination may as well keep it.
fn extend_back(rec: &mut Recorder, intervals: &mut Intervals, copy: FullCopy) -> Result<(), Refusal> {
    let (function, slots) = (&rec.function, rec.slots());
    let first_copy =
        copy.incoming(rec)?.1.filter(|&def| copy.is_reversed_by(&function[def])).ok_or("not-a-copy-back")?;
    let range = &rec.interval(copy.destination).main;
    let before = range.find(slots.of(first_copy).early());
    let Some(&[old, new]) = range.segments.get(before..before + 2) else { return Err("redefined") };
    require(old.start <= slots.of(first_copy).early() && new.start == copy.slot.register(), "redefined")?;
    let last_reader = slots.inst_at(old.end).filter(|_| !old.end.is_block());
    require(last_reader.is_some_and(|it| function.block_of(it) == function.block_of(copy.inst)), "other-block")?;

    let was_last_read = rec.interval(copy.source).main.query(copy.slot).is_kill;
    rec.edit_interval(copy.destination, |interval, _| {
        interval.main.segments[before].end = new.start;
        merge_values(&mut interval.main, new.value, old.value);
    });
    rec.erase(copy.inst);
    copy.recompute_lanes(rec, intervals);
    if was_last_read {
        shrink(rec, intervals, copy.source, None);
    }
    Ok(())
}

/// The source is computed from the destination by a commutable instruction, which can write the destination itself.
fn commute_def(rec: &mut Recorder, intervals: &mut Intervals, copy: FullCopy) -> Result<(), Refusal> {
    let FullCopy { source, destination, .. } = copy;
    let (value, def) = copy.incoming(rec)?;
    let def = def.ok_or("not-commutable")?;
    let commuted = commuted_to_destination(rec, copy, def).ok_or("not-commutable")?;
    let (old, range) = (rec.interval(source).clone(), &rec.interval(destination).main);
    require(range.query(old.main.def(value)).is_kill, "still-needed")?;
    let mut heir = range.value_at(copy.slot.register()).ok_or("undefined")?;
    let segments = || old.main.segments.iter().filter(|segment| segment.value == value);
    let meets_other_value = |own: &Segment| {
        let others = range.segments[range.find(own.start)..].iter();
        others.take_while(|other| other.start < own.end).any(|other| other.value != heir)
    };
    require(!feeds_merge(rec, &old.main, value) && !segments().any(meets_other_value), "other-values")?;
    let reads = rec.uses().uses(source).iter().filter(|at| old.main.value_at(rec.slots().of(at.inst)) == Some(value));
    let reads: SmallVec<_, 8> = reads.copied().collect();
    require(!reads.iter().any(|at| at.get(&rec.function).is_tied()), "tied-reader")?;
    rec.constrain_class(destination, rec.function.class(source)).ok_or("no-common-class")?;

    rec.edit_instr(def, |instr| *instr = commuted);
    let mut new = rec.interval(destination).as_ref().clone();
    let mut has_dead_copy = false;
    for at in reads {
        if !at.get(&rec.function).is_undef() {
            rec.set_reg(at.inst, at.index(), destination);
            let instr = &rec.function[at.inst];
            if instr.is_full_copy() && instr.reg(0).reg == destination && !rec.function.is_bundled(at.inst) {
                let query = new.main.query(rec.slots().of(at.inst));
                heir = query.value_defined().map_or(heir, |defined| merge_values(&mut new.main, defined, heir));
                has_dead_copy |= query.is_dead_def();
                rec.erase(at.inst);
            }
        }
    }
    for at in rec.uses().debug_uses(source).to_vec() {
        rec.set_reg(at.inst, at.index(), destination);
    }
    new.main.defs[heir.index()] = old.main.def(value);
    segments().for_each(|&segment| new.main.add_segment(Segment { value: heir, ..segment }));
    rec.set_interval(destination, new);
    intervals.remove_def_at(rec, source, old.main.def(value));
    copy.recompute_lanes(rec, intervals);
    if has_dead_copy {
        shrink(rec, intervals, destination, None);
    }
    Ok(())
}

/// `def` with its sources swapped, if that ties its result to the copy's destination.
fn commuted_to_destination(rec: &Recorder, copy: FullCopy, def: Inst) -> Option<Instr> {
    let (function, instr) = (&rec.function, &rec.function[def]);
    let rules = rules::lowering(function);
    let (_, result) = instr.regs().find(|(_, operand)| operand.is_def() && operand.reg == copy.source)?;
    let can_commute = result.sub.is_none() && function.has(def, OpcodeFlags::COMMUTABLE) && !function.is_bundled(def);
    let tied = result.tied_to().filter(|_| can_commute)?;
    let other = rules.commutable_with(function, instr, tied)?;
    let is_destination = instr.reg_at(other).is_some_and(|it| it.reg == copy.destination && it.sub.is_none());
    rules.commute(function, instr, tied, other).filter(|_| is_destination)
}

fn feeds_merge(rec: &Recorder, range: &LiveRange, value: ValueId) -> bool {
    range.values().filter(|&(_, def)| def.is_block()).any(|(_, def)| {
        let predecessors = &rec.function[rec.slots().block_of(def)].predecessors;
        predecessors.len() > MANY_PREDECESSORS
            || predecessors.iter().any(|&block| range.value_before(rec.slots().block_end(block)) == Some(value))
    })
}

/// The source merges two paths, and on one of them it was copied from the destination: only the other needs the copy.
fn hoist_from_merge(rec: &mut Recorder, intervals: &mut Intervals, copy: FullCopy) -> Result<(), Refusal> {
    let FullCopy { source, destination, .. } = copy;
    let (function, slots) = (&rec.function, rec.slots());
    let block = function.block_of(copy.inst);
    let data = &function[block];
    let is_plain_merge = data.predecessors.len() == 2 && !data.is_landing_pad && !data.is_asm_goto_target;
    require(is_plain_merge && copy.incoming(rec)?.1.is_none(), "not-a-merge")?;
    let range = &rec.interval(destination).main;
    require(!range.overlaps(slots.block_start(block), copy.slot.early()), "still-needed")?;
    let mut needy = data.predecessors.iter().copied().filter(|&it| !leaves_both_equal(rec, copy, it));
    let place = needy.next().map(|block| function.first_terminator(block));
    require(needy.next().is_none(), "not-a-copy-back")?;
    if let Some(place) = place {
        require(function[place.block].successors.len() == 1, "hotter-block")?;
        let is_read = |terminator| range.overlaps(slots.of(terminator).early(), slots.block_end(place.block));
        require(!place.before.is_some_and(is_read), "still-needed")?;
    }

    let hoisted = Instr::copy(RegOperand::def(destination), RegOperand::read(source));
    let hoisted = hoisted.with_debug_location(function[copy.inst].debug_location);
    let hoisted = place.map(|place| rec.insert(place, hoisted));
    rec.fact("instruction", hoisted).erase(copy.inst);
    rec.edit_interval(destination, |interval, rec| {
        let (range, mut ends) = (&mut interval.main, Vec::new());
        if let Some(inst) = hoisted {
            range.add_dead_def(rec.slots().of(inst).register());
        }
        let value = range.query(copy.slot).value_out_or_dead;
        intervals.calculator.prune_value(rec.code(), range, copy.slot.register(), &mut ends);
        value.into_iter().for_each(|value| range.defs[value.index()] = Slot::NONE);
        intervals.calculator.extend_to(rec.code(), range, ends, &[]);
    });
    copy.recompute_lanes(rec, intervals);
    shrink(rec, intervals, destination, None);
    shrink(rec, intervals, source, None);
    Ok(())
}

/// Whether a block copies the destination to the source, and changes neither afterwards.
fn leaves_both_equal(rec: &Recorder, copy: FullCopy, block: Block) -> bool {
    let (range, end) = (&rec.interval(copy.source).main, rec.slots().block_end(block));
    range.value_before(end).and_then(|value| def_of(rec, range, value)).is_some_and(|def| {
        let copied_at = rec.slots().of(def).register();
        copy.is_reversed_by(&rec.function[def])
            && rec.function.block_of(def) == block
            && !rec.interval(copy.destination).main.values().any(|(_, def)| copied_at < def && def < end)
    })
}
