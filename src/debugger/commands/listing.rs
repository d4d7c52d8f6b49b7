//! Listing code and events.

use std::fmt;

use serde::Serialize;

use super::Command;
use crate::debugger::filter::Filter;
use crate::debugger::output::List;
use crate::debugger::{Argument, Arguments, EventView, Output, Result, Session};
use crate::llvm::debug_info::SourceFiles;
use crate::mir::{Block, Inst};
use crate::timeline::{Change, EventId};

/// A function up to this size is listed whole.
const SHORT_FUNCTION: usize = 60;
/// The lines or events shown on either side of the one in question.
const CONTEXT: usize = 10;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "list",
        aliases: &["l"],
        usage: "list [SLOT|bb.N|%5|all]",
        summary: "Show the code around this event or a slot, a block, the lines that name a register, or all",
        details: "`>` marks what the event at the cursor is about.",
        takes: &[Argument::Virtual],
        run: list,
        ..Command::DEFAULT
    },
    Command {
        name: "events",
        usage: "events [FROM..TO|all] [FILTER]",
        summary: "List the events around the cursor, those in a range, or all that a filter chooses",
        details: "A FILTER is what `break` takes: `events evict spill %5`.",
        takes: &[Argument::Filter, Argument::More],
        run: events,
        ..Command::DEFAULT
    },
];

/// A block's heading, or an instruction.
#[derive(Serialize)]
pub(super) struct Line {
    slot: Option<String>,
    block: String,
    text: String,
    is_heading: bool,
    is_bundled: bool,
    is_marked: bool,
    /// Its place in the program's source and the text there, where that is not the line above's.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.source.iter().try_for_each(|source| writeln!(out, "{:12}; {source}", ""))?;
        let indent = if self.is_heading {
            ""
        } else if self.is_bundled {
            "  | "
        } else {
            "  "
        };
        write!(
            out,
            "{} {:>6}  {indent}{}",
            if self.is_marked { '>' } else { ' ' },
            self.slot.as_deref().unwrap_or(""),
            self.text
        )
    }
}

impl Session {
    pub(super) fn line(&self, inst: Inst) -> Line {
        let (function, slots) = (&self.state().function, &self.liveness().slots);
        let is_bundled = function[inst].is_bundled_with_previous();
        let slot = slots.try_of(inst).map(|slot| slots.number(slot).to_string());
        Line {
            slot,
            block: function.show(function.block_of(inst)),
            text: function.show(inst),
            is_heading: false,
            is_bundled,
            is_marked: false,
            source: None,
        }
    }

    fn heading(&self, block: Block) -> Line {
        let (function, slots) = (&self.state().function, &self.liveness().slots);
        let successors: Vec<String> = function[block].successors.iter().map(|&to| function.show(to)).collect();
        let arrow = if successors.is_empty() { "" } else { " -> " };
        let text = format!(
            "{}{}:{arrow}{}",
            function.show(block),
            &function.texts[function[block].heading],
            successors.join(", ")
        );
        let slot = Some(slots.number(slots.block_start(block)).to_string());
        Line {
            slot,
            block: function.show(block),
            text,
            is_heading: true,
            is_bundled: false,
            is_marked: false,
            source: None,
        }
    }

    /// The instructions that the event at the cursor changed or names or, failing those, the ones with its register.
    fn in_question(&self) -> Vec<Inst> {
        let event = &self.timeline()[self.cursor()];
        let changed = self.timeline().changes(self.cursor()).iter().filter_map(|change| match change {
            Change::Place(inst, _) | Change::Instr(inst, _) | Change::Operand(inst, ..) => Some(*inst),
            _ => None,
        });
        let named = event
            .facts
            .iter()
            .map(|fact| &fact.value)
            .chain([&event.subject])
            .filter_map(|value| Some(value.inst()?.inst));
        let mut insts: Vec<Inst> = changed.chain(named).filter(|&inst| self.state().function.is_placed(inst)).collect();
        if insts.is_empty() {
            insts.extend(event.subject.virt().into_iter().flat_map(|reg| self.uses().insts(reg)));
        }
        insts.sort_unstable();
        insts
    }
}

