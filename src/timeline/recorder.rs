//! The one door for change: passes announce an event here, and the changes they then make belong to it.

use std::collections::VecDeque;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use super::{
    Change, Delegates, Edit, Event, EventId, Fact, Intervention, IntoValue, Kind, PhiReuse, Plan, State, Timeline,
    Value,
};
use crate::analysis::UseLists;
use crate::mir::VirtReg;

/// Why a pass cannot go on. It becomes the timeline's last event.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub message: String,
    pub subject: Value,
    pub facts: Vec<Fact>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), subject: Value::None, facts: Vec::new() }
    }

    /// A hand edit that cannot be made.
    pub fn refusal(message: impl Into<String>) -> Self {
        Self::new(message).marked("refused")
    }

    fn marked(self, key: &'static str) -> Self {
        Self { facts: vec![Fact { key, value: Value::Flag(true) }], ..self }
    }
}

/// Reads as the current [`State`]. The methods that change it are in `editing.rs`.
pub struct Recorder {
    pub(super) state: State,
    pub(super) uses: UseLists,
    pub(super) changes: Vec<Change>,
    /// One list for each live-range edit that is listening, outermost first.
    pub(super) collectors: Vec<Vec<VirtReg>>,
    events: Vec<Event>,
    open: Vec<EventId>,
    /// The newest event is over, so a further change needs an event of its own.
    is_sealed: bool,
    is_told: bool,
    deciders: Delegates,
    phi_reuse: PhiReuse,
    waiting: VecDeque<(EventId, Intervention)>,
    due_edits: Vec<Edit>,
    planned_budget: u32,
    event_budget: u32,
    interrupt: Arc<AtomicBool>,
}

