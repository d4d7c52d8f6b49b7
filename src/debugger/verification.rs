//! All the checks, held against one state of a timeline.

use serde::Serialize;

use crate::analysis::{Calculator, LiveRange, Slot, UseLists};
use crate::check::{self, Outcome, Verdict};
use crate::mir::{Function, Operand, RegFlags, RegOperand};
use crate::passes::Pass;
use crate::target::SubReg;
use crate::timeline::{Event, EventId, Kind, State, Timeline};

fn starts_one_of(event: &Event, passes: &[Pass]) -> bool {
    event.kind == Kind::PASS && passes.iter().any(|pass| event.subject.text() == Some(pass.name()))
}

pub(super) fn starts_allocator(event: &Event) -> bool {
    starts_one_of(event, &[Pass::Basic, Pass::Greedy(None)])
}

/// Whether the state must be sound after an event: between passes, and between two decisions of a pass that works
/// in whole decisions.
pub(super) fn leaves_whole_state(timeline: &Timeline, id: EventId) -> bool {
    // A failure leaves its pass half done, unless it is the refusal to start one.
    let Some(next) = timeline.events().get(id.index() + 1) else {
        return timeline.failure().is_none() || id.index() == 1;
    };
    let Some(pass) = next.parent else { return true };
    let works_in_decisions = starts_allocator(&timeline[pass]) || starts_one_of(&timeline[pass], &[Pass::Coalescer]);
    timeline[pass].kind == Kind::PASS && (pass == id || (works_in_decisions && next.kind != Kind::UPDATE))
}

#[derive(Serialize)]
pub(super) struct Findings {
    pub faults: Vec<String>,
    /// How many kept intervals were held against fresh ones.
    pub intervals: usize,
    /// The value checker's word, if there is an allocation to check.
    pub values: Option<Verdict>,
}

impl Findings {
    /// `before` is the code as the allocator got it.
    pub fn of(state: &State, before: Option<&Function>) -> Self {
        let function = &state.function;
        let faults: Vec<String> = check::structure(function).iter().map(|fault| fault.describe(function)).collect();
        let mut findings = Self { faults, intervals: 0, values: None };
        if findings.faults.is_empty() && state.has_liveness() && function.obstacle().is_none() {
            findings.compare_intervals(state);
        }
        findings.values = before.map(|before| check::values(before, &with_assignments(state)));
        let wrong = findings.values.iter().filter(|verdict| verdict.outcome == Outcome::Wrong);
        findings.faults.extend(wrong.map(|verdict| verdict.reason.clone()));
        findings
    }

    /// A kept interval may be longer than it need be, but never shorter.
    fn compare_intervals(&mut self, state: &State) {
        let (function, uses, mut calculator) =
            (&state.function, UseLists::compute(&state.function), Calculator::default());
        for reg in function.virt_regs.keys().filter(|&reg| !uses.is_unused(reg)) {
            let fresh = calculator.compute_interval(state.live.code(function, &uses), reg);
            self.intervals += 1;
            self.faults.extend(first_uncovered(&fresh.main, &state.interval(reg).main).map(|slot| {
                format!(
                    "{} is live at {}, which its kept interval lacks",
                    function.show(reg),
                    state.slots().number(slot)
                )
            }));
        }
    }
}

fn first_uncovered(needed: &LiveRange, kept: &LiveRange) -> Option<Slot> {
    needed.segments.iter().find_map(|segment| {
        let reached = std::iter::successors(Some(segment.start), |&slot| Some(kept.segment_at(slot)?.end));
        reached.take_while(|&slot| slot < segment.end).find(|&slot| !kept.live_at(slot))
    })
}

/// A copy of the code in which each register that has a home is written as that home.
fn with_assignments(state: &State) -> Function {
    let mut function = state.function.clone();
    let target = function.target;
    for operand in function.instrs.values_mut().flat_map(|instr| &mut instr.operands).filter_map(Operand::reg_mut) {
        let RegOperand { sub, .. } = *operand;
        let home = operand.virt().and_then(|reg| state.assigned(reg));
        if let Some(part) = home.and_then(|home| if sub.is_some() { target.sub_reg(home, sub) } else { Some(home) }) {
            (operand.reg, operand.sub) = (part.into(), SubReg::NONE);
            operand.flags.remove(if operand.is_def() { RegFlags::UNDEF } else { RegFlags::KILL });
        }
    }
    function
}
