//! Plain stores to a stack slot and loads from one, made and recognised from the target's description.

use super::Folded;
use crate::mir::{Function, Inst, Instr, MemoryFlags, Operand, Reg, RegFlags, RegOperand, StackSlot};
use crate::target::{FormOperand, FormReg, RegClass, SpillForm, SubReg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotAccess {
    pub is_store: bool,
    pub reg: Reg,
    pub slot: StackSlot,
}

/// An access that a proposed instruction has no memory operand for yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SlotUse {
    pub slot: StackSlot,
    pub loads: bool,
    pub stores: bool,
    pub bytes: u64,
    /// Whether the size is a multiple of `vscale`.
    pub is_scalable: bool,
}

impl SlotUse {
    pub fn flags(self) -> MemoryFlags {
        let mut flags = MemoryFlags::empty();
        flags.set(MemoryFlags::LOAD, self.loads);
        flags.set(MemoryFlags::STORE, self.stores);
        flags
    }
}

pub(super) fn access(function: &Function, inst: Inst) -> Option<SlotAccess> {
    let shape = function.info(inst).stack_access.as_ref()?;
    let operand = |index: u8| function[inst].operands.get(usize::from(index));
    let slot = operand(shape.slot)?.stack()?;
    let value = operand(shape.value)?.reg()?;
    let is_absent = |&index: &u8| operand(index).and_then(Operand::reg).is_some_and(|reg| reg.reg == Reg::None);
    let is_plain = (shape.allows_sub_reg || value.sub.is_none())
        && shape.immediates.iter().all(|&(index, wanted)| operand(index) == Some(&Operand::Imm(wanted)))
        && shape.absent_regs.iter().all(is_absent);
    is_plain.then_some(SlotAccess { is_store: shape.is_store, reg: value.reg, slot })
}

/// The store of a register of `class`, unless the class cannot be spilled.
pub fn spill(function: &Function, reg: Reg, is_kill: bool, slot: StackSlot, class: RegClass) -> Option<Folded> {
    let value = RegOperand::read(reg).with_flag(RegFlags::KILL, is_kill);
    Some(fill(function, function.subtarget.spill_form(class)?, value, slot))
}

pub fn reload(function: &Function, reg: Reg, slot: StackSlot, class: RegClass) -> Option<Folded> {
    Some(fill(function, function.subtarget.reload_form(class)?, RegOperand::def(reg), slot))
}

fn fill(function: &Function, form: &SpillForm, value: RegOperand, slot: StackSlot) -> Folded {
    let target = function.target;
    let flagged = |reg: Reg, form: FormReg| {
        RegOperand::read(reg)
            .with_flag(RegFlags::DEF, form.is_def)
            .with_flag(RegFlags::IMPLICIT, form.is_implicit)
            .with_flag(RegFlags::UNDEF, form.is_undef)
            .with_flag(RegFlags::DEAD, form.is_dead)
    };
    let part = |sub: SubReg, form: FormReg| match value.phys().and_then(|whole| target.sub_reg(whole, sub)) {
        Some(part) => flagged(part.into(), FormReg { is_undef: false, ..form }),
        None => flagged(value.reg, form).with_sub(sub),
    };
    let operands = form.operands.iter().map(|&operand| match operand {
        FormOperand::Value(sub, form) => part(sub, form).with_flag(RegFlags::KILL, value.is_kill()).into(),
        FormOperand::Slot => Operand::Stack(slot),
        FormOperand::Imm(number) => Operand::Imm(number),
        FormOperand::Phys(reg, form) => flagged(reg.into(), form).into(),
        FormOperand::NoReg => RegOperand::read(Reg::None).into(),
    });
    let mut instr = Instr::new(form.opcode, operands);
    instr.apply_constraints(target.opcode(form.opcode));
    let (bytes, stores) = (function.frame.objects[slot].size, value.is_use());
    Folded {
        narrowings: value.virt().zip(form.narrowed_class).into_iter().collect(),
        slot_use: Some(SlotUse { slot, loads: !stores, stores, bytes, is_scalable: form.scalable }),
        ..Folded::new(instr)
    }
}
