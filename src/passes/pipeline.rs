//! The passes by name, the default chain, and running a chain.

use std::fmt;
use std::str::FromStr;

use super::{allocator, bundles, coalescer, phi, rewriter, two_address};
use crate::mir::{Function, Instr, Properties};
use crate::target::Opcode;
use crate::timeline::{Failure, Kind, Plan, Recorder, State, Timeline};

/// Real code takes at most a few dozen events an instruction. A run that never ends is stopped before it fills memory.
const EVENTS_PER_INSTRUCTION: usize = 500;
const EVENTS_PER_RUN: usize = 250_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pass {
    PhiElimination,
    TwoAddress,
    Coalescer,
    Basic,
    /// Limited to the classes that a filter names, as in `greedy<vgpr>`.
    Greedy(Option<String>),
    Rewriter,
    FinalizeBundles,
    /// Limited to the named functions, as in `unpack-mi-bundles<f;g>`, if there are any.
    UnpackBundles(Vec<String>),
}

impl Pass {
    pub const ALL: [Self; 8] = [
        Self::PhiElimination,
        Self::TwoAddress,
        Self::Coalescer,
        Self::Basic,
        Self::Greedy(None),
        Self::Rewriter,
        Self::FinalizeBundles,
        Self::UnpackBundles(Vec::new()),
    ];

    /// llc's name for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::PhiElimination => "phi-node-elimination",
            Self::TwoAddress => "twoaddressinstruction",
            Self::Coalescer => "register-coalescer",
            Self::Basic => "regallocbasic",
            Self::Greedy(_) => "greedy",
            Self::Rewriter => "virtregrewriter",
            Self::FinalizeBundles => "finalize-mi-bundles",
            Self::UnpackBundles(_) => "unpack-mi-bundles",
        }
    }

    fn run(&self, rec: &mut Recorder) -> Result<(), Failure> {
        if matches!(self, Self::Basic | Self::Greedy(_)) {
            require_lowered(&rec.function, self)?;
        }
        match self {
            Self::PhiElimination => phi::run(rec),
            Self::TwoAddress => two_address::run(rec),
            Self::Coalescer => coalescer::run(rec),
            Self::Basic => allocator::basic(rec),
            Self::Greedy(filter) => allocator::greedy(rec, filter.as_deref()),
            Self::Rewriter => rewriter::run(rec),
            Self::FinalizeBundles => bundles::finalize(rec),
            Self::UnpackBundles(chosen) if chosen.is_empty() || chosen.contains(&rec.function.name) => {
                bundles::unpack(rec)
            }
            Self::UnpackBundles(_) => Ok(()),
        }
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Greedy(Some(filter)) => write!(out, "{}<{filter}>", self.name()),
            Self::UnpackBundles(chosen) if !chosen.is_empty() => write!(out, "{}<{}>", self.name(), chosen.join(";")),
            _ => out.write_str(self.name()),
        }
    }
}

impl FromStr for Pass {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, argument) = match text.strip_suffix('>').and_then(|text| text.split_once('<')) {
            Some((name, argument)) => (name, Some(argument)),
            None => (text, None),
        };
        // These are the names under llc's `-passes=`.
        let name = match name {
            "two-address-instruction" => "twoaddressinstruction",
            "virt-reg-rewriter" => "virtregrewriter",
            "finalizebundle-test" => "finalize-mi-bundles",
            other => other,
        };
        match (Self::ALL.into_iter().find(|pass| pass.name() == name), argument) {
            (Some(pass), None) | (Some(pass @ Self::Greedy(_)), Some("all")) => Ok(pass),
            (Some(Self::Greedy(_)), Some(filter)) => Ok(Self::Greedy(Some(filter.into()))),
            (Some(Self::UnpackBundles(_)), Some(names)) => {
                Ok(Self::UnpackBundles(names.split(';').map(String::from).collect()))
            }
            (Some(_), Some(_)) => Err(format!("the pass `{name}` takes no argument")),
            (None, _) => {
                let names = Self::ALL.map(|pass| pass.name());
                let nearest = names.iter().min_by_key(|known| strsim::levenshtein(known, name)).unwrap_or(&"greedy");
                Err(format!("there is no pass `{name}`; did you mean `{nearest}`? The passes are {}", names.join(", ")))
            }
        }
    }
}

/// A list with commas or spaces between the names, or `none`.
pub fn parse_passes(list: &str) -> Result<Vec<Pass>, String> {
    list.split([',', ' ']).filter(|name| !name.is_empty() && *name != "none").map(str::parse).collect()
}

/// Whether two-address lowering has yet to deal with it.
fn needs_lowering(instr: &Instr) -> bool {
    matches!(instr.opcode, Opcode::REG_SEQUENCE | Opcode::INSERT_SUBREG)
        || instr.regs().any(|(_, operand)| {
            operand.tied_to().and_then(|other| instr.reg_at(other)).is_some_and(|other| other.reg != operand.reg)
        })
}

/// An allocator would turn PHIs and unsatisfied ties into wrong code.
fn require_lowered(function: &Function, allocator: &Pass) -> Result<(), Failure> {
    let Some(inst) = function.all_insts().find(|&inst| function[inst].is_phi() || needs_lowering(&function[inst]))
    else {
        return Ok(());
    };
    let missing = if function[inst].is_phi() { Pass::PhiElimination } else { Pass::TwoAddress };
    Err(Failure::new(format!("{missing} must run before {allocator}, because of `{}`", function.show(inst))))
}

/// The rest of the chain, judged by how far the code has come.
pub fn default_passes(function: &Function) -> Vec<Pass> {
    let instrs = || function.all_insts().map(|inst| &function[inst]);
    let done = if !instrs().any(|instr| instr.regs().any(|(_, operand)| operand.virt().is_some())) {
        5
    } else if function.properties.contains(Properties::SSA) || instrs().any(|instr| instr.is_phi()) {
        0
    } else if instrs().any(needs_lowering) {
        1
    } else {
        3
    };
    [Pass::PhiElimination, Pass::TwoAddress, Pass::Coalescer, Pass::Greedy(None), Pass::Rewriter][done..].to_vec()
}

/// Records the passes on a function. The cursor is left at the end.
pub fn run(function: Function, passes: &[Pass], plan: &Plan) -> Timeline {
    Recorder::record(State::new(function), plan, |rec| run_on(rec, passes))
}

/// Runs passes within a recording that is under way.
pub fn run_on(rec: &mut Recorder, passes: &[Pass]) -> Result<(), Failure> {
    if let Some(obstacle) = passes.first().and_then(|_| rec.function.obstacle()) {
        return Err(Failure::new(obstacle));
    }
    rec.allow_events(EVENTS_PER_RUN + EVENTS_PER_INSTRUCTION * rec.function.instrs.len());
    for pass in passes {
        bundles::apply_edits(rec)?;
        let scope = rec.event(Kind::PASS, pass.name()).nest();
        pass.run(rec)?;
        rec.end(scope);
    }
    bundles::apply_edits(rec)
}
