//! What the panes derive from the session, once for each branch or position of the cursor.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::listing::Listing;
use crate::analysis::Flow;
use crate::debugger::Session;
use crate::debugger::explain::pressure::Pressure;
use crate::debugger::explain::{Cost, Tally, queued};
use crate::mir::VirtReg;
use crate::target::{LaneMask, RegUnit};
use crate::timeline::{Change, EventId, Kind, Timeline};

/// An input register that costs something in the final code.
pub struct Spill {
    pub reg: VirtReg,
    pub tally: Tally,
    /// The spill, of the register or a part of it, that added most to that cost.
    pub event: Option<EventId>,
}

#[derive(Default)]
pub struct Scene {
    pub listing: Listing,
    /// The ranges that are assigned to each unit, and the lanes of theirs that lie in it.
    pub holders: SecondaryMap<RegUnit, Vec<(VirtReg, LaneMask)>>,
    /// The next to be served comes first.
    pub queue: Vec<VirtReg>,
    pub pressure: Pressure,
    /// Of the branch's final code.
    pub cost: f64,
    /// Costliest first.
    pub spills: Vec<Spill>,
    /// Where each pass begins.
    pub passes: Vec<EventId>,
    /// Where the cursor was, unless the timeline is new.
    cursor: Option<EventId>,
}

impl Scene {
    pub fn of_branch(session: &mut Session) -> Self {
        session.visit(session.timeline().last(), |timeline| {
            let cost = final_cost(timeline);
            let next = |&id: &EventId| Some(EventId(timeline[id].last.0 + 1)).filter(|&next| next <= timeline.last());
            let passes = std::iter::successors(Some(EventId(0)), next).filter(|&id| timeline[id].last != id).collect();
            Self { passes, cost: cost.total().cost, spills: spills(timeline, &cost), ..Self::default() }
        })
    }

    /// Follows the cursor, in all but the listing. Returns whether it had moved.
    pub fn follow(&mut self, session: &Session) -> bool {
        let (state, cursor) = (session.state(), session.cursor());
        let earlier = self.cursor.replace(cursor);
        if earlier == Some(cursor) {
            return false;
        }
        if earlier.is_none_or(|earlier| alters_pressure(session, earlier.min(cursor), earlier.max(cursor))) {
            self.pressure = Pressure::compute(state, session.liveness(), session.uses());
        }
        let target = state.function.target;
        self.holders.values_mut().for_each(Vec::clear);
        for (reg, register) in state.function.virt_regs.keys().filter_map(|reg| Some((reg, state.assigned(reg)?))) {
            for (&unit, &lanes) in target.units(register).iter().zip(target.unit_lanes(register)) {
                self.holders[unit].push((reg, lanes));
            }
        }
        self.queue = queued(state).into_iter().map(|(reg, _)| reg).collect();
        true
    }
}

/// The cursor must be at the end.
pub fn final_cost(timeline: &Timeline) -> Cost {
    Cost::at_cursor(timeline, &Flow::compute(&timeline.state().function))
}

fn spills(timeline: &Timeline, cost: &Cost) -> Vec<Spill> {
    let mut of_instruction = SecondaryMap::<_, f64>::new();
    cost.items.iter().for_each(|item| of_instruction[item.inst] += item.cost);
    let mut costliest: FxHashMap<VirtReg, (f64, EventId)> = FxHashMap::default();
    for (id, event) in timeline.iter().filter(|(_, event)| event.kind == Kind::SPILL) {
        let Some(reg) = event.subject.virt().filter(|&reg| timeline.state().function.virt_regs.contains(reg)) else {
            continue;
        };
        let within = timeline.events()[id.index()..=event.last.index()].iter();
        let added = within.filter_map(|event| event.get("instruction").inst()).map(|at| of_instruction[at.inst]).sum();
        let best = costliest.entry(timeline.state().original(reg)).or_insert((added, id));
        if added > best.0 {
            *best = (added, id);
        }
    }
    let spill = |(reg, tally)| Spill { reg, tally, event: costliest.get(&reg).map(|&(_, id)| id) };
    cost.by_register().into_iter().map(spill).collect()
}

fn alters_pressure(session: &Session, from: EventId, to: EventId) -> bool {
    let mut changes = (from.0 + 1..=to.0).flat_map(|id| session.timeline().changes(EventId(id)));
    changes.any(|change| !matches!(change, Change::Allocation(..) | Change::NewVirtReg(_) | Change::NewStackObject(_)))
}
