//! Spill weights and copy hints.

use smallvec::SmallVec;

use super::allocator::crossed_masks;
use super::edit::inputs_available;
use crate::analysis::{Flow, OperandRef, Slot, UseLists, ValueId};
use crate::mir::{Function, Inst, Instr, Reg, VirtReg};
use crate::rules;
use crate::target::Opcode;
use crate::timeline::{Change, Kind, Recorder, State};

/// Added to every size, so that short ranges are weighed by their uses rather than by gaps in the numbering.
pub const SIZE_OFFSET: u32 = 400;
pub const HINT_FACTOR: f32 = 1.01;
pub const REMAT_FACTOR: f32 = 0.5;
/// For a write that looks like the update of an induction variable.
pub const LOOP_EXIT_FACTOR: f32 = 3.0;

/// What one instruction adds to a weight.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub inst: Inst,
    pub reads: bool,
    pub writes: bool,
    pub leaves_loop: bool,
    pub amount: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unspillable {
    /// Its parent or its original is.
    Inherited,
    /// It spans no instruction, so a spill would free nothing.
    TooShort,
    /// Nothing can be inserted after the terminator that defines it.
    Terminator,
}

#[derive(Clone, Debug, Default)]
pub struct Appraisal {
    pub weight: f32,
    pub sum: f32,
    pub size: u32,
    pub is_rematerializable: bool,
    pub unspillable: Option<Unspillable>,
    /// Best first, each with its score.
    pub hints: SmallVec<(Reg, f32), 4>,
}

/// Weighs a new range, as an event of its own.
pub fn update(rec: &mut Recorder, flow: &Flow, reg: VirtReg) {
    rec.event(Kind::WEIGH, reg);
    let appraisal = apply(rec, flow, reg);
    rec.fact("weight", appraisal.weight);
    for (hint, _) in appraisal.hints {
        rec.fact("hint", hint);
    }
}

/// Weighs a range as part of the newest event.
pub fn apply(rec: &mut Recorder, flow: &Flow, reg: VirtReg) -> Appraisal {
    let appraisal = appraise(rec, rec.uses(), flow, reg, |_| {});
    rec.edit_allocation(reg, |allocation| allocation.weight = appraisal.weight);
    let hints: SmallVec<_, _> = appraisal.hints.iter().map(|&(hint, _)| hint).collect();
    if !appraisal.hints.is_empty() && hints != rec.function[reg].hints {
        rec.apply(Change::Hints(reg, hints));
    }
    appraisal
}

/// Computes a weight and hints, and tells `listen` each term. The order of the sums matters in `f32`.
pub fn appraise(state: &State, uses: &UseLists, flow: &Flow, reg: VirtReg, mut listen: impl FnMut(Term)) -> Appraisal {
    let (function, slots, range) = (&state.function, state.slots(), &state.interval(reg).main);
    let rules = rules::allocation(function);
    let mut appraisal = Appraisal { size: range.size(slots), weight: f32::INFINITY, ..Appraisal::default() };
    let is_spillable = state.is_spillable(reg) && state.is_spillable(state.original(reg));
    let mut may_live_in_memory = false;
    for operand in uses.operands(reg) {
        let (inst, instr) = (operand.inst, &function[operand.inst]);
        let copy = rules.copy_operands(function, inst);
        may_live_in_memory |= accepts_memory(instr, operand.index());
        if instr.opcode == Opcode::IMPLICIT_DEF
            || copy.is_some_and(|(to, from)| (to.reg, to.sub) == (from.reg, from.sub))
        {
            continue;
        }
        let Some((reads, writes)) = access_if_first(uses, instr, *operand, reg) else { continue };
        if operand.is_def && rules::lowering(function).is_unspillable_terminator(function, inst) {
            return Appraisal { unspillable: Some(Unspillable::Terminator), hints: SmallVec::new(), ..appraisal };
        }
        let mut amount = 1.0;
        if is_spillable {
            let block = function.block_of(inst);
            let leaves_loop =
                writes && flow.loops.is_exiting(block) && range.value_before(slots.block_end(block)).is_some();
            amount = (f64::from(u8::from(reads) + u8::from(writes)) * flow.relative(block)) as f32;
            amount *= if leaves_loop { LOOP_EXIT_FACTOR } else { 1.0 };
            appraisal.sum += amount;
            listen(Term { inst, reads, writes, leaves_loop, amount });
        }
        if let Some(hint) = copy.and_then(|_| copy_hint(function, instr, reg)) {
            match appraisal.hints.iter_mut().find(|(other, _)| *other == hint) {
                Some((_, score)) => *score += amount,
                None => appraisal.hints.push((hint, amount)),
            }
        }
    }
    sort_hints(function, &mut appraisal.hints);

    let spans_nothing =
        || range.segments.iter().all(|segment| slots.next_occupied(segment.start) >= segment.end.base());
    let crosses_call = || crossed_masks(state, reg).next().is_some();
    if !is_spillable {
        appraisal.unspillable = Some(Unspillable::Inherited);
    } else if !may_live_in_memory && spans_nothing() && !crosses_call() {
        appraisal.unspillable = Some(Unspillable::TooShort);
    } else {
        appraisal.is_rematerializable = is_rematerializable(state, uses, reg);
        let mut weight = appraisal.sum * if appraisal.hints.is_empty() { 1.0 } else { HINT_FACTOR };
        weight *= if appraisal.is_rematerializable { REMAT_FACTOR } else { 1.0 };
        weight *= function.subtarget.spill_weight_scale(function.class(reg));
        appraisal.weight = weight / (appraisal.size + SIZE_OFFSET) as f32;
    }
    appraisal
}

