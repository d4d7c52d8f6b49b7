//! Virtual registers, and the operand-level union of virtual and physical ones.

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use super::Text;
use crate::target::{PhysReg, RegClass};

/// A virtual register by its load-order number, which is the one that breaks ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VirtReg(u32);
entity_impl!(VirtReg);

/// Physical registers sort before virtual ones, as LLVM's numbers do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reg {
    /// `$noreg`.
    #[default]
    None,
    Phys(PhysReg),
    Virt(VirtReg),
}

impl Reg {
    pub fn virt(self) -> Option<VirtReg> {
        if let Self::Virt(reg) = self { Some(reg) } else { None }
    }

    pub fn phys(self) -> Option<PhysReg> {
        if let Self::Phys(reg) = self { Some(reg) } else { None }
    }
}

impl From<VirtReg> for Reg {
    fn from(reg: VirtReg) -> Self {
        Self::Virt(reg)
    }
}

impl From<PhysReg> for Reg {
    fn from(reg: PhysReg) -> Self {
        Self::Phys(reg)
    }
}

impl PartialEq<VirtReg> for Reg {
    fn eq(&self, other: &VirtReg) -> bool {
        *self == Self::Virt(*other)
    }
}

impl PartialEq<PhysReg> for Reg {
    fn eq(&self, other: &PhysReg) -> bool {
        *self == Self::Phys(*other)
    }
}

/// What follows the `%` in the user's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VirtRegName {
    Number(u32),
    Named(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegKind {
    Class(RegClass),
    /// A GlobalISel register; an empty bank is written `_`.
    Generic {
        bank: Text,
    },
    /// A class that the target description lacks.
    Unknown(Text),
}

impl RegKind {
    /// The file gives the register neither a class nor a bank.
    pub const UNSTATED: Self = Self::Unknown(Text::EMPTY);
}

#[derive(Clone, Debug, PartialEq)]
pub struct VirtRegData {
    pub name: VirtRegName,
    pub kind: RegKind,
    /// The low-level type, such as `s32`, or empty.
    pub low_level_type: Text,
    /// Best first. The first is the file's `preferred-register`.
    pub hints: SmallVec<Reg, 2>,
    /// The other keys of its `registers:` entry, which clones inherit.
    pub carried: Text,
}
