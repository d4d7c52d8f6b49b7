//! Choosing which source of a commutable instruction to tie.

use super::trail::Trail;
use super::{Tie, copied};
use crate::mir::{Inst, Reg};
use crate::rules;
use crate::target::{OpcodeFlags, PhysReg};
use crate::timeline::{Kind, Recorder};

/// How many copies back a source is searched for the def that it is tied to.
const LONGEST_COPY_CYCLE: usize = 3;

/// Whether a value ends at `inst`, and so does each value that it is a mere copy of, at that copy.
/// Overwriting such a *free* register costs nothing once the copies are coalesced.
pub fn is_free(rec: &Recorder, mut inst: Inst, mut reg: Reg, is_physical_free: impl Fn(PhysReg) -> bool) -> bool {
    // The bound ends a ring of copies.
    for _ in 0..=rec.function.virt_regs.len() {
        let is_killed = rec.function[inst].kills(reg);
        let Some(virt) = reg.virt().filter(|_| is_killed) else {
            return is_killed || reg.phys().is_some_and(is_physical_free);
        };
        let [def] = rec.uses().defs(virt) else { break };
        let Some((_, source)) = copied(&rec.function[def.inst]) else { break };
        (inst, reg) = (def.inst, source);
    }
    true
}

/// Commutes as long as another source is better to tie, or says why none is.
pub fn commute(
    rec: &mut Recorder,
    trail: &mut Trail,
    inst: Inst,
    tie: Tie,
    mut is_source_free: bool,
) -> Result<(), &'static str> {
    let mut outcome = Err("it has no source to swap with the tied one");
    if !rec.function.has(inst, OpcodeFlags::COMMUTABLE) {
        return outcome;
    }
    let info = rec.function.info(inst);
    for index in (info.def_count..info.operands.len()).filter(|&index| index != tie.source) {
        let (function, instr) = (&rec.function, &rec.function[inst]);
        let Some(commuted) = rules::lowering(function).commute(function, instr, tie.source, index) else { continue };
        let ((def, source), other) = (tie.regs(instr), instr.reg(index).reg);
        let is_other_free = is_free(rec, inst, other, |reg| trail.is_read_once(function, reg));
        let verdict = if is_other_free && !is_source_free {
            Ok("only the other source ends here")
        } else {
            preference(rec, trail, inst, [def, source, other])
        };
        if let Ok(reason) = verdict {
            rec.event(Kind::COMMUTE, def).fact("instruction", inst).fact("source", source).fact("other", other);
            rec.fact("reason", reason).edit_instr(inst, |instr| *instr = commuted);
            if let Some(origin) = trail.origin(other) {
                trail.set_origin(def, origin.into());
            }
            is_source_free = is_other_free;
        }
        outcome = outcome.or(verdict.map(drop));
    }
    outcome
}

/// Why `other` is better to tie to `def` than `source` is, or why not.
fn preference(
    rec: &Recorder,
    trail: &Trail,
    inst: Inst,
    [def, source, other]: [Reg; 3],
) -> Result<&'static str, &'static str> {
    let function = &rec.function;
    if !function[inst].kills(other) {
        return Err("the other source lives on");
    }
    if let Some(goal) = trail.goal(def) {
        let score =
            |reg| trail.origin(reg).map_or(0, |origin| if function.target.overlap(origin, goal) { 1 } else { -1 });
        match score(other) - score(source) {
            1.. => return Ok("the other source is likelier to be in the register that the result is bound for"),
            ..0 => return Err("the tied source is likelier to be in the register that the result is bound for"),
            0 => {}
        }
    }
    let other_def =
        last_def_if_unread(rec, trail, inst, other).ok_or("the other source is read earlier in the block")?;
    let Some(source_def) = last_def_if_unread(rec, trail, inst, source) else {
        return Ok("the tied source is read earlier in the block");
    };
    if is_copied_from(rec, inst, other, def) {
        return Ok("the other source is a copy of the result, around a loop");
    }
    if is_copied_from(rec, inst, source, def) {
        return Err("the tied source is a copy of the result, around a loop");
    }
    match rules::lowering(function).prefers_commuted(function, rec.uses(), inst) {
        Some(true) => Ok("the target prefers it"),
        Some(false) => Err("the target prefers it as it is"),
        None if source_def > 0 && other_def > source_def => Ok("the other source is defined later"),
        None => Err("the other source is no better"),
    }
}

/// The position of the register's last def so far in the block, or 0, unless its first read comes after that
/// and before `inst`.
fn last_def_if_unread(rec: &Recorder, trail: &Trail, inst: Inst, reg: Reg) -> Option<u32> {
    let Reg::Virt(reg) = reg else { return Some(0) };
    let last_def = rec.uses().defs(reg).iter().filter_map(|def| trail.position(def.inst)).max().unwrap_or(0);
    let earlier = rec.uses().uses(reg).iter().filter(|read| read.inst != inst);
    let first_read = earlier.filter_map(|read| trail.position(read.inst)).min();
    first_read.is_none_or(|read| read <= last_def).then_some(last_def)
}

fn is_copied_from(rec: &Recorder, inst: Inst, reg: Reg, ancestor: Reg) -> bool {
    let (function, block) = (&rec.function, rec.function.block_of(inst));
    let source = |reg: &Reg| {
        let mut defs = rec.uses().defs(reg.virt()?).iter().filter(|def| function.block_of(def.inst) == block);
        let def = defs.next()?.inst;
        (function[def].is_copy() && defs.all(|other| other.inst == def)).then(|| function[def].reg(1).reg)
    };
    std::iter::successors(source(&reg), source).take(LONGEST_COPY_CYCLE).any(|reg| reg == ancestor)
}
