//! Checks that share no decision with the passes: that a function is well formed, and that an
//! allocation keeps every value.

mod definitions;
mod operands;
mod structure;
mod values;

pub use structure::{Fault, structure};
pub use values::{Outcome, Verdict, values};
