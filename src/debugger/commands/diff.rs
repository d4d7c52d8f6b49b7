//! Comparing two allocations of one function: where they part, what that costs, and the code side by side.

use std::fmt;

use serde::Serialize;
use similar::{Algorithm, DiffTag};
use unicode_width::UnicodeWidthStr;

use super::{Command, Group};
use crate::analysis::Flow;
use crate::debugger::explain::{Cost, Tally};
use crate::debugger::input::OpenOptions;
use crate::debugger::{Argument, Arguments, Branch, EventView, Output, Result, Session};
use crate::mir::{Function, RegFlags};
use crate::timeline::{EventId, Value};

/// The equal lines shown around each difference.
const CONTEXT: usize = 2;
/// The most rows in the text; the JSON has all.
const SHOWN_ROWS: usize = 120;
/// The widest that the left column gets, in characters.
const COLUMN: usize = 58;

pub const COMMANDS: &[Command] = &[Command {
    name: "diff",
    group: Group::Change,
    usage: "diff [llc | OLD [NEW]]",
    summary: "Compare two allocations: the first decision that differs, the cost, and the final code",
    details: "OLD and NEW are each a branch's number or a file with a function of this name. NEW is this branch unless \
              it is given, and OLD the branch that this one left. `diff llc` says \"same as llc\", or where the two part. \
              On a log of LLVM's, `diff` finds where regscope's engine decides otherwise.",
    takes: &[Argument::File, Argument::File],
    run: diff,
    ..Command::DEFAULT
}];

#[derive(Serialize)]
struct Side {
    name: String,
    /// Its event where the two part; none if they never do, or if it has ended by then.
    parting: Option<EventView>,
    failure: Option<String>,
    /// None if it fails: code that is half allocated would look cheap.
    cost: Option<Tally>,
    #[serde(skip)]
    total: Option<String>,
    #[serde(skip)]
    code: Vec<String>,
}

/// Two lines of code that stand side by side.
#[derive(Serialize)]
struct Row {
    old: Option<String>,
    new: Option<String>,
}

#[derive(Serialize)]
struct Difference {
    old: Side,
    new: Side,
    /// Each stretch of code that differs, with the lines around it.
    hunks: Vec<Vec<Row>>,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let sides = [&self.old, &self.new];
        if sides.iter().all(|side| side.parting.is_none()) {
            writeln!(out, "{} and {} make the same decisions", self.old.name, self.new.name)?;
        } else {
            writeln!(out, "first difference")?;
            for side in sides {
                writeln!(
                    out,
                    "  {}: {}",
                    side.name,
                    side.parting.as_ref().map_or("has ended".into(), ToString::to_string)
                )?;
            }
        }
        match (&self.old.total, &self.new.total) {
            (Some(old), Some(new)) => writeln!(out, "cost {old} -> {new}")?,
            (None, Some(_)) => writeln!(out, "{} fails, so it has no cost to compare", self.old.name)?,
            (Some(_), None) => writeln!(out, "{} fails, so it has no cost to compare", self.new.name)?,
            (None, None) => writeln!(out, "both fail, so they have no cost to compare")?,
        }
        for side in sides {
            let outcome = side.cost.as_ref().map(Tally::counts).or_else(|| side.failure.clone());
            writeln!(out, "  {}: {}", side.name, outcome.unwrap_or_default())?;
        }
        if self.hunks.is_empty() {
            return out.write_str("the final code is the same");
        }
        let rows = || self.hunks.iter().flat_map(|hunk| hunk.iter().map(Some).chain([None]));
        let shown = || rows().take(SHOWN_ROWS);
        let width = shown()
            .flatten()
            .filter_map(|row| row.old.as_deref())
            .chain([&*self.old.name])
            .map(str::width)
            .max()
            .unwrap_or(0)
            .min(COLUMN);
        writeln!(out, "\n{:width$}   {}", self.old.name, self.new.name)?;
        for row in shown() {
            let Some(Row { old, new }) = row else {
                writeln!(out)?;
                continue;
            };
            let mark = match (old, new) {
                (Some(_), None) => '<',
                (None, Some(_)) => '>',
                _ if old == new => ' ',
                _ => '|',
            };
            let [old, new] = [old, new].map(|text| text.as_deref().unwrap_or(""));
            // What differs may be at the very end of a line.
            let (old, new) = (shortened(old, width), shortened(new, if mark == '|' { usize::MAX } else { COLUMN }));
            writeln!(out, "{}", format!("{old:width$} {mark} {new}").trim_end())?;
        }
        match rows().skip(SHOWN_ROWS).flatten().filter(|row| row.old != row.new).count() {
            0 => Ok(()),
            more => write!(out, "and {more} more lines differ; `--json` has them all"),
        }
    }
}

