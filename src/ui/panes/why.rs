//! The why pane: the last command's answer or, without one, the facts about whatever is selected.

use std::collections::BTreeSet;

use super::registers::crosses;
use crate::debugger::explain::Explanation;
use crate::debugger::text::counted;
use crate::mir::{Inst, VirtReg};
use crate::target::PhysReg;
use crate::timeline::{EventId, Kind, Value};
use crate::ui::canvas::Phrase;
use crate::ui::look::{Look, event_in};
use crate::ui::theme;
use crate::ui::view::Subject;

/// How many of a long list are worth reading.
const FEW: usize = 24;

pub struct Line {
    pub phrase: Phrase,
    /// The event that Enter goes to.
    pub event: Option<EventId>,
}

#[derive(Default)]
pub struct Page {
    pub title: String,
    pub lines: Vec<Line>,
}

/// What a command said.
pub struct Answer {
    title: String,
    lines: Vec<(String, Option<EventId>)>,
    is_error: bool,
    /// Its lines are sentences, which may be wrapped freely.
    is_prose: bool,
    /// How many columns of a table lie left of the pane.
    pub pan: usize,
}

impl Answer {
    pub fn of(explanation: &Explanation) -> Self {
        let lines = explanation.sentences.iter().flat_map(|sentence| {
            let event = sentence.event.map(EventId);
            let link = event.map_or_default(|event| format!(" → event {}", event.0));
            format!("• {}{link}", sentence.text).lines().map(|line| (line.into(), event)).collect::<Vec<_>>()
        });
        Self {
            title: explanation.title.trim_start_matches("Why ").into(),
            lines: lines.collect(),
            is_error: false,
            is_prose: true,
            pan: 0,
        }
    }

    pub fn of_text(command: &str, text: &str, is_error: bool) -> Self {
        let lines = text.lines().map(|line| (line.into(), event_in(line))).collect();
        Self { title: format!(":{command}"), lines, is_error, is_prose: is_error || !text.contains("   "), pan: 0 }
    }

    /// The width that it needs, if it is a table.
    pub fn rigid_width(&self) -> usize {
        self.lines.iter().filter(|_| !self.is_prose).map(|(line, _)| line.chars().count()).max().unwrap_or(0)
    }
}

