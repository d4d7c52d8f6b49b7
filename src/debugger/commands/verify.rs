//! Checking the state at the cursor.

use std::fmt;

use serde::Serialize;

use super::{Command, Group};
use crate::check::{Outcome, reference};
use crate::debugger::text::counted;
use crate::debugger::verification::{Findings, leaves_whole_state, starts_allocator};
use crate::debugger::{Arguments, CommandError, Output, Result, Session};
use crate::timeline::EventId;

/// How many faults are named.
const SHOWN_FAULTS: usize = 20;

pub const COMMANDS: &[Command] = &[Command {
    name: "verify",
    group: Group::Ask,
    usage: "verify",
    summary: "Check the code's structure, the kept intervals, and that the allocation so far keeps every value",
    details: "In the middle of a decision the state is half made, so it checks the last one that was whole.",
    run: verify,
    ..Command::DEFAULT
}];

#[derive(Serialize)]
struct Verified {
    event: u32,
    #[serde(flatten)]
    findings: Findings,
}

impl fmt::Display for Verified {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { event, findings: Findings { faults, intervals, values } } = self;
        if !faults.is_empty() {
            write!(out, "{} at event {event}:", counted(faults.len(), "fault"))?;
            return faults.iter().take(SHOWN_FAULTS).try_for_each(|fault| write!(out, "\n  {fault}"));
        }
        writeln!(out, "no fault at event {event}\nstructure: ok")?;
        if *intervals > 0 {
            writeln!(out, "intervals: ok, all {intervals} cover what the code needs")?;
        }
        values.iter().try_for_each(|verdict| {
            writeln!(
                out,
                "values: {}, {}",
                if verdict.outcome == Outcome::Ok { "ok" } else { "unknown" },
                verdict.reason
            )
        })
    }
}

fn verify(session: &mut Session, _: &mut Arguments) -> Result<Output> {
    let timeline = session.timeline();
    let up_to = |last: EventId| (0..=last.0).rev().map(EventId);
    let event = up_to(session.cursor()).find(|&id| leaves_whole_state(timeline, id)).unwrap_or_default();
    // Passes that regscope does not model may change the values.
    let mut stretch = up_to(event).take_while(|id| !session.branch().replacements.contains(id));
    let allocator = stretch.find(|&id| starts_allocator(&timeline[id]));
    let before = allocator.map(|start| session.visit(start, |timeline| reference(timeline.state())));
    let findings = session.visit(event, |timeline| Findings::of(timeline.state(), before.as_ref()));
    let verified = Verified { event: event.0, findings };
    if verified.findings.faults.is_empty() {
        Ok(Output::new(verified))
    } else {
        Err(CommandError::Failed(verified.to_string()))
    }
}
