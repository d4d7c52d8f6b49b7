//! A finished timeline, and the cursor that moves over it in either direction.

use std::iter::successors;
use std::ops::{Index, Range};

use super::{Change, Event, EventId, Kind, State};

/// The state is always the one that the cursor's event left.
#[derive(Clone)]
pub struct Timeline {
    state: State,
    events: Vec<Event>,
    changes: Vec<Change>,
    cursor: EventId,
}

impl Timeline {
    /// From changes that have all been applied to `state`.
    pub(super) fn at_end(state: State, events: Vec<Event>, changes: Vec<Change>) -> Self {
        Self { cursor: EventId(events.len() as u32 - 1), state, events, changes }
    }

    /// From changes of which none has been applied to `input` yet. Event 0 must have no changes.
    pub fn at_start(input: State, events: Vec<Event>, changes: Vec<Change>) -> Self {
        Self { cursor: EventId(0), state: input, events, changes }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn into_state(self) -> State {
        self.state
    }

    pub fn cursor(&self) -> EventId {
        self.cursor
    }

    pub fn last(&self) -> EventId {
        EventId(self.events.len() as u32 - 1)
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (EventId, &Event)> + ExactSizeIterator + Clone {
        self.events.iter().enumerate().map(|(index, event)| (EventId(index as u32), event))
    }

    /// The event in which the run failed, if it did.
    pub fn failure(&self) -> Option<&Event> {
        self.events.last().filter(|event| event.kind == Kind::FAILURE)
    }

    /// The event and those that enclose it, innermost first.
    pub fn ancestors(&self, id: EventId) -> impl Iterator<Item = EventId> {
        successors(Some(id), |&id| self[id].parent)
    }

    pub fn children(&self, id: EventId) -> impl Iterator<Item = EventId> {
        let within = move |child: u32| (child <= self[id].last.0).then_some(EventId(child));
        successors(within(id.0 + 1), move |&child| within(self[child].last.0 + 1))
    }

    /// An event's own changes. Up to the cursor they hold the old values, and after it the new ones.
    pub fn changes(&self, id: EventId) -> &[Change] {
        &self.changes[self.change_range(id)]
    }

    fn change_range(&self, id: EventId) -> Range<usize> {
        let end = self.events.get(id.index() + 1).map_or(self.changes.len(), |next| next.first_change as usize);
        self[id].first_change as usize..end
    }

    /// Moves to an event, or to the last if there are fewer.
    pub fn goto(&mut self, target: EventId) {
        let target = target.min(self.last());
        let (from, to) = (self.change_range(self.cursor).end, self.change_range(target).end);
        let swap = |change: &mut Change| change.swap(&mut self.state);
        if from <= to {
            self.changes[from..to].iter_mut().for_each(swap);
        } else {
            self.changes[to..from].iter_mut().rev().for_each(swap);
        }
        self.cursor = target;
    }
}

impl Index<EventId> for Timeline {
    type Output = Event;

    fn index(&self, id: EventId) -> &Event {
        &self.events[id.index()]
    }
}
