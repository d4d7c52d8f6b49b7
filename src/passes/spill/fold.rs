//! Applies the proposals of the folding rules.

use crate::mir::{Inst, Instr, MemoryOperand, Operand, Verbatim};
use crate::rules::{Declined, Folded, PoolConstant, SlotUse};
use crate::timeline::{Change, Recorder};

/// Puts a folded instruction in the place and the slot of `old`.
pub fn apply(rec: &mut Recorder, old: Inst, folded: Folded) -> Inst {
    let instr = realize(rec, folded);
    rec.replace(old, instr)
}

/// Makes the changes that a declined fold leaves behind, as they steer later decisions.
pub fn leave_traces(rec: &mut Recorder, inst: Inst, declined: Declined) {
    if let Some((first, second)) = declined.commuted.filter(|&(a, b)| {
        let instr = &rec.function[inst];
        instr.reg(a).reg != instr.reg(b).reg
    }) {
        rec.rejoin(inst, first);
        rec.rejoin(inst, second);
    }
    if let Some((reg, class)) = declined.narrowing {
        rec.constrain_class(reg, class);
    }
}

/// Makes everything that a proposed instruction needs, and returns it ready to be placed.
pub(super) fn realize(rec: &mut Recorder, folded: Folded) -> Instr {
    let mut instr = folded.instr;
    for (reg, class) in folded.narrowings {
        rec.constrain_class(reg, class);
    }
    instr.memory.extend(folded.slot_use.map(|access| memory_operand(rec, access)));
    if let Some(constant) = folded.constant {
        let name = format!("%const.{}", pool_entry(rec, constant));
        instr.operands[constant.operand] = Operand::Verbatim(Verbatim::ConstantPool, rec.add_text(&name));
    }
    instr
}

fn memory_operand(rec: &mut Recorder, access: SlotUse) -> MemoryOperand {
    let (verb, preposition) = match (access.loads, access.stores) {
        (true, true) => ("load store", "on"),
        (true, false) => ("load", "from"),
        (false, _) => ("store", "into"),
    };
    let (bits, slot) = (access.bytes * 8, rec.function.show(access.slot));
    let size = if access.is_scalable { format_args!("<vscale x 1 x s{bits}>") } else { format_args!("s{bits}") };
    let align = rec.function.frame.objects[access.slot].align;
    let suffix = if u64::from(align) == access.bytes { format_args!("") } else { format_args!(", align {align}") };
    let text = format!("({verb} ({size}) {preposition} {slot}{suffix})");
    MemoryOperand { text: rec.add_text(&text), flags: access.flags(), stack: Some(access.slot) }
}

/// The number of the constant in the pool, to which it is added if it is not there.
fn pool_entry(rec: &mut Recorder, PoolConstant { value, align, .. }: PoolConstant) -> u32 {
    let function = &rec.function;
    let added = function.added_entries.iter().filter(|(key, _)| *key == "constants").count();
    let count = function.constant_count + added as u32;
    (0..count).find(|&id| function.constant_value(id) == Some(value)).unwrap_or_else(|| {
        let entry = format!("{{ id: {count}, value: '{value}', alignment: {align}, isTargetSpecific: false }}");
        rec.apply(Change::HeaderEntry(Some(Box::new(("constants", entry)))));
        count
    })
}
