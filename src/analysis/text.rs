//! Live intervals in LLVM's notation.

use std::fmt::{self, Write};

use super::{Components, Interval, LiveRange, Liveness, Slot, Slots, UseLists};
use crate::mir::{Function, VirtRegName};

impl LiveRange {
    /// Such as `[16r,48B:0)[48B,64r:1) 0@16r 1@48B-phi`.
    pub fn show<'a>(&'a self, slots: &'a Slots) -> impl fmt::Display + 'a {
        fmt::from_fn(move |out| {
            if self.is_empty() {
                out.write_str("EMPTY")?;
            }
            for segment in &self.segments {
                write!(out, "[{},{}:{})", slots.number(segment.start), slots.number(segment.end), segment.value.0)?;
            }
            self.defs.iter().enumerate().try_for_each(|(value, &def)| match def {
                Slot::NONE => write!(out, " {value}@x"),
                _ => write!(out, " {value}@{}{}", slots.number(def), if def.is_block() { "-phi" } else { "" }),
            })
        })
    }
}

impl Interval {
    /// The main range, then each sub-range after its lanes.
    pub fn show<'a>(&'a self, slots: &'a Slots) -> impl fmt::Display + 'a {
        fmt::from_fn(move |out| {
            write!(out, "{}", self.main.show(slots))?;
            self.subs.iter().try_for_each(|sub| write!(out, " L{} {}", sub.lanes, sub.range.show(slots)))
        })
    }
}

/// Writes the intervals of the virtual registers as `llc -passes='print<live-intervals>'` does. Registers have
/// llc's numbers; where the file calls one something else, that name ends the line.
pub fn print_intervals(function: &Function, out: &mut String) {
    let uses = UseLists::compute(function);
    let live = Liveness::compute(function, &uses);
    let mut line = |text: fmt::Arguments| writeln!(out, "{text}").expect("a string takes any text");
    line(format_args!("Live intervals for machine function: {}:", function.name));
    let mut separated = Vec::new();
    for reg in function.virt_regs.keys() {
        let Some(whole) = live.interval(reg) else { continue };
        let components =
            Components::of(live.code(function, &uses), &whole.main).filter(|_| whole.main.has_dead_value());
        let mut parts = components.map_or_default(|components| components.distribute(whole)).into_iter();
        let (first, number) = (parts.next(), reg.as_u32());
        let is_renamed = function[reg].name != VirtRegName::Number(number);
        let name = if is_renamed { format!(" ; {}", function.show(reg)) } else { String::new() };
        line(format_args!("%{number} {}{name}", first.as_ref().unwrap_or(whole).show(&live.slots)));
        separated.extend(parts.map(|part| (part, reg)));
    }
    for (number, (part, reg)) in (function.virt_regs.len()..).zip(separated) {
        line(format_args!("%{number} {} ; part of {}", part.show(&live.slots), function.show(reg)));
    }
    let masks: String = live.masks.iter().map(|&(slot, _)| format!(" {}", live.slots.number(slot))).collect();
    line(format_args!("RegMasks:{masks}"));
}
