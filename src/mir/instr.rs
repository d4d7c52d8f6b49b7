//! Instructions.

use bitflags::bitflags;
use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use super::{Mask, Operand, Reg, RegFlags, RegOperand, StackSlot, Text, VirtReg};
use crate::target::{Opcode, SubReg};

/// An instruction's identity. It stays valid after the instruction is erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);
entity_impl!(Inst);

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstrFlags: u8 {
        /// In one bundle with the instruction before it.
        const BUNDLED_WITH_PREVIOUS = 1;
        const FRAME_SETUP = 1 << 1;
        const FRAME_DESTROY = 1 << 2;
        const NO_FP_EXCEPT = 1 << 3;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemoryFlags: u8 {
        const LOAD = 1;
        const STORE = 1 << 1;
        /// Volatile, or atomic and stronger than `unordered`.
        const ORDERED = 1 << 2;
        const INVARIANT = 1 << 3;
        const DEREFERENCEABLE = 1 << 4;
        /// From the constant pool, the GOT or a jump table.
        const CONSTANT = 1 << 5;
    }
}

/// One parenthesised access after `::`, and the little that allocation needs to know about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryOperand {
    pub text: Text,
    pub flags: MemoryFlags,
    pub stack: Option<StackSlot>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instr {
    pub opcode: Opcode,
    pub flags: InstrFlags,
    /// Explicit defs, the other explicit operands, then implicit ones.
    pub operands: Vec<Operand>,
    pub memory: SmallVec<MemoryOperand, 1>,
    /// Flags before the opcode that have no bit in `flags`, such as `nsw`.
    pub carried_flags: Text,
    /// Attachments after the operands, such as `pcsections !1`.
    pub carried_attachments: Text,
    /// The `debug-instr-number`, or 0.
    pub debug_number: u32,
    /// What follows `debug-location`, or empty.
    pub debug_location: Text,
    /// The name, if the opcode is [`Opcode::UNKNOWN`].
    pub unknown_opcode: Text,
}

impl Instr {
    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Self {
        Self {
            opcode,
            flags: InstrFlags::empty(),
            operands: operands.into_iter().collect(),
            memory: SmallVec::new(),
            carried_flags: Text::default(),
            carried_attachments: Text::default(),
            debug_number: 0,
            debug_location: Text::default(),
            unknown_opcode: Text::default(),
        }
    }

    pub fn copy(destination: RegOperand, source: RegOperand) -> Self {
        Self::new(Opcode::COPY, [destination.into(), source.into()])
    }

    pub fn with_debug_location(self, debug_location: Text) -> Self {
        Self { debug_location, ..self }
    }

    /// A copy to show in a line of prose or of a diff: without memory operands, debug information and these flags.
    pub fn abridged(&self, flags: RegFlags) -> Self {
        let mut instr = Self { memory: SmallVec::new(), debug_location: Text::EMPTY, debug_number: 0, ..self.clone() };
        instr.operands.iter_mut().filter_map(Operand::reg_mut).for_each(|operand| operand.flags -= flags);
        instr
    }

    /// The register operand at `index`, which must be one.
    pub fn reg(&self, index: usize) -> RegOperand {
        self.operands[index].reg().expect("the operand is a register")
    }

    /// The operand at `index`, if there is one and it is a register.
    pub fn reg_at(&self, index: usize) -> Option<RegOperand> {
        self.operands.get(index)?.reg()
    }

    /// The register operands, with their indices.
    pub fn regs(&self) -> impl DoubleEndedIterator<Item = (usize, RegOperand)> {
        self.operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.reg()?)))
    }

    pub fn masks(&self) -> impl Iterator<Item = Mask> {
        self.operands.iter().filter_map(|operand| if let Operand::Mask(mask) = operand { Some(*mask) } else { None })
    }

    /// Debug instructions and probes have no slot and influence no decision.
    pub fn is_debug(&self) -> bool {
        self.opcode.is_debug() || self.opcode == Opcode::PSEUDO_PROBE
    }

    pub fn is_label(&self) -> bool {
        matches!(self.opcode, Opcode::EH_LABEL | Opcode::GC_LABEL | Opcode::ANNOTATION_LABEL)
    }

    /// A label or a CFI instruction, which means something by where it stands.
    pub fn is_position(&self) -> bool {
        self.is_label() || self.opcode == Opcode::CFI_INSTRUCTION
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.opcode, Opcode::PHI | Opcode::G_PHI)
    }

    pub fn is_inline_asm(&self) -> bool {
        matches!(self.opcode, Opcode::INLINEASM | Opcode::INLINEASM_BR)
    }

    /// Invalid code can be looked at too, so this also vouches for the two register operands.
    pub fn is_copy(&self) -> bool {
        self.opcode == Opcode::COPY && matches!(self.operands[..], [Operand::Reg(_), Operand::Reg(_), ..])
    }

    pub fn is_copy_like(&self) -> bool {
        self.copied_index().is_some()
    }

    /// Where the source of a COPY or a SUBREG_TO_REG is. Until LLVM 23, the latter has an immediate before it.
    pub fn copied_index(&self) -> Option<usize> {
        match (self.opcode, &self.operands[..]) {
            (Opcode::COPY, [Operand::Reg(_), Operand::Reg(_), ..]) => Some(1),
            (Opcode::SUBREG_TO_REG, [Operand::Reg(_), Operand::Reg(_), _, ..]) => Some(1),
            (Opcode::SUBREG_TO_REG, [Operand::Reg(_), _, Operand::Reg(_), _, ..]) => Some(2),
            _ => None,
        }
    }

    pub fn kills(&self, reg: Reg) -> bool {
        self.regs().any(|(_, operand)| operand.reg == reg && operand.is_kill())
    }

    pub fn is_full_copy(&self) -> bool {
        self.is_copy() && self.reg(0).sub == SubReg::NONE && self.reg(1).sub == SubReg::NONE
    }

    pub fn is_bundled_with_previous(&self) -> bool {
        self.flags.contains(InstrFlags::BUNDLED_WITH_PREVIOUS)
    }

    /// Whether it needs the earlier value of `reg`, and whether it writes it.
    pub fn reads_writes(&self, reg: VirtReg) -> (bool, bool) {
        let (mut used, mut partly_defined, mut fully_defined) = (false, false, false);
        for (_, operand) in self.regs().filter(|(_, operand)| operand.reg == Reg::Virt(reg)) {
            if operand.is_use() {
                used |= !operand.is_undef();
            } else if operand.sub.is_some() && !operand.is_undef() {
                partly_defined = true;
            } else {
                fully_defined = true;
            }
        }
        (used || (partly_defined && !fully_defined), partly_defined || fully_defined)
    }

    pub fn tie(&mut self, def: usize, read: usize) {
        for (index, other) in [(def, read), (read, def)] {
            self.operands[index].reg_mut().expect("only registers are tied").set_tied_to(Some(other));
        }
    }

    /// Removes an operand and keeps the ties of the others right.
    pub fn remove_operand(&mut self, index: usize) {
        self.operands.remove(index);
        for operand in self.operands.iter_mut().filter_map(Operand::reg_mut) {
            let tie = operand.tied_to().filter(|&other| other != index);
            operand.set_tied_to(tie.map(|other| other - usize::from(other > index)));
        }
    }
}
