//! The little that allocation needs from a file's IR module, found without parsing it.

use std::ops::Range;
use std::sync::OnceLock;

use memchr::{memmem, memrchr};
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, is_name_byte};
use crate::target::FunctionFacts;

/// The words that may stand between `define` and the calling convention.
const LINKAGE_WORDS: &str = "private internal available_externally linkonce weak common appending extern_weak \
    linkonce_odr weak_odr external dso_preemptable dso_local default hidden protected dllimport dllexport";

/// Where the module lies in the file. Every method takes that file's text.
#[derive(Debug, Default)]
pub(super) struct Ir {
    pub range: Range<usize>,
    index: OnceLock<Index>,
    metadata: OnceLock<FxHashMap<u32, usize>>,
}

#[derive(Debug)]
struct Index {
    /// Where each `define` starts.
    definitions: FxHashMap<String, usize>,
    /// Where each `attributes #N` starts.
    groups: FxHashMap<u32, usize>,
    abi_flag: Option<usize>,
}

impl Ir {
    pub fn at(range: Range<usize>) -> Self {
        Self { range, ..Self::default() }
    }

    fn cursor<'a>(&self, file: &'a str, at: usize) -> Cursor<'a> {
        Cursor::over(file, at..self.range.end)
    }

    /// Where lines start with `prefix`, indentation aside.
    fn lines_with<'a>(&'a self, file: &'a str, prefix: &'a str) -> impl Iterator<Item = usize> {
        let text = &file.as_bytes()[self.range.clone()];
        let starts_line =
            |&at: &usize| text[..at].iter().rfind(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(|&b| b == b'\n');
        memmem::find_iter(text, prefix).filter(starts_line).map(|at| self.range.start + at)
    }

    /// What `target triple` or `target datalayout` is set to.
    pub fn setting<'a>(&self, file: &'a str, name: &str) -> Option<&'a str> {
        let at = self.lines_with(file, name).next()?;
        self.cursor(file, at).line().split('"').nth(1).filter(|value| !value.is_empty())
    }

    fn index(&self, file: &str) -> &Index {
        self.index.get_or_init(|| {
            let name = |at| global_name(&mut self.cursor(file, at)).map(|name| (name, at));
            let number = |at: usize| Some((self.cursor(file, at + "attributes #".len()).number().ok()?, at));
            Index {
                definitions: self.lines_with(file, "define ").filter_map(name).collect(),
                groups: self.lines_with(file, "attributes #").filter_map(number).collect(),
                abi_flag: memmem::find(&file.as_bytes()[self.range.clone()], b"!\"target-abi\"")
                    .map(|at| self.range.start + at),
            }
        })
    }

    /// The function's definition, from `define` to its closing brace.
    pub fn definition<'a>(&self, file: &'a str, name: &str) -> Option<&'a str> {
        let start = *self.index(file).definitions.get(name)?;
        let mut cursor = self.cursor(file, start);
        let mut line = cursor.line().trim_end();
        if !line.ends_with('}') {
            while !cursor.is_done() && !line.starts_with('}') {
                line = cursor.line().trim_start();
            }
        }
        Some(file[start..cursor.at].trim_end())
    }

    pub fn attribute_group<'a>(&self, file: &'a str, number: u32) -> Option<&'a str> {
        Some(self.cursor(file, *self.index(file).groups.get(&number)?).line())
    }

    /// The line of the module flag that names the ABI.
    pub fn abi_flag<'a>(&self, file: &'a str) -> Option<&'a str> {
        let at = self.index(file).abi_flag?;
        Some(self.cursor(file, memrchr(b'\n', &file.as_bytes()[..at])? + 1).line().trim_start())
    }

    /// What follows `!number = `.
    pub fn metadata<'a>(&self, file: &'a str, number: u32) -> Option<&'a str> {
        let nodes = self.metadata.get_or_init(|| {
            let node = |at: usize| {
                let mut cursor = self.cursor(file, at + 1);
                let number = cursor.number().ok()?;
                cursor.expect("=").ok().map(|()| (number, cursor.at))
            };
            self.lines_with(file, "!").filter_map(node).collect()
        });
        Some(self.cursor(file, *nodes.get(&number)?).line())
    }

    /// Adds the function's calling convention and attributes to `facts`.
    pub fn describe(&self, file: &str, name: &str, facts: &mut FunctionFacts) {
        if let Some(abi) = self.abi_flag(file).and_then(|flag| flag.split('"').nth(3)) {
            facts.abi = abi.into();
        }
        let Some(&start) = self.index(file).definitions.get(name) else { return };
        let mut cursor = self.cursor(file, start);
        facts.calling_convention = calling_convention(cursor.take_while(|byte| byte != b'@'));
        global_name(&mut cursor);
        let parameters = parenthesised(&mut cursor);
        facts.is_variadic = parameters.trim_end().ends_with("...");
        if parameters.split([' ', ',']).any(|word| word == "swifterror") {
            facts.attributes.push(("swifterror".into(), String::new()));
        }
        for number in read_attributes(cursor, &mut facts.attributes) {
            if let Some((_, group)) = self.attribute_group(file, number).and_then(|line| line.split_once('{')) {
                read_attributes(Cursor { text: group, at: 0 }, &mut facts.attributes);
            }
        }
    }
}

