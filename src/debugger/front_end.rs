//! What a session asks of whoever shows it.

use super::{Output, Result, Session};

/// A picture of the panes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Screenshot {
    /// SVG, or else plain text.
    pub is_svg: bool,
    /// Columns and rows, if the user gave them.
    pub size: Option<(u16, u16)>,
}

pub trait FrontEnd {
    /// The contents of the screenshot's file.
    fn screenshot(&mut self, session: &mut Session, wanted: Screenshot) -> Result<String>;

    /// Serves `view REQUEST`, which arranges the panes and leaves the session as it is.
    fn view(&mut self, session: &mut Session, request: &str) -> Result<String>;

    /// Called as each command ends, in scripts and replays too.
    fn answered(&mut self, _line: &str, _outcome: &Result<Output>) {}

    /// Called before and during long work. To end that work, set [`Session::interrupt`].
    fn progress(&mut self, _doing: &str) {}
}
