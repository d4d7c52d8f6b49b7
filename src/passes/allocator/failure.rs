//! Running out of registers: where, who has them, and whether any allocator could have done better.

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;

use super::{Claim, Interference, Matrix};
use crate::analysis::Slot;
use crate::mir::{Inst, RegOperand, VirtReg};
use crate::target::RegUnit;
use crate::timeline::{Fact, Failure, IntoValue, Recorder, State};

pub(super) fn out_of_registers(rec: &Recorder, matrix: &Matrix, reg: VirtReg) -> Failure {
    let function = &rec.function;
    let class = function.class(reg);
    let overloaded = rec.uses().insts(reg).find(|&inst| is_overloaded(rec, inst));
    let inst = overloaded.or_else(|| {
        rec.uses().insts(reg).max_by_key(|&inst| (function[inst].is_inline_asm(), function[inst].regs().count()))
    });
    let verdict = match overloaded {
        Some(_) => "no allocation exists, because that instruction alone needs more than there are",
        None => "the search gave up, though an allocation may exist",
    };
    let (name, place) = (function.show(reg), inst.into_value(rec));
    let message = format!("ran out of {} registers for {name} in {}: {verdict}", function.show(class), place.show(rec));
    let mut facts = vec![
        Fact::new("instruction", inst, rec),
        Fact::new("class", class, rec),
        Fact::new("impossible", overloaded.is_some(), rec),
    ];
    let claim = Claim::new(rec, reg);
    for &register in function.target.class(class).members() {
        let fact = match matrix.check(rec, &claim, register) {
            _ if rec.is_withheld(register) => Fact::new("withheld", true, rec),
            _ if !function.subtarget.order(class).contains(&register) => Fact::new("reserved", true, rec),
            Some(Interference::Mask(slot)) => Fact::new("clobbered_at", slot, rec),
            Some(Interference::Fixed(slot)) => Fact::new("fixed_at", slot, rec),
            Some(Interference::Virtual(holder)) => Fact::new("held_by", holder.reg, rec),
            None => Fact::new("free", true, rec),
        };
        facts.push(Fact::new("member", vec![Fact::new("register", register, rec), fact], rec));
    }
    Failure { message, subject: reg.into_value(rec), facts }
}

/// Whether the registers that one instruction needs at once cannot all differ, whatever else is spilled.
fn is_overloaded(state: &State, inst: Inst) -> bool {
    let (function, slot) = (&state.function, state.slots().of(inst));
    let may_be_in_memory = |member: Inst, index| crate::passes::weights::accepts_memory(&function[member], index);
    let needed = |wanted: fn(RegOperand) -> bool| {
        let operands = function
            .bundle(inst)
            .flat_map(|member| function[member].regs().map(move |(index, operand)| (member, index, operand)));
        let mut regs: Vec<_> = operands
            .filter(|&(member, index, operand)| {
                wanted(operand) && operand.sub.is_none() && !may_be_in_memory(member, index)
            })
            .filter_map(|(_, _, operand)| operand.virt())
            .collect();
        // Siblings hold one value, so they could have shared a register.
        regs.sort_by_key(|&reg| state.original(reg));
        regs.dedup_by_key(|reg| state.original(*reg));
        regs
    };
    !can_all_differ(state, &needed(|operand| operand.reads() || operand.is_early_clobber()), slot.early())
        || !can_all_differ(state, &needed(RegOperand::is_def), slot.register())
}

/// A bipartite matching. Registers with one first unit overlap, so failing to match those is a proof.
fn can_all_differ(state: &State, regs: &[VirtReg], slot: Slot) -> bool {
    let function = &state.function;
    let is_fixed = |unit: &RegUnit| state.live.fixed[*unit].iter().any(|span| span.start <= slot && slot < span.end);
    let choices: Vec<Vec<RegUnit>> = (regs.iter())
        .map(|&reg| {
            let usable =
                function.subtarget.order(function.class(reg)).iter().filter(|&&register| !state.is_withheld(register));
            usable
                .map(|&register| function.target.units(register))
                .filter(|units| !units.iter().any(is_fixed))
                .map(|units| units[0])
                .collect()
        })
        .collect();
    let mut owners = SecondaryMap::new();
    (0..regs.len()).all(|index| {
        augment(index, &choices, &mut owners, &mut FixedBitSet::with_capacity(function.target.unit_count()))
    })
}

fn augment(
    index: usize,
    choices: &[Vec<RegUnit>],
    owners: &mut SecondaryMap<RegUnit, Option<usize>>,
    tried: &mut FixedBitSet,
) -> bool {
    choices[index].iter().any(|&unit| {
        let is_won =
            !tried.put(unit.0.into()) && owners[unit].is_none_or(|owner| augment(owner, choices, owners, tried));
        if is_won {
            owners[unit] = Some(index);
        }
        is_won
    })
}
