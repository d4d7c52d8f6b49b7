//! One function of a real compile: regscope's passes run on each stretch from the compiler's own state,
//! and their results held against the compiler's.

use std::fmt;

use serde::Serialize;

use super::compile::CapturedStretch;
use super::listing::Listing;
use super::{Captured, CompileError, slots};
use crate::mir::{Function, LoadOptions, Mask, Module, Operand};
use crate::passes::{self, Pass};
use crate::timeline::{EventId, Kind, Plan, Recorder, State, Timeline};

/// How many lines of a diff are shown as text.
const SHOWN_LINES: usize = 60;

pub struct RealCompile {
    captured: Captured,
    module: Module,
    stretches: Vec<Stretch>,
}

struct Stretch {
    passes: Vec<Pass>,
    start: State,
    /// What the compiler made of it, unless it stopped first.
    result: Option<Listing>,
    /// What the compiler's other passes did between the stretch before and this one.
    opaque_diff: Vec<String>,
    /// How many more instructions name a stack object afterwards.
    spill_code: usize,
}

impl Stretch {
    fn allocates(&self) -> bool {
        self.passes.contains(&Pass::Rewriter)
    }
}

impl RealCompile {
    pub fn new(captured: Captured) -> Result<Self, CompileError> {
        let (mut stretches, mut first_module) = (Vec::<Stretch>::new(), None);
        for text in &captured.stretches {
            let name = format!("the MIR from {}", captured.compiler);
            let module = Module::parse(&name, text.mir_before.clone(), &LoadOptions::default())?.into_compiled();
            let earlier = stretches.last().and_then(|stretch| stretch.result.as_ref());
            stretches.push(read_stretch(&module, text, earlier)?);
            first_module.get_or_insert(module);
        }
        Ok(Self { module: first_module.ok_or(CompileError::Damaged)?, captured, stretches })
    }

    pub fn captured(&self) -> &Captured {
        &self.captured
    }

    /// The module of the first state, with the function's IR and debug information.
    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn start(&self) -> &State {
        &self.stretches[0].start
    }

    /// The modelled passes of all stretches.
    pub fn passes(&self) -> Vec<Pass> {
        self.stretches.iter().flat_map(|stretch| stretch.passes.iter().cloned()).collect()
    }

    /// Runs each stretch from the compiler's state. Other passes than [`Self::passes`] run in one go, from
    /// the state before the last greedy run unless they start with PHI elimination.
    pub fn record(&self, passes: &[Pass], plan: &Plan) -> Timeline {
        let parts: Vec<(usize, &[Pass])> = if passes == self.passes() {
            self.stretches.iter().map(|stretch| &stretch.passes[..]).enumerate().collect()
        } else {
            let begins_alike = |stretch: &Stretch| !stretch.allocates() && stretch.passes.first() == passes.first();
            let lowers = passes.first().is_some_and(|pass| matches!(pass, Pass::TwoAddress | Pass::Coalescer));
            let otherwise = if lowers { 0 } else { self.stretches.len() - 1 };
            vec![(self.stretches.iter().position(begins_alike).unwrap_or(otherwise), passes)]
        };
        Recorder::record(self.start().clone(), plan, |rec| {
            parts.into_iter().try_for_each(|(index, passes)| {
                if index > 0 {
                    self.step_over_opaque(rec, index);
                }
                passes::run_on(rec, passes)
            })
        })
    }

    fn step_over_opaque(&self, rec: &mut Recorder, index: usize) {
        let (stretch, compiler) = (&self.stretches[index], &self.captured.compiler);
        let count = |sign| stretch.opaque_diff.iter().filter(|line| line.starts_with(sign)).count();
        let (removed, added) = (count('-'), count('+'));
        let summary = format!("{compiler}'s own passes before {} (lines: -{removed} +{added})", stretch.passes[0]);
        rec.event(Kind::OPAQUE, summary).fact("stretch", index).fact("removed", removed).fact("added", added);
        rec.fact("diff", stretch.opaque_diff.join("\n")).set_state(stretch.start.clone());
    }

