//! Errors that point at a place in the input.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use memchr::{memchr, memchr_iter, memrchr};

use crate::mir::is_harmful;

/// How many characters are shown on either side of the fault, and of the cause.
const SHOWN_CHARACTERS: usize = 300;

/// A cause and its byte offset. Lines are only counted once it is clear that the user will see it.
#[derive(Debug)]
pub(super) struct Problem {
    pub at: usize,
    pub cause: String,
}

pub(super) type Parsed<T> = Result<T, Box<Problem>>;

#[cold]
pub(super) fn problem<T>(at: usize, cause: impl Into<String>) -> Parsed<T> {
    Err(Box::new(Problem { at, cause: cause.into() }))
}

/// Why a file could not be read. It displays as the cause, the place and the source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub cause: String,
    /// The source line up to the fault, and from it on.
    context: [String; 2],
}

impl ReadError {
    /// An error at a byte offset of `text`.
    pub fn new(file: &str, text: &str, at: usize, cause: &str) -> Self {
        let (above, below) = text.split_at(text.floor_char_boundary(at));
        let left = &above[memrchr(b'\n', above.as_bytes()).map_or(0, |end| end + 1)..];
        let right = &below[..memchr(b'\n', below.as_bytes()).unwrap_or(below.len())];
        let column = left.chars().count() + 1;
        let mut cause = harmless(cause.chars().take(2 * SHOWN_CHARACTERS));
        if left.contains('\x1b') || right.starts_with('\x1b') {
            cause.push_str("; the line has terminal escape codes, as coloured output does");
        }
        Self {
            file: harmless(file.chars()),
            line: memchr_iter(b'\n', above.as_bytes()).count() + 1,
            column,
            cause,
            context: [
                harmless(left.chars().skip(column.saturating_sub(SHOWN_CHARACTERS))),
                harmless(right.chars().take(SHOWN_CHARACTERS)),
            ],
        }
    }
}

/// Replaces what could steer a terminal, one character for one.
fn harmless(text: impl Iterator<Item = char>) -> String {
    let replace = |character: char| match character {
        '\t' => ' ',
        _ if character == '\n' || is_harmful(character) => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.map(replace).collect()
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [left, right] = &self.context;
        let word = right.find([' ', ',']).unwrap_or(right.len());
        let snippet = Snippet::source(format!("{left}{right}"))
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(left.len()..left.len() + word));
        let title = format!("{}:{}:{}: {}", self.file, self.line, self.column, self.cause);
        f.write_str(&Renderer::plain().render(&[Level::ERROR.no_name().primary_title(title).element(snippet)]))
    }
}

impl std::error::Error for ReadError {}