impl Deref for Recorder {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl Recorder {
    /// Runs `work` on `state`. If it fails, panics or exceeds its budget, the timeline ends in that failure.
    pub fn record(state: State, plan: &Plan, work: impl FnOnce(&mut Self) -> Result<(), Failure>) -> Timeline {
        let mut interventions = plan.interventions.clone();
        interventions.sort_by_key(|&(after, _)| after);
        let size = state.function.instrs.len();
        let mut recorder = Self {
            uses: UseLists::compute(&state.function),
            state,
            changes: Vec::with_capacity(8 * size),
            collectors: Vec::new(),
            events: Vec::with_capacity(3 * size),
            open: Vec::new(),
            is_sealed: true,
            is_told: true,
            deciders: Delegates::default(),
            phi_reuse: PhiReuse::default(),
            waiting: interventions.into(),
            due_edits: Vec::new(),
            planned_budget: plan.event_budget,
            event_budget: plan.event_budget,
            interrupt: plan.interrupt.clone(),
        };
        recorder.push(Kind::INPUT, Value::None);
        recorder.seal();
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut recorder)));
        if let Err(failure) = outcome.unwrap_or_else(|payload| Err(failure_of_panic(payload))) {
            recorder.push(Kind::FAILURE, failure.subject);
            recorder.fact("message", failure.message);
            recorder.newest_mut().facts.extend(failure.facts);
        }
        if let Some(&outermost) = recorder.open.first() {
            recorder.end(outermost);
        }
        Timeline::at_end(recorder.state, recorder.events, recorder.changes)
    }

    pub fn uses(&self) -> &UseLists {
        &self.uses
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Lets at most this many more events happen, if the plan allows so many.
    pub fn allow_events(&mut self, count: usize) {
        self.event_budget = self.planned_budget.min((self.events.len() + count).try_into().unwrap_or(u32::MAX));
    }

    /// The newest event.
    pub fn now(&self) -> EventId {
        EventId(self.events.len() as u32 - 1)
    }

    /// Announces an event. The changes made from now until the next event are its own.
    #[inline(always)]
    pub fn event(&mut self, kind: Kind, subject: impl IntoValue) -> &mut Self {
        let is_plain = self.deciders.is_empty() && self.waiting.is_empty() && self.now().0 < self.event_budget;
        if !is_plain || self.interrupt.load(Ordering::Relaxed) {
            self.before_event();
        }
        let subject = subject.into_value(&self.state);
        self.push(kind, subject);
        self
    }

    #[cold]
    fn before_event(&mut self) {
        self.tell_deciders();
        self.activate_interventions();
        if self.events.len() as u32 > self.event_budget {
            resume_unwind(Box::new(self.over_budget()));
        }
        if self.interrupt.load(Ordering::Relaxed) {
            resume_unwind(Box::new(Failure::new("interrupted").marked("interrupted")));
        }
    }

    /// Adds a fact to the newest event.
    #[inline(always)]
    pub fn fact(&mut self, key: &'static str, value: impl IntoValue) -> &mut Self {
        self.fact_on(self.now(), key, value)
    }

    /// Adds a fact to an earlier event, such as the outcome to the event that encloses it.
    #[inline(always)]
    pub fn fact_on(&mut self, event: EventId, key: &'static str, value: impl IntoValue) -> &mut Self {
        let fact = Fact::new(key, value, &self.state);
        self.events[event.index()].facts.push(fact);
        self
    }

    pub fn caused_by(&mut self, cause: Option<EventId>) -> &mut Self {
        self.newest_mut().cause = cause;
        self
    }

    /// Nests later events within the newest one, until [`Recorder::end`].
    pub fn nest(&mut self) -> EventId {
        self.open.push(self.now());
        self.now()
    }

    /// Ends a nesting event, and any still open within it.
    pub fn end(&mut self, event: EventId) {
        let last = self.now();
        while let Some(inner) = self.open.pop_if(|inner| *inner >= event) {
            self.events[inner.index()].last = last;
        }
        self.seal();
    }

    /// Puts the newest event, a question, to the deciding delegates, and records their answer on it.
    /// `objector` names an owner or a setting that has already refused.
    pub fn ask(&mut self, objector: Option<&'static str>) -> bool {
        let refuser = self.tell_deciders().or(objector.map(String::from));
        let allowed = refuser.is_none();
        self.fact("allowed", allowed);
        if let Some(name) = refuser {
            self.fact("refused_by", name);
        }
        allowed
    }

    /// The setting in force for the newest event.
    pub fn phi_reuse(&self) -> PhiReuse {
        self.phi_reuse
    }

    /// The oldest hand edit that is due and that the caller can make. Ask between top-level decisions.
    pub fn take_edit(&mut self, can_make: impl Fn(&Edit) -> bool) -> Option<Edit> {
        self.activate_edits();
        let index = self.due_edits.iter().position(can_make)?;
        Some(self.due_edits.remove(index))
    }

    pub(super) fn seal(&mut self) {
        self.is_sealed = true;
    }

    pub(super) fn reopen(&mut self) {
        self.is_sealed = false;
    }

    /// Makes sure that the next change has an event to belong to.
    pub(super) fn own_changes(&mut self) {
        if self.is_sealed {
            self.announce_update();
        }
    }

    #[cold]
    fn announce_update(&mut self) {
        let subject = self.open.last().map_or(Value::None, |parent| self.events[parent.index()].subject.clone());
        self.event(Kind::UPDATE, subject);
    }

    /// Names the registers that the latest events are about again and again.
    #[cold]
    fn over_budget(&self) -> Failure {
        let mut recent: Vec<_> = self
            .events
            .iter()
            .rev()
            .take(10_000)
            .filter_map(|event| event.subject.virt())
            .map(|reg| self.original(reg))
            .collect();
        recent.sort();
        let cycling: Vec<_> =
            recent.chunk_by(PartialEq::eq).filter(|run| run.len() * 50 >= recent.len()).map(|run| run[0]).collect();
        let mut failure =
            Failure::new(format!("more than {} events were recorded", self.event_budget)).marked("over_budget");
        if !cycling.is_empty() {
            let names: Vec<_> = cycling.iter().map(|&reg| self.function.show(reg)).collect();
            failure.message += &format!("; these registers keep coming back: {}", names.join(", "));
        }
        failure.facts.extend(cycling.into_iter().map(|reg| Fact::new("cycling", reg, self)));
        failure
    }

    fn newest_mut(&mut self) -> &mut Event {
        self.events.last_mut().expect("event 0 is the input")
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, subject: Value) {
        let (last, first_change) = (EventId(self.events.len() as u32), self.changes.len() as u32);
        let parent = self.open.last().copied();
        self.events.push(Event { kind, subject, facts: SmallVec::new(), parent, cause: None, last, first_change });
        (self.is_sealed, self.is_told) = (false, false);
    }

    /// Deciders hear an event once it is complete, so that both clocks show them the same state.
    fn tell_deciders(&mut self) -> Option<String> {
        if std::mem::replace(&mut self.is_told, true) || self.deciders.is_empty() {
            return None;
        }
        let id = self.now();
        self.deciders.tell(&self.state, id, &self.events[id.index()])
    }

    /// Edits need not wait for the next event, but hooks must: the newest event is not theirs to hear.
    fn activate_edits(&mut self) {
        let now = self.now();
        self.waiting.retain(|(after, intervention)| match intervention {
            Intervention::Edit(edit) if *after <= now => {
                self.due_edits.push(*edit);
                false
            }
            _ => true,
        });
    }

    fn activate_interventions(&mut self) {
        let now = self.now();
        while let Some((_, intervention)) = self.waiting.pop_front_if(|(after, _)| *after <= now) {
            // The session has checked the names; a decider that broke is already gone when it is detached.
            match intervention {
                Intervention::Attach(name, make) => drop(self.deciders.attach(&name, make())),
                Intervention::Detach(name) => drop(self.deciders.detach(&name)),
                Intervention::PhiReuse(setting) => self.phi_reuse = setting,
                Intervention::Edit(edit) => self.due_edits.push(edit),
            }
        }
    }
}

fn failure_of_panic(payload: Box<dyn std::any::Any + Send>) -> Failure {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    let internal = || Failure::new(format!("internal error: {}", text.unwrap_or("a pass panicked")));
    payload.downcast_ref::<Failure>().cloned().unwrap_or_else(internal)
}
