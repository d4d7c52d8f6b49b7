//! What a target needs code for. Rules propose; passes apply.

mod aarch64;
mod allocation;
mod amdgpu;
mod arm;
mod avr;
mod branches;
mod hexagon;
mod lowering;
pub mod meaning;
mod powerpc;
mod riscv;
mod x86;

pub use allocation::*;
pub use lowering::{Branches, Join, LoweringRules, Replacement, terminators};

use crate::mir::Function;

trait Rules: LoweringRules + AllocationRules {}

impl<T: LoweringRules + AllocationRules> Rules for T {}

/// Any target without rules of its own. Its code is correct, only less polished.
struct Generic;

impl LoweringRules for Generic {}

impl AllocationRules for Generic {}

fn of(function: &Function) -> &'static dyn Rules {
    match function.target.name() {
        "x86_64" | "i386" => &x86::X86,
        "aarch64" => &aarch64::AArch64,
        "riscv64" | "riscv32" => &riscv::RiscV,
        "amdgcn" => &amdgpu::Amdgpu,
        "arm" => &arm::Arm,
        "avr" => &avr::Avr,
        "hexagon" => &hexagon::Hexagon,
        "powerpc64" => &powerpc::PowerPc,
        _ => &Generic,
    }
}

/// The rules for the passes up to the coalescer.
pub fn lowering(function: &Function) -> &'static dyn LoweringRules {
    of(function)
}

/// The rules for the allocators, the spiller and the rewriter.
pub fn allocation(function: &Function) -> &'static dyn AllocationRules {
    of(function)
}

/// The classes that a real compile allocates in a greedy run other than its last, counting runs from 0.
pub fn early_greedy_filter(function: &Function, run: usize) -> Option<&'static str> {
    match (function.target.name(), run) {
        ("riscv64" | "riscv32", 0) => Some("rvv"),
        ("amdgcn", 0) => Some("sgpr"),
        _ => None,
    }
}
