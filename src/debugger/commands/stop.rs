//! Breakpoints.

use super::{Command, Group};
use crate::debugger::output::List;
use crate::debugger::text::{by_prefix, counted};
use crate::debugger::{Argument, Arguments, Breakpoint, Output, Result, Session};
use crate::timeline::Kind;

const TOPICS: [&str; 3] = ["breakpoints", "event", "kinds"];

pub const COMMANDS: &[Command] = &[
    Command {
        name: "break",
        aliases: &["b"],
        group: Group::Stop,
        usage: "break KIND|PASS [if CONDITION]",
        summary: "Stop at each event of a kind, or where a pass starts",
        details: "`info kinds` lists the kinds. Name several to stop at any of them, and add registers to stop only at \
                  events about those. A condition is an expression over the event's facts (`info event` shows them), its \
                  `id`, `kind`, `subject` and `text`, and its register's `class`, `weight`, `stage`, `assigned`, `original` \
                  and `stack`: `break assign if register == $rbx && weight > 0.01`.",
        takes: &[Argument::Filter, Argument::More],
        run: |session, arguments| {
            { *arguments }.word("a kind of event or a pass")?;
            add(session, format!("break {}", arguments.rest()))
        },
        ..Command::DEFAULT
    },
    Command {
        name: "watch",
        group: Group::Stop,
        usage: "watch REGISTER [if CONDITION]",
        summary: "Stop at each event that names or changes a register",
        details: "A physical register stands for all that overlap it. A virtual one need not exist yet.",
        takes: &[Argument::Register, Argument::More],
        run: |session, arguments| {
            if !{ *arguments }.word("a register")?.starts_with(['%', '$']) {
                return Err(arguments.misuse("expected a register, such as %5 or $rbx"));
            }
            add(session, format!("watch {}", arguments.rest()))
        },
        ..Command::DEFAULT
    },
    Command {
        name: "delete",
        aliases: &["d"],
        group: Group::Stop,
        usage: "delete [N...]",
        summary: "Delete the breakpoints with these numbers, or all",
        takes: &[Argument::Word, Argument::More],
        run: delete,
        ..Command::DEFAULT
    },
    Command {
        name: "info",
        aliases: &["i"],
        group: Group::Stop,
        usage: "info breakpoints|event [N]|kinds",
        summary: "Show the breakpoints, an event with all its facts, or the kinds of event",
        takes: &[Argument::OneOf(&TOPICS), Argument::Word],
        run: info,
        ..Command::DEFAULT
    },
];

fn add(session: &mut Session, request: String) -> Result<Output> {
    let number = session.breakpoints.last().map_or(1, |last| last.number.saturating_add(1));
    let breakpoint = Breakpoint::new(&session.state().function, number, request)?;
    breakpoint.filter.condition.iter().try_for_each(|condition| condition.check_names(session.timeline()))?;
    session.breakpoints.push(breakpoint.clone());
    Ok(Output::new(breakpoint))
}

fn delete(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let find = |word: &str| {
        let mut numbers = session.breakpoints.iter().map(|breakpoint| breakpoint.number);
        numbers.find(|&number| word.parse() == Ok(number)).ok_or(format!("there is no breakpoint {word}"))
    };
    let chosen = std::iter::from_fn(|| arguments.optional()).map(find).collect::<Result<Vec<_>, _>>()?;
    let deleted = session.breakpoints.extract_if(.., |one| chosen.is_empty() || chosen.contains(&one.number)).count();
    Ok(Output::message(format!("deleted {}", counted(deleted, "breakpoint"))))
}

#[derive(serde::Serialize)]
#[serde(transparent)]
struct Facts(crate::debugger::EventView);

impl std::fmt::Display for Facts {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self(event) = self;
        writeln!(out, "{event}\n  kind = {:?}\n  subject = {}", event.kind, event.subject)?;
        event.facts.iter().try_for_each(|(key, value)| writeln!(out, "  {key} = {value}"))?;
        event.parent.iter().try_for_each(|parent| writeln!(out, "  within event {parent}"))?;
        event.cause.iter().try_for_each(|cause| writeln!(out, "  caused by event {cause}"))
    }
}

fn info(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let topic = by_prefix("topic", arguments.word("a topic")?, TOPICS.map(|topic| (topic, topic)))?;
    if topic == "event" {
        let event = arguments.optional().map_or(Ok(session.cursor()), |word| session.parse_event(word))?;
        return Ok(Output::new(Facts(session.event_view(event))));
    }
    arguments.end()?;
    match topic {
        "kinds" => List::output(Kind::all().map(|kind| format!("{:16} {}", kind.name(), kind.info().help)), ""),
        _ => List::output(session.breakpoints.clone(), "no breakpoints"),
    }
}
