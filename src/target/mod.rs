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
mod leaders;
mod opcodes;
mod processors;
mod registers;
mod spill_form;
mod subtarget;
mod tables;
mod triple;
mod variations;

use std::sync::OnceLock;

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
///
/// The classes of operands can depend on the CPU, so a function's own target is that of its
/// [`Subtarget`]. Every number means the same in all the targets of one description.
pub struct Target {
    tables: &'static Tables,
    /// The rules of a function are found by it, for nearly every operand.
    name: &'static str,
    /// Which of the sets of operand classes applies.
    mode: usize,
    opcode_infos: Vec<OnceLock<Box<OpcodeInfo>>>,
    leaders: OnceLock<leaders::Leaders>,
}

struct Tables {
    triple: String,
    llvm_version: String,
    registers: registers::Registers,
    classes: classes::Classes,
    opcodes: opcodes::Opcodes,
    processors: processors::Processors,
    variations: variations::Variations,
    /// The file that an imported description came from.
    imported: Option<Vec<u8>>,
    modes: Vec<OnceLock<Target>>,
}

impl Tables {
    fn target(&'static self, mode: usize) -> &'static Target {
        self.modes[mode].get_or_init(|| Target {
            tables: self,
            name: triple::architecture(&self.triple),
            mode,
            opcode_infos: (0..self.opcodes.count()).map(|_| OnceLock::new()).collect(),
            leaders: OnceLock::new(),
        })
    }
}

impl Target {
    /// The architecture, as a triple spells it: `x86_64`, `aarch64`, `riscv64`, `riscv32`,
    /// `amdgcn`, `hexagon`, `powerpc64`, `arm` (Thumb too), `avr`, `i386`, or an imported one.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The version of the LLVM that was described, such as `22.1.0`.
    pub fn llvm_version(&self) -> &str {
        &self.tables.llvm_version
    }
}

impl std::fmt::Debug for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} (LLVM {})", self.name(), self.tables.llvm_version)
    }
}
