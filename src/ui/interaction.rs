//! The loop: draw, wait for a key, run the commands it stands for.

use std::collections::VecDeque;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use ratatui::crossterm::event::{self, Event, MouseEventKind};
use ratatui::crossterm::terminal::{Clear, ClearType, size};
use ratatui::crossterm::{cursor, execute, style::Print};

use super::canvas::Hits;
use super::keys::name_of;
use super::terminal::Terminal;
use super::{Panes, theme};
use crate::debugger::text::harmless;
use crate::debugger::{CommandError, Request, Result, Session};

const STEP_PACE: Duration = Duration::from_millis(200);
const REPLAY_PACE: Duration = Duration::from_millis(700);
const READING_PACE: Duration = Duration::from_millis(2500);
/// Work that takes longer than this shows progress.
const PATIENCE: Duration = Duration::from_millis(120);
const SPINNER: [char; 4] = ['◐', '◓', '◑', '◒'];

/// Runs the next command of a recorded session, if there is one.
pub type Recording<'a> = &'a mut dyn FnMut(&mut Session) -> Option<Result<()>>;

pub struct Interaction<'a> {
    session: &'a mut Session,
    panes: &'a Panes,
    terminal: Terminal,
    recording: Option<Recording<'a>>,
    pub divergence: Option<CommandError>,
    /// What was typed during long work.
    typed_ahead: VecDeque<Event>,
    hits: Hits,
}

fn is_key(event: &Event, name: &str) -> bool {
    event.as_key_press_event().is_some_and(|key| name_of(key) == name)
}

impl<'a> Interaction<'a> {
    pub fn new(session: &'a mut Session, panes: &'a Panes, recording: Option<Recording<'a>>) -> io::Result<Self> {
        let terminal = Terminal::take()?;
        Ok(Self {
            session,
            panes,
            terminal,
            recording,
            divergence: None,
            typed_ahead: VecDeque::new(),
            hits: Hits::default(),
        })
    }

    /// Goes on until a command asks for the REPL, or to quit.
    pub fn run(&mut self) -> io::Result<Request> {
        loop {
            self.draw()?;
            let commands = match self.wait()? {
                Some(event) if is_key(&event, "^Z") => self.terminal.suspend().map(|()| Vec::new())?,
                Some(event) if is_key(&event, "^L") => self.terminal.repaint().map(|()| Vec::new())?,
                Some(event) => self.panes.screen.borrow_mut().handle(self.session, &event, &self.hits),
                None => self.use_the_time(),
            };
            if let Some(request) = self.obey(&commands)? {
                return Ok(request);
            }
        }
    }

    fn draw(&mut self) -> io::Result<()> {
        let mut screen = self.panes.screen.borrow_mut();
        self.terminal.0.draw(|frame| {
            self.panes.size.set(Some((frame.area().width, frame.area().height)));
            screen.prepare(self.session, frame.area());
            let canvas = screen.draw(self.session, frame.buffer_mut());
            let caret = canvas.caret;
            self.hits = canvas.hits;
            caret.into_iter().for_each(|caret| frame.set_cursor_position(caret));
            if !theme::wants_colour() {
                theme::remove_colour(frame.buffer_mut());
            }
        })?;
        Ok(())
    }

    /// The next event that matters, or none when it is time to play on or to work for the picker.
    fn wait(&mut self) -> io::Result<Option<Event>> {
        let screen = self.panes.screen.borrow();
        let pace = screen.is_playing.then_some(match (&self.recording, &screen.answer) {
            (None, _) => STEP_PACE,
            (Some(_), None) => REPLAY_PACE,
            (Some(_), Some(_)) => READING_PACE,
        });
        let deadline =
            screen.uncosted_function(self.session).map(|_| Duration::ZERO).or(pace).map(|pace| Instant::now() + pace);
        let kind = |event: &Event| event.as_mouse_event().map(|mouse| mouse.kind);
        loop {
            let time_left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let event = match (self.typed_ahead.pop_front(), time_left) {
                (Some(event), _) => event,
                (None, Some(time_left)) if !event::poll(time_left)? => return Ok(None),
                (None, _) => event::read()?,
            };
            let is_drag = |event: &Event| matches!(kind(event), Some(MouseEventKind::Drag(_)));
            if is_drag(&event) && self.typed_ahead.is_empty() && event::poll(Duration::ZERO)? {
                self.typed_ahead.push_back(event::read()?);
            }
            let is_overtaken = is_drag(&event) && self.typed_ahead.front().is_some_and(is_drag);
            if !is_overtaken && kind(&event) != Some(MouseEventKind::Moved) {
                return Ok(Some(event));
            }
        }
    }

