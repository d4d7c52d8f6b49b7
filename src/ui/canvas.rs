//! Styled text, and the surface that takes it and remembers what a click on each place would mean.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::keys::Action;
use super::theme;
use super::view::Pane;
use crate::debugger::text::harmless;
use crate::timeline::EventId;

/// What can be clicked or chosen.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// A register or a slot, as commands spell it.
    Word(String),
    Event(EventId),
    Row(Pane, usize),
    /// A row of the function picker.
    Choice(usize),
    Timeline,
    Action(Action),
}

#[derive(Clone, Debug)]
struct Piece {
    text: String,
    style: Style,
    target: Option<Target>,
}

/// One line of styled text.
#[derive(Clone, Debug, Default)]
pub struct Phrase(Vec<Piece>);

impl Phrase {
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        Self::default().and(text, style)
    }

    pub fn and(mut self, text: impl Into<String>, style: Style) -> Self {
        self.push(text, style, None);
        self
    }

    pub fn push(&mut self, text: impl Into<String>, style: Style, target: Option<Target>) {
        self.0.push(Piece { text: text.into(), style, target });
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn styled(mut self, style: Style) -> Self {
        self.0.iter_mut().for_each(|piece| piece.style = piece.style.patch(style));
        self
    }

    pub fn aimed_at(mut self, target: Target) -> Self {
        self.0.iter_mut().for_each(|piece| piece.target = Some(target.clone()));
        self
    }

    pub fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.and(" ".repeat(missing), theme::PLAIN)
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|piece| piece.text.width()).sum()
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|piece| piece.text.as_str()).collect()
    }

    /// Breaks it at spaces into lines of at most `width`, of which the later ones are indented.
    pub fn wrapped(self, width: usize, indent: usize) -> Vec<Self> {
        if self.width() <= width {
            return vec![self];
        }
        let (width, indent) = (width.max(2), indent.min(width / 2));
        let parts = self.0.iter().flat_map(|piece| {
            let texts = piece.text.split_inclusive(' ').flat_map(|word| chunks(word, width - indent));
            texts.map(move |text| (text, piece))
        });
        let (parts, mut lines, mut line) = (parts.collect::<Vec<_>>(), Vec::new(), Self::default());
        // A word may span pieces, as a register with its comma does.
        for word in parts.split_inclusive(|(text, _)| text.ends_with(' ')) {
            let whole: usize = word.iter().map(|(text, _)| text.trim_end().width()).sum();
            for (index, (text, piece)) in word.iter().enumerate() {
                let needed = if index == 0 && whole <= width - indent { whole } else { text.trim_end().width() };
                if line.width() + needed > width {
                    lines.push(std::mem::replace(&mut line, Self::new(" ".repeat(indent), theme::PLAIN)));
                }
                line.push(*text, piece.style, piece.target.clone());
            }
        }
        lines.push(line);
        lines
    }
}

/// Cuts a word that is longer than a line.
fn chunks(mut word: &str, width: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut used = 0;
        let is_beyond = |&(at, character): &(usize, char)| {
            used += character.width().unwrap_or(0);
            at > 0 && used > width && character != ' '
        };
        let chunk;
        (chunk, word) = word.split_at(word.char_indices().find(is_beyond).map_or(word.len(), |(at, _)| at));
        (!chunk.is_empty()).then_some(chunk)
    })
}

/// What lies where on the screen, later entries on top.
#[derive(Default)]
pub struct Hits(Vec<(Rect, Target)>);

impl Hits {
    /// Topmost first.
    pub fn at(&self, position: Position) -> impl Iterator<Item = &(Rect, Target)> {
        self.0.iter().rev().filter(move |(area, _)| area.contains(position))
    }
}

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    pub hits: Hits,
    /// Where the user is typing.
    pub caret: Option<Position>,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer) -> Self {
        Self { buffer, hits: Hits::default(), caret: None }
    }

    pub fn hit(&mut self, area: Rect, target: Target) {
        self.hits.0.push((area, target));
    }

    /// Writes on the first row of `area`, with an ellipsis if it does not fit. All text reaches the screen here.
    pub fn put(&mut self, area: Rect, phrase: &Phrase) {
        let area = area.intersection(self.buffer.area);
        if area.is_empty() {
            return;
        }
        let mut x = area.x;
        for Piece { text, style, target } in &phrase.0 {
            let text = harmless(text).replace(['\t', '\n'], " ");
            let (end, _) = self.buffer.set_stringn(x, area.y, text, (area.right() - x).into(), *style);
            self.hits.0.extend(target.clone().map(|target| (Rect::new(x, area.y, end - x, 1), target)));
            x = end;
        }
        if phrase.width() > area.width.into() && phrase.text().trim_end().width() > area.width.into() {
            self.buffer[(area.right() - 1, area.y)].set_symbol("…");
        }
    }

    /// Writes at the right end of `area`, and returns what is left of it.
    pub fn put_right(&mut self, area: Rect, phrase: &Phrase) -> Rect {
        let (rest, end) = cut(area, area.width.saturating_sub(phrase.width() as u16));
        self.put(end, phrase);
        rest
    }

    /// Writes over a border, without taking on its style.
    pub fn label(&mut self, area: Rect, phrase: &Phrase) {
        let (area, _) = cut(Rect { height: 1, ..area }, phrase.width() as u16);
        Clear.render(area.intersection(self.buffer.area), self.buffer);
        self.put(area, phrase);
    }

    /// Clears `area` and draws a border round it. The one in focus is heavier.
    pub fn frame(&mut self, area: Rect, title: &Phrase, has_focus: bool) {
        let (kind, style) =
            if has_focus { (BorderType::Thick, theme::BLOCK) } else { (BorderType::Rounded, theme::FAINT) };
        Clear.render(area, self.buffer);
        Block::bordered().border_type(kind).border_style(style).render(area, self.buffer);
        self.label(Rect { x: area.x + 1, width: area.width.saturating_sub(2), ..area }, title);
    }
}

/// The first `width` columns of an area, and the rest.
pub fn cut(area: Rect, width: u16) -> (Rect, Rect) {
    let width = width.min(area.width);
    (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
}

/// The first `height` rows of an area, and the rest.
pub fn behead(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_keeps_words_whole_unless_they_are_longer_than_a_line() {
        let lines = Phrase::new("one two three abcdefghijkl", theme::PLAIN).wrapped(8, 2);
        let lines: Vec<String> = lines.iter().map(|line| line.text().trim_end().into()).collect();
        assert_eq!(lines, ["one two", "  three", "  abcdef", "  ghijkl"]);
    }
}
