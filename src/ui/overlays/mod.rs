//! What lies over the panes and takes the keys while it is there, and the tour that lies below them.

mod help;
mod picker;
mod prompt;
mod tour;

pub use picker::Picker;
pub use prompt::{Prompt, Purpose};
use ratatui::crossterm::event::{Event, MouseEventKind};
use ratatui::layout::{Constraint, Position, Rect};
pub use tour::Tour;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::canvas::{Canvas, Hits, Phrase, Target, cut};
use super::keys::{Action, Way, action_of, name_of};
use super::look::Look;
use super::screen::Screen;
use super::theme;
use crate::debugger::Session;

pub enum Overlay {
    Prompt(Prompt),
    Picker(Picker),
    /// With its first line in sight.
    Help(usize),
}

/// The middle of the screen, for something that would like this size.
fn window(area: Rect, width: u16, height: u16) -> Rect {
    area.centered(Constraint::Length(width), Constraint::Length(height))
}

impl Overlay {
    pub fn settle(&mut self, area: Rect) {
        match self {
            Self::Prompt(_) => {}
            Self::Picker(picker) => picker.settle(area),
            Self::Help(top) => *top = help::lowest_top(area).min(*top),
        }
    }

    pub fn draw(&self, look: &Look, canvas: &mut Canvas, area: Rect) {
        match self {
            Self::Prompt(prompt) => prompt.draw(canvas, area),
            Self::Picker(picker) => picker.draw(look, canvas, area),
            Self::Help(top) => help::draw(canvas, area, *top),
        }
    }
}

impl Screen {
    pub fn handle_in_overlay(&mut self, session: &Session, event: &Event, hits: &Hits) -> Vec<String> {
        let key = match *event {
            Event::Key(key) => name_of(key),
            Event::Mouse(mouse) => {
                match (mouse.kind, hits.at(Position::new(mouse.column, mouse.row)).next(), &mut self.overlay) {
                    (MouseEventKind::ScrollUp, ..) => "↑".into(),
                    (MouseEventKind::ScrollDown, ..) => "↓".into(),
                    (MouseEventKind::Down(_), Some(&(_, Target::Choice(row))), Some(Overlay::Picker(picker))) => {
                        picker.scroll.row = row;
                        "Enter".into()
                    }
                    (MouseEventKind::Down(_), ..) => "Esc".into(),
                    _ => return Vec::new(),
                }
            }
            _ => String::new(),
        };
        let Some(mut overlay) = self.overlay.take().filter(|_| key != "Esc") else { return Vec::new() };
        match &mut overlay {
            Overlay::Prompt(prompt) if key == "Enter" => return prompt.submit(self, session),
            Overlay::Prompt(prompt) => prompt.edit(session, &key, event),
            Overlay::Picker(picker) if key == "Enter" => return picker.command(session).into_iter().collect(),
            Overlay::Picker(picker) => picker.edit(&key, event, &self.function_costs),
            Overlay::Help(top) => match action_of(&key) {
                Some(Action::Rows(way)) => *top = way.from(*top, 1),
                Some(Action::Pages(way)) => *top = way.from(*top, 16),
                Some(Action::Play) => *top = Way::Forward.from(*top, 16),
                Some(Action::End(way)) => *top = way.from(*top, usize::MAX),
                _ => return Vec::new(),
            },
        }
        self.overlay = Some(overlay);
        Vec::new()
    }
}

/// A paste is only typed, never run, and of several lines only the first.
fn type_into(input: &mut Input, event: &Event) {
    if let Event::Paste(text) = event {
        let line = text.trim().chars().take_while(|character| !matches!(character, '\n' | '\r'));
        line.for_each(|character| _ = input.handle(InputRequest::InsertChar(character)));
    }
    input.handle_event(event);
}

fn draw_input(canvas: &mut Canvas, area: Rect, sign: &str, input: &Input) {
    let sign = Phrase::new(sign, theme::ACCENT);
    canvas.label(area, &sign.clone().padded(area.width.into()));
    let field = cut(area, sign.width() as u16).1;
    let scroll = input.visual_scroll(field.width.saturating_sub(2).into());
    canvas.put(field, &Phrase::new(input.value().chars().skip(scroll).collect::<String>(), theme::PLAIN));
    canvas.caret = Some(Position::new(field.x + input.visual_cursor().saturating_sub(scroll) as u16, field.y));
}
