//! Runs passes only on code that they can trust.

use super::structure;
use crate::mir::Function;
use crate::passes::{self, Pass};
use crate::timeline::{Failure, Plan, Recorder, State, Timeline};

/// The first structural fault, in a sentence.
pub fn invalidity(function: &Function) -> Option<String> {
    // An obstacle explains more than the faults that follow from it, and the passes report that themselves.
    let faults = if function.obstacle().is_none() { structure(function) } else { Vec::new() };
    faults.first().map(|fault| match faults.len() - 1 {
        0 => format!("the MIR is not valid: {}", fault.describe(function)),
        more => format!("the MIR is not valid: {}; `verify` lists {more} more", fault.describe(function)),
    })
}

/// As [`passes::run`], but on invalid MIR the timeline is just a failure that names the first fault.
pub fn run_if_valid(function: Function, passes: &[Pass], plan: &Plan) -> Timeline {
    let refusal = passes.first().and_then(|_| invalidity(&function));
    Recorder::record(State::new(function), plan, |rec| match refusal {
        Some(reason) => Err(Failure::new(reason)),
        None => passes::run_on(rec, passes),
    })
}
