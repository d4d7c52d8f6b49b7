//! Text that regscope carries through without interpreting it.

use std::ops::Index;

/// A piece of a function's [`Texts`]. Equal handles mean equal text, but not the reverse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text {
    start: u32,
    len: u32,
}

impl Text {
    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

/// Only ever grows, so adding to it needs no undoing.
#[derive(Clone, Debug, Default)]
pub struct Texts(String);

impl Texts {
    pub fn add(&mut self, text: &str) -> Text {
        let start = self.0.len() as u32;
        self.0.push_str(text);
        Text { start, len: text.len() as u32 }
    }
}

impl Index<Text> for Texts {
    type Output = str;

    fn index(&self, text: Text) -> &str {
        &self.0[text.start as usize..][..text.len as usize]
    }
}
