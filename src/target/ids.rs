//! Typed numbers for the things that a target names.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use cranelift_entity::EntityRef;
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$attribute:meta])* $name:ident($number:ty)) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub $number);

        impl EntityRef for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as $number)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id! {
    /// A physical register, by LLVM's own number. 0 is no register.
    PhysReg(u16)
}
id! {
    /// The smallest piece of a register that can interfere with another.
    RegUnit(u16)
}
id! {
    /// A register class, by LLVM's own number: a class comes before its sub-classes.
    RegClass(u16)
}
id! {
    /// A sub-register index, such as `sub_32bit`.
    SubReg(u16)
}
id! {
    /// A named set of the registers that a call preserves.
    RegMask(u16)
}
id! {
    /// An instruction's operation. The named constants are the same on every target.
    Opcode(u32)
}

impl SubReg {
    /// The whole register.
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn is_none(self) -> bool {
        self == Self::NONE
    }

    #[inline]
    pub fn is_some(self) -> bool {
        self != Self::NONE
    }
}

macro_rules! generic_opcodes {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Generic { $($name),* }

        impl Opcode {
            $(pub const $name: Self = Self(Generic::$name as u32);)*
            pub(super) const GENERIC_NAMES: &[&str] = &[$(stringify!($name)),*];
        }
    };
}

generic_opcodes! {
    UNKNOWN PHI COPY IMPLICIT_DEF KILL BUNDLE INLINEASM INLINEASM_BR SUBREG_TO_REG INSERT_SUBREG
    EXTRACT_SUBREG REG_SEQUENCE EH_LABEL GC_LABEL ANNOTATION_LABEL CFI_INSTRUCTION DBG_VALUE
    DBG_VALUE_LIST DBG_INSTR_REF DBG_PHI DBG_LABEL PSEUDO_PROBE STATEPOINT STACKMAP PATCHPOINT
    FAKE_USE INIT_UNDEF G_PHI
}

impl Opcode {
    /// Whether this is one of the five `DBG_` opcodes.
    #[inline]
    pub fn is_debug(self) -> bool {
        (Self::DBG_VALUE..=Self::DBG_LABEL).contains(&self)
    }
}

/// A set of the parts of a register that can be live on their own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default, Serialize, Deserialize)]
pub struct LaneMask(pub u64);

impl LaneMask {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    #[inline]
    pub fn any(self) -> bool {
        self.0 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        (self & other).any()
    }

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }
}

/// Sixteen hexadecimal digits, as in LLVM's dumps.
impl fmt::Display for LaneMask {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016X}", self.0)
    }
}

impl BitAnd for LaneMask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for LaneMask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for LaneMask {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl BitAndAssign for LaneMask {
    #[inline]
    fn bitand_assign(&mut self, other: Self) {
        self.0 &= other.0;
    }
}

impl BitOrAssign for LaneMask {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
