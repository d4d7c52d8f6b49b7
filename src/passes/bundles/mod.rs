//! Giving bundles their headers, taking them apart, and doing either by hand.

mod describe;
mod summary;

pub use describe::{Description, describe};
pub use summary::Traced;

use std::iter::successors;

use super::analyze;
use super::analyze::drop_liveness;
use crate::mir::{Function, Inst, InstrFlags, RegFlags};
use crate::target::Opcode;
use crate::timeline::{Edit, Failure, Kind, Recorder};
use summary::Summary;

/// Gives a header to each bundle that has none.
pub fn finalize(rec: &mut Recorder) -> Result<(), Failure> {
    let function = &rec.function;
    let starts_one = |&inst: &Inst| function.is_bundled(inst) && !function[inst].is_bundled_with_previous();
    let firsts = function.all_insts().filter(starts_one).filter(|&inst| !is_header(function, inst)).collect();
    regroup(rec, firsts, finalize_one);
    Ok(())
}

/// Takes apart each bundle that has a header.
pub fn unpack(rec: &mut Recorder) -> Result<(), Failure> {
    let function = &rec.function;
    let is_outermost = |&inst: &Inst| is_header(function, inst) && !function[inst].is_bundled_with_previous();
    regroup(rec, function.all_insts().filter(is_outermost).collect(), unpack_one);
    Ok(())
}

/// Makes the hand edits of bundles that are due.
pub fn apply_edits(rec: &mut Recorder) -> Result<(), Failure> {
    while let Some(edit) = rec.take_edit(|edit| matches!(edit, Edit::Bundle(..) | Edit::Unbundle(_))) {
        match edit {
            Edit::Bundle(first, last) => bundle_by_hand(rec, first, last)?,
            Edit::Unbundle(inst) => unbundle_by_hand(rec, inst)?,
            _ => {}
        }
    }
    Ok(())
}

fn bundle_by_hand(rec: &mut Recorder, first: Inst, last: Inst) -> Result<(), Failure> {
    let members =
        run_between(&rec.function, first, last).map_err(|why| Failure::refusal(format!("cannot bundle: {why}")))?;
    let request =
        format!("bundle {} instructions from {}", members.len(), rec.function.opcode_name(&rec.function[first]));
    let scope = rec.event(Kind::WHAT_IF, first).fact("request", request).nest();
    regroup(rec, vec![first], |rec, first| {
        members[1..].iter().for_each(|&member| rec.set_bundled(member, true));
        finalize_one(rec, first);
    });
    rec.end(scope);
    Ok(())
}

/// The instructions from `first` to `last`, if they can be one bundle.
fn run_between(function: &Function, first: Inst, last: Inst) -> Result<Vec<Inst>, &'static str> {
    if !exists(function, first) || !exists(function, last) {
        return Err("one of the instructions is gone by the end of the pass");
    }
    let mut run: Vec<Inst> = successors(Some(first), |&inst| function.next(inst)).collect();
    let end = run.iter().position(|&inst| inst == last).filter(|&end| end > 0);
    run.truncate(1 + end.ok_or("the second instruction is not below the first in one block")?);
    let any = |holds: &dyn Fn(Inst) -> bool| run.iter().any(|&inst| holds(inst));
    if any(&|inst| function.is_bundled(inst)) {
        Err("one of the instructions is in a bundle already")
    } else if any(&|inst| function[inst].is_phi() || function[inst].is_position()) {
        Err("a PHI or a label cannot be in a bundle")
    } else if any(&|inst| function[inst].regs().any(|(_, it)| it.is_early_clobber() && it.virt().is_some())) {
        Err("a header cannot say that a def is early-clobber")
    } else {
        Ok(run)
    }
}

fn unbundle_by_hand(rec: &mut Recorder, inst: Inst) -> Result<(), Failure> {
    if !exists(&rec.function, inst) || !rec.function.is_bundled(inst) {
        return Err(Failure::refusal("cannot unbundle: the instruction is in no bundle"));
    }
    let first = rec.function.bundle_start(inst);
    let request = format!("unbundle in {}", rec.function.show(rec.function.block_of(first)));
    let scope = rec.event(Kind::WHAT_IF, first).fact("request", request).nest();
    regroup(rec, vec![first], unpack_one);
    rec.end(scope);
    Ok(())
}

/// Changes bundles. A bundle has one slot, so liveness that was kept is computed afresh afterwards.
fn regroup(rec: &mut Recorder, firsts: Vec<Inst>, change: impl Fn(&mut Recorder, Inst)) {
    if firsts.is_empty() {
        return;
    }
    let had_liveness = rec.has_liveness();
    drop_liveness(rec);
    firsts.into_iter().for_each(|first| change(rec, first));
    if had_liveness {
        analyze::ensure_liveness(rec);
    }
}

fn finalize_one(rec: &mut Recorder, first: Inst) {
    let function = &rec.function;
    let members: Vec<Inst> = function.bundle(first).collect();
    let summary = Summary::of(function, &members);
    let (header, place) = (summary.header(function, &members), function.before(first));
    rec.event(Kind::FINALIZE_BUNDLE, first).fact("members", members.len()).fact("block", place.block);
    for (member, index) in summary.internal_reads {
        rec.set_flag(member, index, RegFlags::INTERNAL, true);
    }
    let header = rec.insert(place, header);
    rec.fact("header", header).set_bundled(first, true);
}

fn unpack_one(rec: &mut Recorder, first: Inst) {
    let function = &rec.function;
    let (headers, members): (Vec<Inst>, Vec<Inst>) = function.bundle(first).partition(|&it| is_header(function, it));
    let block = function.block_of(first);
    rec.event(Kind::UNPACK_BUNDLE, first).fact("members", members.len()).fact("block", block);
    for member in members {
        rec.edit_instr(member, |instr| {
            instr.flags.remove(InstrFlags::BUNDLED_WITH_PREVIOUS);
            let operands = instr.operands.iter_mut().filter_map(|operand| operand.reg_mut());
            operands.for_each(|operand| operand.flags.remove(RegFlags::INTERNAL));
        });
    }
    headers.into_iter().rev().for_each(|header| rec.erase(header));
}

fn is_header(function: &Function, inst: Inst) -> bool {
    function[inst].opcode == Opcode::BUNDLE
}

fn exists(function: &Function, inst: Inst) -> bool {
    function.instrs.is_valid(inst) && function.is_placed(inst)
}