impl Look<'_> {
    pub fn why_page(&self, width: usize) -> Page {
        let selection = self.selection;
        let (title, phrases) =
            match (&self.screen.answer, selection.subject, selection.virt, selection.phys, selection.inst) {
                (Some(answer), ..) => {
                    let style = if answer.is_error { theme::BAD } else { theme::PLAIN };
                    let (pan, width) = if answer.is_prose { (0, width) } else { (answer.pan, usize::MAX) };
                    let phrase = |text: &str| {
                        self.prose(&text[text.char_indices().nth(pan).map_or(text.len(), |(at, _)| at)..], style)
                    };
                    let lines = answer.lines.iter().flat_map(|(text, event)| wrap(phrase(text), *event, width));
                    return Page { title: answer.title.clone(), lines: lines.collect() };
                }
                (_, Subject::Virtual, Some(reg), ..) => (self.function.show(reg), self.about_range(reg)),
                (_, Subject::Physical, _, Some(reg), _) => (self.function.show(reg), self.about_register(reg)),
                (_, Subject::Instruction, .., Some(inst)) => ("instruction".into(), self.about_instruction(inst)),
                _ => (format!("event {}", selection.event.0), self.about_event(selection.event)),
            };
        let invitation = self
            .question()
            .map(|question| Phrase::new("w", theme::ACCENT).and(format!(" asks `{question}`"), theme::FAINT));
        let lines = phrases.into_iter().chain(invitation).flat_map(|phrase| {
            let event = event_in(&phrase.text());
            wrap(phrase, event, width)
        });
        Page { title, lines: lines.collect() }
    }

    /// The command that explains the selection.
    pub fn question(&self) -> Option<String> {
        let (virt, show) =
            (self.selection.virt.map(|reg| self.function.show(reg)), |reg: PhysReg| self.function.show(reg));
        Some(match self.selection.subject {
            Subject::Event => "why".into(),
            Subject::Virtual => format!("why {}", virt?),
            Subject::Physical => format!("why {} {}", virt?, show(self.selection.phys?)),
            Subject::Instruction => format!("why {}", self.number(self.live.slots.try_of(self.selection.inst?)?)),
        })
    }

    fn fact(&self, key: &str, value: &str) -> Phrase {
        Phrase::new(format!("{key}: "), theme::FAINT).then(self.prose(value, theme::PLAIN))
    }

    fn reference(&self, id: EventId) -> Phrase {
        self.prose(&format!("event {} ", id.0), theme::FAINT).then(self.prose(&self.session.headline(id), theme::PLAIN))
    }

    fn about_event(&self, id: EventId) -> Vec<Phrase> {
        let (event, names) = (&self.session.timeline()[id], self.session.branch().names_at(id));
        let mut lines = vec![self.prose(&self.session.headline(id), theme::STRONG)];
        lines.push(Phrase::new(event.kind.info().help, theme::FAINT.italic()));
        let is_told = |key: &str| event.kind.info().headline.contains(&format!("{{{key}}}"));
        let facts = event.facts.iter().filter(|fact| !is_told(fact.key) && fact.value != Value::None);
        for fact in facts.take(FEW) {
            let text = fact.value.show(names).to_string();
            let mut parts = text.lines();
            lines.push(self.fact(&fact.key.replace('_', " "), parts.next().unwrap_or_default()));
            lines.extend(parts.map(|part| self.prose(part, theme::PLAIN)));
        }
        lines.extend(event.cause.map(|cause| Phrase::new("after ", theme::FAINT).then(self.reference(cause))));
        if event.kind == Kind::INPUT {
            lines.extend(self.session.notes().iter().map(|note| self.prose(note, theme::WARNING)));
        }
        lines
    }

    fn about_range(&self, reg: VirtReg) -> Vec<Phrase> {
        let (function, allocation) = (self.function, self.state.allocations[reg]);
        let class = function.try_class(reg).map_or_default(|class| format!(":{}", function.show(class)));
        let fate = match (allocation.assigned, allocation.stack) {
            (Some(register), _) => format!("is in {}", function.show(register)),
            _ if allocation.queued.is_some() => format!("waits in the queue at stage {}", allocation.stage.name()),
            (_, Some(slot)) => format!("is spilled to {}", function.show(slot)),
            _ if self.interval(reg).is_none() => "is not live at this event".into(),
            _ => "has no register yet".into(),
        };
        let mut lines = vec![self.prose(&format!("{}{class} {fate}", function.show(reg)), theme::STRONG)];
        if let Some(interval) = self.interval(reg) {
            let calls = self.live.masks.iter().filter(|&&(slot, _)| crosses(interval, slot)).count();
            let (start, end) = (self.number(interval.main.start()), self.number(interval.main.end()));
            lines.push(self.fact("live", &format!("from {start} to {end}, across {}", counted(calls, "call"))));
        }
        lines.extend((allocation.weight > 0.0).then(|| self.fact("weight", &self.real(allocation.weight))));
        let relatives = list(self.family(reg).filter(|&other| other != reg).map(|other| function.show(other)));
        lines.extend(relatives.map(|relatives| self.fact("family", &relatives)));
        let is_decision = |kind| matches!(kind, Kind::ASSIGN | Kind::EVICT | Kind::SPLIT | Kind::SPILL | Kind::JOIN);
        let decisions = self
            .session
            .timeline()
            .iter()
            .filter(|(_, event)| is_decision(event.kind) && event.mentions(&Value::Virt(reg)));
        lines.extend(decisions.take(FEW).map(|(id, _)| self.reference(id)));
        lines
    }

    fn about_register(&self, reg: PhysReg) -> Vec<Phrase> {
        let subtarget = &self.function.subtarget;
        let role = match () {
            () if subtarget.is_reserved(reg) => "is reserved",
            () if subtarget.aliases_callee_saved(reg) => "is callee-saved",
            () => "is not callee-saved",
        };
        let units = self.function.target.units(reg).iter();
        let holders: BTreeSet<_> =
            units.flat_map(|&unit| &self.scene.holders[unit]).map(|&(holder, _)| holder).collect();
        let holders = list(holders.into_iter().map(|holder| self.function.show(holder)));
        let name = self.prose(&format!("{} {role}", self.function.show(reg)), theme::STRONG);
        vec![name, self.fact("holds", holders.as_deref().unwrap_or("no range"))]
    }

    fn about_instruction(&self, inst: Inst) -> Vec<Phrase> {
        let block = Phrase::new("in ", theme::FAINT).then(self.block_heading(self.function.block_of(inst)));
        vec![self.instruction(&self.function[inst], usize::MAX), block]
    }
}

fn wrap(phrase: Phrase, event: Option<EventId>, width: usize) -> impl Iterator<Item = Line> {
    let indent = phrase.text().bytes().take_while(|&byte| byte == b' ').count() + 2;
    phrase.wrapped(width, indent).into_iter().map(move |phrase| Line { phrase, event })
}

/// The first few names, and how many more there are.
fn list(mut names: impl Iterator<Item = String>) -> Option<String> {
    let first = names.by_ref().take(FEW).reduce(|list, name| format!("{list}, {name}"))?;
    Some(match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    })
}
