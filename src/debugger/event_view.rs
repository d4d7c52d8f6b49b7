//! An event as users and scripts see it: everything by name.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::timeline::{Context, Event, EventId, Fact, State, Value};

/// An event with everything by name, as `--json` has it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EventView {
    /// Its place on the timeline, where 0 is the input.
    pub id: u32,
    /// One of those that `info kinds` lists.
    pub kind: &'static str,
    /// Its headline.
    pub text: String,
    /// What it is about, such as `"%5"`.
    pub subject: Json,
    /// A key with several values has a list.
    pub facts: Map<String, Json>,
    /// The event that it is nested in.
    pub parent: Option<u32>,
    /// The earlier event that led to it.
    pub cause: Option<u32>,
}

impl EventView {
    pub(crate) fn new(id: EventId, event: &Event, state: &State) -> Self {
        Self {
            id: id.0,
            kind: event.kind.name(),
            text: event.headline(state),
            subject: plain(&event.subject, state),
            facts: plain_facts(&event.facts, state),
            parent: event.parent.map(|parent| parent.0),
            cause: event.cause.map(|cause| cause.0),
        }
    }
}

impl Context<'_> {
    /// The event being heard.
    pub fn view(&self) -> EventView {
        EventView::new(self.id, self.event, self.state)
    }
}

impl fmt::Display for EventView {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "event {}: {}", self.id, self.text)
    }
}

pub(super) fn plain(value: &Value, state: &State) -> Json {
    match value {
        Value::None => Json::Null,
        Value::Flag(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Event(event) => event.0.into(),
        Value::Real(number) if number.is_finite() => (*number).into(),
        Value::Record(facts) => plain_facts(facts, state).into(),
        named => named.show(state).to_string().into(),
    }
}

/// A key that repeats gives a list.
pub(super) fn plain_facts(facts: &[Fact], state: &State) -> Map<String, Json> {
    let mut map = Map::new();
    for fact in facts {
        let value = plain(&fact.value, state);
        match map.get_mut(fact.key) {
            None => drop(map.insert(fact.key.into(), value)),
            Some(Json::Array(values)) => values.push(value),
            Some(first) => *first = vec![first.take(), value].into(),
        }
    }
    map
}
