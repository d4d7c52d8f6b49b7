//! Running the user's own compiler, and reading what it prints.

mod command;
mod compile;
pub mod debug_info;
mod error;
mod ir;
mod listing;
pub mod log;
mod program;
mod real;
mod slots;

pub use command::CompilerCommand;
pub use compile::{Captured, Compile};
pub use error::CompileError;
pub use ir::is_ir;
pub use listing::Listing;
pub use real::{Comparison, RealCompile, Verdict};
