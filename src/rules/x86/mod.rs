//! The rules of x86.

mod allocation;
mod fold;
mod lowering;

pub struct X86;
