//! What the members of a bundle look like from outside, which is what its header must say.

use crate::mir::{Function, Inst, Instr, InstrFlags, Operand, Reg, RegFlags, RegOperand};
use crate::target::{Opcode, OpcodeFlags, RegUnit};

/// An operand of a header, and the first member that gives rise to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traced {
    pub operand: RegOperand,
    pub member: Option<Inst>,
}

#[derive(Default)]
pub struct Summary {
    defs: Vec<Traced>,
    reads: Vec<Traced>,
    /// The operands that read a value made inside the bundle.
    pub internal_reads: Vec<(Inst, usize)>,
    /// A def, and the outside value that is tied to it.
    ties: Vec<(Reg, Reg)>,
    /// The units that a live first def has written.
    written: Vec<RegUnit>,
    /// The registers that are dead or killed inside, unless they have been defined again.
    ended: Vec<Reg>,
}

impl Summary {
    pub fn of(function: &Function, members: &[Inst]) -> Self {
        let mut summary = Self::default();
        for &member in members.iter().filter(|&&member| !function[member].opcode.is_debug()) {
            let operands = || function[member].regs().filter(|(_, operand)| operand.reg != Reg::None);
            for (index, read) in operands().filter(|(_, operand)| operand.is_use()) {
                summary.add_read(function, member, index, read);
            }
            for (_, def) in operands().filter(|(_, operand)| operand.is_def()) {
                summary.add_def(function, member, def);
            }
        }
        for def in &mut summary.defs {
            def.operand.flags.set(RegFlags::DEAD, summary.ended.contains(&def.operand.reg));
        }
        summary
    }

    /// Defs in order of first def, then reads in order of first outside read.
    pub fn operands(&self) -> impl Iterator<Item = Traced> {
        self.defs.iter().chain(&self.reads).copied()
    }

    pub fn header(&self, function: &Function, members: &[Inst]) -> Instr {
        let mut header = Instr::new(Opcode::BUNDLE, self.operands().map(|traced| Operand::Reg(traced.operand)));
        for &(def, read) in &self.ties {
            if let Some((def, read)) = position(&self.defs, def).zip(position(&self.reads, read)) {
                header.tie(def, self.defs.len() + read);
            }
        }
        let members = || members.iter().map(|&member| &function[member]).filter(|instr| !instr.opcode.is_debug());
        for instr in members() {
            header.flags |= instr.flags & (InstrFlags::FRAME_SETUP | InstrFlags::FRAME_DESTROY);
            for access in &instr.memory {
                if !header.memory.iter().any(|known| function.texts[known.text] == function.texts[access.text]) {
                    header.memory.push(*access);
                }
            }
        }
        // One access that is not described makes the whole bundle's unknown.
        let accesses = OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE;
        if members().any(|instr| instr.memory.is_empty() && function.target.opcode(instr.opcode).has(accesses)) {
            header.memory.clear();
        }
        let location = members().map(|instr| instr.debug_location).find(|location| !location.is_empty());
        header.with_debug_location(location.unwrap_or_default())
    }

    fn add_read(&mut self, function: &Function, member: Inst, index: usize, read: RegOperand) {
        let is_internal = match read.reg {
            Reg::Phys(reg) => function.target.units(reg).iter().all(|unit| self.written.contains(unit)),
            reg => position(&self.defs, reg).is_some(),
        };
        if is_internal {
            self.internal_reads.push((member, index));
            self.ended.extend(read.is_kill().then_some(read.reg));
            return;
        }
        let position = position(&self.reads, read.reg).unwrap_or_else(|| {
            let operand = RegOperand::new(read.reg, RegFlags::IMPLICIT | (read.flags & RegFlags::UNDEF));
            self.reads.push(Traced { operand, member: Some(member) });
            self.reads.len() - 1
        });
        self.reads[position].operand.flags |= read.flags & RegFlags::KILL;
        if let Some(def) = read.tied_to().filter(|_| read.virt().is_some()) {
            self.ties.push((function[member].reg(def).reg, read.reg));
        }
    }

    fn add_def(&mut self, function: &Function, member: Inst, def: RegOperand) {
        if position(&self.defs, def.reg).is_some() {
            self.ended.retain(|&reg| reg != def.reg);
        } else {
            let operand = RegOperand::new(def.reg, RegFlags::IMPLICIT | RegFlags::DEF);
            self.defs.push(Traced { operand, member: Some(member) });
            if let Some(reg) = def.phys().filter(|_| !def.is_dead()) {
                self.written.extend(function.target.units(reg));
            }
        }
        self.ended.extend(def.is_dead().then_some(def.reg));
    }
}

fn position(operands: &[Traced], reg: Reg) -> Option<usize> {
    operands.iter().position(|traced| traced.operand.reg == reg)
}
