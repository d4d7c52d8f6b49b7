//! Running a compile several times, to have a function as it stood at each pass that regscope models.
//!
//! MIR has the function's hints, frame and debug values, but takes one run for each place. A dump has
//! only code, but with the real slot numbers, and one run gives them all.

use std::cell::OnceCell;
use std::path::Path;
use std::{fs, io};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ir::IrFile;
use super::listing::Listing;
use super::program::{Finished, run, scratch_folder};
use super::{CompileError, CompilerCommand};
use crate::mir::{DUMP_END, LoadOptions, Module, UnknownKind};
use crate::passes::Pass;
use crate::rules;

type Result<T> = std::result::Result<T, CompileError>;

const DUMP_MARK: &str = "# *** IR Dump ";

/// All that the compiler said about one function. It is plain text, so that a session file can hold it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Captured {
    pub compiler: String,
    pub notes: Vec<String>,
    /// The compiler's words, if it ran out of registers in this function.
    pub failure: Option<String>,
    pub(super) stretches: Vec<CapturedStretch>,
}

/// Passes that regscope models and that the compiler runs with nothing in between.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CapturedStretch {
    pub passes: Vec<String>,
    pub mir_before: String,
    /// Only where slot numbers matter.
    pub dump_before: Option<String>,
    pub dump_after: Option<String>,
}

enum Origin {
    Command(CompilerCommand),
    Ir(IrFile),
}

/// A compile whose functions can be captured.
pub struct Compile {
    origin: Origin,
    functions: Vec<String>,
    /// The modules, one for each codegen unit, as they stand before the first greedy run.
    before_greedy: OnceCell<Vec<Module>>,
}

impl Compile {
    pub fn of_command(command: CompilerCommand) -> Result<Self> {
        let modules = stop_before(&command, &Stop::FIRST_GREEDY)?;
        let mut seen = rustc_hash::FxHashSet::default();
        let names = modules.iter().flat_map(|module| (0..module.len()).map(|index| module.name(index)));
        let functions = names.filter(|&name| !name.is_empty() && seen.insert(name)).map(String::from).collect();
        Ok(Self { origin: Origin::Command(command), functions, before_greedy: modules.into() })
    }

    pub fn of_ir(name: &str, bytes: Vec<u8>, llc: Option<&Path>, flags: &[String]) -> Result<Self> {
        let file = IrFile::new(name, bytes, llc, flags)?;
        let compile =
            Self { functions: file.functions.clone(), origin: Origin::Ir(file), before_greedy: OnceCell::new() };
        // Text in which no function can be found may not be IR at all, which llc says best.
        if compile.functions.is_empty() {
            compile.modules()?;
        }
        Ok(compile)
    }

    pub fn functions(&self) -> &[String] {
        &self.functions
    }

    /// Whether functions are compiled one at a time, since the whole would take long.
    pub fn is_piecemeal(&self) -> bool {
        matches!(&self.origin, Origin::Ir(file) if file.is_piecemeal())
    }

    /// All functions as they stand before the first greedy run, in a module for each codegen unit.
    pub fn modules(&self) -> Result<&[Module]> {
        if let Some(modules) = self.before_greedy.get() {
            return Ok(modules);
        }
        let modules = stop_before(&self.command(), &Stop::FIRST_GREEDY)?;
        Ok(self.before_greedy.get_or_init(|| modules))
    }

    pub fn capture(&self, function: &str) -> Result<Captured> {
        let alone = if let Origin::Ir(file) = &self.origin { file.command_for(function)? } else { None };
        let mut captured = match alone {
            Some(command) => capture(&command, &stop_before(&command, &Stop::FIRST_GREEDY)?, &[function])?,
            None => capture(&self.command(), self.modules()?, &[function])?,
        };
        let mut captured = captured.remove(0)?;
        if let Origin::Ir(file) = &self.origin {
            captured.notes.splice(..0, file.notes.iter().cloned());
        }
        captured.notes.extend(self.command().version_note());
        Ok(captured)
    }

