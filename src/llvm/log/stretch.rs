//! Divides a function's log into passes, and reads the dumps that they start from.

use std::ops::Range;
use std::rc::Rc;

use super::FunctionLog;
use super::code::parse_interval;
use super::index::is_log;
use super::words::{self, DUMP_END, DUMP_START, banner};
use crate::analysis::{Liveness, SlotNumber, UseLists};
use crate::mir::{Function, GivenSlots, Module, ReadError, RegKind, SLOT_SPACING};
use crate::passes::Pass;
use crate::timeline::State;

/// One run of a pass, as ranges of the text.
pub struct Stretch {
    /// Unknown if an excerpt starts below the banner.
    pub pass: Option<Pass>,
    /// The intervals and the code that it starts from, unless it goes on from the pass before.
    pub dump: Option<Range<usize>>,
    pub lines: Range<usize>,
}

pub fn divide(text: &str) -> Vec<Stretch> {
    let mut stretches = vec![Stretch { pass: None, dump: None, lines: 0..0 }];
    let (mut offset, mut dump_start, mut unused_dump) = (0, None, None);
    for line in text.split_inclusive('\n') {
        let (start, title) = (offset, banner(line.trim_end()));
        offset += line.len();
        let current = stretches.last_mut().expect("there is a first stretch");
        if let Some(pass) = title.and_then(pass_of_banner) {
            let dump = unused_dump.clone().filter(|_| pass != Pass::Rewriter);
            stretches.push(Stretch { pass: Some(pass), dump, lines: offset..offset });
            dump_start = None;
        } else if title == Some("INTERVALS") || (line.starts_with(DUMP_START) && dump_start.is_none()) {
            dump_start = Some(start);
        } else if let Some(dump) = dump_start.take_if(|_| line.starts_with(DUMP_END)).map(|start| start..offset) {
            // The greedy allocator prints its dump below its banner, and other passes leave theirs for the next.
            if current.lines.is_empty() && current.pass != Some(Pass::Coalescer) {
                (current.dump, current.lines) = (Some(dump.clone()), offset..offset);
            }
            unused_dump = Some(dump);
        } else if dump_start.is_none() && title.is_none() && !line.trim().is_empty() && !lists_live_ins(line) {
            if current.lines.is_empty() {
                current.lines.start = start;
            }
            if unused_dump.as_ref().is_none_or(|dump| dump.end <= current.lines.start) {
                current.lines.end = offset;
                unused_dump = None;
            }
        }
    }
    // What stands above the first banner may be only the compiler's other output. It is shown on the first dump.
    if !is_log(text[stretches[0].lines.clone()].as_bytes()) {
        stretches[0].dump = stretches.iter().find_map(|stretch| stretch.dump.clone()).or(unused_dump);
    }
    // A log that stops before its first decision still has its code to show.
    let is_all_idle = stretches.iter().all(|stretch| stretch.lines.is_empty());
    let mut follows_allocation = true;
    stretches.retain(|stretch| {
        let is_idle = stretch.lines.is_empty() || (stretch.pass == Some(Pass::Rewriter) && !follows_allocation);
        follows_allocation = !is_idle || stretch.pass.is_none();
        !is_idle || (is_all_idle && stretch.pass.is_none())
    });
    stretches
}

fn lists_live_ins(line: &str) -> bool {
    words::slot(line).is_some_and(|(_, rest)| rest.starts_with("\t%bb."))
}

fn pass_of_banner(title: &str) -> Option<Pass> {
    match title {
        "REGISTER COALESCER" | "SIMPLE REGISTER COALESCING" => Some(Pass::Coalescer),
        "GREEDY REGISTER ALLOCATION" => Some(Pass::Greedy(None)),
        "BASIC REGISTER ALLOCATION" => Some(Pass::Basic),
        "REWRITE VIRTUAL REGISTERS" => Some(Pass::Rewriter),
        _ => None,
    }
}

impl FunctionLog {
    /// The state that a dump shows, with the intervals and weights that it lists.
    pub(super) fn load(&self, dump: Range<usize>) -> Result<State, ReadError> {
        let dump = &self.text[dump];
        let (intervals, code) = dump.split_at(dump.find(DUMP_START).unwrap_or(0));
        let mut state = with_liveness(self.read_function(code)?, intervals);
        for (reg, rest) in intervals.lines().filter_map(words::virtual_reg) {
            state.live.intervals[reg] = parse_interval(rest, |number| state.slots().find(number)).map(Rc::new);
            state.allocations[reg].weight = words::weight(rest).unwrap_or_default();
        }
        Ok(state)
    }

    /// A function of one empty block, with the slots and the classes that the log speaks of.
    pub(super) fn without_code(&self) -> Result<State, ReadError> {
        let mut function = self.read_function(&format!("{DUMP_START}{}: TracksLiveness\n0B\tbb.0:\n", self.name))?;
        for (reg, class) in words::virtual_regs(&self.text) {
            if let Some(class) = class.and_then(|name| words::class(function.target, name)) {
                function.virt_regs[reg].kind = RegKind::Class(class);
            }
        }
        // These lines name only registers that are new, and so get events of their own.
        let introduces =
            |line: &&str| ["blit ", "reload: ", "spill: "].iter().any(|start| line.trim_start().starts_with(start));
        for (reg, _) in self.text.lines().filter(introduces).flat_map(words::virtual_regs) {
            function.virt_regs[reg].kind = RegKind::UNSTATED;
        }
        Ok(with_liveness(function, &self.text))
    }

    /// Every dump gets all the registers of the log, each under LLVM's number, so that they keep their identity
    /// from one dump to the next. Those that it does not show have no class.
    fn read_function(&self, code: &str) -> Result<Function, ReadError> {
        let mut function = Module::parse("the log's dump", code.into(), &self.options)?.function(0)?;
        function.order_regs(0..self.reg_count);
        Ok(function)
    }
}

/// A dump does not print where its last block ends, but the intervals in `text` may reach there.
fn with_liveness(mut function: Function, text: &str) -> State {
    let ends = memchr::memchr_iter(b',', text.as_bytes()).filter_map(|at| words::slot(&text[at + 1..]));
    let end = |(SlotNumber(number), _)| if number % 4 == 0 { number } else { (number & !3) + SLOT_SPACING };
    let given = function.given_slots.get_or_insert_with(GivenSlots::default);
    given.end = ends.filter(|(number, _)| number.0 <= GivenSlots::MAX).map(end).fold(given.end, u32::max);
    let live = Liveness::compute(&function, &UseLists::compute(&function));
    State { live, ..State::new(function) }
}
