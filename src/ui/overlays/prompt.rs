//! The line at the foot of the screen that takes a command, a search or a filter.

use ratatui::crossterm::event::Event;
use ratatui::layout::Rect;
use rustyline::history::{FileHistory, History};
use tui_input::Input;

use super::{draw_input, type_into};
use crate::debugger::{Command, Session, history_path};
use crate::timeline::{EventId, Value};
use crate::ui::canvas::{Canvas, Phrase};
use crate::ui::repl::HISTORY_SIZE;
use crate::ui::screen::Screen;
use crate::ui::theme;
use crate::ui::view::Pane;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// With the event to go back to first.
    Command(Option<EventId>),
    Search,
    Filter,
}

/// The words that Tab goes through.
struct Completion {
    start: usize,
    words: Vec<String>,
    chosen: Option<usize>,
}

pub struct Prompt {
    purpose: Purpose,
    input: Input,
    /// The REPL's own, which only commands use.
    history: FileHistory,
    /// How far back in the history the line is from, and what was typed before.
    recalled: (usize, String),
    completion: Option<Completion>,
}

impl Prompt {
    pub fn new(purpose: Purpose, text: &str) -> Self {
        let mut history = FileHistory::new();
        let _ = history.set_max_len(HISTORY_SIZE);
        if let (Purpose::Command(_), Some(path)) = (purpose, history_path()) {
            // History is a convenience: without it, the session goes on.
            let _ = history.load(&path);
        }
        Self { purpose, input: text.into(), history, recalled: (0, String::new()), completion: None }
    }

    pub fn edit(&mut self, session: &Session, key: &str, event: &Event) {
        let completion = self.completion.take();
        match key {
            "↑" | "^P" => self.recall(self.recalled.0 + 1),
            "↓" | "^N" => self.recall(self.recalled.0.saturating_sub(1)),
            "Tab" if matches!(self.purpose, Purpose::Command(_)) => self.complete(session, completion),
            _ => type_into(&mut self.input, event),
        }
    }

    fn recall(&mut self, distance: usize) {
        if self.recalled.0 == 0 {
            self.recalled.1 = self.input.value().into();
        }
        if let Some(line) = std::iter::once(&self.recalled.1).chain(self.history.iter().rev()).nth(distance) {
            (self.input, self.recalled.0) = (line.as_str().into(), distance);
        }
    }

    /// First fills in what all candidates share, and then goes through them.
    fn complete(&mut self, session: &Session, earlier: Option<Completion>) {
        let line = self.input.value();
        let caret = line.char_indices().nth(self.input.cursor()).map_or(line.len(), |(at, _)| at);
        let completion = match earlier {
            Some(earlier) => Completion {
                chosen: Some(earlier.chosen.map_or(0, |index| (index + 1) % earlier.words.len())),
                ..earlier
            },
            None => {
                let (start, words) = session.complete(line, caret);
                Completion { start, words, chosen: None }
            }
        };
        let Some(first) = completion.words.first() else { return };
        let word = match completion.chosen {
            Some(index) => completion.words[index].clone(),
            None if completion.words.len() == 1 && !first.ends_with('/') => format!("{first} "),
            None => {
                let is_shared = |&end: &usize| {
                    first.get(..end).is_some_and(|start| completion.words.iter().all(|word| word.starts_with(start)))
                };
                first[..(0..=first.len()).rfind(is_shared).unwrap_or(0)].into()
            }
        };
        let head = format!("{}{word}", &line[..completion.start]);
        self.input = Input::new(format!("{head}{}", &line[caret..])).with_cursor(head.chars().count());
        self.completion = Some(completion).filter(|completion| completion.words.len() > 1);
    }

    /// Returns the commands to run.
    pub fn submit(&mut self, screen: &mut Screen, session: &Session) -> Vec<String> {
        let line = self.input.value().trim();
        match self.purpose {
            Purpose::Command(rewind) => {
                if let (Ok(true), Some(path)) = (self.history.add(line), history_path()) {
                    let _ = path.parent().map(std::fs::create_dir_all);
                    let _ = self.history.append(&path);
                }
                screen.traced = rewind.and(screen.marks.selection.virt).map(Value::Virt);
                return rewind.map(|id| format!("goto {}", id.0)).into_iter().chain([line.into()]).collect();
            }
            Purpose::Search => {
                if !line.is_empty() {
                    screen.view.search = line.into();
                }
                screen.say("; finds the next match, and , the previous");
                screen.search(session, true);
            }
            Purpose::Filter => {
                screen.filter(line);
                screen.view.focus_on(Pane::Events);
            }
        }
        Vec::new()
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let mut rows = area.rows().rev();
        let sign = match self.purpose {
            Purpose::Command(_) => ":",
            Purpose::Search => "/",
            Purpose::Filter => "show only events with: ",
        };
        rows.next().into_iter().for_each(|row| draw_input(canvas, row, sign, &self.input));
        if let Some((row, advice)) = rows.next().zip(self.advice()) {
            canvas.label(row, &advice.padded(row.width.into()));
        }
    }

    /// The candidates for a word, or else how the command is used.
    fn advice(&self) -> Option<Phrase> {
        let Purpose::Command(rewind) = self.purpose else { return None };
        if let Some(Completion { words, chosen, .. }) = &self.completion {
            let shown = words.iter().enumerate().skip(chosen.unwrap_or(0).saturating_sub(2)).take(100);
            let style = |index| if Some(index) == *chosen { theme::SELECTED } else { theme::PLAIN };
            return Some(shown.fold(Phrase::default(), |line, (index, word)| {
                line.and(" ", theme::PLAIN).and(word, style(index)).and(" ", theme::PLAIN)
            }));
        }
        let command = Command::find(self.input.value().split_once(' ')?.0).ok()?;
        let summary =
            rewind.map_or(command.summary.into(), |id| format!("Goes back to event {}, before this decision", id.0));
        Some(Phrase::new(format!(" {}  ", command.usage), theme::STRONG).and(summary, theme::PLAIN))
    }
}
