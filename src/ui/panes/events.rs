//! The events pane: the timeline as a tree, or the events that match a filter.

use std::collections::BTreeSet;

use crate::debugger::Session;
use crate::mir::VirtRegName;
use crate::timeline::{Event, EventId, IntoValue, Kind, Value};
use crate::ui::canvas::Phrase;
use crate::ui::look::{Look, holds};
use crate::ui::theme;
use crate::ui::view::Pane;

/// Words that must all hold of an event: kinds, registers that it mentions, or any part of its headline.
pub struct Query<'a> {
    session: &'a Session,
    kinds: Vec<Kind>,
    mentions: Vec<Value>,
    texts: Vec<&'a str>,
}

impl<'a> Query<'a> {
    pub fn new(session: &'a Session, text: &'a str) -> Self {
        let mut query = Self { session, kinds: Vec::new(), mentions: Vec::new(), texts: Vec::new() };
        for word in text.split_whitespace() {
            let reg = word.starts_with(['%', '$']).then(|| session.parse_register(word));
            match (Kind::by_name(word), reg) {
                (Some(kind), _) => query.kinds.push(kind),
                (_, Some(Ok(reg))) => query.mentions.push(reg.into_value(session.state())),
                _ => query.texts.push(word),
            }
        }
        query
    }

    /// Of several kinds, any will do.
    pub fn matches(&self, id: EventId) -> bool {
        let event = &self.session.timeline()[id];
        (self.kinds.is_empty() || self.kinds.contains(&event.kind))
            && self.mentions.iter().all(|value| event.mentions(value))
            && self.texts.iter().all(|text| self.may_hold(id, text) && holds(&self.session.headline(id), text))
    }

    /// Spares most events the making of a headline. A plain word is never part of a number, so it must be in the
    /// template or in a name.
    fn may_hold(&self, id: EventId, text: &str) -> bool {
        let (event, function) = (&self.session.timeline()[id], &self.session.branch().names_at(id).function);
        let is_plain = text.len() > 2
            && text.starts_with(char::is_alphabetic)
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let may_be_in = |value: &Value| match *value {
            Value::None | Value::Int(_) | Value::Slot(_) => false,
            Value::Virt(reg) => {
                function.virt_regs.get(reg).is_some_and(|data| matches!(data.name, VirtRegName::Named(_)))
            }
            Value::Phys(reg) => holds(function.target.reg_name(reg), text),
            Value::Inst(at) => holds(function.target.opcode_name(at.opcode), text),
            Value::Word(word) => holds(word, text),
            _ => true,
        };
        !is_plain || holds(event.kind.info().headline, text) || values(event).any(may_be_in)
    }
}

/// An event's subject and facts.
pub fn values(event: &Event) -> impl Iterator<Item = &Value> {
    std::iter::once(&event.subject).chain(event.facts.iter().map(|fact| &fact.value))
}

/// The events at the top, and within those that are open or lead to a selected one.
pub fn tree(session: &Session, selected: &[EventId], opened: &BTreeSet<EventId>) -> Vec<EventId> {
    let timeline = session.timeline();
    let next = |&id: &EventId| {
        let is_open = selected.iter().any(|&inner| id < inner && inner <= timeline[id].last) || opened.contains(&id);
        Some(EventId(if is_open { id.0 } else { timeline[id].last.0 } + 1)).filter(|&next| next <= timeline.last())
    };
    std::iter::successors(Some(EventId(0)), next).collect()
}

impl Look<'_> {
    pub(super) fn event_item(&self, index: usize) -> Phrase {
        let (timeline, cursor, id) = (self.session.timeline(), self.session.cursor(), self.screen.tree[index]);
        let (event, is_flat) = (&timeline[id], !self.screen.view.filter.is_empty());
        let fold = match self.screen.tree.get(index + 1) {
            _ if event.last == id || is_flat => " ",
            Some(&next) if next <= event.last => "▾",
            _ => "▸",
        };
        let depth = if is_flat { 0 } else { timeline.ancestors(id).count() - 1 };
        let style = match event.kind {
            Kind::FAILURE | Kind::EVICT => theme::BAD,
            Kind::SPILL | Kind::SPLIT | Kind::WHAT_IF => theme::WARNING,
            Kind::PASS => theme::BLOCK,
            _ => theme::PLAIN,
        };
        let is_chosen = index == self.screen.marks.scrolls[Pane::Events].row;
        let (digits, is_future) = (timeline.last().0.to_string().len(), id > cursor && !is_chosen);
        let style = if id == cursor {
            style.bold()
        } else if is_future {
            style.dim()
        } else {
            style
        };
        let number = match id == cursor {
            true => Phrase::new(format!("{:>digits$}", id.0), theme::SELECTED).and("●", theme::ACCENT),
            false => Phrase::new(format!("{:>digits$} ", id.0), theme::FAINT),
        };
        number.and(format!("{:depth$}{fold} ", ""), theme::FAINT).then(self.prose(&self.session.headline(id), style))
    }
}
