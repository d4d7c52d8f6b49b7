//! A real compile as a session's input: an IR file, or the user's own compiler command.

use std::ffi::OsString;
use std::rc::Rc;

use rayon::prelude::*;

use super::{Agreement, Input, OpenOptions, Peeked, Source, Stored, record};
use crate::debugger::explain::report::{FunctionReport, Report};
use crate::debugger::{CommandError, Output, Result};
use crate::llvm::{Captured, Compile, CompileError, CompilerCommand, RealCompile};
use crate::mir::{LoadOptions, Module};
use crate::passes::Pass;
use crate::timeline::{EventId, Plan, State, Timeline};

pub(super) const KIND: &str = "compile";

struct CompileInput {
    name: String,
    compile: Compile,
}

/// Runs a clang, rustc or llc command, with all that it writes sent to a temporary folder.
pub fn capture(words: &[OsString], options: &OpenOptions) -> Result<Rc<dyn Input>> {
    if options.target != LoadOptions::default() {
        return Err(
            "the compiler chooses the target; give it its own flags in place of --triple, --cpu and --features".into(),
        );
    }
    let command = CompilerCommand::new(words)?;
    let name = format!("what {} compiled", command.name());
    Ok(Rc::new(CompileInput { name, compile: Compile::of_command(command)? }))
}

pub(super) fn open_ir(file: Peeked, options: &OpenOptions) -> Result<Rc<dyn Input>> {
    let target = &options.target;
    let chosen = [("-mtriple", &target.triple), ("-mcpu", &target.cpu), ("-mattr", &target.features)];
    let chosen = chosen.into_iter().filter_map(|(flag, value)| Some(format!("{flag}={}", value.as_ref()?)));
    let flags: Vec<String> = chosen.chain(options.llc_flags.iter().cloned()).collect();
    let name = file.name.clone();
    let compile = Compile::of_ir(&name, file.into_bytes()?, options.llc.as_deref(), &flags)?;
    Ok(Rc::new(CompileInput { name, compile }))
}

pub(super) fn restore(stored: &Stored) -> Result<Rc<dyn Source>> {
    source(stored.read()?)
}

fn source(captured: Captured) -> Result<Rc<dyn Source>> {
    Ok(Rc::new(RealCompile::new(captured)?))
}

impl From<CompileError> for CommandError {
    fn from(cause: CompileError) -> Self {
        Self::bad(cause)
    }
}

impl Input for CompileInput {
    fn name(&self) -> &str {
        &self.name
    }

    fn functions(&self) -> &[String] {
        self.compile.functions()
    }

    /// The costliest, where the others need not be compiled just to find it.
    fn first_function(&self) -> usize {
        let modules = if self.compile.is_piecemeal() { &[] } else { self.modules().unwrap_or_default() };
        let cost = |(module, index): (&Module, usize)| {
            // rustc adds some functions that it does not optimise, and they never stop before greedy.
            let function = module.function(index).ok().filter(|it| !it.virt_regs.is_empty() && !it.name.is_empty())?;
            Some(FunctionReport::of(&record(function, None), &[]))
        };
        let all = modules.par_iter().flat_map(|module| (0..module.len()).into_par_iter().map(move |it| (module, it)));
        let costliest = Report::ranked(all.filter_map(cost).collect()).0.into_iter().next();
        costliest.and_then(|report| self.functions().iter().position(|name| *name == report.function)).unwrap_or(0)
    }

    fn source(&self, function: usize) -> Result<Rc<dyn Source>> {
        source(self.compile.capture(&self.functions()[function])?)
    }

    fn modules(&self) -> Result<&[Module]> {
        Ok(self.compile.modules()?)
    }
}

impl Source for RealCompile {
    fn start(&self) -> &State {
        self.start()
    }

    fn default_passes(&self) -> Vec<Pass> {
        self.passes()
    }

    fn record(&self, passes: &[Pass], plan: &Plan) -> Timeline {
        self.record(passes, plan)
    }

    fn first_event(&self, timeline: &Timeline) -> EventId {
        self.main_run(timeline)
    }

    fn notes(&self) -> Vec<String> {
        self.captured().notes.clone()
    }

    fn module(&self) -> Option<&Module> {
        Some(self.module())
    }

    fn agreement(&self, timeline: &mut Timeline) -> Option<Agreement> {
        let comparison = self.compare(timeline);
        Some(Agreement { is_same: comparison.is_same(), summary: comparison.summary() })
    }

    fn diff_llc(&self, timeline: &mut Timeline) -> Result<Output> {
        Ok(Output::new(self.compare(timeline)))
    }

    fn store(&self) -> Stored {
        Stored::new(KIND, self.captured())
    }
}
