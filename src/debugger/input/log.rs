//! LLVM's `-debug-only=regalloc` log as a session's input.

use std::fs::File;
use std::io::{self, Cursor};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Input, Peeked, Source, Stored};
use crate::debugger::{CommandError, Output, Result};
use crate::llvm::log::{FunctionLog, Index};
use crate::mir::{LoadOptions, Module};
use crate::passes::Pass;
use crate::timeline::{Plan, State, Timeline};

pub(super) const KIND: &str = "log";

pub(super) struct LogFile {
    name: String,
    content: Content,
    index: Index,
    /// The start of the log, which tells the target of a function that is too small to.
    sample: String,
    options: LoadOptions,
}

/// A large log stays on disk, and is read again for each function.
enum Content {
    Held(Vec<u8>),
    OnDisk(File),
}

impl LogFile {
    pub(super) fn open(Peeked { path, name, head, is_whole }: Peeked, options: &LoadOptions) -> Result<Self> {
        let sample = String::from_utf8_lossy(&head[..head.len().min(super::HEAD_SIZE as usize)]).into_owned();
        let read = || -> io::Result<_> {
            if is_whole {
                return Ok((Index::of(head.as_slice())?, Content::Held(head)));
            }
            let file = File::open(path)?;
            Ok((Index::of(&file)?, Content::OnDisk(file)))
        };
        let (index, content) = read().map_err(|cause| unreadable(&name, &cause))?;
        Ok(Self { name, content, index, sample, options: options.clone() })
    }
}

fn unreadable(name: &str, cause: &io::Error) -> CommandError {
    CommandError::bad(format!("cannot read {name}: {cause}"))
}

impl Input for LogFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn functions(&self) -> &[String] {
        self.index.names()
    }

    fn source(&self, function: usize) -> Result<Rc<dyn Source>> {
        let text = match &self.content {
            Content::Held(bytes) => self.index.excerpt(Cursor::new(bytes), function),
            Content::OnDisk(file) => self.index.excerpt(file, function),
        };
        source(
            &self.functions()[function],
            text.map_err(|cause| unreadable(&self.name, &cause))?,
            &self.sample,
            &self.options,
        )
    }
}

#[derive(Serialize, Deserialize)]
struct StoredLog {
    triple: Option<String>,
    cpu: Option<String>,
    features: Option<String>,
    name: String,
    text: String,
}

struct LoggedFunction {
    log: FunctionLog,
    start: State,
}

impl Source for LoggedFunction {
    fn start(&self) -> &State {
        &self.start
    }

    fn default_passes(&self) -> Vec<Pass> {
        self.log.passes().collect()
    }

    fn record(&self, _: &[Pass], _: &Plan) -> Timeline {
        self.log.timeline(self.start.clone())
    }

    fn why_fixed(&self) -> Option<&str> {
        Some("this timeline is LLVM's own log")
    }

    fn notes(&self) -> Vec<String> {
        self.log.notes().to_vec()
    }

    fn module(&self) -> Option<&Module> {
        None
    }

    fn diff_llc(&self, timeline: &mut Timeline) -> Result<Output> {
        Ok(Output::new(self.log.compare(timeline)))
    }

    fn store(&self) -> Stored {
        let LoadOptions { triple, cpu, features } = self.log.options().clone();
        Stored::new(
            KIND,
            StoredLog { triple, cpu, features, name: self.log.name().into(), text: self.log.text().into() },
        )
    }
}

pub(super) fn restore(stored: &Stored) -> Result<Rc<dyn Source>> {
    let StoredLog { triple, cpu, features, name, text } = stored.read()?;
    source(&name, text, "", &LoadOptions { triple, cpu, features })
}

fn source(name: &str, text: String, sample: &str, options: &LoadOptions) -> Result<Rc<dyn Source>> {
    let (log, start) = FunctionLog::read(name, text, sample, options).map_err(CommandError::bad)?;
    Ok(Rc::new(LoggedFunction { log, start }))
}