fn shortened(line: &str, width: usize) -> String {
    if line.width() > width { format!("{line:.*}…", width - 1) } else { line.into() }
}

/// A branch of this session, or the one branch of another file.
enum Operand {
    Own(usize),
    File(String, Box<Session>),
}

impl Operand {
    fn parse(session: &mut Session, arguments: &mut Arguments) -> Result<Option<Self>> {
        let Some(word) = { *arguments }.optional() else { return Ok(None) };
        let path = arguments.path()?;
        if word.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Some(Self::Own(session.parse_branch(word)?)));
        }
        session.reach_outside()?;
        let options = OpenOptions { function: Some(session.function_name().into()), ..session.options.clone() };
        let other = Session::open(&path, options)?;
        session.add_input(&path);
        Ok(Some(Self::File(word.into(), Box::new(other))))
    }

    fn branch<'a>(&'a self, session: &'a Session) -> &'a Branch {
        match self {
            Self::Own(number) => &session.branches()[*number],
            Self::File(_, other) => other.branch(),
        }
    }

    fn side(&mut self, session: &mut Session, parting: Option<EventId>) -> Side {
        let (name, branch) = match self {
            Self::Own(number) => (format!("branch {number}"), &mut session.opening_mut().branches[*number]),
            Self::File(name, other) => (name.clone(), other.branch_mut()),
        };
        let last = branch.timeline().last();
        let parting =
            parting.filter(|&id| id <= last).map(|id| EventView::new(id, &branch.timeline()[id], branch.names_at(id)));
        branch.visit(last, |timeline| {
            let state = timeline.state();
            let failure = timeline.failure().map(|failure| failure.headline(state));
            let cost = failure.is_none().then(|| Cost::at_cursor(timeline, &Flow::compute(&state.function)).total());
            let total = cost.as_ref().map(|tally| Value::Real(tally.cost).show(state).to_string());
            Side { name, parting, failure, cost, total, code: code(&state.function) }
        })
    }
}

fn diff(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let is_alone = { *arguments }.optional().is_none();
    if arguments.keyword("llc") || (is_alone && session.source().why_fixed().is_some()) {
        arguments.end()?;
        let source = session.opening().source.clone();
        return session.visit(session.timeline().last(), |timeline| source.diff_llc(timeline));
    }
    let newest = Some(session.branches().len() - 1).filter(|&newest| newest > 0);
    let other = session.branch().origin.map(|(from, _)| from).or(newest).map(Operand::Own);
    let old = Operand::parse(session, arguments)?.or(other);
    let mut old = old.ok_or("there is only one branch; try a what-if first, or name a file to compare with")?;
    let mut new = Operand::parse(session, arguments)?.unwrap_or(Operand::Own(session.branch_number()));

    let share_ids = matches!((&old, &new), (Operand::Own(_), Operand::Own(_)));
    let parting = first_difference(old.branch(session), new.branch(session), share_ids);
    let (old, new) = (old.side(session, parting), new.side(session, parting));
    Ok(Output::new(Difference { hunks: hunks(&old.code, &new.code), old, new }))
}

/// By what the events say, since two files number their registers and instructions differently.
fn first_difference(old: &Branch, new: &Branch, share_ids: bool) -> Option<EventId> {
    let (one, other) = (old.timeline(), new.timeline());
    let is_same = |id| {
        let [one, other] = [&one[id], &other[id]].map(|event| (event.kind, &event.subject, &event.facts));
        (share_ids && one == other) || old.headline(id) == new.headline(id)
    };
    (0..=one.last().max(other.last()).0).map(EventId).find(|&id| id > one.last().min(other.last()) || !is_same(id))
}

/// The code without what only makes lines long, or differ for no reason of their own.
fn code(function: &Function) -> Vec<String> {
    let mut lines = Vec::new();
    for &block in &function.layout {
        lines.push(format!("{}:", function.show(block)));
        for inst in function.insts(block).filter(|&inst| !function[inst].is_debug()) {
            let instr = function[inst].abridged(RegFlags::RENAMABLE | RegFlags::KILL);
            lines.push(format!(
                "  {}{}",
                if instr.is_bundled_with_previous() { "| " } else { "" },
                function.show(&instr)
            ));
        }
    }
    lines
}

fn hunks(old: &[String], new: &[String]) -> Vec<Vec<Row>> {
    let rows = |(_, left, right): (DiffTag, std::ops::Range<usize>, std::ops::Range<usize>)| {
        let (left, right) = (&old[left], &new[right]);
        (0..left.len().max(right.len())).map(|row| Row { old: left.get(row).cloned(), new: right.get(row).cloned() })
    };
    let groups = similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Patience, old, new), CONTEXT);
    groups.iter().map(|group| group.iter().flat_map(|step| rows(step.as_tag_tuple())).collect()).collect()
}