/// The name in a line of IR that defines a function.
pub fn defined_name(line: &str) -> Option<String> {
    global_name(&mut Cursor { text: line, at: 0 })
}

/// The name after the next `@` on the line, with its escapes undone.
fn global_name(cursor: &mut Cursor) -> Option<String> {
    cursor.take_while(|byte| !matches!(byte, b'@' | b'\n'));
    if !cursor.eat("@") {
        return None;
    }
    if cursor.peek() != b'"' {
        return Some(cursor.dotted_name().into());
    }
    let mut rest = cursor.quoted().ok()?.as_bytes();
    let mut name = Vec::new();
    while let [first, tail @ ..] = rest {
        let code = tail.get(..2).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        let (byte, length) = match (first, code) {
            (b'\\', Some(code)) => (code, 3),
            (b'\\', None) if tail.starts_with(b"\\") => (b'\\', 2),
            _ => (*first, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
    Some(String::from_utf8_lossy_owned(name))
}

/// From the words between `define` and the function's name, of which the last is a type.
fn calling_convention(words: &str) -> String {
    let mut words = words.split_whitespace().skip(1).skip_while(|word| LINKAGE_WORDS.split(' ').any(|w| w == *word));
    match (words.next(), words.next()) {
        (Some("cc"), Some(number)) => format!("cc {number}"),
        (Some("ccc"), _) => String::new(),
        (Some(word), Some(_)) if word.starts_with("cc") => format!("cc {}", &word[2..]),
        (Some(word), Some(_)) if word.ends_with("cc") || (word.contains('_') && !word.contains("or_null")) => {
            word.into()
        }
        _ => String::new(),
    }
}

/// Unlike [`Cursor::parenthesised`], this may span lines.
fn parenthesised<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    cursor.skip_blanks();
    if !cursor.eat("(") {
        return "";
    }
    let (start, mut depth) = (cursor.at, 1);
    let length = cursor.rest().iter().position(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    cursor.at += length.map_or(0, |length| length + 1);
    &cursor.text[start..start + length.unwrap_or(0)]
}

/// Reads attributes up to a brace, and returns the numbers of the groups among them.
fn read_attributes(mut cursor: Cursor, attributes: &mut Vec<(String, String)>) -> Vec<u32> {
    fn word<'a>(cursor: &mut Cursor<'a>) -> &'a str {
        if cursor.peek() == b'"' { cursor.quoted().unwrap_or_default() } else { cursor.name() }
    }
    let mut groups = Vec::new();
    while !cursor.is_done() && !matches!(cursor.peek(), b'{' | b'}' | b'!') {
        if cursor.eat("#") {
            groups.extend(cursor.number::<u32>().ok());
        } else if cursor.eat("@") {
            word(&mut cursor);
        } else if cursor.peek() == b'"' || is_name_byte(cursor.peek()) {
            let key = word(&mut cursor);
            let value = if cursor.eat("=") { word(&mut cursor) } else { parenthesised(&mut cursor) };
            attributes.push((key.into(), value.into()));
        } else {
            cursor.at += 1;
        }
    }
    groups
}
