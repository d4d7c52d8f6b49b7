//! The session: commands, breakpoints, delegates, explanations and session files. It knows no terminal.
//!
//! Every front end drives a [`Session`] through [`Session::execute`], and reads it through its accessors.

mod arguments;
mod branch;
mod commands;
mod completion;
mod delegates;
mod error;
mod event_view;
pub mod explain;
pub mod files;
mod filter;
mod front_end;
pub mod input;
mod output;
mod script;
mod session;
mod session_file;
pub mod text;
mod travel;
mod verification;
mod what_if;

pub use arguments::{Argument, Arguments};
pub use branch::Branch;
pub use commands::{Command, Effect, Group, commands, reference};
pub(crate) use commands::{MAX_LINE, line_too_long};
pub use completion::history_path;
pub use delegates::Listener;
pub use error::{CommandError, Result};
pub use event_view::EventView;
pub use front_end::{FrontEnd, Screenshot};
pub use output::{Output, Request};
pub use session::{EXAMPLE, Session};
pub use session_file::{Replay, Step};
pub use travel::{Breakpoint, Moved};
