//! Choosing the file, the function and the passes.

use std::fmt;
use std::rc::Rc;

use serde::Serialize;

use super::{Command, Effect, Group};
use crate::debugger::branch::Recipe;
use crate::debugger::input::{Agreement, OpenOptions, record, run_line_passes};
use crate::debugger::output::List;
use crate::debugger::session::Opening;
use crate::debugger::text::{counted, demangle, find_function};
use crate::debugger::{Argument, Arguments, EventView, Output, Result, Session};
use crate::passes::parse_passes;
use crate::timeline::{EventId, Timeline};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "load",
        group: Group::Load,
        usage: "load FILE",
        summary: "Open MIR, LLVM IR, a log of LLVM's allocator, or a session",
        takes: &[Argument::File],
        effect: Effect::Outside,
        run: load,
        ..Command::DEFAULT
    },
    Command {
        name: "functions",
        group: Group::Load,
        usage: "functions [TEXT]",
        summary: "List the file's functions, or those whose name holds TEXT",
        takes: &[Argument::Word],
        effect: Effect::Outside,
        run: functions,
        ..Command::DEFAULT
    },
    Command {
        name: "function",
        group: Group::Load,
        usage: "function [NAME]",
        summary: "Open a function, by its symbol or its demangled name",
        details: "A function that was open before is found as you left it, with its branches.",
        takes: &[Argument::Function, Argument::More],
        effect: Effect::Outside,
        run: function,
        ..Command::DEFAULT
    },
    Command {
        name: "passes",
        group: Group::Load,
        usage: "passes [LIST]",
        summary: "Show the passes, or start a branch with others",
        details: "The passes have llc's names, with commas between them: phi-node-elimination, twoaddressinstruction, \
                  register-coalescer, regallocbasic, greedy, virtregrewriter, finalize-mi-bundles, unpack-mi-bundles. \
                  `greedy<vgpr>` allocates some classes only, and `unpack-mi-bundles<f;g>` unpacks some functions only. \
                  The new branch starts at event 0, and functions opened later get the same passes.",
        takes: &[Argument::Pass, Argument::More],
        run: passes,
        ..Command::DEFAULT
    },
];

/// The open function, in a few lines.
#[derive(Serialize)]
struct Overview {
    function: String,
    demangled: String,
    target: String,
    instructions: usize,
    blocks: usize,
    passes: Vec<String>,
    last: u32,
    event: EventView,
    agreement: Option<Agreement>,
    notes: Vec<String>,
}

impl fmt::Display for Overview {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (instructions, blocks) = (counted(self.instructions, "instruction"), counted(self.blocks, "block"));
        writeln!(out, "{} ({}): {instructions} in {blocks}", self.demangled, self.target)?;
        writeln!(out, "passes: {}", if self.passes.is_empty() { "none".into() } else { self.passes.join(",") })?;
        self.agreement.iter().try_for_each(|agreement| writeln!(out, "{}", agreement.summary))?;
        self.notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))?;
        writeln!(out, "event {}/{}: {}", self.event.id, self.last, self.event.text)
    }
}

impl Session {
    /// What to greet the user with.
    pub(crate) fn overview(&self) -> Output {
        let function = &self.input().function;
        Output::new(Overview {
            function: function.name.clone(),
            demangled: demangle(&function.name),
            target: function.target.name().into(),
            instructions: function.all_insts().count(),
            blocks: function.layout.len(),
            passes: self.branch().passes().iter().map(ToString::to_string).collect(),
            last: self.timeline().last().0,
            event: self.event_view(self.cursor()),
            agreement: self.agreement().cloned(),
            notes: self.notes(),
        })
    }

    /// Runs another function of the file with the passes that it would be opened with, if the input has its MIR.
    pub(crate) fn try_function(&self, index: usize) -> Option<Timeline> {
        let module = self.file().module()?;
        let passes = self.options.passes.clone().or_else(|| run_line_passes(module).0);
        Some(record(module.function(index).ok()?, passes.as_deref()))
    }

    /// What the user should know about the open function: what was assumed, left out or cut off.
    #[doc(hidden)]
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.cut.iter().cloned().chain(self.source().notes()).collect();
        notes.extend_from_slice(self.input().function.subtarget.notes());
        let last = self.timeline().last();
        notes.extend(self.timeline().failure().map(|_| format!("the timeline ends at {}", self.event_view(last))));
        notes
    }
}

fn load(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let path = arguments.path()?;
    let options = OpenOptions { function: None, passes: None, ..session.options.clone() };
    session.progress(&format!("reading {}", path.display()));
    let loaded = Session::open(&path, options)?;
    session.current = session.openings.len() + loaded.current;
    session.openings.extend(loaded.openings);
    session.inputs.extend(loaded.inputs);
    (session.options, session.breakpoints, session.cut) = (loaded.options, loaded.breakpoints, loaded.cut);
    session.forget_derived();
    Ok(session.overview())
}

#[derive(Serialize)]
struct FunctionName {
    name: String,
    demangled: String,
    is_open: bool,
}

impl fmt::Display for FunctionName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", if self.is_open { '*' } else { ' ' }, self.name)?;
        if self.demangled == self.name { Ok(()) } else { write!(out, "  {}", self.demangled) }
    }
}

fn functions(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let wanted = arguments.optional().unwrap_or_default();
    let entry = |(index, name): (usize, &String)| FunctionName {
        name: name.clone(),
        demangled: demangle(name),
        is_open: index == session.function_index(),
    };
    let entries = session.file().functions().iter().enumerate().map(entry);
    List::output(
        entries.filter(|entry| entry.name.contains(wanted) || entry.demangled.contains(wanted)),
        "no function matches",
    )
}

fn function(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let name = arguments.rest();
    if name.is_empty() {
        return Ok(session.overview());
    }
    let (file, unquoted) = (session.opening().file.clone(), name.trim_matches('"'));
    let function = find_function(file.functions(), name).or_else(|_| find_function(file.functions(), unquoted))?;
    match session.openings.iter().position(|opening| Rc::ptr_eq(&opening.file, &file) && opening.function == function) {
        Some(earlier) => {
            session.current = earlier;
            session.forget_derived();
        }
        None => {
            session.progress(&format!("opening {name}"));
            session.enter(Opening::new(file, function, &session.options, session.interrupt())?);
        }
    }
    Ok(session.overview())
}

fn passes(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let list = arguments.rest();
    if list.is_empty() {
        return List::output(session.branch().passes().iter().map(ToString::to_string), "none");
    }
    if let Some(reason) = session.source().why_fixed() {
        return Err(reason.into());
    }
    let mut recipe = Recipe { passes: parse_passes(list)?, ..session.branch().recipe() };
    recipe.what_ifs.retain(|&(at, _)| at == EventId(0));
    recipe.attachments.retain(|attachment| attachment.from == EventId(0) && attachment.until.is_none());
    let timeline = session.run(&recipe)?;
    session.options.passes = Some(recipe.passes.clone());
    Ok(session.add_branch(&format!("passes {list}"), recipe, timeline, EventId(0)))
}