    fn use_the_time(&mut self) -> Vec<String> {
        let (mut screen, started) = (self.panes.screen.borrow_mut(), Instant::now());
        if screen.uncosted_function(self.session).is_none() {
            return vec!["step".into()];
        }
        while let Some(index) = screen.uncosted_function(self.session).filter(|_| started.elapsed() < PATIENCE / 8) {
            screen.cost_function(self.session, index);
        }
        Vec::new()
    }

    fn obey(&mut self, commands: &[String]) -> io::Result<Option<Request>> {
        for line in commands {
            if self.recording.is_some() {
                match line.as_str() {
                    "quit" => return Ok(Some(Request::Quit)),
                    "step" => self.replay_one()?,
                    _ => self
                        .panes
                        .screen
                        .borrow_mut()
                        .complain("commands must wait until the recording ends; s plays the next"),
                }
                continue;
            }
            let outcome = self.patiently(line, |session, _| session.execute(line))?;
            if let Some(trouble) = self.session.take_recording_trouble() {
                self.panes.screen.borrow_mut().complain(trouble.to_string());
            }
            if self.session.interrupt().load(Ordering::Relaxed) {
                self.panes.screen.borrow_mut().complain("interrupted");
                break;
            }
            match outcome.map(|output| output.request) {
                Ok(None | Some(Request::Panes)) => {}
                Ok(request) => return Ok(request),
                Err(_) => break,
            }
        }
        Ok(None)
    }

    fn replay_one(&mut self) -> io::Result<()> {
        let outcome =
            self.patiently("replaying", |session, recording| recording.as_mut().and_then(|next| next(session)))?;
        let mut screen = self.panes.screen.borrow_mut();
        let count = screen.replayed.unwrap_or(0);
        if let Some(Ok(())) = outcome {
            screen.replayed = Some(count + 1);
            let text = format!("replay {}: {}", count + 1, screen.last_command);
            screen.say(text);
            return Ok(());
        }
        (self.recording, screen.replayed, screen.is_playing) = (None, None, false);
        self.divergence = outcome.and_then(Result::err);
        match &self.divergence {
            Some(divergence) => screen.answered("replay", &Err(divergence.clone())),
            None => screen.say("the recording is over, and the session is yours"),
        }
        Ok(())
    }

    /// Does some work. If it takes long, a second thread shows its progress and listens for Ctrl-C.
    fn patiently<T>(
        &mut self,
        doing: &str,
        work: impl FnOnce(&mut Session, &mut Option<Recording<'a>>) -> T,
    ) -> io::Result<T> {
        let (interrupt, progress) = (self.session.interrupt().clone(), &*self.panes.progress);
        self.panes.report(doing);
        let (result, typed) = thread::scope(|scope| {
            let (working, done) = mpsc::channel();
            let waiter = scope.spawn(move || keep_company(&done, &interrupt, progress));
            let result = work(self.session, &mut self.recording);
            drop(working);
            (result, waiter.join().unwrap_or(Ok(None)))
        });
        if let Some(typed) = typed? {
            self.typed_ahead.extend(typed);
            self.terminal.repaint()?;
        }
        Ok(result)
    }
}

/// Returns what was typed meanwhile, or none if the work was too quick for anything to be shown.
fn keep_company(
    done: &Receiver<()>,
    interrupt: &AtomicBool,
    progress: &Mutex<String>,
) -> io::Result<Option<Vec<Event>>> {
    let mut typed = None;
    for sign in SPINNER.iter().cycle().take_while(|_| done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout)) {
        let (typed, (columns, rows)) = (typed.get_or_insert_with(Vec::new), size()?);
        let doing = progress.lock().map_or_default(|doing| harmless(&doing).replace('\n', " "));
        let line: String =
            format!(" {sign} Ctrl-C interrupts: {doing}").chars().take(columns.saturating_sub(1).into()).collect();
        execute!(io::stdout(), cursor::MoveTo(0, rows.saturating_sub(1)), Clear(ClearType::CurrentLine), Print(line))?;
        while event::poll(Duration::ZERO)? {
            match event::read()? {
                event if is_key(&event, "^C") => {
                    interrupt.store(true, Ordering::Relaxed);
                    typed.clear();
                }
                event => typed.push(event),
            }
        }
    }
    Ok(typed)
}
