//! Text that regscope carries through without interpreting it.

use std::ops::{Index, Range};
use std::sync::Arc;

/// A piece of a function's [`Texts`]. Equal handles mean equal text, but not the reverse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text {
    start: u32,
    len: u32,
}

impl Text {
    pub const EMPTY: Self = Self { start: 0, len: 0 };

    pub(super) fn of(range: Range<usize>) -> Self {
        if range.is_empty() { Self::EMPTY } else { Self { start: range.start as u32, len: range.len() as u32 } }
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

/// The file that a function was read from, and after it whatever was added since.
/// It only ever grows, so adding to it needs no undoing.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    file: Arc<String>,
    added: String,
}

impl Texts {
    pub(super) fn of_file(file: Arc<String>) -> Self {
        Self { file, added: String::new() }
    }

    pub fn add(&mut self, text: &str) -> Text {
        let start = self.file.len() + self.added.len();
        self.added.push_str(text);
        Text::of(start..start + text.len())
    }
}

impl Index<Text> for Texts {
    type Output = str;

    fn index(&self, text: Text) -> &str {
        match (text.start as usize).checked_sub(self.file.len()) {
            Some(start) => &self.added[start..][..text.len as usize],
            None => &self.file[text.range()],
        }
    }
}

/// Whether a character from a file could steer a terminal, or reorder what it shows.
pub fn is_harmful(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
