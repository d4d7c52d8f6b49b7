//! LLVM's `-debug-only=regalloc` log as a timeline of LLVM's own decisions.
//!
//! An [`Index`] finds the functions of a log in one pass, and cuts out the lines that matter for one of them.
//! A [`FunctionLog`] divides those into stretches, one for each pass, and replays them through the recorder.

mod allocating;
mod coalescing;
mod code;
mod compare;
mod index;
mod replay;
mod rewriting;
mod spilling;
mod splitting;
mod stretch;
mod words;

use std::ops::Range;

pub use compare::{Comparison, Difference};
pub use index::{Index, is_log};
use replay::Replay;
use stretch::Stretch;

use crate::mir::{LoadOptions, ReadError};
use crate::passes::Pass;
use crate::timeline::{Plan, Recorder, State, Timeline};

/// What a log says about one function.
pub struct FunctionLog {
    name: String,
    text: String,
    options: LoadOptions,
    stretches: Vec<Stretch>,
    /// One more than the highest number of a virtual register.
    reg_count: u32,
    notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("nothing in this log tells its target; give one with `--triple`")]
    NoTarget,
    #[error(transparent)]
    Read(#[from] ReadError),
}

impl FunctionLog {
    /// Also returns the state that the log starts from.
    ///
    /// `text` is what [`Index::excerpt`] returns. Without a triple, the target is the one that knows the names in
    /// it and in `sample`, more of the same log.
    pub fn read(name: &str, text: String, sample: &str, options: &LoadOptions) -> Result<(Self, State), LogError> {
        let (mut options, mut notes) = (options.clone(), Vec::new());
        if options.triple.is_none() {
            let triple = words::likely_triple([&text, sample]).ok_or(LogError::NoTarget)?;
            notes.push(format!("a log names no target; its registers suggest {triple}, and `--triple` gives another"));
            options.triple = Some(triple);
        }
        let reg_count = words::virtual_regs(&text).map(|(reg, _)| reg.as_u32() + 1).max().unwrap_or(0);
        let mut log = Self { name: name.into(), stretches: stretch::divide(&text), text, options, reg_count, notes };
        let why_unknown = match log.stretches.first().and_then(|first| first.dump.clone()).map(|dump| log.load(dump)) {
            Some(Ok(start)) => return Ok((log, start)),
            Some(Err(error)) => format!("its dump cannot be read: {}", error.cause),
            None => "the log has no whole dump of it above its first decision".into(),
        };
        log.notes.push(format!("the function's code is unknown, as {why_unknown}"));
        let start = log.without_code()?;
        Ok((log, start))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// With the triple that was given or found.
    pub fn options(&self) -> &LoadOptions {
        &self.options
    }

    /// The passes that the log traces, as far as it names them.
    pub fn passes(&self) -> impl Iterator<Item = Pass> {
        self.stretches.iter().filter_map(|stretch| stretch.pass.clone())
    }

    /// What had to be assumed.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The cursor is left at the end.
    pub fn timeline(&self, start: State) -> Timeline {
        self.replay(start, 0..self.stretches.len())
    }

    /// `start` is the state at the first of the stretches.
    fn replay(&self, start: State, stretches: Range<usize>) -> Timeline {
        Recorder::record(start, &Plan::default(), |rec| {
            let mut loaded = self.stretches.get(stretches.start).and_then(|first| first.dump.clone());
            for stretch in &self.stretches[stretches] {
                if let Some(dump) =
                    stretch.dump.clone().filter(|dump| loaded.replace(dump.clone()).as_ref() != Some(dump))
                {
                    replay::take_dump(rec, self.load(dump));
                }
                Replay::run(rec, stretch.pass.clone(), &self.text[stretch.lines.clone()])?;
            }
            Ok(())
        })
    }
}
