//! The ways around a tie's copy, in the order in which they are tried.

use smallvec::SmallVec;

use super::Tie;
use super::commute::{commute, is_free};
use super::reschedule::{hoist, sink};
use super::trail::Trail;
use crate::mir::{Inst, Reg};
use crate::rules::{self, Replacement};
use crate::target::OpcodeFlags;
use crate::timeline::{Kind, Recorder};

pub enum Outcome {
    /// This instruction, the same or its replacement, still needs its copy.
    StillTied(Inst),
    /// The tie is gone, or the walk will come to it again.
    ResumeAt(Option<Inst>),
}

/// Each way that was tried, as the key of a fact, and what stood in it.
pub type Obstacles = SmallVec<(&'static str, &'static str), 5>;

pub fn avoid_copy(rec: &mut Recorder, trail: &mut Trail, inst: Inst, tie: Tie, obstacles: &mut Obstacles) -> Outcome {
    let is_source_free = |rec: &Recorder| is_free(rec, inst, rec.function[inst].reg(tie.source).reg, |_| true);
    let was_free = is_source_free(rec);
    if let Some(def) = rec.function[inst].reg(tie.def).virt() {
        trail.trace_forward(rec, def);
    }
    let is_commuted = note(obstacles, "not_commuted", commute(rec, trail, inst, tie, was_free)).is_some();
    let (def, source) = tie.regs(&rec.function[inst]);
    let may_move = !is_commuted && source.virt().is_some() && !rec.function[inst].kills(source);
    if may_move && let Some(next) = note(obstacles, "not_sunk", sink(rec, trail, inst, tie)) {
        return Outcome::ResumeAt(Some(next));
    }
    let is_now_free = if is_commuted { is_source_free(rec) } else { was_free };
    if let Some(last) = note(obstacles, "not_converted", convert(rec, trail, inst, [def, source], is_now_free)) {
        return Outcome::ResumeAt(rec.function.next(last));
    }
    if may_move && let Some(reader) = note(obstacles, "not_hoisted", hoist(rec, trail, inst, tie)) {
        return Outcome::ResumeAt(Some(reader));
    }
    let may_unfold = !is_commuted && !was_free && rec.function.may_load(inst);
    let unfolded = may_unfold.then(|| note(obstacles, "not_unfolded", unfold(rec, trail, inst, tie))).flatten();
    Outcome::StillTied(unfolded.unwrap_or(inst))
}

fn note<T>(obstacles: &mut Obstacles, way: &'static str, attempt: Result<T, &'static str>) -> Option<T> {
    attempt.map_err(|obstacle| obstacles.push((way, obstacle))).ok()
}

/// Returns the last of the new instructions.
fn convert(
    rec: &mut Recorder,
    trail: &mut Trail,
    inst: Inst,
    [def, source]: [Reg; 2],
    is_free: bool,
) -> Result<Inst, &'static str> {
    let function = &rec.function;
    if !function.has(inst, OpcodeFlags::CONVERTIBLE_TO_THREE_ADDRESS) || function.is_bundled(inst) {
        return Err("it has no three-address form");
    }
    let ends = trail.origin(source).zip(trail.goal(def));
    let reason = if !is_free {
        "the source lives on"
    } else if ends.is_some_and(|(origin, goal)| !function.target.overlap(origin, goal)) {
        "the source comes from one physical register and the result is bound for another"
    } else {
        return Err("the copy is likely to be coalesced");
    };
    let replacement = rules::lowering(function).three_address(function, inst);
    let replacement = replacement.ok_or("its three-address form does not fit these operands or flags")?;
    let main = replacement.instrs.iter().rfind(|instr| !instr.is_copy());
    let name = main.map(|instr| function.target.opcode_name(instr.opcode));
    rec.event(Kind::THREE_ADDRESS, def).fact("instruction", inst).fact("source", source);
    rec.fact("replacement", name).fact("reason", reason);
    let last = replace(rec, trail, inst, replacement);
    trail.untie(inst, def, source);
    Ok(last)
}

/// Returns the instruction that is left without its load.
fn unfold(rec: &mut Recorder, trail: &mut Trail, inst: Inst, tie: Tie) -> Result<Inst, &'static str> {
    let (function, rules) = (&rec.function, rules::lowering(&rec.function));
    let replacement = rules.unfold_load(function, inst).ok_or("it has no form without the load")?;
    let helps = replacement.instrs.last().is_some_and(|rest| {
        let is_tieable_kill = |index| index == tie.source || rules.commute(function, rest, tie.source, index).is_some();
        rest.regs().any(|(index, operand)| operand.is_kill() && is_tieable_kill(index))
    });
    if !helps {
        // LLVM spends a register on the attempt, and later ones should have the numbers that it gives them.
        replacement.new_regs.into_iter().for_each(|class| _ = rec.new_reg(class));
        return Err("the loaded value could not take the tied place");
    }
    let def = function[inst].reg(tie.def).reg;
    rec.event(Kind::UNFOLD, def).fact("instruction", inst);
    let rest = replace(rec, trail, inst, replacement);
    _ = commute(rec, trail, rest, tie, false);
    Ok(rest)
}

/// Carries out a rule's proposal under the newest event, and returns the last new instruction.
fn replace(rec: &mut Recorder, trail: &mut Trail, old: Inst, mut replacement: Replacement) -> Inst {
    let scope = rec.nest();
    replacement.new_regs.into_iter().for_each(|class| _ = rec.new_reg(class));
    replacement.narrowed.into_iter().for_each(|(reg, class)| rec.set_class(reg, class));
    // Debug values find the result by this number, and it is the first operand both before and after.
    if let Some(last) = replacement.instrs.last_mut() {
        last.debug_number = rec.function[old].debug_number;
    }
    let (place, location) = (rec.function.before(old), rec.function[old].debug_location);
    let located = replacement.instrs.into_iter().map(|instr| instr.with_debug_location(location));
    let new: SmallVec<Inst, 4> = located.map(|instr| rec.insert(place, instr)).collect();
    rec.erase(old);
    for &inst in &new {
        rec.fact_on(scope, if rec.function[inst].is_copy() { "copy" } else { "new" }, inst);
    }
    rec.end(scope);
    trail.recount(&new);
    new[new.len() - 1]
}
