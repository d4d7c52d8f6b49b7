//! Functions ranked by what their allocation costs, and the costliest loops and registers of each.

use std::fmt;

use serde::Serialize;

use super::cost::{Cost, Tally};
use super::family::Family;
use super::inquiry::list;
use crate::analysis::Flow;
use crate::debugger::text::demangle;
use crate::llvm::debug_info::Variable;
use crate::timeline::{Timeline, Value};

/// A loop by its header, or a register of the input.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub name: String,
    /// The source variables that a register holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionReport {
    pub function: String,
    #[serde(flatten)]
    pub tally: Tally,
    /// Costliest first. A loop's figures leave out the loops within it.
    pub loops: Vec<Part>,
    pub registers: Vec<Part>,
    /// Why the passes did not finish.
    pub failure: Option<String>,
}

impl FunctionReport {
    /// Of the code at the cursor.
    pub fn of(timeline: &Timeline, variables: &[Variable]) -> Self {
        let state = timeline.state();
        let flow = Flow::compute(&state.function);
        let cost = Cost::at_cursor(timeline, &flow);
        let family = if variables.is_empty() { Family::default() } else { Family::of(timeline) };
        let held = family.variables_by_root(variables);
        let part = |value: Value, tally| Part {
            name: value.show(state).to_string(),
            variables: value.virt().map_or_default(|reg| held[reg].clone()),
            tally,
        };
        Self {
            function: state.function.name.clone(),
            tally: cost.total(),
            loops: cost.by_loop(&flow).into_iter().map(|(header, tally)| part(Value::Block(header), tally)).collect(),
            registers: cost.by_register().into_iter().map(|(reg, tally)| part(Value::Virt(reg), tally)).collect(),
            failure: timeline.failure().map(|failure| failure.headline(state)),
        }
    }

    /// A heading, the function, and up to `most` of its loops and of its registers.
    fn write_rows(&self, out: &mut fmt::Formatter, most: usize) -> fmt::Result {
        let failure = self.failure.as_ref().map_or_default(|failure| format!("  {failure}"));
        write_row(out, &self.tally, format_args!("{}{failure}", demangle(&self.function)))?;
        for part in self.loops.iter().filter(|part| part.tally.spill_cost > 0.0).take(most) {
            write_row(out, &part.tally, format_args!("  loop at {}", part.name))?;
        }
        self.registers.iter().take(most).try_for_each(|Part { name, variables, tally }| {
            let held = if variables.is_empty() { String::new() } else { format!("  {}", list(variables.clone())) };
            write_row(out, tally, format_args!("  {name}{held}"))
        })
    }
}

const HEADING: &str = "     spill      total  loads stores remats copies";

fn write_row(out: &mut fmt::Formatter, tally: &Tally, name: fmt::Arguments) -> fmt::Result {
    let Tally { loads, stores, remats, copies, spill_cost, cost } = tally;
    writeln!(out, "{spill_cost:10.2} {cost:10.2} {loads:6} {stores:6} {remats:6} {copies:6}  {name}")
}

impl fmt::Display for FunctionReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{HEADING}")?;
        self.write_rows(out, 10)
    }
}

/// Failures first, then by spill cost.
pub struct Report(pub Vec<FunctionReport>);

impl Report {
    pub fn ranked(mut functions: Vec<FunctionReport>) -> Self {
        let key = |report: &FunctionReport| (report.failure.is_some(), report.tally.spill_cost, report.tally.cost);
        functions.sort_by(|a, b| key(b).partial_cmp(&key(a)).expect("costs are numbers"));
        Self(functions)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{HEADING}")?;
        self.0.iter().try_for_each(|report| report.write_rows(out, 3))
    }
}
