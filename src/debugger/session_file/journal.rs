//! What a session has done so far, and writing that to files.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::encode::Encoder;
use super::recipe::{branch_record, delegate_records};
use super::wire::{self, Record};
use crate::debugger::session::Opening;
use crate::debugger::{Result, Session, files};

/// Inputs and events are large, so they are turned into records only as they are written.
pub(super) enum Entry {
    Function(usize),
    Record(Record),
}

#[derive(Default)]
pub struct Journal {
    pub(super) entries: Vec<Entry>,
    /// For each branch of each function that the entries hold, its delegates as they have them.
    pub(super) delegates: Vec<Vec<Vec<wire::Delegate>>>,
    pub(super) breakpoints: Vec<wire::Breakpoint>,
    recording: Option<Recording>,
    /// The files that `save` has written, and may write again.
    saved: Vec<PathBuf>,
    /// Why the recording stopped, until someone has been told.
    trouble: Option<String>,
}

struct Recording {
    path: PathBuf,
    file: File,
    /// How many entries it holds.
    written: usize,
}

fn write_line(out: &mut impl Write, record: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, record)?;
    out.write_all(b"\n")
}

fn write_entries(out: &mut impl Write, entries: &[Entry], openings: &mut [Opening]) -> io::Result<()> {
    for entry in entries {
        match entry {
            Entry::Function(index) => {
                let source = &openings[*index].source;
                let function = &source.start().function;
                function
                    .target
                    .exported()
                    .into_iter()
                    .try_for_each(|target| write_line(out, &Record::Target(target)))?;
                write_line(out, &Record::Function { name: function.name.clone(), input: source.store() })?;
            }
            Entry::Record(record) => write_line(out, record)?,
        }
        if let Entry::Record(Record::Branch(wire::Branch { at, .. })) = entry {
            let timeline = &mut openings[at.function].branches[at.branch].timeline;
            Encoder::new(timeline).try_for_each(|event| write_line(out, &Record::Event(event)))?;
        }
    }
    out.flush()
}

impl Session {
    pub(super) fn position(&self) -> wire::Position {
        wire::Position { function: self.current, branch: self.branch_number(), event: self.cursor().0 }
    }

    pub(in crate::debugger) fn note_start(&mut self) {
        self.note(Record::Start(self.position()));
    }

    pub(in crate::debugger) fn note_command(&mut self, line: String, ok: bool, output: String, outside: bool) {
        self.note(Record::Command(wire::Command { line, ok, output, at: self.position(), outside }));
    }

    /// Notes whatever is new in the session, and then the record that accounts for it.
    fn note(&mut self, last: Record) {
        let journal = &mut self.journal;
        for (function, opening) in self.openings.iter().enumerate() {
            if function == journal.delegates.len() {
                journal.entries.push(Entry::Function(function));
                journal.delegates.push(Vec::new());
            }
            for (number, branch) in opening.branches.iter().enumerate() {
                let delegates = delegate_records(branch);
                match journal.delegates[function].get_mut(number) {
                    Some(noted) if *noted == delegates => {}
                    Some(noted) => {
                        noted.clone_from(&delegates);
                        journal.entries.push(Entry::Record(Record::Delegates { function, branch: number, delegates }));
                    }
                    None => {
                        journal.delegates[function].push(delegates);
                        journal.entries.push(Entry::Record(Record::Branch(branch_record(branch, function, number))));
                    }
                }
            }
        }
        let breakpoints: Vec<_> = self
            .breakpoints
            .iter()
            .map(|one| wire::Breakpoint { number: one.number, request: one.request.clone() })
            .collect();
        if breakpoints != journal.breakpoints {
            journal.breakpoints.clone_from(&breakpoints);
            journal.entries.push(Entry::Record(Record::Breakpoints(breakpoints)));
        }
        journal.entries.push(Entry::Record(last));

        let Some(Recording { path, file, written }) = &mut journal.recording else { return };
        let unwritten = &journal.entries[std::mem::replace(written, journal.entries.len())..];
        let outcome = write_entries(&mut BufWriter::new(file), unwritten, &mut self.openings);
        if let Err(cause) = outcome {
            journal.trouble = Some(format!(
                "recording has stopped: {}; `save` can still write it all",
                files::write_error(path, &cause)
            ));
            journal.recording = None;
        }
    }

    /// Why the recording has stopped, once.
    pub(crate) fn take_recording_trouble(&mut self) -> Option<String> {
        self.journal.trouble.take()
    }

    pub(crate) fn recording(&self) -> Option<&Path> {
        self.journal.recording.as_ref().map(|recording| recording.path.as_path())
    }

    /// Writes the session so far.
    pub fn save(&mut self, path: &Path) -> Result<()> {
        let is_among = |paths: &[PathBuf]| paths.iter().any(|other| files::is_same(other, path));
        let is_own = is_among(&self.journal.saved) && !is_among(&self.inputs);
        if !is_own {
            self.protect(path)?;
            // `regscope --record foo.mir` is an easy slip.
            if !files::is_standard(path) && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
                return Err(format!("{} exists; a session goes into a new file", path.display()).into());
            }
        }
        self.progress(&format!("writing {}", path.display()));
        files::replace(path, |out| {
            write_line(
                out,
                &wire::Header { regscope_session: wire::FORMAT, regscope: env!("CARGO_PKG_VERSION").into() },
            )?;
            write_entries(out, &self.journal.entries, &mut self.openings)
        })?;
        self.journal.saved.push(path.into());
        Ok(())
    }

    /// Writes the session so far, and from now on appends each command as it ends.
    pub fn record(&mut self, path: &Path) -> Result<()> {
        if files::is_standard(path) {
            return Err("a recording needs a file; `save -` writes to standard output".into());
        }
        self.save(path)?;
        self.journal.saved.retain(|saved| !files::is_same(saved, path));
        let file = File::options().append(true).open(path).map_err(|cause| files::write_error(path, &cause))?;
        self.journal.recording = Some(Recording { path: path.into(), file, written: self.journal.entries.len() });
        Ok(())
    }

    pub(crate) fn stop_recording(&mut self) {
        self.journal.recording = None;
    }

    /// Each command so far with its output, those of an opened session file included.
    pub(crate) fn transcript(&self) -> impl Iterator<Item = (&str, &str)> {
        self.journal.entries.iter().filter_map(|entry| match entry {
            Entry::Record(Record::Command(command)) => Some((command.line.as_str(), command.output.as_str())),
            _ => None,
        })
    }
}
