//! Turns the lines of one pass into events.

use std::collections::BTreeSet;

use super::coalescing::Copy;
use super::code::numbered_stack_slot;
use super::rewriting::PrintedBlock;
use super::{allocating, coalescing, rewriting, spilling, splitting, words};
use crate::analysis::Slot;
use crate::mir::{Inst, ReadError, RegKind, StackSlot, VirtReg};
use crate::passes::Pass;
use crate::target::PhysReg;
use crate::timeline::{Allocation, EventId, Fact, Failure, Kind, Recorder, State};

/// The start of a line, and what to do with the rest. A line that it gives up on stays visible as text.
pub type Rule = (&'static str, for<'a, 'l> fn(&mut Replay<'a, 'l>, &'l str) -> Option<()>);

/// What LLVM prints when it stops short.
const CRASHES: [&str; 6] =
    ["LLVM ERROR:", "error: ", ": Assertion `", "UNREACHABLE executed", "PLEASE submit a bug report", "Stack dump:"];

/// How many lines of a crash report stay on its event.
const CRASH_LINES: usize = 100;

const SHARED: &[Rule] = &[
    ("Shrink: ", |replay, rest| replay.will_shrink(rest)),
    ("Shrunk: ", |replay, rest| replay.shrunk(rest)),
    ("Deleting dead def ", |replay, rest| replay.delete(rest)),
    ("Split ", |replay, rest| replay.separate(rest)),
];

pub struct Replay<'a, 'l> {
    pub rec: &'a mut Recorder,
    /// The open top-level decision: an attempt on a copy, a selection or a hint to reconcile.
    pub decision: Option<EventId>,
    /// The open join, eviction, split or spill within it.
    pub step: Option<EventId>,
    pub copy: Option<Copy>,
    pub selected: Option<VirtReg>,
    /// The selection has gone past the search for a free register.
    pub is_staged: bool,
    /// The register that the selection is about to empty.
    pub eviction: Option<PhysReg>,
    /// The register that new ones are made from.
    pub parent: Option<VirtReg>,
    /// For each component that has yet to be named, the register that it comes from.
    pub components: Vec<VirtReg>,
    /// Components that are named but have no operands yet, each with the register that has them.
    pub unmoved: Vec<(VirtReg, VirtReg)>,
    /// Split candidates, which are printed before it is known whether there is a split.
    pub candidates: Vec<Vec<Fact>>,
    /// The split puts its copies as if the remainder were to be spilled.
    pub favours_spilling: bool,
    /// Entries whose instructions the splitter has inserted, but no line has shown.
    pub reserved: BTreeSet<Slot>,
    pub stack: Option<StackSlot>,
    /// The instruction that the spiller has just given a new register.
    pub rewritten: Option<Inst>,
    pub printed: PrintedBlock<'l>,
    /// The numbers that the rewriter prints, which are LLVM's last word on them.
    pub final_numbers: Vec<(Slot, u32)>,
}

