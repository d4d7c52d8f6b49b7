//! Checks that share no decision with the passes: that a function is well formed, and that an
//! allocation keeps every value.

mod definitions;
mod guard;
mod operands;
mod reference;
mod structure;
mod values;

pub use guard::{invalidity, run_if_valid};
pub use reference::reference;
pub use structure::{Fault, structure};
pub use values::{Outcome, Verdict, values};
