//! The `history`, `queue` and `pressure` listings.

use std::fmt;

use serde::Serialize;

use super::family::Family;
use super::pressure::{Call, Pressure};
use crate::analysis::Slot;
use crate::debugger::output::List;
use crate::debugger::{Arguments, Output, Result, Session};
use crate::mir::VirtReg;
use crate::timeline::{Kind, State, Value};

/// Bookkeeping that would bury the decisions.
const MINOR: [Kind; 8] = [
    Kind::UPDATE,
    Kind::EDIT,
    Kind::ENQUEUE,
    Kind::WILL_SHRINK,
    Kind::CAN_ERASE,
    Kind::REPLACE,
    Kind::CLONE,
    Kind::WEIGH,
];

pub fn history(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let asked = session.parse_any_virtual(arguments.word("a register")?)?;
    let timeline = session.timeline();
    let family = Family::of(timeline);
    let mut names = family.with_descendants(family.survivor(asked));
    names.extend(family.joins(asked).filter_map(|join| join.1.virt()).chain([asked]));
    names.sort();
    let ancestors: Vec<_> = family.line(asked).collect();
    let is_named = |value: &Value| value.virt().is_some_and(|reg| names.binary_search(&reg).is_ok());
    let events = timeline.iter().filter(|(_, event)| {
        let leads_to_it = matches!(event.kind, Kind::SPLIT | Kind::SPILL)
            && event.subject.virt().is_some_and(|reg| ancestors.contains(&reg));
        leads_to_it
            || (!MINOR.contains(&event.kind)
                && (is_named(&event.subject) || event.facts.iter().any(|fact| is_named(&fact.value))))
    });
    List::output(events.map(|(id, _)| session.event_view(id)), "no event concerns it")
}

#[derive(Serialize)]
pub struct Waiting {
    pub register: String,
    pub class: String,
    pub stage: &'static str,
    pub weight: String,
    pub size: u32,
    pub key: u32,
}

impl fmt::Display for Waiting {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { register, class, stage, weight, size, .. } = self;
        write!(out, "{register:<7} {class:<14} {stage:<7} weight {weight:<9} size {size}")
    }
}

/// The queued ranges with their keys, the next to be served first.
pub fn queued(state: &State) -> Vec<(VirtReg, u32)> {
    let mut queued: Vec<_> =
        state.function.virt_regs.keys().filter_map(|reg| Some((reg, state.allocations[reg].queued?))).collect();
    queued.sort_unstable_by_key(|&(reg, key)| (std::cmp::Reverse(key), reg));
    queued
}

pub fn queue(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let (most, state) = (arguments.count(u32::MAX)?, session.state());
    let waiting = queued(state).into_iter().take(most as usize).map(|(reg, key)| Waiting {
        register: state.function.show(reg),
        class: state.function.try_class(reg).map_or_default(|class| state.function.show(class)),
        stage: state.allocations[reg].stage.name(),
        weight: Value::Real(state.allocations[reg].weight.into()).show(state).to_string(),
        size: state.interval(reg).main.size(state.slots()),
        key,
    });
    List::output(waiting, "the queue is empty")
}

#[derive(Serialize)]
struct Demand {
    class: String,
    limit: u32,
    needed: u32,
    is_peak: bool,
    slot: String,
    block: String,
    live: Vec<String>,
    call: Option<AcrossCall>,
}

#[derive(Serialize)]
struct AcrossCall {
    slot: String,
    needed: u32,
    preserved: u32,
}

fn excess(needed: u32, limit: u32) -> String {
    if needed > limit { format!(", {} too many", needed - limit) } else { String::new() }
}

impl fmt::Display for Demand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { class, limit, needed, is_peak, slot, block, live, call } = self;
        let peak = if *is_peak { "peak " } else { "" };
        write!(out, "{class}: {peak}{needed} of {limit} at {slot} in {block}{}", excess(*needed, *limit))?;
        write!(out, "\n  live: {}", live.join(" "))?;
        call.iter().try_for_each(|&AcrossCall { ref slot, needed, preserved }| {
            write!(
                out,
                "\n  across the call at {slot}: {needed} of the {preserved} it preserves{}",
                excess(needed, preserved)
            )
        })
    }
}

pub fn pressure(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let asked = arguments.optional().map(|word| session.parse_slot(word)).transpose()?;
    let (function, live) = (&session.state().function, session.liveness());
    let demands = Pressure::compute(session.state(), live, session.uses()).pools.into_iter().map(|pool| {
        let (slot, needed) = asked.map_or_else(|| pool.peak(), |slot| (slot, pool.at(slot)));
        let within = asked.map_or(Slot(0)..live.slots.end(), |slot| slot.base()..slot.dead());
        Demand {
            call: pool.tightest_call(function, live, within).map(|Call { slot, needed, preserved }| AcrossCall {
                slot: live.slots.number(slot).to_string(),
                needed,
                preserved,
            }),
            class: function.show(pool.class),
            limit: pool.limit(),
            needed,
            is_peak: asked.is_none(),
            slot: live.slots.number(slot).to_string(),
            block: function.show(live.slots.block_of(slot)),
            live: pool.live_at(live, slot).map(|reg| function.show(reg)).collect(),
        }
    });
    List::output(demands, "no virtual register is live")
}
