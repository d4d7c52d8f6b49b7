//! The commands that move the cursor.

use super::{Command, Effect, Group};
use crate::debugger::travel::Stops;
use crate::debugger::{Argument, Arguments, Output, Result, Session};
use crate::timeline::{EventId, Timeline};

const MOVE: Command = Command { group: Group::Move, effect: Effect::Move, ..Command::DEFAULT };

pub const COMMANDS: &[Command] = &[
    Command {
        name: "step",
        aliases: &["s"],
        usage: "step [N]",
        summary: "Go forward one event, or N",
        keys: &['s'],
        takes: &[Argument::Word],
        run: |session, arguments| go(session, EventId(session.cursor().0.saturating_add(arguments.count(1)?))),
        ..MOVE
    },
    Command {
        name: "next",
        aliases: &["n"],
        usage: "next [N]",
        summary: "Go forward, over the events nested in this one",
        keys: &['n'],
        takes: &[Argument::Word],
        run: |session, arguments| repeat(session, arguments, next),
        ..MOVE
    },
    Command {
        name: "finish",
        usage: "finish",
        summary: "Go to the end of this event or, from there, of the one around it",
        keys: &['f'],
        run: |session, _| go(session, finish(session.timeline(), session.cursor())),
        ..MOVE
    },
    Command {
        name: "continue",
        aliases: &["c"],
        usage: "continue",
        summary: "Go forward to the next breakpoint, or to the end",
        keys: &['c'],
        run: |session, _| go(session, session.timeline().last()),
        ..MOVE
    },
    Command {
        name: "back",
        usage: "back [N]",
        summary: "Go back one event, or N",
        keys: &['b'],
        takes: &[Argument::Word],
        run: |session, arguments| go(session, EventId(session.cursor().0.saturating_sub(arguments.count(1)?))),
        ..MOVE
    },
    Command {
        name: "reverse-next",
        aliases: &["rn"],
        usage: "reverse-next [N]",
        summary: "Go back, over nested events",
        keys: &['N'],
        takes: &[Argument::Word],
        run: |session, arguments| repeat(session, arguments, previous),
        ..MOVE
    },
    Command {
        name: "reverse-continue",
        aliases: &["rc"],
        usage: "reverse-continue",
        summary: "Go back to the last breakpoint, or to the input",
        keys: &['C'],
        run: |session, _| go(session, EventId(0)),
        ..MOVE
    },
    Command {
        name: "goto",
        usage: "goto N|start|end",
        summary: "Go to an event, past any breakpoint",
        details: "Event 0 is the input.",
        takes: &[Argument::OneOf(&["start", "end"])],
        run: |session, arguments| {
            let target = session.parse_event(arguments.word("an event")?)?;
            Ok(Output::new(session.travel(target, Stops::Ignored)))
        },
        ..MOVE
    },
];

fn go(session: &mut Session, target: EventId) -> Result<Output> {
    Ok(Output::new(session.travel(target, Stops::Heeded)))
}

fn repeat(
    session: &mut Session,
    arguments: &mut Arguments,
    stride: fn(&Timeline, EventId) -> EventId,
) -> Result<Output> {
    let timeline = session.timeline();
    let count = arguments.count(1)?.min(timeline.last().0);
    go(session, (0..count).fold(session.cursor(), |at, _| stride(timeline, at)))
}

fn next(timeline: &Timeline, from: EventId) -> EventId {
    EventId(timeline[from].last.0 + 1).min(timeline.last())
}

/// The sibling before an event or, for a first child, its parent.
fn previous(timeline: &Timeline, from: EventId) -> EventId {
    let before = EventId(from.0.saturating_sub(1));
    timeline.ancestors(before).find(|&id| timeline[id].parent == timeline[from].parent).unwrap_or(before)
}

/// Between two passes there is nothing to leave, so the next pass is finished.
fn finish(timeline: &Timeline, from: EventId) -> EventId {
    let mut ends = timeline.ancestors(from).map(|id| timeline[id].last);
    ends.find(|&end| end > from).unwrap_or_else(|| timeline[next(timeline, from)].last)
}
