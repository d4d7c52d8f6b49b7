//! Showing registers and their intervals.

use std::fmt;

use serde::Serialize;

use super::Command;
use super::listing::{Line, list};
use crate::analysis::LiveRange;
use crate::debugger::output::List;
use crate::debugger::{Argument, Arguments, Output, Result, Session};
use crate::mir::{Reg, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{Stage, Value};

/// How many of a register's instructions `print` shows.
const SHOWN_LINES: usize = 12;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "print",
        aliases: &["p"],
        usage: "print %5|$rbx|SLOT",
        summary: "Show a virtual register, who holds a physical one, or the code at a slot",
        takes: &[Argument::Register],
        run: print,
        ..Command::DEFAULT
    },
    Command {
        name: "intervals",
        usage: "intervals [%5...]",
        summary: "Show live intervals in LLVM's notation, with where each range lives",
        takes: &[Argument::Virtual, Argument::More],
        run: intervals,
        ..Command::DEFAULT
    },
];

#[derive(Serialize)]
struct Segment {
    start: String,
    end: String,
    value: u32,
}

#[derive(Serialize)]
struct Lanes {
    lanes: String,
    segments: Vec<Segment>,
}

#[derive(Serialize)]
struct IntervalView {
    register: String,
    /// In LLVM's notation.
    interval: String,
    segments: Vec<Segment>,
    sub_ranges: Vec<Lanes>,
    assigned: Option<String>,
}

impl IntervalView {
    fn of(session: &Session, reg: VirtReg) -> Self {
        let (state, live) = (session.state(), session.liveness());
        let segments = |range: &LiveRange| {
            let name = |slot| live.slots.number(slot).to_string();
            range
                .segments
                .iter()
                .map(|part| Segment { start: name(part.start), end: name(part.end), value: part.value.0 })
                .collect()
        };
        let interval = live.interval(reg).cloned().unwrap_or_default();
        Self {
            register: state.function.show(reg),
            interval: interval.show(&live.slots).to_string(),
            segments: segments(&interval.main),
            sub_ranges: interval
                .subs
                .iter()
                .map(|sub| Lanes { lanes: sub.lanes.to_string(), segments: segments(&sub.range) })
                .collect(),
            assigned: state.assigned(reg).map(|home| state.function.show(home)),
        }
    }
}

impl fmt::Display for IntervalView {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.register, self.interval)?;
        self.assigned.iter().try_for_each(|home| write!(out, "  in {home}"))
    }
}

fn intervals(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let mut regs = std::iter::from_fn(|| arguments.optional())
        .map(|word| session.parse_virtual(word))
        .collect::<Result<Vec<_>>>()?;
    let state = session.state();
    if let Some(obstacle) = state.function.obstacle().filter(|_| !state.has_liveness()) {
        return Err(obstacle.into());
    }
    if regs.is_empty() {
        regs.extend(state.function.virt_regs.keys().filter(|&reg| session.liveness().interval(reg).is_some()));
    }
    List::output(
        regs.into_iter().map(|reg| IntervalView::of(session, reg)),
        "no virtual register is live at this event",
    )
}

#[derive(Serialize)]
struct VirtualView {
    #[serde(flatten)]
    interval: IntervalView,
    class: Option<String>,
    /// Null where it is infinite.
    weight: f32,
    stage: &'static str,
    is_queued: bool,
    stack: Option<String>,
    original: Option<String>,
    hints: Vec<String>,
    instructions: Vec<Line>,
    #[serde(skip)]
    weighed: Option<String>,
}

impl fmt::Display for VirtualView {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.interval.register)?;
        self.class.iter().try_for_each(|class| write!(out, ":{class}"))?;
        self.interval.assigned.iter().try_for_each(|home| write!(out, ", in {home}"))?;
        out.write_str(if self.is_queued { ", queued" } else { "" })?;
        self.stack.iter().try_for_each(|slot| write!(out, ", stack slot {slot}"))?;
        self.weighed.iter().try_for_each(|weight| write!(out, ", weight {weight}, stage {}", self.stage))?;
        self.original.iter().try_for_each(|original| write!(out, ", from {original}"))?;
        if !self.hints.is_empty() {
            write!(out, ", hints {}", self.hints.join(" "))?;
        }
        writeln!(out, "\ninterval {}", self.interval.interval)?;
        self.instructions.iter().take(SHOWN_LINES).try_for_each(|line| writeln!(out, "{line}"))?;
        match self.instructions.len() {
            0 => out.write_str("no instruction names it at this event"),
            1..=SHOWN_LINES => Ok(()),
            count => write!(out, "and {} more; `list {}` shows all", count - SHOWN_LINES, self.interval.register),
        }
    }
}