    /// The event before the greedy run that spills most.
    pub fn main_run(&self, timeline: &Timeline) -> EventId {
        let allocating = starts(timeline).into_iter().filter(|&(index, _)| self.stretches[index].allocates());
        allocating.max_by_key(|&(index, _)| self.stretches[index].spill_code).map_or(EventId(0), |(_, start)| start)
    }

    /// Moves the cursor.
    pub fn compare(&self, timeline: &mut Timeline) -> Comparison {
        let (starts, compiler) = (starts(timeline), &self.captured.compiler);
        let mut verdicts = Vec::new();
        for (position, &(index, start)) in starts.iter().enumerate() {
            let next = starts.get(position + 1).map(|(_, next)| next.0 - 1);
            let end = next.map_or(timeline.last(), EventId);
            if end == start && next.is_some() {
                continue;
            }
            // Passes that run on through later stretches are held against the compiler's last result.
            let has_run = |pass: &Pass| {
                let mut own = timeline.events()[start.index()..=end.index()].iter();
                own.any(|event| event.kind == Kind::PASS && event.subject.text() == Some(pass.name()))
            };
            let runs_on = !self.stretches[index].allocates() && has_run(&Pass::Rewriter);
            let index = if runs_on { self.stretches.len() - 1 } else { index };
            let we_fail = next.is_none() && timeline.failure().is_some();
            timeline.goto(end);
            verdicts.push(self.verdict(index, &timeline.state().function, we_fail, end));
        }
        Comparison { compiler: compiler.clone(), verdicts }
    }

    fn verdict(&self, index: usize, ours: &Function, we_fail: bool, end: EventId) -> Verdict {
        let (stretch, compiler) = (&self.stretches[index], &self.captured.compiler);
        let they_fail =
            self.captured.failure.is_some() && stretch.allocates() && (we_fail || index + 1 == self.stretches.len());
        let (is_same, outcome, diff) = match (&stretch.result, we_fail, they_fail) {
            (_, true, true) => (true, format!("fails, as in {compiler}"), Vec::new()),
            (_, true, false) => (false, format!("fails, but not in {compiler}"), Vec::new()),
            (_, false, true) => (false, format!("succeeds, but {compiler} runs out of registers"), Vec::new()),
            (None, ..) => (false, format!("cannot be compared: {compiler} gave no result"), Vec::new()),
            (Some(theirs), ..) => match Listing::of(ours) {
                ours if ours == *theirs => (true, format!("same as {compiler}"), Vec::new()),
                ours => (false, format!("differs from {compiler}"), theirs.diff(&ours)),
            },
        };
        let passes = stretch.passes.iter().map(Pass::to_string).collect();
        Verdict { passes, allocates: stretch.allocates(), is_same, outcome, event: end.0, diff }
    }
}

/// Each stretch that a timeline enters, and the event that leaves its first state.
fn starts(timeline: &Timeline) -> Vec<(usize, EventId)> {
    let opaque = timeline.iter().filter(|(_, event)| event.kind == Kind::OPAQUE);
    let later = opaque.filter_map(|(id, event)| Some((event.get("stretch").int()? as usize, id)));
    [(0, EventId(0))].into_iter().chain(later).collect()
}

