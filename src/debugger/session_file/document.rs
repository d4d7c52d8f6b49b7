//! The lines of a session file, read into records.

use std::rc::Rc;

use rayon::prelude::*;

use super::wire::{self, Record};
use crate::debugger::input::{self, Input, Source};
use crate::debugger::{CommandError, Result};
use crate::target;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.trim_prefix(BYTE_ORDER_MARK)
}

/// No other input starts with a brace.
pub fn is_session(head: &[u8]) -> bool {
    without_mark(head).trim_ascii_start().starts_with(b"{") || crate::debugger::files::has_session_mark(head)
}

pub struct Item {
    pub line: usize,
    pub record: Record,
    /// A branch's events, with their lines.
    pub events: Vec<wire::Event>,
    pub event_lines: Vec<usize>,
}

pub struct Document {
    pub name: String,
    pub items: Vec<Item>,
    /// Says where the file was cut off, if it was.
    pub cut: Option<String>,
    pub functions: Rc<StoredFunctions>,
}

/// The functions that a session file holds, as an input.
pub struct StoredFunctions {
    name: String,
    names: Vec<String>,
    sources: Vec<Rc<dyn Source>>,
}

impl Input for StoredFunctions {
    fn name(&self) -> &str {
        &self.name
    }

    fn functions(&self) -> &[String] {
        &self.names
    }

    fn source(&self, function: usize) -> Result<Rc<dyn Source>> {
        self.sources.get(function).cloned().ok_or_else(|| format!("there is no function {function}").into())
    }
}

pub fn damaged(name: &str, line: usize, cause: impl std::fmt::Display) -> CommandError {
    format!("{name}:{line}: the session is damaged: {cause}").into()
}

/// What is wrong with a line, without the parser's own line number, which is always 1.
fn cause_of(error: &serde_json::Error) -> String {
    let text = error.to_string();
    format!("{}, at column {}", text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause), error.column())
}

impl Document {
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        let bytes = without_mark(bytes);
        let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
        let lines: Vec<(usize, &[u8])> = (1..)
            .zip(bytes.split(|&byte| byte == line_end))
            .filter(|(_, line)| !line.trim_ascii().is_empty())
            .collect();
        let header = lines.first().and_then(|(_, line)| serde_json::from_slice::<wire::Header>(line).ok());
        let header =
            header.ok_or_else(|| format!("{name} is not a session: its first line is not a session's header"))?;
        if header.regscope_session > wire::FORMAT {
            return Err(
                format!("{name} has session format {}, which needs a later regscope", header.regscope_session).into()
            );
        }

        let records: Vec<serde_json::Result<Record>> =
            lines[1..].par_iter().map(|(_, line)| serde_json::from_slice(line)).collect();
        let last_line = lines[lines.len() - 1].0;
        let (mut items, mut is_cut) = (Vec::<Item>::new(), false);
        for (&(line, _), record) in lines[1..].iter().zip(records) {
            let awaiting = items.last_mut().filter(|item| item.lacks_events());
            match (record, awaiting) {
                (Err(error), _) if line == last_line && (error.is_eof() || !bytes.ends_with(&[line_end])) => {
                    is_cut = true
                }
                (Err(error), _) => return Err(damaged(name, line, cause_of(&error))),
                (Ok(Record::Event(event)), Some(branch)) => {
                    branch.events.push(event);
                    branch.event_lines.push(line);
                }
                (Ok(Record::Event(_)), None) => return Err(damaged(name, line, "this event belongs to no branch")),
                (Ok(_), Some(_)) => return Err(damaged(name, line, "events of the branch before are missing")),
                (Ok(record), None) => items.push(Item { line, record, events: Vec::new(), event_lines: Vec::new() }),
            }
        }
        let whole = last_line - usize::from(is_cut);
        is_cut |= !items.last().is_some_and(|item| matches!(item.record, Record::Command(_) | Record::Start(_)));
        // A function is of no use without the first event of its first branch.
        while items
            .pop_if(|item| item.events.is_empty() && matches!(item.record, Record::Branch(_) | Record::Function { .. }))
            .is_some()
        {}
        if items.is_empty() {
            return Err(format!("{name} was cut off before its first event").into());
        }
        let cut =
            is_cut.then(|| format!("{name} was cut off; it is open up to its last whole record, on line {whole}"));
        Ok(Self { name: name.into(), functions: Rc::new(stored_functions(name, &items)?), items, cut })
    }
}

impl Item {
    fn lacks_events(&self) -> bool {
        matches!(&self.record, Record::Branch(branch) if self.events.len() < branch.events)
    }
}

fn stored_functions(name: &str, items: &[Item]) -> Result<StoredFunctions> {
    let mut functions = StoredFunctions { name: name.into(), names: Vec::new(), sources: Vec::new() };
    for Item { line, record, .. } in items {
        match record {
            Record::Target(exported) => drop(target::register(exported).map_err(|cause| damaged(name, *line, cause))?),
            Record::Function { input, .. } => {
                let source = input::restore(input).map_err(|cause| cause.within(&format!("{name}:{line}")))?;
                functions.names.push(source.start().function.name.clone());
                functions.sources.push(source);
            }
            _ => {}
        }
    }
    Ok(functions)
}
