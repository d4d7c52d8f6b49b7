//! Answers to "why", and the figures that say where to ask.

mod choice;
pub mod cost;
mod family;
mod happening;
mod inquiry;
mod instruction;
pub mod pressure;
pub mod report;
mod story;
mod tables;
mod weight;

pub use cost::{Cost, Tally};
pub use family::Family;
pub use inquiry::{Explanation, Sentence};
pub use tables::queued;

use self::inquiry::Inquiry;
use self::report::FunctionReport;
use super::text::suggestion;
use super::{Argument, Arguments, Command, Group, Output, Result, Session};
use crate::mir::{Inst, VirtReg};
use crate::target::PhysReg;
use crate::timeline::EventId;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "why",
        group: Group::Ask,
        usage: "why [%REG [$REG] | SLOT | VARIABLE]",
        summary: "Explain this event, a register's fate, why it did not get a register, or an instruction",
        details: "`why %5` tells the register's whole story, also the part after the cursor. `why %5 $rbx` is about the \
                  decision under the cursor or else the last one. `why SLOT` says who put a copy, spill or reload there, \
                  and why nothing removed it. With debug information, a source variable stands for its registers.",
        takes: &[Argument::Virtual, Argument::Physical],
        run: why,
        ..Command::DEFAULT
    },
    Command {
        name: "spills",
        group: Group::Ask,
        usage: "spills",
        summary: "Rank this function's loops and spilled registers by their cost in the final code",
        details: "Cost is weighted by block frequency: a load counts 4, a store 1, a copy or a cheap remat 0.2, another remat 1.",
        run: |session, _| {
            let (last, variables) = (session.timeline().last(), session.variables());
            Ok(Output::new(session.visit(last, |timeline| FunctionReport::of(timeline, &variables))))
        },
        ..Command::DEFAULT
    },
    Command {
        name: "history",
        usage: "history %REG",
        summary: "List the events of a register, and of what it was joined into or split into",
        takes: &[Argument::Virtual],
        run: tables::history,
        ..Command::DEFAULT
    },
    Command {
        name: "queue",
        usage: "queue [N]",
        summary: "List the ranges that wait for a register, or the next N",
        takes: &[Argument::Word],
        run: tables::queue,
        ..Command::DEFAULT
    },
    Command {
        name: "pressure",
        usage: "pressure [SLOT]",
        summary: "Show how many registers each class needs at its peak or at a slot, and who is live there",
        details: "It also shows the call that is shortest of preserved registers for the ranges that outlive it.",
        takes: &[Argument::Word],
        run: tables::pressure,
        ..Command::DEFAULT
    },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Event(EventId),
    Register(VirtReg),
    WhyNot(VirtReg, PhysReg),
    Instruction(Inst),
}

fn why(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let question = match (arguments.optional(), arguments.optional()) {
        (None, _) => Question::Event(session.cursor()),
        (Some(slot), None) if slot.starts_with(|first: char| first.is_ascii_digit()) => {
            match session.parse_instruction(slot) {
                Ok(inst) => Question::Instruction(inst),
                Err(error) => return why_final_instruction(session, slot).ok_or(error),
            }
        }
        (Some(name), None) if !name.starts_with(['%', '$']) => return why_variable(session, name),
        (Some(reg), None) => Question::Register(session.parse_any_virtual(reg)?),
        (Some(reg), Some(register)) => {
            Question::WhyNot(session.parse_any_virtual(reg)?, session.parse_physical(register)?)
        }
    };
    Ok(Output::new(session.explain(question)))
}

/// Other answers name slots of the final code, which the cursor may not have reached.
fn why_final_instruction(session: &mut Session, slot: &str) -> Option<Output> {
    let (last, number) = (session.timeline().last(), slot.parse().ok()?);
    let inst = session.visit(last, |timeline| {
        let slots = timeline.state().slots();
        slots.inst_at(slots.find(number)?)
    })?;
    Some(Output::new(session.inquire(last, |inquiry| {
        let name = inquiry.name(inst);
        inquiry.say("later", last, format!("Only later is there an instruction at {slot}: the final code has {name}."));
        inquiry.why_instruction(inst);
        format!("Why {name}")
    })))
}

/// The story of each range that holds the variable.
fn why_variable(session: &mut Session, name: &str) -> Result<Output> {
    let variables = session.variables();
    let regs: Vec<_> =
        variables.iter().filter(|variable| variable.name == name).flat_map(|variable| variable.regs.clone()).collect();
    if regs.is_empty() {
        let hint = match variables.is_empty() {
            true => "; this function has no debug information on variables, and registers are written like %5".into(),
            false => suggestion(name, variables.iter().map(|variable| &variable.name).filter(|other| *other != name)),
        };
        return Err(format!("no register holds a variable `{name}`{hint}").into());
    }
    Ok(Output::new(session.inquire(session.cursor(), |inquiry| {
        inquiry.variable(name, regs);
        format!("Why {name}")
    })))
}

impl Session {
    /// Leaves the cursor where it is.
    pub(crate) fn explain(&mut self, question: Question) -> Explanation {
        let variables = if matches!(question, Question::Register(_)) { self.variables() } else { Vec::new() };
        self.inquire(self.cursor(), |inquiry| {
            let title = match question {
                Question::Event(id) => format!("Why event {}", id.0),
                Question::Register(reg) => format!("Why {}", inquiry.name(reg)),
                Question::WhyNot(reg, register) => {
                    format!("Why not {} in {}", inquiry.name(reg), inquiry.name(register))
                }
                Question::Instruction(inst) => format!("Why {}", inquiry.name(inst)),
            };
            match question {
                Question::Event(id) => inquiry.why_event(id),
                Question::Register(reg) => inquiry.story(reg, &variables),
                Question::WhyNot(reg, register) => inquiry.why_not(reg, register),
                Question::Instruction(inst) => inquiry.why_instruction(inst),
            }
            title
        })
    }

    /// `ask` returns the answer's title.
    fn inquire(&mut self, home: EventId, ask: impl FnOnce(&mut Inquiry) -> String) -> Explanation {
        let may_rederive = self.confirm().is_ok();
        self.visit(home, |timeline| {
            let mut inquiry = Inquiry::new(timeline, may_rederive);
            let title = ask(&mut inquiry);
            inquiry.finish(title)
        })
    }
}