    /// Every function, from the whole compile, with no more runs than one function takes.
    pub fn capture_all(&self) -> Result<Vec<Result<Captured>>> {
        capture(&self.command(), self.modules()?, &self.functions.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn command(&self) -> CompilerCommand {
        match &self.origin {
            Origin::Command(command) => command.clone(),
            Origin::Ir(file) => file.command(),
        }
    }
}

/// The place before a pass, counting its runs from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stop(&'static str, usize);

impl Stop {
    const FIRST_GREEDY: Self = Self("greedy", 0);
}

fn stop_before(command: &CompilerCommand, Stop(pass, instance): &Stop) -> Result<Vec<Module>> {
    let folder = scratch_folder()?;
    let finished = run(&mut command.with(&[format!("-stop-before={pass},{instance}")], folder.path()))?;
    let entries = fs::read_dir(folder.path()).map_err(CompileError::io("read a temporary folder"))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    // rustc goes on to link what it takes for object files, and may fail at that.
    let written = paths.iter().filter_map(|path| fs::read(path).ok()).filter(|bytes| bytes.starts_with(b"--- |"));
    let name = format!("the MIR from {}", command.name());
    let modules = written.map(|bytes| {
        Ok(Module::parse(&name, String::from_utf8_lossy_owned(bytes), &LoadOptions::default())?.into_compiled())
    });
    let modules: Vec<Module> = modules.collect::<Result<_>>()?;
    if modules.iter().all(Module::is_empty) {
        finished.succeeded()?;
        return Err(CompileError::NoCode(command.name().into()));
    }
    Ok(modules)
}

fn capture(command: &CompilerCommand, before_greedy: &[Module], functions: &[&str]) -> Result<Vec<Result<Captured>>> {
    let befores = "-print-before=twoaddressinstruction,greedy";
    let finished = print(
        command,
        before_greedy,
        functions,
        [befores, "-print-after=phi-node-elimination,register-coalescer,virtregrewriter"],
    )?;
    let printed = Printed::read(&finished.stderr);
    let compiler = || command.name().to_owned();
    let unrepeatable = |function: &str| CompileError::Unrepeatable { compiler: compiler(), function: function.into() };

    let plan = |function: &&str| {
        let (module, _) = find(before_greedy, function).ok_or_else(|| unrepeatable(function))?;
        let plans = plan_stretches(module, &printed.dumps_of(function))?;
        if plans.iter().any(|plan| plan.dump_before.is_some()) {
            Ok(plans)
        } else if finished.status.success() {
            Err(CompileError::NoGreedy { compiler: compiler(), function: (*function).into() })
        } else {
            Err(finished.failure(&printed.messages.join("\n")))
        }
    };
    let plans: Vec<Result<Vec<Planned>>> = functions.iter().map(plan).collect();
    let mut stops: Vec<Stop> = plans.iter().flatten().flatten().map(|plan| plan.stop).collect();
    stops.sort();
    stops.dedup();
    stops.retain(|&stop| stop != Stop::FIRST_GREEDY);
    let stopped: Vec<Vec<Module>> = stops.par_iter().map(|stop| stop_before(command, stop)).collect::<Result<_>>()?;

    // Whole masks take long to print, so they are asked for only where a shortened one cannot be recognised.
    let lacks_masks = |plans: &Result<Vec<Planned>>| plans.iter().flatten().any(|plan| plan.lacks_masks);
    let lacking: Vec<&str> =
        functions.iter().zip(&plans).filter(|(_, plans)| lacks_masks(plans)).map(|(&name, _)| name).collect();
    let options = ["-print-before=greedy", "-print-regmask-num-regs=-1"];
    let with_masks = (!lacking.is_empty()).then(|| print(command, before_greedy, &lacking, options)).transpose()?;
    let with_masks = Printed::read(with_masks.as_ref().map_or("", |finished| &finished.stderr));

    let finish = |(&function, plans): (&&str, Result<Vec<Planned>>)| {
        let stretch = |plan: Planned| {
            let modules = stops.binary_search(&plan.stop).map_or(before_greedy, |index| &stopped[index]);
            let (module, index) = find(modules, function).ok_or_else(|| unrepeatable(function))?;
            let whole = plan.greedy_run.and_then(|run| Some(with_masks.dumps_of(function).get(run)?.text));
            Ok(CapturedStretch {
                passes: plan.passes.iter().map(Pass::to_string).collect(),
                mir_before: module.excerpt(index),
                dump_before: whole.or(plan.dump_before).map(String::from),
                dump_after: plan.dump_after.map(String::from),
            })
        };
        let stretches = plans?.into_iter().map(stretch).collect::<Result<_>>()?;
        let (failure, notes) = printed.complaints(&finished, function);
        Ok(Captured { compiler: compiler(), notes, failure, stretches })
    };
    Ok(functions.iter().zip(plans).map(finish).collect())
}

fn print(command: &CompilerCommand, units: &[Module], functions: &[&str], options: [&str; 2]) -> Result<Finished> {
    let filter = functions
        .iter()
        .all(|name| !name.contains(','))
        .then(|| format!("-filter-print-funcs={}", functions.join(",")));
    let options: Vec<String> = options.into_iter().map(String::from).chain(filter).collect();
    let folder = scratch_folder()?;
    let mut command = command.with(&options, folder.path());
    // Codegen units that are compiled at once would mix their dumps. A jobserver without tokens makes them take turns.
    if units.iter().filter(|unit| functions.iter().any(|function| unit.find(function).is_some())).count() > 1 {
        let (tokens, returns) = io::pipe().map_err(CompileError::io("make a pipe"))?;
        command.stdin(tokens).stdout(returns).env("CARGO_MAKEFLAGS", "--jobserver-auth=0,1");
    }
    run(&mut command)
}

fn find<'a>(modules: &'a [Module], function: &str) -> Option<(&'a Module, usize)> {
    modules.iter().find_map(|module| Some((module, module.find(function)?)))
}

struct Planned<'a> {
    passes: Vec<Pass>,
    stop: Stop,
    greedy_run: Option<usize>,
    lacks_masks: bool,
    dump_before: Option<&'a str>,
    dump_after: Option<&'a str>,
}

