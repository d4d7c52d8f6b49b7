//! What a session can open. An [`Input`] is a file of functions, and a [`Source`] is one of them, ready to run.

mod capture;
mod log;
mod mir;
mod source_code;

use std::any::Any;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use capture::capture;
pub use mir::{MirFile, record, run_line_passes};
use serde::{Deserialize, Serialize};

use super::session_file::is_session;
use super::{Output, Result, files};
use crate::mir::{LoadOptions, Module};
use crate::passes::{self, Pass};
use crate::timeline::{EventId, Plan, State, Timeline};

/// How much of a file is looked at to tell what it is.
const HEAD_SIZE: u64 = 1 << 16;

/// The command line's options for opening a file. For other passes, run the command `passes`.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// What overrides the file's own word on its target.
    pub target: LoadOptions,
    /// In place of each function's default ones.
    #[doc(hidden)]
    pub passes: Option<Vec<Pass>>,
    /// The function to open first.
    pub function: Option<String>,
    /// The llc to run on IR.
    pub llc: Option<PathBuf>,
    /// Further flags for it.
    pub llc_flags: Vec<String>,
}

pub trait Input {
    /// What messages call it.
    fn name(&self) -> &str;

    /// The functions' symbols.
    fn functions(&self) -> &[String];

    /// The function to open if the user names none.
    fn first_function(&self) -> usize {
        0
    }

    /// Does whatever reading, or running of programs, one function needs.
    fn source(&self, function: usize) -> Result<Rc<dyn Source>>;

    /// All the functions as MIR, in a module for each codegen unit. Some inputs have none.
    fn modules(&self) -> Result<&[Module]> {
        Ok(&[])
    }

    /// The one module that holds all the functions by the same indexes, if there is one.
    fn module(&self) -> Option<&Module> {
        let [module] = self.modules().ok()? else { return None };
        (0..module.len()).map(|index| module.name(index)).eq(self.functions()).then_some(module)
    }
}

/// Nothing here reads a file or starts a program, so that a stored source can be replayed.
pub trait Source: Any {
    /// The state at event 0.
    fn start(&self) -> &State;

    fn default_passes(&self) -> Vec<Pass> {
        passes::default_passes(&self.start().function)
    }

    /// The cursor may be left anywhere.
    fn record(&self, passes: &[Pass], plan: &Plan) -> Timeline {
        crate::check::run_if_valid(self.start().function.clone(), passes, plan)
    }

    /// Why other passes or a plan would change nothing, if the timeline is not regscope's own.
    fn why_fixed(&self) -> Option<&str> {
        None
    }

    /// Where the cursor starts.
    fn first_event(&self, _timeline: &Timeline) -> EventId {
        EventId(0)
    }

    /// What the user should know on opening it, such as what was assumed.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// The MIR file that the function belongs to, for its IR module and metadata.
    fn module(&self) -> Option<&Module>;

    /// How a timeline stands to the compiler's real result, if that is known. The cursor is at the end, and may be moved.
    fn agreement(&self, _timeline: &mut Timeline) -> Option<Agreement> {
        None
    }

    /// Serves `diff llc`, under the same terms.
    fn diff_llc(&self, _timeline: &mut Timeline) -> Result<Output> {
        Err("llc's own result is not at hand; open the IR, or use `regscope capture`".into())
    }

    /// All that `restore` needs to make this source again on another machine.
    fn store(&self) -> Stored;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agreement {
    pub is_same: bool,
    /// A few words for the title line, such as "same as llc".
    pub summary: String,
}

/// A source as a session file holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stored {
    pub kind: String,
    pub data: serde_json::Value,
}

impl Stored {
    pub fn new(kind: &str, data: impl Serialize) -> Self {
        Self { kind: kind.into(), data: serde_json::to_value(data).expect("stored sources have only strings as keys") }
    }

    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.data).map_err(|cause| format!("the stored input is damaged: {cause}").into())
    }
}

pub(super) fn restore(stored: &Stored) -> Result<Rc<dyn Source>> {
    match stored.kind.as_str() {
        capture::KIND => capture::restore(stored),
        log::KIND => log::restore(stored),
        mir::KIND => mir::restore(stored),
        other => Err(format!("an input of the kind `{other}` needs a later regscope").into()),
    }
}

/// A file whose beginning has been read.
pub struct Peeked<'a> {
    pub path: &'a Path,
    pub name: String,
    pub head: Vec<u8>,
    /// The head is all of it. That is always so for a pipe, which cannot be read twice.
    pub is_whole: bool,
}

impl<'a> Peeked<'a> {
    pub fn at(path: &'a Path) -> Result<Self> {
        let mut head = Vec::new();
        let is_large =
            !files::is_standard(path) && path.metadata().is_ok_and(|file| file.is_file() && file.len() > HEAD_SIZE);
        let has_head =
            is_large && File::open(path).and_then(|file| file.take(HEAD_SIZE).read_to_end(&mut head)).is_ok();
        let head = if has_head { head } else { files::read(path)? };
        Ok(Self { path, name: files::name_of(path), head, is_whole: !has_head })
    }

    /// Refuses options that would be ignored for this sort of file.
    pub fn fitting(self, options: &OpenOptions) -> Result<Self> {
        let name = &self.name;
        if !options.llc_flags.is_empty() && !crate::llvm::is_ir(&self.head) {
            return Err(format!("flags after `--` go to llc, and {name} is not IR; try --cpu or --features").into());
        }
        if is_session(&self.head) && (options.passes.is_some() || options.target != LoadOptions::default()) {
            return Err(format!("{name} is a session, which keeps its own target and passes").into());
        }
        Ok(self)
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        if self.is_whole { Ok(self.head) } else { files::read(self.path) }
    }

    pub fn into_text(self) -> Result<String> {
        files::decode(&self.name.clone(), self.into_bytes()?)
    }
}

/// Opens anything but a session file.
pub fn open(file: Peeked, options: &OpenOptions) -> Result<Rc<dyn Input>> {
    if crate::llvm::is_ir(&file.head) {
        return capture::open_ir(file, options);
    }
    if crate::llvm::log::is_log(&file.head) {
        return Ok(Rc::new(log::LogFile::open(file, &options.target)?));
    }
    let path = file.path;
    Ok(Rc::new(MirFile::new(files::parse_module(path, file.into_text()?, &options.target)?)))
}
