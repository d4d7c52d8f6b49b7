//! Joining a virtual register with a reserved physical one.

use super::obstacle::Obstacle;
use super::rename;
use crate::analysis::{CopyPair, LiveRange, Slot};
use crate::mir::{Inst, VirtReg};
use crate::passes::analyze::Intervals;
use crate::rules;
use crate::target::PhysReg;
use crate::timeline::{Kind, Recorder};

pub fn join(rec: &mut Recorder, intervals: &mut Intervals, pair: CopyPair) -> Result<(), Obstacle> {
    let (function, reg) = (&rec.function, pair.absorbed);
    let physical = pair.survivor.phys().filter(|&it| function.subtarget.is_reserved(it)).ok_or(Obstacle::Unreserved)?;
    let range = &rec.interval(reg).main;
    let def = rec.uses().unique_def(reg).filter(|_| range.defs.len() == 1).ok_or(Obstacle::SeveralValues)?;
    let is_constant = rules::allocation(function).is_constant_reg(function, physical);
    if !is_constant {
        let mut roots = function.target.units(physical).iter().flat_map(|&unit| function.target.unit_roots(unit));
        if !roots.all(|&root| function.subtarget.is_reserved(root)) {
            return Err(Obstacle::Unreserved);
        }
        first_write(rec, physical, range).map_or(Ok(()), |slot| Err(Obstacle::ReservedInUse(slot)))?;
    }
    let copy = if pair.is_flipped { def } else { sole_reader(rec, reg, def, (!is_constant).then_some(physical))? };

    rec.event(Kind::JOIN, reg).fact("into", physical);
    if !pair.is_flipped {
        let (target, written_at) = (rec.function.target, rec.slots().of(def).register());
        intervals.remove_physical_def_at(rec, physical, rec.slots().of(copy).register());
        target.units(physical).iter().for_each(|&unit| rec.add_fixed_dead_def(unit, written_at));
    }
    rec.erase(copy);
    rename::into_physical(rec, reg, physical);
    rec.remove_interval(reg);
    Ok(())
}

/// A point within a range at which a def or a mask changes a reserved register.
fn first_write(rec: &Recorder, physical: PhysReg, range: &LiveRange) -> Option<Slot> {
    range.segments.iter().find_map(|segment| {
        let defs = rec.function.target.units(physical).iter().filter_map(|&unit| {
            let spans = &rec.live.fixed[unit];
            spans.get(spans.partition_point(|span| span.end <= segment.start)).map(|span| span.start)
        });
        let masks = &rec.live.masks[rec.live.masks.partition_point(|&(slot, _)| slot < segment.start)..];
        let mut masks = masks.iter().take_while(|&&(slot, _)| slot < segment.end);
        let clobber = masks.find(|&&(_, mask)| rec.function.clobbers(mask, physical)).map(|&(slot, _)| slot);
        defs.chain(clobber).filter(|&slot| slot < segment.end).min()
    })
}

/// The copy to the reserved register, if `def` may write that register itself, so much earlier.
fn sole_reader(rec: &Recorder, reg: VirtReg, def: Inst, changing: Option<PhysReg>) -> Result<Inst, Obstacle> {
    let function = &rec.function;
    let (&[read], Some(_)) = (rec.uses().uses(reg), rec.interval(reg).main.local_block(rec.slots())) else {
        return Err(Obstacle::SharedValue);
    };
    let reads_it = |inst: Inst| {
        let mut read = function[inst].regs().filter(|(_, it)| it.is_use()).filter_map(|(_, it)| it.phys());
        !function[inst].is_debug() && read.any(|read| changing.is_some_and(|it| function.target.overlap(it, read)))
    };
    let between = std::iter::successors(function.next(def), |&inst| function.next(inst));
    match between.take_while(|&inst| inst != read.inst).find(|&inst| reads_it(inst)) {
        Some(reader) => Err(Obstacle::ReservedInUse(rec.slots().of(reader).register())),
        None => Ok(read.inst),
    }
}
