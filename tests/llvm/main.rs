//! Tests against LLVM 22. They fail if it is missing.

#[path = "../common/mod.rs"]
pub mod common;

mod allocation;
mod bundles;
mod capture;
mod checker;
mod lowering;
mod reading;
mod targets;
