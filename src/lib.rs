//! A time-travel debugger for LLVM register allocation.

pub mod analysis;
pub mod check;
pub mod cli;
pub mod debugger;
pub mod llvm;
pub mod mir;
pub mod passes;
pub mod rules;
pub mod target;
pub mod timeline;
pub mod ui;