#[derive(Serialize)]
struct PhysicalView {
    register: String,
    is_reserved: bool,
    is_callee_saved: bool,
    /// Where an operand names it, or a register that overlaps it.
    fixed: Vec<(String, String)>,
    clobbered_at: Vec<String>,
    holders: Vec<IntervalView>,
}

impl fmt::Display for PhysicalView {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let traits = [
            (self.is_reserved, ", reserved"),
            (self.is_callee_saved, ", callee-saved"),
            (self.holders.is_empty(), ", held by no range"),
        ];
        writeln!(
            out,
            "{}{}",
            self.register,
            traits.iter().filter(|(holds, _)| *holds).map(|(_, words)| *words).collect::<String>()
        )?;
        if !self.fixed.is_empty() {
            writeln!(
                out,
                "fixed {}",
                self.fixed.iter().map(|(start, end)| format!("[{start},{end})")).collect::<String>()
            )?;
        }
        if !self.clobbered_at.is_empty() {
            writeln!(out, "clobbered at {}", self.clobbered_at.join(" "))?;
        }
        self.holders.iter().try_for_each(|holder| writeln!(out, "{holder}"))
    }
}

fn print(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let word = { *arguments }.word("a register or a slot")?;
    if word.starts_with(|first: char| first.is_ascii_digit()) {
        let inst = session.parse_instruction(word)?;
        return List::output(session.state().function.bundle(inst).map(|member| session.line(member)), "");
    }
    if word.trim_start_matches('%').starts_with("bb.") {
        return list(session, arguments);
    }
    Ok(match session.parse_register(word)? {
        Reg::Virt(reg) => Output::new(virtual_view(session, reg)),
        reg => Output::new(physical_view(session, reg.phys().unwrap_or_default())),
    })
}

fn virtual_view(session: &Session, reg: VirtReg) -> VirtualView {
    let state = session.state();
    let (function, allocation) = (&state.function, state.allocations[reg]);
    let naming = function.all_insts().filter(|&inst| function[inst].regs().any(|(_, operand)| operand.reg == reg));
    let is_weighed = allocation.weight != 0.0 || allocation.stage != Stage::New;
    VirtualView {
        interval: IntervalView::of(session, reg),
        class: function.try_class(reg).map(|class| function.show(class)),
        weight: allocation.weight,
        stage: allocation.stage.name(),
        is_queued: allocation.queued.is_some(),
        stack: allocation.stack.map(|slot| function.show(slot)),
        original: allocation.original.map(|original| function.show(original)),
        hints: function[reg].hints.iter().map(|&hint| function.show(hint)).collect(),
        instructions: naming.map(|inst| session.line(inst)).collect(),
        weighed: is_weighed.then(|| Value::Real(allocation.weight.into()).show(state).to_string()),
    }
}

fn physical_view(session: &Session, reg: PhysReg) -> PhysicalView {
    let (state, live) = (session.state(), session.liveness());
    let (function, name) = (&state.function, |slot| live.slots.number(slot).to_string());
    let units = function.target.units(reg).iter();
    let fixed: std::collections::BTreeSet<_> = units.flat_map(|&unit| &live.fixed[unit]).collect();
    let holds = |&holder: &VirtReg| state.assigned(holder).is_some_and(|home| function.target.overlap(home, reg));
    PhysicalView {
        register: function.show(reg),
        is_reserved: function.subtarget.is_reserved(reg)
            || state.withheld.iter().any(|&other| function.target.overlap(other, reg)),
        is_callee_saved: function.subtarget.aliases_callee_saved(reg),
        fixed: fixed.into_iter().map(|span| (name(span.start), name(span.end))).collect(),
        clobbered_at: live
            .masks
            .iter()
            .filter(|&&(_, mask)| function.clobbers(mask, reg))
            .map(|&(slot, _)| name(slot))
            .collect(),
        holders: function.virt_regs.keys().filter(holds).map(|holder| IntervalView::of(session, holder)).collect(),
    }
}
