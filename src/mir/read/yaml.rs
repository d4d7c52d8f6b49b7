//! The YAML around a function's code.
//!
//! A document is cut into its top-level entries by indentation alone. Only the entries that
//! regscope needs go through the YAML parser; the rest stay text.

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;

use saphyr_parser::{Event, Parser};

use super::cursor::Cursor;
use super::error::{Parsed, problem};

const MAX_DEPTH: usize = 32;

/// A top-level key with its value.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    file: &'a str,
    pub key: &'a str,
    pub indent: usize,
    /// Whole lines, without the comments and empty lines that follow.
    pub range: Range<usize>,
    /// Just after the colon.
    pub value_start: usize,
}

/// The entries of the document whose content lies in `range`.
pub(super) fn entries(file: &str, range: Range<usize>) -> impl Iterator<Item = Parsed<Entry<'_>>> {
    let mut cursor = Cursor::over(file, range);
    std::iter::from_fn(move || {
        let (start, indent) = next_content(&mut cursor)?;
        let key = cursor.take_while(|byte| !matches!(byte, b':' | b'\n')).trim_end().trim_matches(['\'', '"']);
        if !cursor.eat(":") || key.contains(' ') {
            cursor.at = cursor.text.len();
            return Some(problem(start + indent, "expected a key of a machine function, such as `name:` or `body:`"));
        }
        let value_start = cursor.at;
        cursor.line();
        let mut end = cursor.at;
        while let Some((_, depth)) = next_content(&mut cursor)
            && (depth > indent || !cursor.peek().is_ascii_alphabetic())
        {
            cursor.line();
            end = cursor.at;
        }
        cursor.at = end;
        Some(Ok(Entry { file, key, indent, range: start..end, value_start }))
    })
}

/// Moves to the first character of the next line that has content, and returns where that line starts
/// and how far it is indented.
fn next_content(cursor: &mut Cursor) -> Option<(usize, usize)> {
    while !cursor.is_done() && !cursor.sees("...") {
        let start = cursor.at;
        cursor.skip_blanks();
        if !matches!(cursor.peek(), b'\n' | b'#') {
            return Some((start, cursor.at - start));
        }
        cursor.line();
    }
    None
}

impl<'a> Entry<'a> {
    pub fn cursor(&self) -> Cursor<'a> {
        Cursor::over(self.file, self.value_start..self.range.end)
    }

    pub fn value(&self) -> Parsed<Node<'a>> {
        let mut cursor = self.cursor();
        cursor.skip_blanks();
        let (start, word) = (cursor.at, cursor.dotted_name());
        match (word, cursor.rest().trim_ascii_end()) {
            ("", b"[]") => Ok(Node { range: start..start + 2, value: Value::List(Vec::new()) }),
            (_, b"") => Ok(Node { range: start..cursor.at, value: Value::Scalar(word.into()) }),
            _ => self.parse(),
        }
    }

    fn parse(&self) -> Parsed<Node<'a>> {
        let (start, text) = (self.value_start, &self.file[self.value_start..self.range.end]);
        // The parser counts characters.
        let offsets: Vec<usize> =
            if text.is_ascii() { Vec::new() } else { text.char_indices().map(|(offset, _)| offset).collect() };
        let offset = |index: usize| {
            start + if offsets.is_empty() { index.min(text.len()) } else { *offsets.get(index).unwrap_or(&text.len()) }
        };
        let mut open: Vec<(usize, Vec<Node>)> = vec![(start, Vec::new())];
        for event in Parser::new_from_str(text) {
            let (event, span) = event.or_else(|error| {
                problem(offset(error.marker().index()), format!("`{}` is not valid YAML: {}", self.key, error.info()))
            })?;
            let mut range = offset(span.start.index())..offset(span.end.index());
            let value = match event {
                Event::Scalar(text, ..) => Value::Scalar(text),
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() > MAX_DEPTH => {
                    return problem(range.start, format!("YAML may nest at most {MAX_DEPTH} deep"));
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    open.push((range.start, Vec::new()));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let (start, items) = open.pop().expect("the parser pairs starts and ends");
                    range.start = start;
                    if event == Event::SequenceEnd { Value::List(items) } else { Value::Map(items) }
                }
                Event::Alias(_) => return problem(range.start, "MIR has no YAML aliases"),
                _ => continue,
            };
            open.last_mut().expect("the root stays open").1.push(Node { range, value });
        }
        let root = open.pop().and_then(|(_, mut roots)| roots.pop());
        Ok(root.unwrap_or(Node { range: start..start, value: Value::Scalar("".into()) }))
    }
}

pub(super) struct Node<'a> {
    pub range: Range<usize>,
    value: Value<'a>,
}

enum Value<'a> {
    Scalar(Cow<'a, str>),
    List(Vec<Node<'a>>),
    /// Keys and values by turns.
    Map(Vec<Node<'a>>),
}

impl<'a> Node<'a> {
    /// Empty for a list or a mapping.
    pub fn text(&self) -> &str {
        if let Value::Scalar(text) = &self.value { text } else { "" }
    }

    pub fn items(&self) -> Parsed<&[Node<'a>]> {
        match &self.value {
            Value::List(items) => Ok(items),
            Value::Scalar(text) if matches!(&**text, "" | "~" | "null") => Ok(&[]),
            _ => problem(self.range.start, "expected a list"),
        }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &Node<'a>)> {
        let nodes = if let Value::Map(nodes) = &self.value { &nodes[..] } else { &[] };
        nodes.as_chunks().0.iter().map(|[key, value]| (key.text(), value))
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.pairs().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn require(&self, key: &str) -> Parsed<&Node<'a>> {
        self.get(key).map_or_else(|| problem(self.range.start, format!("this entry has no `{key}`")), Ok)
    }

    pub fn text_of(&self, key: &str) -> &str {
        self.get(key).map_or("", Node::text)
    }

    pub fn number<T: FromStr>(&self) -> Parsed<T> {
        self.text().parse().or_else(|_| problem(self.range.start, "expected a number in range"))
    }

    pub fn number_or<T: FromStr>(&self, key: &str, default: T) -> Parsed<T> {
        self.get(key).map_or(Ok(default), Node::number)
    }

    pub fn flag(&self) -> Parsed<bool> {
        match self.text() {
            "true" | "True" | "TRUE" | "yes" | "on" => Ok(true),
            "false" | "False" | "FALSE" | "no" | "off" => Ok(false),
            _ => problem(self.range.start, "expected `true` or `false`"),
        }
    }

    pub fn flag_of(&self, key: &str) -> Parsed<bool> {
        self.get(key).map_or(Ok(false), Node::flag)
    }

    /// A scalar's text, or a list or mapping on one line.
    pub fn spelled(&self) -> String {
        if let Value::Scalar(text) = &self.value { text.to_string() } else { self.flow() }
    }

    /// The node as YAML on one line.
    pub fn flow(&self) -> String {
        match &self.value {
            Value::Scalar(text) => quote(text).into_owned(),
            Value::List(items) => format!("[ {} ]", items.iter().map(Node::flow).collect::<Vec<_>>().join(", ")),
            Value::Map(_) => format!("{{ {} }}", self.flow_pairs(&[])),
        }
    }

    pub fn flow_pairs(&self, except: &[&str]) -> String {
        let pairs = self.pairs().filter(|(key, _)| !except.contains(key));
        pairs.map(|(key, value)| format!("{}: {}", quote(key), value.flow())).collect::<Vec<_>>().join(", ")
    }
}

/// The text as a YAML scalar.
pub(super) fn quote(text: &str) -> Cow<'_, str> {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', "''")).into() }
}
