//! What a session can open.

mod mir;

pub use mir::run_line_passes;
