//! The rules of AArch64.

mod allocation;
mod lowering;

pub struct AArch64;
