//! The rules of x86.

mod allocation;
mod lowering;

pub struct X86;
