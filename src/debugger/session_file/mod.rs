//! Session files: JSON Lines that hold the input, each command and the recorded events.
//!
//! Opening one shows what was recorded, without the engine. Replaying one runs the commands again, and compares.

mod decode;
mod document;
mod encode;
mod journal;
mod names;
mod recipe;
mod replay;
mod restore;
mod wire;

pub(super) use document::is_session;
pub(super) use journal::Journal;
pub use replay::{Replay, Step};
pub(super) use restore::Parting;
