//! What a target is made of, as data only: registers, units, lanes, classes and opcodes.
//!
//! A [`Target`] holds what is the same for every function, and a [`Subtarget`] what depends on a
//! function's CPU, calling convention and frame. Both come from asking LLVM.

mod amdgpu;
mod catalog;
mod classes;
mod conditions;
mod description;
mod error;
mod facts;
mod ids;
mod import;
mod lazy;
mod opcodes;
mod processors;
mod registers;
mod spill_form;
mod subtarget;
mod tables;
mod triple;
mod variations;

pub use catalog::{Listing, import_folder, list, register};
pub use classes::{ClassInfo, CommonSuperClass};
pub use error::TargetError;
pub use facts::{FrameFacts, FunctionFacts};
pub use ids::{LaneMask, Opcode, PhysReg, RegClass, RegMask, RegUnit, SubReg};
pub use import::{describe_built_in, import};
pub use opcodes::{Commutation, Fold, OpcodeFlags, OpcodeInfo, OperandInfo, OperandType, StackAccess};
pub use spill_form::{FormOperand, FormReg, SpillForm};
pub use subtarget::Subtarget;

/// One architecture as one version of LLVM sees it. Decoded on first use and kept for good.
pub struct Target {
    triple: String,
    llvm_version: String,
    registers: registers::Registers,
    classes: classes::Classes,
    opcodes: opcodes::Opcodes,
    processors: processors::Processors,
    variations: variations::Variations,
    /// The file that an imported description came from.
    imported: Option<Vec<u8>>,
}

impl Target {
    /// The architecture, as a triple spells it: `x86_64`, `aarch64`, `riscv64`, `riscv32`,
    /// `amdgcn`, `hexagon`, `powerpc64`, `arm` (Thumb too), `avr`, `i386`, or an imported one.
    pub fn name(&self) -> &str {
        triple::architecture(&self.triple)
    }

    /// The version of the LLVM that was described, such as `22.1.0`.
    pub fn llvm_version(&self) -> &str {
        &self.llvm_version
    }
}

impl std::fmt::Debug for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} (LLVM {})", self.name(), self.llvm_version)
    }
}