impl<'l> Replay<'_, 'l> {
    pub fn run(rec: &mut Recorder, pass: Option<Pass>, text: &'l str) -> Result<(), Failure> {
        let rules: &[&[Rule]] = match pass {
            Some(Pass::Coalescer) => &[coalescing::RULES, SHARED],
            Some(Pass::Rewriter) => &[rewriting::RULES],
            None if text.contains("\tConsidering merging ") => &[coalescing::RULES, SHARED],
            _ => &[allocating::RULES, splitting::RULES, spilling::RULES, SHARED],
        };
        let scope = rec.event(Kind::PASS, pass.as_ref().map_or("unknown pass", Pass::name)).nest();
        let mut replay = Replay {
            rec,
            decision: None,
            step: None,
            copy: None,
            selected: None,
            is_staged: false,
            eviction: None,
            parent: None,
            components: Vec::new(),
            unmoved: Vec::new(),
            candidates: Vec::new(),
            favours_spilling: false,
            reserved: BTreeSet::new(),
            stack: None,
            rewritten: None,
            printed: PrintedBlock::default(),
            final_numbers: Vec::new(),
        };
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        while let Some(line) = lines.next() {
            let mut fitting = rules.iter().copied().flatten();
            if fitting
                .any(|(start, apply)| line.strip_prefix(start).and_then(|rest| apply(&mut replay, rest)).is_some())
            {
                continue;
            }
            if CRASHES.iter().any(|sign| line.contains(sign)) {
                let report = lines.take(CRASH_LINES).map(|line| Fact::new("log", line.to_owned(), replay.rec));
                return Err(Failure { facts: report.collect(), ..Failure::new(line) });
            }
            replay.rec.fact("log", line.to_owned());
        }
        replay.finish_rewriting();
        replay.end_decision();
        rec.end(scope);
        Ok(())
    }

    pub fn end_step(&mut self) {
        self.step.take().into_iter().for_each(|step| self.rec.end(step));
    }

    pub fn end_decision(&mut self) {
        self.end_step();
        self.end_attempt();
        if let Some(decision) = self.decision.take() {
            self.attach_candidates(decision);
            self.rec.end(decision);
        }
        (self.selected, self.parent, self.stack, self.is_staged) = (None, None, None, false);
        self.eviction = None;
        self.components.clear();
    }

    /// For a line that opens a closing phase of the pass, which belongs to no decision.
    pub fn begin_phase(&mut self) -> Option<()> {
        self.end_decision();
        Some(())
    }

    pub fn attach_candidates(&mut self, event: EventId) {
        self.candidates.drain(..).for_each(|candidate| _ = self.rec.fact_on(event, "candidate", candidate));
    }

    fn will_shrink(&mut self, rest: &str) -> Option<()> {
        let (reg, _) = words::virtual_reg(rest)?;
        self.rec.event(Kind::WILL_SHRINK, reg);
        Some(())
    }

    fn shrunk(&mut self, rest: &str) -> Option<()> {
        let (reg, rest) = words::virtual_reg(rest)?;
        self.rec.event(Kind::SHRINK, reg);
        self.take_interval(reg, rest)
    }

    fn delete(&mut self, rest: &str) -> Option<()> {
        let (number, instr) = self.numbered_instr(rest)?;
        // A redundant store is made a KILL before it is deleted.
        let is_kill = instr.opcode == crate::target::Opcode::KILL;
        let inst = self.inst_at(number).filter(|_| is_kill).or_else(|| self.update(number, instr))?;
        self.erase(inst);
        Some(())
    }

    /// `Split 2 components: %5`. The new registers are named only when they are next used.
    fn separate(&mut self, rest: &str) -> Option<()> {
        let (count, rest) = words::number(rest)?;
        let (reg, _) = words::virtual_reg(rest.strip_prefix(" components: ")?)?;
        let values = self.rec.function.instrs.len();
        self.components.extend(std::iter::repeat_n(reg, (count.checked_sub(1)? as usize).min(values)));
        Some(())
    }
}

/// Goes on from a later dump. What the passes in between did is one opaque step.
pub fn take_dump(rec: &mut Recorder, dump: Result<State, ReadError>) {
    match dump {
        Ok(mut state) => {
            // Registers that an earlier pass has done with keep their class and their home.
            for (reg, data) in rec.function.virt_regs.iter() {
                if state.function.virt_regs.get(reg).is_some_and(|shown| shown.kind == RegKind::UNSTATED) {
                    // A stack slot may be gone by now, as when scalar spills have moved into vector lanes.
                    let number = rec.allocations[reg].stack.map(|slot| rec.function.frame.objects[slot].number);
                    let stack = number.and_then(|number| numbered_stack_slot(&state.function, number));
                    // Any other kind would point into the old function's text.
                    if let RegKind::Class(_) = data.kind {
                        state.function.virt_regs[reg].kind = data.kind;
                    }
                    state.allocations[reg] = Allocation { stack, ..rec.allocations[reg] };
                }
            }
            rec.event(Kind::OPAQUE, "passes that the log does not trace").set_state(state);
        }
        Err(error) => _ = rec.event(Kind::NOTE, format!("a dump that cannot be read: {error}")),
    }
}
