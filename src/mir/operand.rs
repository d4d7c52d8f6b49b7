//! Operands.

use bitflags::bitflags;

use super::{Block, Reg, StackSlot, Text, VirtReg};
use crate::target::{PhysReg, RegMask, SubReg, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(RegOperand),
    Imm(i64),
    /// `%subreg.sub_32bit`.
    SubRegIndex(SubReg),
    Block(Block),
    Stack(StackSlot),
    JumpTable(u32),
    Mask(Mask),
    /// Anything else, with its target flags and offset, as it was written.
    Verbatim(Verbatim, Text),
}

/// What sort of thing an uninterpreted operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbatim {
    Global,
    ConstantPool,
    ExternalSymbol,
    Metadata,
    /// Left of the `=`: a register or a part of one that the target description lacks.
    UnknownResult,
    Other,
}

/// The registers that a call preserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mask {
    Named(RegMask),
    /// An index into [`super::Function::custom_masks`].
    Custom(u32),
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct RegFlags: u16 {
        const DEF = 1;
        const IMPLICIT = 1 << 1;
        const DEAD = 1 << 2;
        const KILL = 1 << 3;
        const UNDEF = 1 << 4;
        const INTERNAL = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const DEBUG = 1 << 7;
        const RENAMABLE = 1 << 8;
        /// A generic instruction spells each of its types once, and not on this operand.
        const TYPE_OMITTED = 1 << 9;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegOperand {
    pub reg: Reg,
    pub sub: SubReg,
    pub flags: RegFlags,
    /// One more than the index of the operand that this one is tied to, so that operands stay small.
    tie: u16,
}

impl RegOperand {
    pub fn new(reg: impl Into<Reg>, flags: RegFlags) -> Self {
        Self { reg: reg.into(), flags, ..Self::default() }
    }

    pub fn def(reg: impl Into<Reg>) -> Self {
        Self::new(reg, RegFlags::DEF)
    }

    pub fn read(reg: impl Into<Reg>) -> Self {
        Self::new(reg, RegFlags::empty())
    }

    pub fn with_sub(self, sub: SubReg) -> Self {
        Self { sub, ..self }
    }

    /// The same operand, once the register that it names is `whole`.
    pub fn in_physical(mut self, target: &Target, whole: PhysReg) -> Self {
        if self.is_def() && self.sub.is_some() {
            self.flags.remove(RegFlags::UNDEF);
        }
        Self { reg: target.sub_reg(whole, self.sub).map_or(Reg::None, Reg::Phys), sub: SubReg::NONE, ..self }
    }

    pub fn with_flag(mut self, flag: RegFlags, on: bool) -> Self {
        self.flags.set(flag, on);
        self
    }

    /// Both ends of a tie name each other, whether the opcode or the text implies it.
    pub fn tied_to(self) -> Option<usize> {
        usize::from(self.tie).checked_sub(1)
    }

    pub fn set_tied_to(&mut self, index: Option<usize>) {
        self.tie = index.map_or(0, |index| index as u16 + 1);
    }

    pub fn is_tied(self) -> bool {
        self.tie != 0
    }

    pub fn is_def(self) -> bool {
        self.flags.contains(RegFlags::DEF)
    }

    pub fn is_use(self) -> bool {
        !self.is_def()
    }

    pub fn is_implicit(self) -> bool {
        self.flags.contains(RegFlags::IMPLICIT)
    }

    pub fn is_dead(self) -> bool {
        self.flags.contains(RegFlags::DEAD)
    }

    pub fn is_kill(self) -> bool {
        self.flags.contains(RegFlags::KILL)
    }

    pub fn is_undef(self) -> bool {
        self.flags.contains(RegFlags::UNDEF)
    }

    pub fn is_internal(self) -> bool {
        self.flags.contains(RegFlags::INTERNAL)
    }

    pub fn is_early_clobber(self) -> bool {
        self.flags.contains(RegFlags::EARLY_CLOBBER)
    }

    /// Whether it needs the register's earlier value. A partial def does, as it keeps the other lanes.
    pub fn reads(self) -> bool {
        !self.flags.intersects(RegFlags::UNDEF | RegFlags::INTERNAL) && (self.is_use() || self.sub.is_some())
    }

    pub fn virt(self) -> Option<VirtReg> {
        self.reg.virt()
    }

    pub fn phys(self) -> Option<PhysReg> {
        self.reg.phys()
    }
}

impl Operand {
    pub fn reg(&self) -> Option<RegOperand> {
        if let Self::Reg(operand) = self { Some(*operand) } else { None }
    }

    pub fn reg_mut(&mut self) -> Option<&mut RegOperand> {
        if let Self::Reg(operand) = self { Some(operand) } else { None }
    }

    pub fn virt(&self) -> Option<VirtReg> {
        self.reg()?.virt()
    }

    pub fn imm(&self) -> Option<i64> {
        if let Self::Imm(value) = self { Some(*value) } else { None }
    }

    pub fn block(&self) -> Option<Block> {
        if let Self::Block(block) = self { Some(*block) } else { None }
    }

    pub fn stack(&self) -> Option<StackSlot> {
        if let Self::Stack(slot) = self { Some(*slot) } else { None }
    }
}

impl From<RegOperand> for Operand {
    fn from(operand: RegOperand) -> Self {
        Self::Reg(operand)
    }
}
