//! The session: commands, breakpoints, delegates, explanations and session files. It knows no terminal.

mod error;
pub mod files;
pub mod input;
pub mod text;

pub use error::{CommandError, Result};
