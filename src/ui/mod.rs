//! The REPL and the panes.

mod repl;

use crate::debugger::{FrontEnd, Request, Result, Screenshot, Session};

#[derive(Clone, Default)]
pub struct Panes;

impl FrontEnd for Panes {
    fn screenshot(&mut self, _: &mut Session, _: Screenshot) -> Result<String> {
        Err("the panes are not built yet".into())
    }

    fn view(&mut self, _: &mut Session, _: &str) -> Result<String> {
        Err("the panes are not built yet".into())
    }
}

impl Panes {
    pub fn start_tour(&self) {}

    pub fn watch(&self, _: &mut Session, _: impl FnMut(&mut Session) -> Option<Result<()>>) -> Result<()> {
        Err("the panes are not built yet".into())
    }
}

pub fn run(session: &mut Session, _: &Panes, _: Request) -> Result<()> {
    repl::run(session).map(drop)
}
