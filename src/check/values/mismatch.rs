//! Says what a read should have found, what it finds, and which instruction put that there.

use super::program::{Program, Trace, Value};
use super::proof::Goal;
use super::storage::Cell;
use super::{Checker, Verdict};
use crate::check::structure::quote;
use crate::mir::{Function, Operand, RegFlags};
use crate::target::RegUnit;

impl Checker<'_> {
    pub(super) fn mismatch(&self, goal: Goal, expected: Trace, found: Trace) -> Verdict {
        let (before, after, reader) = (self.before.function, self.after.function, goal.claim.reader);
        let mut reason = format!(
            "{} should read {} in {}, {}; but it finds {}",
            quote(after, reader.inst),
            bare(before, reader.expected),
            bare(after, reader.place),
            self.describe_expected(expected),
            self.describe_found(expected, found),
        );
        let moved_at = found.moved_at.or(goal.moved_at);
        if let Some(mover) = moved_at.and_then(|at| self.after.inst_at(at)) {
            reason += &format!(", by way of {}", quote(after, mover));
        }
        if goal.claim.may_be_commuted {
            return Verdict::unknown(format!("unless its inputs were swapped, {reason}"), Some(reader.inst));
        }
        if let Some(doubtful) = self.doubtful {
            let reason = format!(
                "cannot tell whether {} or a like one was deleted; if not this, {reason}",
                quote(before, doubtful)
            );
            return Verdict::unknown(reason, Some(reader.inst));
        }
        // An instruction that seems gone may have been folded into one that looks like a plain reload.
        let is_unpaired = matches!(expected.value, Some((Value::Shared(index), _)) if !self.shared[index].is_kept);
        if is_unpaired && moved_at.is_some() && !matches!(found.value, Some((Value::Undefined, _))) {
            return Verdict::unknown(reason, Some(reader.inst));
        }
        Verdict::wrong(reason, Some(reader.inst))
    }

    fn describe_expected(&self, expected: Trace) -> String {
        match (expected.value, self.before.inst_at(expected.written_at)) {
            (Some((Value::Initial(unit), _)), _) => on_entry(&self.before, unit),
            (Some((Value::Shared(index), _)), Some(inst)) if !self.shared[index].is_kept => {
                format!("the result of {}, which is gone", quote(self.before.function, inst))
            }
            (_, Some(inst)) => format!("the result of {}", quote(self.before.function, inst)),
            (_, None) => "which the unwinder sets".into(),
        }
    }

    fn describe_found(&self, expected: Trace, found: Trace) -> String {
        let (before, after) = (self.before.function, self.after.function);
        let writer = self.after.inst_at(found.written_at).map(|inst| quote(after, inst));
        match (found.value.map(|(value, _)| value), writer) {
            (Some(Value::Initial(unit)), _) => match on_entry(&self.after, unit) {
                value if value == self.describe_expected(expected) => "another part of that".into(),
                value => value,
            },
            (Some(Value::Shared(index)), Some(writer)) => {
                let name = before.show(self.shared[index].reg);
                match expected.value {
                    value if value == found.value => format!("the {name} of an earlier turn, written by {writer}"),
                    Some((Value::Shared(same), _)) if same == index => {
                        format!("another part of {name}, written by {writer}")
                    }
                    _ => format!("{name}, written by {writer}"),
                }
            }
            (Some(Value::Computed { .. }), Some(writer)) => format!("the result of {writer}"),
            (_, Some(writer)) => format!("nothing, as that was overwritten by {writer}"),
            (_, None) => match found.span.cell {
                Cell::Slot(slot) => format!("nothing, as on some path nothing is stored to {}", after.show(slot)),
                Cell::Virt(reg, _) => format!("nothing, as on some path nothing defines {}", after.show(reg)),
                Cell::Unit(_) => "what the unwinder left there".into(),
            },
        }
    }
}

fn on_entry(program: &Program, unit: RegUnit) -> String {
    let function = program.function;
    let live_ins = function[function.layout[0]].live_ins.iter().map(|&(reg, _)| reg);
    let mut holders = live_ins.chain(function.target.unit_roots(unit).iter().copied());
    let reg = holders.find(|&reg| function.target.units(reg).contains(&unit)).unwrap_or_default();
    format!("the value that {} had on entry", function.show(reg))
}

/// An operand without its flags.
fn bare(function: &Function, mut operand: Operand) -> String {
    if let Some(operand) = operand.reg_mut() {
        operand.flags = RegFlags::empty();
    }
    function.show(operand)
}
