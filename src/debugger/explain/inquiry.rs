//! The gathering of one answer: sentences, and visits to other events that leave the cursor where it was.

use std::fmt;
use std::ops::Range;

use serde::Serialize;
use serde_json::Map;

use crate::analysis::Slots;
use crate::debugger::event_view::plain_facts;
use crate::timeline::{Event, EventId, Fact, InstAt, IntoValue, Kind, State, Timeline, Value};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    pub title: String,
    pub sentences: Vec<Sentence>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sentence {
    /// One word for programs, such as `clobbered` or `heavier`.
    pub reason: &'static str,
    pub text: String,
    /// Where to jump to see it happen.
    pub event: Option<u32>,
    /// The names and numbers in the text, as data.
    pub facts: Map<String, serde_json::Value>,
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.sentences.iter().try_for_each(|sentence| match sentence.event {
            Some(event) => writeln!(out, "{} (event {event})", sentence.text),
            None => writeln!(out, "{}", sentence.text),
        })
    }
}

pub struct Inquiry<'a> {
    pub timeline: &'a mut Timeline,
    /// False if the recorded decisions are not this engine's, so that asking it again would explain others.
    pub may_rederive: bool,
    home: EventId,
    /// Insertions renumber slots, and an answer must use the numbers that the user sees.
    home_slots: Option<Slots>,
    home_stretch: Range<EventId>,
    sentences: Vec<Sentence>,
}

impl<'a> Inquiry<'a> {
    pub fn new(timeline: &'a mut Timeline, may_rederive: bool) -> Self {
        let home_slots = timeline.state().has_liveness().then(|| timeline.state().slots().clone());
        Self {
            home: timeline.cursor(),
            home_slots,
            home_stretch: stretch_of(timeline),
            timeline,
            may_rederive,
            sentences: Vec::new(),
        }
    }

    pub fn finish(mut self, title: String) -> Explanation {
        Explanation { title, sentences: std::mem::take(&mut self.sentences) }
    }

    /// Where the user's cursor is.
    pub fn home(&self) -> EventId {
        self.home
    }

    pub fn state(&self) -> &State {
        self.timeline.state()
    }

    /// An event, with its instructions under the user's numbers; its other slots too, if the cursor is at it.
    pub fn event(&self, id: EventId) -> Event {
        let mut event = self.timeline[id].clone();
        for value in event.facts.iter_mut().map(|fact| &mut fact.value).chain([&mut event.subject]) {
            *value = self.renumbered(std::mem::take(value), id);
        }
        event
    }

    /// A value from the time of `event`, with its slot as it is numbered where the user's cursor is.
    fn renumbered(&self, value: Value, event: EventId) -> Value {
        let Some(home) = self.home_slots.as_ref().filter(|_| self.home_stretch.contains(&event)) else { return value };
        let here = self.state().slots();
        match value {
            Value::Inst(at) => {
                Value::Inst(InstAt { slot: home.try_of(at.inst).map(|slot| home.number(slot)).or(at.slot), ..at })
            }
            Value::Slot(number) if event == self.timeline.cursor() && self.state().has_liveness() => {
                let same =
                    here.find(number).filter(|&slot| home.contains(slot) && home.block_of(slot) == here.block_of(slot));
                Value::Slot(same.map_or(number, |slot| home.number(slot)))
            }
            other => other,
        }
    }

    pub fn value(&self, value: impl IntoValue) -> Value {
        self.renumbered(value.into_value(self.state()), self.timeline.cursor())
    }

    /// The events of these kinds that have this subject, in order.
    pub fn about(&self, subject: impl IntoValue, kinds: &[Kind]) -> Vec<EventId> {
        let subject = subject.into_value(self.state());
        self.timeline
            .iter()
            .filter(|(_, event)| event.subject.mentions(&subject) && kinds.contains(&event.kind))
            .map(|(id, _)| id)
            .collect()
    }

    /// The events between the opaque steps around the cursor. An instruction's identity holds only within them.
    pub fn stretch(&self) -> Range<EventId> {
        stretch_of(self.timeline)
    }

    /// The innermost event of one of these kinds that is `id` or encloses it.
    pub fn enclosing(&self, id: EventId, kinds: &[Kind]) -> Option<EventId> {
        self.timeline.ancestors(id).find(|&id| kinds.contains(&self.timeline[id].kind))
    }

    pub fn name(&self, value: impl IntoValue) -> String {
        self.text(&self.value(value))
    }

    pub fn text(&self, value: &Value) -> String {
        value.show(self.state()).to_string()
    }

    /// A sentence from a template in the notation of headlines.
    pub fn fill(&self, id: EventId, template: &str) -> String {
        self.event(id).render(template, self.state())
    }

    pub fn say_filled(&mut self, id: EventId, template: &str) -> &mut Self {
        self.say_of(id, self.fill(id, template))
    }

    /// Such as "%1, %2 and 7 more".
    pub fn names<T: IntoValue>(&self, values: impl IntoIterator<Item = T>) -> String {
        list(values.into_iter().map(|value| self.name(value)).collect())
    }

    pub fn say(&mut self, reason: &'static str, event: impl Into<Option<EventId>>, text: String) -> &mut Self {
        self.sentences.push(Sentence { reason, text, event: event.into().map(|event| event.0), facts: Map::new() });
        self
    }

    /// Says something that an event's own facts bear out.
    pub fn say_of(&mut self, id: EventId, text: String) -> &mut Self {
        let Event { kind, subject, facts, .. } = self.event(id);
        self.say(kind.name(), id, text).with_all(&[Fact { key: "subject", value: subject }]).with_all(&facts)
    }

    /// Adds data to the last sentence.
    pub fn with(&mut self, key: &'static str, value: impl IntoValue) -> &mut Self {
        let fact = Fact { key, value: self.value(value) };
        self.with_all(&[fact])
    }

    pub fn with_all(&mut self, facts: &[Fact]) -> &mut Self {
        let facts = plain_facts(facts, self.timeline.state());
        self.sentences.last_mut().expect("something was said").facts.extend(facts);
        self
    }

    pub fn is_silent(&self) -> bool {
        self.sentences.is_empty()
    }
}

impl Drop for Inquiry<'_> {
    fn drop(&mut self) {
        self.timeline.goto(self.home);
    }
}

fn stretch_of(timeline: &Timeline) -> Range<EventId> {
    let opaque = || timeline.iter().filter(|(_, event)| event.kind == Kind::OPAQUE).map(|(id, _)| id);
    let cursor = timeline.cursor();
    opaque().rfind(|&id| id <= cursor).unwrap_or_default()
        ..opaque().find(|&id| id > cursor).unwrap_or(EventId(u32::MAX))
}

/// An English list that stops after a few items.
pub fn list(mut items: Vec<String>) -> String {
    const SHOWN: usize = 6;
    let last =
        if items.len() > SHOWN + 1 { Some(format!("{} more", items.drain(SHOWN..).count())) } else { items.pop() };
    match (last, items.is_empty()) {
        (Some(last), false) => format!("{} and {last}", items.join(", ")),
        (last, _) => last.unwrap_or_else(|| "nothing".into()),
    }
}
