//! The delegate that stops at the first fault, and the choice of the events at which it looks.

use crate::check::reference;
use crate::debugger::text::counted;
use crate::debugger::verification::{Findings, leaves_whole_state, starts_allocator};
use crate::mir::Function;
use crate::timeline::{Context, Delegate, EventId, Kind, State, Timeline};

/// How many instructions, summed over all checks, take no time that a person notices.
const AFFORDABLE: usize = 50_000;

/// It must hear only [`checkpoints`], since the state is half made within a decision.
#[derive(Clone, Default)]
pub struct Verify {
    /// The code as the allocator got it, or as it was when this delegate first saw it at work.
    before: Option<Function>,
    checks: usize,
    fault: Option<String>,
}

impl Delegate for Verify {
    fn event(&mut self, context: &mut Context) {
        let Context { state, event, .. } = *context;
        if self.fault.is_some() {
            return;
        }
        // Passes that regscope does not model may change the values.
        self.before.take_if(|_| event.kind == Kind::OPAQUE);
        let is_under_way = || state.allocations.values().any(|allocation| allocation.assigned.is_some());
        if starts_allocator(event) || (self.before.is_none() && is_under_way()) {
            self.before = Some(reference(state));
        }
        self.checks += 1;
        self.fault = Findings::of(state, self.before.as_ref()).faults.into_iter().next();
        context.reaction.lines.extend(self.fault.clone());
        context.reaction.stop = self.fault.is_some();
    }

    fn summary(&self, _: &State) -> Option<String> {
        Some(self.fault.clone().unwrap_or_else(|| format!("no fault in {}", counted(self.checks, "check"))))
    }
}

impl Verify {
    fn finds_fault_at(&mut self, timeline: &mut Timeline, id: EventId) -> bool {
        timeline.goto(id);
        self.event(&mut Context::new(timeline.state(), id, &timeline[id]));
        self.fault.is_some()
    }
}

/// The events after `from` that leave the state whole. If checking them all would take long, only those at the
/// borders of passes, and the first faulty one of a pass that ends with a fault, which is found by bisection.
pub fn checkpoints(timeline: &mut Timeline, from: EventId) -> Vec<EventId> {
    let later = (from.0 + 1..=timeline.last().0).map(EventId);
    let whole: Vec<_> = later.filter(|&id| leaves_whole_state(timeline, id)).collect();
    if whole.len() * timeline.state().function.instrs.len() <= AFFORDABLE {
        return whole;
    }
    let ends_pass = |id: EventId| timeline.events().get(id.index() + 1).is_none_or(|next| next.parent.is_none());
    let is_border = |&id: &EventId| id == whole[0] || ends_pass(id) || starts_allocator(&timeline[id]);
    let stretches: Vec<_> = whole.split_inclusive(is_border).collect();
    let (cursor, mut verify, mut chosen) = (timeline.cursor(), Verify::default(), Vec::new());
    for stretch in stretches {
        let (earlier, last) = (verify.clone(), stretch[stretch.len() - 1]);
        if verify.finds_fault_at(timeline, last) {
            chosen.push(stretch[stretch.partition_point(|&id| !earlier.clone().finds_fault_at(timeline, id))]);
            break;
        }
        chosen.push(last);
    }
    timeline.goto(cursor);
    chosen
}