pub(super) fn list(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let function = &session.state().function;
    let rows = function.layout.iter().flat_map(|&block| {
        std::iter::once((block, None)).chain(function.insts(block).map(move |inst| (block, Some(inst))))
    });
    let mut rows: Vec<(Block, Option<Inst>)> = rows.collect();
    let mut marked = session.in_question();
    let mut is_windowed = false;
    match arguments.optional() {
        None => is_windowed = rows.len() > SHORT_FUNCTION,
        Some("all") => {}
        Some(word) if word.trim_start_matches('%').starts_with("bb.") => {
            let block = word.split('.').nth(1).and_then(|label| function.block_by_label(label.parse().ok()?));
            let block = block.ok_or_else(|| format!("there is no block {word}"))?;
            rows.retain(|row| row.0 == block);
        }
        Some(word) if word.starts_with(['%', '$']) => {
            let reg = session.parse_register(word)?;
            let is_it = |named: crate::mir::Reg| {
                named.phys().zip(reg.phys()).map_or(named == reg, |(one, other)| function.target.overlap(one, other))
            };
            rows.retain(|row| row.1.is_some_and(|inst| function[inst].regs().any(|(_, operand)| is_it(operand.reg))));
        }
        Some(word) => {
            let slots = &session.liveness().slots;
            let slot = session.parse_slot(word)?;
            let below = || slots.inst_at(slots.next_occupied(slot));
            (marked, is_windowed) = (slots.inst_at(slot).or_else(below).into_iter().collect(), true);
        }
    }
    let is_marked = |inst: Option<Inst>| inst.is_some_and(|inst| marked.binary_search(&inst).is_ok());
    let middle = rows.iter().position(|row| is_marked(row.1)).unwrap_or(0);
    let (skipped, shown) =
        if is_windowed { (middle.saturating_sub(CONTEXT), 2 * CONTEXT + 1) } else { (0, usize::MAX) };
    let (mut lines, mut files, mut above) = (Vec::new(), SourceFiles::default(), None);
    for &(block, inst) in rows.iter().skip(skipped).take(shown) {
        let mut line = Line {
            is_marked: is_marked(inst),
            ..inst.map_or_else(|| session.heading(block), |inst| session.line(inst))
        };
        if let Some(location) =
            inst.and_then(|inst| session.source_location(inst)).filter(|location| above.as_ref() != Some(location))
        {
            let text = session.reach_outside().ok().and_then(|()| files.line(&location));
            line.source = Some(format!("{location}  {}", text.unwrap_or_default()));
            above = Some(location);
        }
        lines.push(line);
    }
    List::output(lines, "no instruction matches")
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    event: EventView,
    depth: usize,
    is_current: bool,
}

impl fmt::Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { event, depth, is_current } = self;
        write!(out, "{} {:>6}  {}{}", if *is_current { '>' } else { ' ' }, event.id, "  ".repeat(*depth), event.text)
    }
}

fn events(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let (cursor, last) = (session.cursor(), session.timeline().last());
    let first_word = { *arguments }.optional();
    let range = match first_word.and_then(|word| word.split_once("..")) {
        Some((from, to)) => {
            arguments.optional();
            let end =
                |word: &str, default: EventId| if word.is_empty() { Ok(default) } else { session.parse_event(word) };
            end(from, EventId(0))?.0..=end(to, last)?.0
        }
        None if first_word.is_none() => cursor.0.saturating_sub(CONTEXT as u32)..=last.0.min(cursor.0 + CONTEXT as u32),
        None => {
            arguments.keyword("all");
            0..=last.0
        }
    };
    let filter = Filter::parse(&session.state().function, arguments)?;
    filter.condition.iter().try_for_each(|condition| condition.check_names(session.timeline()))?;
    let rows = session.visit(cursor, |timeline| {
        let mut rows = Vec::new();
        for id in range.map(EventId) {
            timeline.goto(id);
            if filter.matches(timeline.state(), id, &timeline[id], &[])? {
                let event = EventView::new(id, &timeline[id], timeline.state());
                rows.push(Row { event, depth: timeline.ancestors(id).count() - 1, is_current: id == cursor });
            }
        }
        Ok::<_, String>(rows)
    })?;
    List::output(rows, "no event matches")
}
