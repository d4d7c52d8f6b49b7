//! The tools that go through every function of a file, on all cores.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::Args;
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::{TargetArguments, print, tell};
use crate::analysis::print_intervals;
use crate::check::invalidity;
use crate::debugger::explain::report::{FunctionReport, Report};
use crate::debugger::input::{self, OpenOptions, Peeked, record, run_line_passes};
use crate::debugger::text::{counted, find_function, harmless, json_line};
use crate::debugger::{CommandError, Result, files};
use crate::llvm::debug_info;
use crate::mir::{Function, Module};
use crate::passes::{self, Pass};
use crate::timeline::Timeline;

/// How many functions' errors are shown.
const SHOWN_ERRORS: usize = 10;

/// Files with fewer functions are done before a progress bar could be read.
const MANY_FUNCTIONS: usize = 200;

#[derive(Args)]
pub(super) struct Selection {
    /// Only this function, by its symbol or its demangled name
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    #[command(flatten)]
    pub target: TargetArguments,
}

impl Selection {
    /// The module is never freed, since the program ends with it.
    pub fn read(&self, file: &std::path::Path) -> Result<ManuallyDrop<Module>> {
        let module = files::read_module(file, &self.target.options())?;
        Ok(ManuallyDrop::new(module))
    }

    /// Does `work` on each chosen function, and gives the results in the file's order.
    pub fn map<T: Send>(&self, module: &Module, work: impl Fn(Function) -> Result<T> + Sync) -> Result<Vec<T>> {
        let names: Vec<&str> = (0..module.len()).map(|index| module.name(index)).collect();
        let mut chosen = match &self.function {
            Some(name) => vec![find_function(&names, name)?],
            None => (0..module.len()).collect(),
        };
        // The largest go first, so that no core is left alone with one at the end.
        chosen.sort_by_key(|&index| Reverse(module.source(index).len()));
        let bar =
            if chosen.len() < MANY_FUNCTIONS { ProgressBar::hidden() } else { ProgressBar::new(chosen.len() as u64) };
        let one = |index| (index, module.function(index).map_err(CommandError::from).and_then(&work));
        let mut results: Vec<_> = chosen.into_iter().par_bridge().map(one).inspect(|_| bar.inc(1)).collect();
        bar.finish_and_clear();
        results.sort_by_key(|&(index, _)| index);
        gather(results.into_iter().map(|(_, result)| result))
    }
}

/// All the values or, if there are errors, the first few of them as one.
fn gather<T>(results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut errors = Vec::new();
    let values = results.filter_map(|result| result.map_err(|error| errors.push(error)).ok()).collect();
    let mut message = errors.iter().take(SHOWN_ERRORS).map(ToString::to_string).collect::<Vec<_>>().join("\nerror: ");
    if errors.len() > SHOWN_ERRORS {
        message += &format!("\nand errors in {} more functions", errors.len() - SHOWN_ERRORS);
    }
    match errors.iter().any(|error| matches!(error, CommandError::Bad(_))) {
        _ if errors.is_empty() => Ok(values),
        true => Err(CommandError::Bad(message)),
        false => Err(CommandError::Failed(message)),
    }
}

#[derive(Args)]
pub(super) struct PassArguments {
    /// The passes by llc's names, with commas between them, or `none`
    #[arg(long, value_name = "LIST")]
    passes: Option<String>,
}

impl PassArguments {
    pub fn given(&self) -> Result<Option<Vec<Pass>>> {
        Ok(self.passes.as_deref().map(passes::parse_passes).transpose()?)
    }

    /// The user's passes, else the `RUN:` line's. With neither, each function gets what it needs.
    pub fn for_module(&self, module: &Module) -> Result<Option<Vec<Pass>>> {
        Ok(self.given()?.or_else(|| {
            let (passes, note) = run_line_passes(module);
            note.inspect(|note| tell("note", note));
            passes
        }))
    }
}

/// Runs the passes to their end, which must not be a failure.
fn allocate(function: Function, chosen: Option<&[Pass]>) -> Result<Timeline> {
    let timeline = record(function, chosen);
    let state = timeline.state();
    match timeline.failure() {
        Some(failure) => Err(CommandError::Failed(format!("{}: {}", state.function.name, failure.headline(state)))),
        None => Ok(timeline),
    }
}

