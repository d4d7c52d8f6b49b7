//! The rules of AArch64.

mod allocation;
mod immediates;
mod lowering;

pub struct AArch64;
