//! The rules of RISC-V.

mod allocation;
mod lowering;

pub struct RiscV;
