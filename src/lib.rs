//! A time-travel debugger for LLVM register allocation.

pub mod mir;
pub mod target;
