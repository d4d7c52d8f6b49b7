//! Snippets: siblings so short that they serve only to carry the spilled value to or from one instruction.

use super::Spill;
use crate::mir::{Inst, VirtReg};
use crate::rules;
use crate::target::Opcode;

impl Spill<'_> {
    pub(super) fn gather_snippets(&mut self) {
        let reg = self.edit.parent();
        if reg == self.original {
            return;
        }
        for inst in self.users(reg) {
            if let Some(snippet) = self.copied_sibling(inst, reg).filter(|&sibling| self.is_snippet(sibling)) {
                self.inner_copies.insert(inst);
                if !self.group.contains(&snippet) {
                    self.group.push(snippet);
                }
            }
        }
    }

    /// The sibling that a lone copy moves the same lanes of `reg` to or from.
    pub(super) fn copied_sibling(&self, inst: Inst, reg: VirtReg) -> Option<VirtReg> {
        let function = &self.rec.function;
        let (destination, source) = rules::allocation(function).copy_operands(function, inst)?;
        if destination.sub != source.sub || function.is_bundled(inst) || (destination.reg != reg && source.reg != reg) {
            return None;
        }
        let other = if destination.reg == reg { source } else { destination };
        other.virt().filter(|&other| self.rec.original(other) == self.original)
    }

    /// Whether it is a plain store of `reg` to the slot that all siblings share (true), or a load (false).
    pub(super) fn stores_or_loads(&self, inst: Inst, reg: VirtReg) -> Option<bool> {
        let function = &self.rec.function;
        let access = rules::allocation(function).stack_access(function, inst)?;
        (access.reg == reg && Some(access.slot) == self.rec.allocations[self.original].stack).then_some(access.is_store)
    }

    fn is_snippet(&self, sibling: VirtReg) -> bool {
        let (function, slots, range) = (&self.rec.function, self.rec.slots(), &self.rec.interval(sibling).main);
        if range.local_block(slots).is_none() {
            return false;
        }
        // A statepoint works on the slot as well as on a register, so it does not count.
        let is_statepoint = |inst: Inst| function[inst].opcode == Opcode::STATEPOINT;
        let relocations = range.values().filter(|&(_, def)| slots.inst_at(def).is_some_and(is_statepoint)).count();
        let only_records = |inst: Inst| {
            let variable = rules::first_variable_operand(&function[inst]).filter(|_| is_statepoint(inst));
            let mut reads = function[inst].regs().filter(|(_, operand)| operand.reg == sibling && operand.is_use());
            variable.is_some_and(|first| reads.all(|(index, _)| index >= first))
        };
        let mut real_users = self.rec.uses().insts(sibling).map(|inst| function.bundle_start(inst)).filter(|&inst| {
            self.copied_sibling(inst, self.edit.parent()).is_none()
                && self.stores_or_loads(inst, sibling).is_none()
                && !only_records(inst)
        });
        range.defs.len() - relocations <= 2
            && real_users.next().is_none_or(|first| real_users.all(|inst| inst == first))
    }
}
