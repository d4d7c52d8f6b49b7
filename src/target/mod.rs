//! What a target is made of, as data only: registers, units, lanes, classes and opcodes.
//!
//! A [`Target`] holds what is the same for every function, and a [`Subtarget`] what depends on a
//! function's CPU, calling convention and frame. Both come from asking LLVM.

mod classes;
mod error;
mod facts;
mod ids;
mod opcodes;
mod registers;
mod spill_form;
mod subtarget;
mod tables;

pub use classes::{ClassInfo, CommonSuperClass};
pub use error::TargetError;
pub use facts::{FrameFacts, FunctionFacts};
pub use ids::{LaneMask, Opcode, PhysReg, RegClass, RegMask, RegUnit, SubReg};
pub use opcodes::{Commutation, Fold, OpcodeFlags, OpcodeInfo, OperandInfo, OperandType, StackAccess};
pub use spill_form::{FormOperand, FormReg, SpillForm};
pub use subtarget::Subtarget;

/// One architecture as one version of LLVM sees it. Decoded on first use and kept for good.
pub struct Target {
    name: String,
    llvm_version: String,
    registers: registers::Registers,
    classes: classes::Classes,
    opcodes: opcodes::Opcodes,
}

impl Target {
    /// The description that serves a triple.
    pub fn for_triple(triple: &str) -> Result<&'static Target, TargetError> {
        Err(TargetError::UnknownTriple(triple.into()))
    }

    /// The architecture, as a triple spells it: `x86_64`, `aarch64`, `riscv64`, `riscv32`,
    /// `amdgcn`, `hexagon`, `powerpc64`, `arm` (Thumb too), `avr`, `i386`, or an imported one.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version of the LLVM that was described, such as `22.1.0`.
    pub fn llvm_version(&self) -> &str {
        &self.llvm_version
    }
}

impl std::fmt::Debug for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} (LLVM {})", self.name, self.llvm_version)
    }
}
