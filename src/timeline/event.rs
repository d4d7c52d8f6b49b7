//! Events: typed, nested, and in the order in which they happened.

use std::fmt::Write;

use smallvec::SmallVec;

use super::{Fact, Kind, State, Value};

/// A position on a timeline. Event 0 is the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(pub u32);

impl EventId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub kind: Kind,
    pub subject: Value,
    /// Most events have at most two.
    pub facts: SmallVec<Fact, 2>,
    pub parent: Option<EventId>,
    /// The earlier event that led to this one, where that is not its parent.
    pub cause: Option<EventId>,
    /// Its last descendant, or itself.
    pub last: EventId,
    /// Its changes run from here to the next event's.
    pub first_change: u32,
}

impl Event {
    /// The first value under `key`, or [`Value::None`].
    pub fn get(&self, key: &str) -> &Value {
        if key == "subject" { &self.subject } else { Fact::find(&self.facts, key) }
    }

    /// Every value under `key`.
    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Value> {
        self.facts.iter().filter(move |fact| fact.key == key).map(|fact| &fact.value)
    }

    pub fn mentions(&self, value: &Value) -> bool {
        self.subject.mentions(value) || self.facts.iter().any(|fact| fact.value.mentions(value))
    }

    /// One line that says what happened, from its kind's template.
    pub fn headline(&self, state: &State) -> String {
        self.render(self.kind.info().headline, state)
    }

    /// Fills in a template, in the notation of [`super::KindInfo::headline`].
    pub fn render(&self, template: &str, state: &State) -> String {
        let mut line = String::new();
        for (index, part) in template.split(['[', ']']).enumerate() {
            let is_optional = index % 2 == 1;
            let pieces = || part.split(['{', '}']).enumerate().map(|(index, piece)| (index % 2 == 1, piece));
            let is_missing = |key| matches!(self.get(key), Value::None | Value::Flag(false));
            if is_optional && pieces().any(|(is_key, piece)| is_key && is_missing(piece.trim_end_matches('?'))) {
                continue;
            }
            for (is_key, piece) in pieces() {
                if !is_key {
                    line.push_str(piece);
                } else if !piece.ends_with('?') {
                    self.write_values(&mut line, piece, state);
                }
            }
        }
        line
    }

    fn write_values(&self, line: &mut String, key: &str, state: &State) {
        let values = std::iter::once(self.get(key)).chain(self.all(key).skip(1));
        for (index, value) in values.enumerate() {
            let _ = write!(line, "{}{}", if index == 0 { "" } else { ", " }, value.show(state));
        }
    }
}