fn read_stretch(module: &Module, text: &CapturedStretch, earlier: Option<&Listing>) -> Result<Stretch, CompileError> {
    let passes: Vec<Pass> = text.passes.iter().map(|name| name.parse()).collect::<Result<_, _>>().unwrap_or_default();
    if passes.is_empty() || module.is_empty() {
        return Err(CompileError::Damaged);
    }
    let read = |dump: &Option<String>| {
        dump.clone().map(|dump| module.function_from_dump("the compiler's dump", dump)).transpose()
    };
    let (mut function, after) = (module.function(0)?, read(&text.dump_after)?);
    if let Some(dumped) = read(&text.dump_before)? {
        function = complete(function, dumped, after.as_ref());
    }
    let stack_accesses = |function: &Function| {
        let code = function.all_insts().map(|inst| &function[inst]).filter(|instr| !instr.is_debug());
        code.filter(|instr| instr.operands.iter().any(|operand| operand.stack().is_some())).count()
    };
    Ok(Stretch {
        passes,
        result: after.as_ref().map(Listing::of),
        opaque_diff: earlier.map_or_default(|earlier| earlier.diff(&Listing::of(&function))),
        spill_code: after.as_ref().map_or(0, stack_accesses).saturating_sub(stack_accesses(&function)),
        start: State::new(function),
    })
}

/// Adds what only the uninterrupted compile knows to a function read from MIR: its slot numbers, the
/// order of predecessors, and the masks that calls get from callees which have been allocated already.
fn complete(mut function: Function, dumped: Function, after: Option<&Function>) -> Function {
    // Under other masks, an earlier greedy run may have left other code.
    if Listing::of(&function) != Listing::of(&dumped) {
        let mut real = dumped;
        real.given_slots = slots::recover(&real, &real, after);
        (real.subtarget, real.properties) = (function.subtarget, function.properties);
        return real;
    }
    function.given_slots = slots::recover(&function, &dumped, after);
    let is_laid_out_alike = function.layout == dumped.layout;
    for block in function.blocks.keys().filter(|_| is_laid_out_alike) {
        function.blocks[block].predecessors.clone_from(&dumped[block].predecessors);
    }
    let code =
        |function: &Function| function.all_insts().filter(|&inst| !function[inst].is_debug()).collect::<Vec<_>>();
    let first_mask = function.custom_masks.len() as u32;
    function.custom_masks.extend_from_slice(&dumped.custom_masks);
    for (inst, twin) in code(&function).into_iter().zip(code(&dumped)) {
        for (operand, real) in function.instrs[inst].operands.iter_mut().zip(&dumped[twin].operands) {
            if let Operand::Mask(Mask::Custom(index)) = real {
                *operand = Operand::Mask(Mask::Custom(first_mask + index));
            }
        }
    }
    function
}

/// How a timeline stands to the real compile.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub compiler: String,
    /// One for each stretch that the timeline ran.
    pub verdicts: Vec<Verdict>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub passes: Vec<String>,
    /// Whether it is a greedy run rather than lowering.
    pub allocates: bool,
    pub is_same: bool,
    pub outcome: String,
    /// The event that leaves regscope's result.
    pub event: u32,
    /// From the compiler's code to regscope's.
    pub diff: Vec<String>,
}

impl Comparison {
    pub fn is_same(&self) -> bool {
        self.verdicts.iter().all(|verdict| verdict.is_same)
    }

    /// A few words, which name the allocation's difference before any other.
    pub fn summary(&self) -> String {
        let differing = self.verdicts.iter().filter(|verdict| !verdict.is_same).max_by_key(|verdict| verdict.allocates);
        match differing {
            Some(verdict) if verdict.allocates => format!("allocation {}", verdict.outcome),
            Some(verdict) => format!("lowering {}", verdict.outcome),
            None => self.verdicts.last().map_or_default(|verdict| verdict.outcome.clone()),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.summary())?;
        for verdict in self.verdicts.iter().filter(|_| !self.is_same()) {
            write!(out, "\n{}, up to event {}: {}", verdict.passes.join(", "), verdict.event, verdict.outcome)?;
            if !verdict.diff.is_empty() {
                write!(out, "\n--- {}\n+++ regscope", self.compiler)?;
            }
            verdict.diff.iter().take(SHOWN_LINES).try_for_each(|line| write!(out, "\n{line}"))?;
            if verdict.diff.len() > SHOWN_LINES {
                write!(out, "\n({} more lines; --json has them all)", verdict.diff.len() - SHOWN_LINES)?;
            }
        }
        Ok(())
    }
}