/// Whether an instruction reads and writes the register, unless an earlier entry of the use list is of it too.
fn access_if_first(uses: &UseLists, instr: &Instr, at: OperandRef, reg: VirtReg) -> Option<(bool, bool)> {
    let list = uses.operands(reg);
    let mentions = || instr.regs().filter(|(_, operand)| operand.reg == reg);
    // Most lists are shorter than an instruction.
    let count =
        if list.len() <= 4 { list.iter().filter(|other| other.inst == at.inst).count() } else { mentions().count() };
    if count == 1 {
        let operand = instr.reg(at.index());
        return Some((!operand.is_undef() && (operand.is_use() || operand.sub.is_some()), at.is_def));
    }
    // Defs come before all uses, so only operands of one sort need the list to tell them apart.
    let defs = mentions().filter(|(_, operand)| operand.is_def()).count();
    let is_first = match (at.is_def, defs) {
        (true, 1) => true,
        (false, 1..) => false,
        _ => list.iter().find(|other| other.inst == at.inst) == Some(&at),
    };
    is_first.then(|| instr.reads_writes(reg))
}

/// Whether a stack slot may stand in for the operand.
pub fn accepts_memory(instr: &Instr, index: usize) -> bool {
    (instr.opcode == Opcode::STATEPOINT && rules::first_variable_operand(instr).is_some_and(|first| index >= first))
        || (instr.is_inline_asm() && instr.asm_group_of(index).is_some_and(|group| group.may_be_folded()))
}

/// LLVM takes operands 0 and 1 even of a target move whose source is elsewhere.
fn copy_hint(function: &Function, instr: &Instr, reg: VirtReg) -> Option<Reg> {
    let (first, second) = (instr.operands[0].reg()?, instr.operands[1].reg()?);
    let (own, other) = if first.reg == reg { (first, second) } else { (second, first) };
    let Reg::Phys(whole) = other.reg else { return other.virt().filter(|_| own.sub == other.sub).map(Reg::Virt) };
    let (target, class) = (function.target, function.class(reg));
    let copied = if other.sub.is_none() { whole } else { target.sub_reg(whole, other.sub)? };
    let hint = match target.class(class).contains(copied) {
        true => copied,
        false => target.matching_super_reg(copied, Some(own.sub).filter(|sub| sub.is_some())?, class)?,
    };
    function.subtarget.is_allocatable(hint).then_some(hint.into())
}

fn sort_hints(function: &Function, hints: &mut [(Reg, f32)]) {
    let is_preserved =
        |hint: Reg| hint.phys().is_some_and(|register| function.subtarget.is_preserved_by_own_convention(register));
    hints.sort_unstable_by(|&(a, a_score), &(b, b_score)| {
        (a.virt().is_some().cmp(&b.virt().is_some()))
            .then(b_score.total_cmp(&a_score))
            .then_with(|| (is_preserved(a), a).cmp(&(is_preserved(b), b)))
    });
}

/// Whether every value could be recomputed at every read.
fn is_rematerializable(state: &State, uses: &UseLists, reg: VirtReg) -> bool {
    let (function, slots, range) = (&state.function, state.slots(), &state.interval(reg).main);
    // As in LLVM, this is not reset between values, so a second value that is a copy usually disqualifies.
    let mut expected = reg;
    let mut origins = SmallVec::<(ValueId, Inst, Slot), 2>::new();
    for (value, def) in range.values() {
        match origin(state, def, state.original(reg), &mut expected) {
            Some((inst, slot)) if rules::allocation(function).is_rematerializable(function, inst) => {
                origins.push((value, inst, slot))
            }
            _ => return false,
        }
    }
    uses.operands(reg).iter().filter(|operand| operand.get(function).reads()).all(|operand| {
        let at = slots.of(operand.inst);
        let origin = range.value_at(at).and_then(|value| origins.binary_search_by_key(&value, |origin| origin.0).ok());
        origin.is_none_or(|index| inputs_available(state, origins[index].1, origins[index].2, at))
    })
}

/// The instruction that computes a value, looking through the copies that splitting inserted.
fn origin(state: &State, mut def: Slot, original: VirtReg, expected: &mut VirtReg) -> Option<(Inst, Slot)> {
    let function = &state.function;
    loop {
        let inst = state.slots().inst_at(def).filter(|_| !def.is_block())?;
        let copy = rules::allocation(function).copy_operands(function, inst);
        if !copy.is_some_and(|(to, from)| to.sub.is_none() && from.sub.is_none()) {
            return Some((inst, def));
        }
        let operands = &function[inst].operands;
        *expected = operands[1]
            .virt()
            .filter(|&source| operands[0].virt() == Some(*expected) && state.original(source) == original)?;
        let source = &state.interval(*expected).main;
        def = source.def(source.query(def).value_in?);
    }
}
