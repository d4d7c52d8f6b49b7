//! The implicit operands that keep a whole register's liveness right when only a part of it is named.

use smallvec::SmallVec;

use crate::mir::{Instr, RegFlags, RegOperand};
use crate::target::{PhysReg, Target};

/// What one instruction does to the registers that it names parts of, in operand order.
#[derive(Default)]
pub struct WholeRegs {
    killed: SmallVec<PhysReg, 4>,
    dead: SmallVec<PhysReg, 4>,
    pub defined: SmallVec<PhysReg, 4>,
}

impl WholeRegs {
    pub fn is_empty(&self) -> bool {
        self.killed.is_empty() && self.dead.is_empty() && self.defined.is_empty()
    }

    pub fn note(&mut self, whole: PhysReg, part: RegOperand, is_killed: bool) {
        self.killed.extend(is_killed.then_some(whole));
        if part.is_def() {
            if part.is_dead() { &mut self.dead } else { &mut self.defined }.push(whole);
        }
    }

    pub fn add_to(&self, instr: &mut Instr, target: &Target) {
        for &reg in self.killed.iter().rev() {
            mark_end(instr, target, RegOperand::new(reg, RegFlags::IMPLICIT), RegFlags::KILL);
        }
        for &reg in self.dead.iter().rev() {
            mark_end(instr, target, RegOperand::new(reg, RegFlags::IMPLICIT | RegFlags::DEF), RegFlags::DEAD);
        }
        for &reg in self.defined.iter().rev() {
            let covers =
                |def: RegOperand| def.is_def() && def.phys().is_some_and(|def| target.has_sub_reg_eq(def, reg));
            if !instr.regs().any(|(_, operand)| covers(operand)) {
                instr.operands.push(RegOperand::new(reg, RegFlags::IMPLICIT | RegFlags::DEF).into());
            }
        }
    }
}

/// Makes one operand, an old one or else `implicit`, carry the kill or dead `flag` for the whole register.
fn mark_end(instr: &mut Instr, target: &Target, implicit: RegOperand, flag: RegFlags) {
    let Some(whole) = implicit.phys() else { return };
    let (mut is_marked, mut parts) = (false, SmallVec::<usize, 4>::new());
    for index in 0..instr.operands.len() {
        let Some(operand) = instr.operands[index].reg_mut() else { continue };
        let is_alike = if implicit.is_def() { operand.is_def() } else { operand.is_use() && !operand.is_undef() };
        match operand.phys().filter(|_| is_alike) {
            Some(reg) if reg == whole && operand.is_use() && is_marked => {}
            Some(reg) if reg == whole && operand.is_use() && (operand.is_kill() || operand.is_tied()) => return,
            Some(reg) if reg == whole => (is_marked, operand.flags) = (true, operand.flags | flag),
            Some(reg) if operand.flags.contains(flag) && target.has_sub_reg_eq(reg, whole) => return,
            Some(reg) if operand.flags.contains(flag) && target.has_sub_reg_eq(whole, reg) => parts.push(index),
            _ => {}
        }
    }
    for index in parts.into_iter().rev() {
        let part = instr.reg(index);
        if part.is_implicit() && !(instr.is_inline_asm() && instr.asm_group_of(index).is_some()) {
            instr.remove_operand(index);
        } else {
            instr.operands[index] = part.with_flag(flag, false).into();
        }
    }
    if !is_marked {
        instr.operands.push(implicit.with_flag(flag, true).into());
    }
}
