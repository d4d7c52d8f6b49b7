//! The value checker: proves that each instruction reads, after allocation, what it read before.
//!
//! The two functions are taken as two programs. What an allocator may add or drop runs on each side by
//! itself ([`movable`]); every other instruction is paired with its like ([`pairing`]); and each read of a
//! pair is followed back until both sides arrive at the same value ([`proof`]).

mod alignment;
mod forms;
mod mismatch;
mod movable;
mod pairing;
mod program;
mod proof;
mod shapes;
mod storage;

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::structure::{check_order, quote};
use super::{operands, structure};
use crate::mir::{Block, Function, Inst, Reg};
use crate::target::PhysReg;
use program::Program;
use proof::Prover;
use storage::Layouts;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Wrong,
    /// The checker could not follow something.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    #[serde(rename = "verdict")]
    pub outcome: Outcome,
    pub reason: String,
    /// The instruction at fault, in the code after.
    #[serde(skip)]
    pub inst: Option<Inst>,
}

impl Verdict {
    fn wrong(reason: String, inst: Option<Inst>) -> Self {
        Self { outcome: Outcome::Wrong, reason, inst }
    }

    pub fn unknown(reason: String, inst: Option<Inst>) -> Self {
        Self { outcome: Outcome::Unknown, reason, inst }
    }
}

/// A result of an instruction that stays, by the register that held it before.
struct SharedValue {
    reg: Reg,
    /// Whether the code after has the instruction too.
    is_kept: bool,
}

struct Checker<'a> {
    before: Program<'a>,
    after: Program<'a>,
    shared: Vec<SharedValue>,
    /// Worked out only if some instruction is gone.
    needed: OnceCell<FxHashSet<Inst>>,
    /// An instruction before that may have been given the wrong counterpart.
    doubtful: Option<Inst>,
}

/// `before` is the code as the allocator got it. `after` may still have virtual registers.
pub fn values(before: &Function, after: &Function) -> Verdict {
    let proved =
        Verdict { outcome: Outcome::Ok, reason: "every instruction reads what it read before".into(), inst: None };
    prove(before, after).err().unwrap_or(proved)
}

fn prove(before: &Function, after: &Function) -> Result<(), Verdict> {
    if let Some(reason) = why_incomparable(before, after) {
        return Err(Verdict::unknown(reason, None));
    }
    check_form(after)?;
    let layouts = Layouts::new(before.target);
    let mut checker = Checker {
        before: Program::new(before, before, &layouts, true),
        after: Program::new(after, before, &layouts, false),
        shared: Vec::new(),
        needed: OnceCell::new(),
        doubtful: None,
    };
    if let Some(reason) = checker.why_edges_differ() {
        return Err(Verdict::unknown(reason, None));
    }
    let mut readings = Vec::new();
    for (&old, &new) in before.layout.iter().zip(&after.layout) {
        checker.pair_block([old, new], &mut readings)?;
    }

    // A doubt in one place must not hide a fault in another.
    let mut prover = Prover::new(&checker);
    let mut doubt = None;
    for result in readings.iter().map(|readings| prover.prove_any(readings)).chain([check_reserved(before, after)]) {
        match result {
            Err(verdict) if verdict.outcome == Outcome::Wrong => return Err(verdict),
            result => doubt = doubt.or(result.err()),
        }
    }
    doubt.map_or(Ok(()), Err)
}

fn why_incomparable(before: &Function, after: &Function) -> Option<String> {
    if (before.target.name(), before.target.llvm_version()) != (after.target.name(), after.target.llvm_version()) {
        return Some(format!("the code before is for {:?}, and the code after for {:?}", before.target, after.target));
    }
    if let Some(obstacle) = before.obstacle().or_else(|| after.obstacle()) {
        return Some(obstacle);
    }
    if let Some(fault) = structure(before).first() {
        return Some(format!("the code before is not valid: {}", fault.describe(before)));
    }
    let is_unlowered = |&inst: &Inst| {
        let instr = &before[inst];
        let is_unmet = |operand: crate::mir::RegOperand| {
            operand
                .tied_to()
                .and_then(|other| instr.reg_at(other))
                .is_some_and(|other| other.reg != operand.reg && !other.is_undef() && !operand.is_undef())
        };
        instr.is_phi()
            || instr.opcode == crate::target::Opcode::REG_SEQUENCE
            || instr.regs().any(|(_, operand)| is_unmet(operand))
    };
    let inst = before.all_insts().find(is_unlowered)?;
    Some(format!(
        "the code before still has {}; give the code that the allocator got, as from `-stop-before=greedy`",
        quote(before, inst)
    ))
}

impl Checker<'_> {
    fn why_edges_differ(&self) -> Option<String> {
        let (before, after) = (self.before.function, self.after.function);
        if before.layout.len() != after.layout.len() {
            return Some(format!(
                "the code has {} blocks before and {} after",
                before.layout.len(),
                after.layout.len()
            ));
        }
        let edges = |program: &Program, block: Block| {
            let mut places: Vec<usize> =
                program.function[block].successors.iter().map(|&to| program.keys.place(to)).collect();
            places.sort_unstable();
            places
        };
        let mut blocks = before.layout.iter().zip(&after.layout);
        let (_, &block) = blocks.find(|&(&old, &new)| edges(&self.before, old) != edges(&self.after, new))?;
        Some(format!("{} has other successors than it had before", after.show(block)))
    }
}

/// Each operand is of the class that its opcode needs, and nothing was put below a branch.
fn check_form(after: &Function) -> Result<(), Verdict> {
    let mut faults = Vec::new();
    for &block in &after.layout {
        check_order(after, block, &mut faults);
        let fault = |inst| Some(super::Fault::at(after, inst, operands::fault(after, inst)?));
        faults.extend(after.insts(block).find_map(fault));
    }
    faults.first().map_or(Ok(()), |fault| Err(Verdict::wrong(fault.describe(after), fault.inst)))
}

/// Allocation may write a reserved register only if the code did already.
fn check_reserved(before: &Function, after: &Function) -> Result<(), Verdict> {
    fn reserved_defs<'a>(function: &'a Function, judge: &'a Function) -> impl Iterator<Item = (Inst, bool, PhysReg)> {
        let defs = |inst: Inst| {
            function[inst]
                .regs()
                .filter(|(_, def)| def.is_def())
                .filter_map(move |(_, def)| Some((inst, def.is_implicit(), def.phys()?)))
        };
        function.all_insts().flat_map(defs).filter(|&(.., reg)| judge.subtarget.is_reserved(reg))
    }
    let written: FxHashSet<PhysReg> = reserved_defs(before, before).map(|(.., reg)| reg).collect();
    let mut defs = reserved_defs(after, before);
    let Some((inst, _, reg)) = defs.find(|(_, is_implicit, reg)| !is_implicit && !written.contains(reg)) else {
        return Ok(());
    };
    let reason = format!("{} writes {}, which is reserved", quote(after, inst), after.show(reg));
    Err(match before.subtarget.notes().first() {
        Some(note) => Verdict::unknown(format!("{reason} as far as regscope can tell: {note}"), Some(inst)),
        None => Verdict::wrong(reason, Some(inst)),
    })
}
