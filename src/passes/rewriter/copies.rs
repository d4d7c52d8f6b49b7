//! Copies, once both their ends are physical.

use smallvec::SmallVec;

use crate::mir::{Function, Inst};
use crate::target::Opcode;
use crate::timeline::{Failure, Kind, Recorder};

/// Takes apart a bundle of copies that ends at `inst`, and removes `inst` if it copies a register to itself.
pub fn tidy(rec: &mut Recorder, inst: Inst) -> Result<(), Failure> {
    let function = &rec.function;
    let is_copy = |member: Inst| matches!(function[member].opcode, Opcode::COPY | Opcode::KILL);
    if function[inst].is_bundled_with_previous() && function.next_in_bundle(inst).is_none() {
        let is_physical = |member: Inst| function[member].regs().all(|(_, operand)| operand.virt().is_none());
        if function.bundle(inst).all(|member| is_copy(member) && is_physical(member)) {
            serialize(rec, inst)?;
        }
    }
    let instr = &rec.function[inst];
    if !instr.is_copy() || instr.reg(0).phys().is_none() || instr.reg(0).reg != instr.reg(1).reg {
        return Ok(());
    }
    // It still tells that the register, or a larger one, has no value before this point.
    if instr.reg(1).is_undef() || instr.operands.len() > 2 {
        announce(rec, inst, "a copy to itself, kept as a KILL").edit_instr(inst, |instr| instr.opcode = Opcode::KILL);
    } else {
        announce(rec, inst, "a copy to itself, erased").erase(inst);
    }
    Ok(())
}

/// Adds to the instruction's own event, if that is the newest.
fn announce<'a>(rec: &'a mut Recorder, inst: Inst, outcome: &'static str) -> &'a mut Recorder {
    let newest = &rec.events()[rec.now().index()];
    if newest.kind != Kind::REWRITE || newest.subject.inst().is_none_or(|subject| subject.inst != inst) {
        rec.event(Kind::REWRITE, inst);
    }
    rec.fact("outcome", outcome)
}

/// The copies of a bundle act at once. One after the other, none may overwrite a source of a later one.
fn serialize(rec: &mut Recorder, last: Inst) -> Result<(), Failure> {
    let members: SmallVec<Inst, 8> = rec.function.bundle(last).collect();
    let order = safe_order(&rec.function, &members)
        .ok_or_else(|| Failure::new("the copies of a bundle overwrite each other's sources in a cycle"))?;
    let end = rec.function.after(last);
    rec.event(Kind::REWRITE, members[0]).fact("outcome", "a bundle of copies, taken apart");
    for &member in members[1..].iter().rev() {
        rec.set_bundled(member, false);
    }
    if order != members {
        order.into_iter().for_each(|member| rec.move_to(member, end));
    }
    Ok(())
}

fn safe_order(function: &Function, members: &[Inst]) -> Option<SmallVec<Inst, 8>> {
    let reg = |inst: Inst, index| function[inst].reg_at(index)?.phys();
    let overwrites = |writer: Inst, reader: Inst| {
        writer != reader
            && reg(writer, 0).zip(reg(reader, 1)).is_some_and(|(to, from)| function.target.overlap(to, from))
    };
    let mut waiting: SmallVec<Inst, 8> = members.iter().rev().copied().collect();
    let mut order = SmallVec::new();
    while !waiting.is_empty() {
        let before = waiting.len();
        for index in (0..before).rev() {
            if !waiting.iter().any(|&reader| overwrites(waiting[index], reader)) {
                order.push(waiting.swap_remove(index));
            }
        }
        if waiting.len() == before {
            return None;
        }
    }
    Some(order)
}