/// Tells from a function's dumps which stretches its compile had.
fn plan_stretches<'a>(module: &Module, dumps: &[Dump<'a>]) -> Result<Vec<Planned<'a>>> {
    let read = |dump: &str| module.function_from_dump("the compiler's dump", dump.into());
    let is_same = |a: &str, b: &str| Ok::<_, CompileError>(a == b || Listing::of(&read(a)?) == Listing::of(&read(b)?));
    let first = |pass: &Pass| dumps.iter().find(|dump| dump.pass == pass.name()).map(|dump| dump.text);
    let lowering = |passes: &[Pass]| Planned {
        passes: passes.to_vec(),
        stop: Stop(passes[0].name(), 0),
        greedy_run: None,
        lacks_masks: false,
        dump_before: None,
        dump_after: passes.last().and_then(first),
    };
    let passes = [Pass::PhiElimination, Pass::TwoAddress, Pass::Coalescer];
    let mut plans = match passes.each_ref().map(first) {
        [Some(without_phis), Some(with_ties), Some(_)] if is_same(without_phis, with_ties)? => vec![lowering(&passes)],
        [Some(_), Some(_), Some(_)] => vec![lowering(&passes[..1]), lowering(&passes[1..])],
        _ => Vec::new(),
    };

    let runs: Vec<usize> = (0..dumps.len()).filter(|&at| dumps[at].pass == Stop::FIRST_GREEDY.0).collect();
    let mut stop = Stop::FIRST_GREEDY;
    for (instance, &at) in runs.iter().enumerate() {
        let before = dumps[at].text;
        let after = dumps.get(at + 1).filter(|next| next.pass == Pass::Rewriter.name()).map(|next| next.text);
        // The first run takes the debug values out of the code, so MIR is had from as early as is the same.
        if instance > 0 && !is_same(dumps[runs[instance - 1]].text, before)? {
            stop.1 = instance;
        }
        let filter = match after {
            _ if instance + 1 == runs.len() => None,
            Some(after) if !is_same(before, after)? => match rules::early_greedy_filter(&read(before)?, instance) {
                Some(filter) => Some(filter.into()),
                None => continue,
            },
            _ => continue,
        };
        let passes = vec![Pass::Greedy(filter), Pass::Rewriter];
        let lacks_masks = read(before)?.unknown_facts().iter().any(|fact| fact.kind == UnknownKind::DumpedMask);
        plans.push(Planned {
            passes,
            stop,
            greedy_run: Some(instance),
            lacks_masks,
            dump_before: Some(before),
            dump_after: after,
        });
    }
    Ok(plans)
}

#[derive(Clone, Copy)]
struct Dump<'a> {
    pass: &'a str,
    function: &'a str,
    text: &'a str,
}

/// What a compiler wrote to standard error.
struct Printed<'a> {
    dumps: Vec<Dump<'a>>,
    /// The lines outside the dumps.
    messages: Vec<&'a str>,
}

impl<'a> Printed<'a> {
    fn read(stderr: &'a str) -> Self {
        let mut pieces = stderr.split(DUMP_MARK);
        let mut printed = Self { dumps: Vec::new(), messages: pieces.next().unwrap_or_default().lines().collect() };
        for piece in pieces {
            let (title, rest) = piece.split_once('\n').unwrap_or_default();
            let Some((code, ending)) = rest.split_once(DUMP_END) else { continue };
            let (last_line, messages) = ending.split_once('\n').unwrap_or((ending, ""));
            printed.dumps.push(Dump {
                pass: title.rsplit(['(', ')']).nth(1).unwrap_or_default(),
                function: last_line.trim_end().strip_suffix('.').unwrap_or(last_line),
                text: &rest[..code.len() + DUMP_END.len() + last_line.len()],
            });
            printed.messages.extend(messages.lines().filter(|line| !line.trim().is_empty()));
        }
        printed
    }

    /// Those of the function's first compile: each codegen unit may have a copy of it.
    fn dumps_of(&self, function: &str) -> Vec<Dump<'a>> {
        let mut own = self.dumps.iter().copied().filter(|dump| dump.function == function);
        let Some(first) = own.next() else { return Vec::new() };
        [first].into_iter().chain(own.take_while(|dump| dump.pass != Pass::PhiElimination.name())).collect()
    }

    /// The error that says that the function ran out of registers, and a note on any other failure.
    fn complaints(&self, finished: &Finished, function: &str) -> (Option<String>, Vec<String>) {
        let mut errors = self.messages.iter().filter(|line| line.contains("error") || line.contains("ERROR"));
        let is_shortage = |line: &&&str| {
            ["ran out of registers", "more registers than available", "no registers from class"]
                .iter()
                .any(|it| line.contains(it))
                && line.split_once("in function '").is_none_or(|(_, rest)| rest.starts_with(&format!("{function}'")))
        };
        let shortage = errors.clone().find(is_shortage).map(|line| (*line).to_owned());
        let words = shortage.as_deref().or(errors.next().copied()).filter(|_| !finished.status.success());
        let note = words.map(|words| format!("{} failed: {words}", finished.program));
        (shortage, note.into_iter().collect())
    }
}
