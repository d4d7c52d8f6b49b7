//! The immediates through which inline assembly describes its operands and effects.

use std::iter::successors;
use std::ops::Range;

use bitflags::bitflags;

use super::{Instr, Operand};
use crate::target::RegClass;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct AsmEffects: u8 {
        const SIDE_EFFECTS = 1;
        const MAY_LOAD = 1 << 3;
        const MAY_STORE = 1 << 4;
    }
}

/// One operand of the assembly text: a flag word, and the machine operands that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AsmGroup {
    /// The index of the flag word.
    pub index: usize,
    pub word: u32,
}

impl AsmGroup {
    pub fn operands(self) -> Range<usize> {
        self.index + 1..self.index + 1 + (self.word >> 3 & 0x1fff) as usize
    }

    pub fn is_memory(self) -> bool {
        self.word & 7 == 6
    }

    /// Whether the constraint, such as `rm`, lets a stack slot stand in for the register.
    pub fn may_be_folded(self) -> bool {
        self.is_register() && self.word >> 30 & 1 == 1
    }

    pub fn class(self) -> Option<RegClass> {
        let is_tied = self.word >> 31 == 1;
        let number = ((self.word >> 16 & 0x3fff) as u16).checked_sub(1)?;
        (self.is_register() && !is_tied).then_some(RegClass(number))
    }

    fn is_register(self) -> bool {
        (1..=3).contains(&(self.word & 7))
    }
}

impl Instr {
    /// Empty for anything but inline assembly.
    pub fn asm_effects(&self) -> AsmEffects {
        let word = self.operands.get(1).filter(|_| self.is_inline_asm()).and_then(Operand::imm);
        AsmEffects::from_bits_truncate(word.unwrap_or(0) as u8)
    }

    /// The groups of an inline assembly instruction.
    pub fn asm_groups(&self) -> impl Iterator<Item = AsmGroup> {
        let group_at = |index: usize| Some(AsmGroup { index, word: self.operands.get(index)?.imm()? as u32 });
        successors(group_at(2), move |group| group_at(group.operands().end))
    }

    pub fn asm_group_of(&self, index: usize) -> Option<AsmGroup> {
        self.asm_groups().find(|group| group.operands().contains(&index))
    }
}
