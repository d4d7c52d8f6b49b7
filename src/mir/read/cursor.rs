//! Byte-level scanning. It only ever stops at ASCII bytes, so every position is a character boundary.

use std::ops::Range;
use std::str::FromStr;

use memchr::{memchr, memmem};

use super::error::{Parsed, problem};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// Everything up to the end of the stretch being read, so that positions are offsets in the file.
    pub text: &'a str,
    pub at: usize,
}

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || matches!(byte as u8, b'_' | b'-' | b'$' | 0x80..);
        byte += 1;
    }
    table
};

#[inline]
pub(in crate::mir) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

impl<'a> Cursor<'a> {
    pub fn over(text: &'a str, range: Range<usize>) -> Self {
        Self { text: &text[..range.end], at: range.start }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The end of the text reads as the end of a line.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.at + distance).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn sees(&self, expected: &str) -> bool {
        self.rest().starts_with(expected.as_bytes())
    }

    #[inline]
    pub fn eat(&mut self, expected: &str) -> bool {
        let found = self.sees(expected);
        self.at += if found { expected.len() } else { 0 };
        found
    }

    /// Eats `expected` and the space after it.
    #[inline]
    pub fn eat_token(&mut self, expected: &str) -> bool {
        let found = self.eat(expected);
        if found {
            self.skip_space();
        }
        found
    }

    pub fn expect(&mut self, expected: &str) -> Parsed<()> {
        self.skip_space();
        if self.eat_token(expected) { Ok(()) } else { self.expected(&format!("`{expected}`")) }
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = self.text[self.at..].split([' ', '\n']).next().filter(|word| !word.is_empty());
        match found {
            Some(word) => problem(self.at, format!("expected {what}, found `{word}`")),
            None => problem(self.at, format!("expected {what} here")),
        }
    }

    #[inline]
    pub fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest.iter().position(|&byte| !accepts(byte)).unwrap_or(rest.len());
        &self.text[start..self.at]
    }

    /// A name without dots.
    #[inline]
    pub fn name(&mut self) -> &'a str {
        self.take_while(is_name_byte)
    }

    pub fn dotted_name(&mut self) -> &'a str {
        self.take_while(|byte| is_name_byte(byte) || byte == b'.')
    }

    #[inline]
    pub fn peek_name(mut self) -> &'a str {
        self.name()
    }

    #[inline]
    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let start = self.at;
        match self.take_while(|byte| byte.is_ascii_digit()) {
            "" => self.expected("a number"),
            digits => digits.parse().or_else(|_| problem(start, "this number is too large")),
        }
    }

    /// A decimal number, or a hexadecimal one after `0x`.
    pub fn unsigned<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let start = self.at;
        let radix = if self.eat("0x") { 16 } else { 10 };
        let value = u64::from_str_radix(self.take_while(|byte| byte.is_ascii_hexdigit()), radix).ok();
        value.and_then(|value| value.try_into().ok()).map_or_else(|| problem(start, "expected a number in range"), Ok)
    }

    /// Skips blanks and `/* */` comments within the line.
    #[inline]
    pub fn skip_space(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' => self.at += 1,
                b'/' if self.block_comment().is_some() => {}
                _ => return,
            }
        }
    }

    pub fn skip_blanks(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    pub fn block_comment(&mut self) -> Option<Range<usize>> {
        let start = self.at;
        let line = self.rest().strip_prefix(b"/*")?.split(|&byte| byte == b'\n').next()?;
        self.at += memmem::find(line, b"*/")? + 4;
        Some(start..self.at)
    }

    /// Whether only a `;` comment, if anything, is left on the line.
    #[inline]
    pub fn ends_line(&self) -> bool {
        matches!(self.peek(), b'\n' | b';')
    }

    /// The rest of the line, moving to the start of the next.
    #[inline]
    pub fn line(&mut self) -> &'a str {
        let start = self.at;
        let end = memchr(b'\n', self.rest()).map_or(self.text.len(), |length| start + length);
        self.at = self.text.len().min(end + 1);
        &self.text[start..end]
    }

    /// At a `"`: what stands between it and the next one.
    pub fn quoted(&mut self) -> Parsed<&'a str> {
        let start = self.at;
        self.at += 1;
        let inside = self.take_while(|byte| !matches!(byte, b'"' | b'\n'));
        if self.eat("\"") { Ok(inside) } else { problem(start, "this string is not closed") }
    }

    /// Moves to the first of `stops` outside strings and brackets, or to a comment or the end of the
    /// line, and returns what it passed without trailing space.
    pub fn balanced(&mut self, stops: &[u8]) -> Parsed<Range<usize>> {
        let (start, mut depth) = (self.at, 0usize);
        loop {
            match self.peek() {
                byte if is_name_byte(byte) => {}
                b'\n' | b';' => break,
                byte if depth == 0 && stops.contains(&byte) => break,
                b'/' if depth == 0 && self.peek_at(1) == b'*' => break,
                b'"' => {
                    self.quoted()?;
                    continue;
                }
                b'(' | b'<' | b'{' | b'[' => depth += 1,
                b'!' if self.peek_at(1) == b'{' => (depth, self.at) = (depth + 1, self.at + 1),
                b')' | b'>' | b'}' | b']' if depth == 0 => return problem(self.at, "this bracket closes nothing"),
                b')' | b'>' | b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
        if depth > 0 {
            return problem(start, "a bracket is not closed on this line");
        }
        Ok(start..start + self.text[start..self.at].trim_ascii_end().len())
    }

    /// At a `(`: what stands between it and its partner.
    pub fn parenthesised(&mut self) -> Parsed<Range<usize>> {
        self.expect("(")?;
        let inside = self.balanced(b")")?;
        if self.eat(")") { Ok(inside) } else { self.expected("`)`") }
    }
}
