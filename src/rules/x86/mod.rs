//! The rules of x86.

mod allocation;
mod commute;
mod fold;
mod lowering;
mod three_address;

pub struct X86;