#[derive(Args)]
pub(super) struct Run {
    /// A MIR file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    passes: PassArguments,
    /// Where the MIR goes
    #[arg(short, long, default_value = "-", value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

impl Run {
    pub fn run(self) -> Result<()> {
        files::protect(&self.output, &[&self.file])?;
        let module = self.selection.read(&self.file)?;
        let passes = self.passes.for_module(&module)?;
        if module.is_dump() {
            tell("note", "a dump lacks the IR, so llc cannot read the result if its code refers to any");
        }
        let printed = ManuallyDrop::new(self.selection.map(&module, |function| {
            let mut text = String::with_capacity(96 * function.instrs.len() + 4096);
            let fault = if passes.as_ref().is_some_and(Vec::is_empty) {
                // Passes would refuse it; without them it is printed, but not as if it were sound.
                function.print(&mut text);
                invalidity(&function).map(|fault| format!("{}: {fault}", function.name))
            } else {
                allocate(function, passes.as_deref())?.state().function.print_like_llc(&mut text);
                None
            };
            // All the texts are held until the end, so none keeps its spare room.
            Ok((Box::<str>::from(text.as_str()), fault))
        })?);
        printed.iter().filter_map(|(_, fault)| fault.as_ref()).take(SHOWN_ERRORS).for_each(|fault| tell("note", fault));
        files::replace(&self.output, |out| module.write(out, printed.iter().map(|(text, _)| text)))
    }
}

#[derive(Args)]
pub(super) struct Intervals {
    /// A MIR file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

impl Intervals {
    pub fn run(self) -> Result<()> {
        let module = self.selection.read(&self.file)?;
        let printed = self.selection.map(&module, |function| {
            if let Some(obstacle) = function.obstacle() {
                return Err(format!("{}: {obstacle}", function.name).into());
            }
            let mut text = String::new();
            print_intervals(&function, &mut text);
            Ok(text)
        })?;
        files::replace("-".as_ref(), |out| printed.iter().try_for_each(|text| out.write_all(harmless(text).as_bytes())))
    }
}

#[derive(Args)]
pub(super) struct Ranking {
    /// MIR or LLVM IR, or - for standard input. Without it, a compiler's command follows `--`
    #[arg(required_unless_present = "llc_flags")]
    file: Option<PathBuf>,
    /// Show only the costliest N functions
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Print one JSON object a function
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    passes: PassArguments,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    llc: super::LlcArguments,
}

impl Ranking {
    pub fn run(self) -> Result<()> {
        let options =
            self.llc.added_to(OpenOptions { target: self.selection.target.options(), ..OpenOptions::default() });
        let input = ManuallyDrop::new(match &self.file {
            Some(file) => input::open(Peeked::at(file)?.fitting(&options)?, &options)?,
            None => input::capture(&options.llc_flags.iter().map(OsString::from).collect::<Vec<_>>(), &options)?,
        });
        let (names, modules) = (input.functions(), input.modules()?);
        if modules.is_empty() {
            return Err("a report needs MIR or IR; open this file, and ask `spills` in a function".into());
        }
        let function = self.selection.function.as_ref().map(|name| find_function(names, name)).transpose()?;
        let selection = Selection { function: function.map(|index| names[index].clone()), ..self.selection };
        let mut reports = Vec::new();
        for module in modules.iter().filter(|module| function.is_none_or(|it| module.find(&names[it]).is_some())) {
            let passes = self.passes.for_module(module)?;
            reports.extend(selection.map(module, |function| {
                let variables = debug_info::variables(module, &function);
                Ok(FunctionReport::of(&record(function, passes.as_deref()), &variables))
            })?);
        }
        let mut report = Report::ranked(reports);
        let failures = report.0.iter().filter(|function| function.failure.is_some()).count();
        report.0.truncate(self.top.unwrap_or(usize::MAX));
        let text =
            if self.json { report.0.iter().map(json_line).collect::<Vec<_>>().join("\n") } else { report.to_string() };
        print(text.trim_end())?;
        if failures == 0 {
            Ok(())
        } else {
            Err(CommandError::Failed(format!("the passes failed on {}", counted(failures, "function"))))
        }
    }
}
