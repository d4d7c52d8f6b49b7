//! The REPL and the panes, which take turns on one session.
//!
//! The panes go from key to action to drawing. An action changes the view, or yields commands for the session.
//! Whatever is derived from the session is brought up to date before drawing, which itself changes nothing.

mod actions;
mod bars;
mod canvas;
mod interaction;
mod keys;
mod layout;
mod listing;
mod look;
mod overlays;
mod panes;
mod repl;
mod requests;
mod scene;
mod screen;
mod screenshot;
mod selecting;
mod terminal;
mod theme;
mod view;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use ratatui::buffer::Buffer;
use ratatui::crossterm::event::Event;
use ratatui::layout::Rect;

use self::canvas::Hits;
use self::interaction::{Interaction, Recording};
use self::screen::Screen;
use crate::debugger::{FrontEnd, Output, Request, Result, Screenshot, Session};

/// For a screenshot that has neither a terminal nor a size of its own.
const USUAL_SIZE: (u16, u16) = (132, 40);

/// A handle on the screen. Give a clone of it to the session, as its front end.
#[derive(Clone, Default)]
pub struct Panes {
    screen: Rc<RefCell<Screen>>,
    /// Of the terminal, once there has been one.
    size: Rc<Cell<Option<(u16, u16)>>>,
    /// What long work is doing.
    progress: Arc<Mutex<String>>,
}

impl Panes {
    pub fn start_tour(&self) {
        self.screen.borrow_mut().tour = Some(Default::default());
    }

    /// Plays a recorded session, of which `next` runs one command. Fails as the first command that fails does.
    pub fn watch(&self, session: &mut Session, mut next: impl FnMut(&mut Session) -> Option<Result<()>>) -> Result<()> {
        let mut screen = self.screen.borrow_mut();
        (screen.replayed, screen.is_playing) = (Some(0), true);
        drop(screen);
        let request = self.show(session, Some(&mut next))?;
        run(session, self, request)
    }

    fn show<'a>(&'a self, session: &'a mut Session, recording: Option<Recording<'a>>) -> Result<Request> {
        let failed = |cause| format!("the terminal failed: {cause}");
        let mut interaction = Interaction::new(session, self, recording).map_err(failed)?;
        let request = interaction.run().map_err(failed)?;
        interaction.divergence.take().map_or(Ok(request), Err)
    }

    fn report(&self, doing: &str) {
        self.progress.lock().into_iter().for_each(|mut progress| doing.clone_into(&mut progress));
    }

    fn render(&self, session: &mut Session, (columns, rows): (u16, u16)) -> (Buffer, Hits) {
        let (mut screen, mut buffer) = (self.screen.borrow_mut(), Buffer::empty(Rect::new(0, 0, columns, rows)));
        screen.prepare(session, buffer.area);
        let hits = screen.draw(session, &mut buffer).hits;
        (buffer, hits)
    }
}

impl FrontEnd for Panes {
    fn screenshot(&mut self, session: &mut Session, wanted: Screenshot) -> Result<String> {
        self.screen.borrow_mut().notice = None;
        let (buffer, _) = self.render(session, wanted.size.or(self.size.get()).unwrap_or(USUAL_SIZE));
        Ok(if wanted.is_svg { screenshot::svg(&buffer) } else { screenshot::text(&buffer) })
    }

    fn view(&mut self, session: &mut Session, request: &str) -> Result<String> {
        self.render(session, self.size.get().unwrap_or(USUAL_SIZE));
        self.screen.borrow_mut().serve(session, request)
    }

    fn answered(&mut self, line: &str, outcome: &Result<Output>) {
        self.screen.borrow_mut().answered(line, outcome);
    }

    fn progress(&mut self, doing: &str) {
        self.report(doing);
    }
}

/// The panes without a terminal, for tests and benchmarks.
pub struct Headless {
    pub session: Session,
    pub panes: Panes,
    size: (u16, u16),
    drawn: (Buffer, Hits),
}

impl Headless {
    pub fn new(mut session: Session, columns: u16, rows: u16) -> Self {
        let panes = Panes::default();
        session.set_front_end(Box::new(panes.clone()));
        Self { drawn: panes.render(&mut session, (columns, rows)), session, panes, size: (columns, rows) }
    }

    /// Handles a key or a click, runs the commands that it stands for, and draws.
    pub fn send(&mut self, event: &Event) {
        let commands = self.panes.screen.borrow_mut().handle(&self.session, event, &self.drawn.1);
        // A command that fails has said so on the screen.
        let _ = commands.iter().try_for_each(|line| self.session.execute(line).map(drop));
        if let Event::Resize(columns, rows) = *event {
            self.size = (columns, rows);
        }
        self.drawn = self.panes.render(&mut self.session, self.size);
    }

    pub fn text(&self) -> String {
        screenshot::text(&self.drawn.0)
    }
}

/// Lets the panes and the REPL take turns, until one is asked to quit.
pub fn run(session: &mut Session, panes: &Panes, mut request: Request) -> Result<()> {
    loop {
        request = match request {
            Request::Panes => panes.show(session, None)?,
            Request::Repl => repl::run(session)?,
            Request::Quit => return Ok(()),
        };
    }
}
