//! All that drawing may read, and the highlighting that every pane shares.

use ratatui::style::Style;

use super::canvas::{Phrase, Target};
use super::listing::Row;
use super::scene::Scene;
use super::screen::Screen;
use super::theme;
use super::view::{Pane, Selection};
use crate::analysis::{Interval, Liveness, Slot, SlotNumber};
use crate::debugger::Session;
use crate::debugger::explain::pressure::Pool;
use crate::mir::{Function, VirtReg};
use crate::timeline::{EventId, State, Value};

pub struct Look<'a> {
    pub session: &'a Session,
    pub state: &'a State,
    pub function: &'a Function,
    pub live: &'a Liveness,
    pub screen: &'a Screen,
    pub scene: &'a Scene,
    pub selection: Selection,
    /// The selected registers, as text spells them.
    marked: Vec<String>,
}

impl<'a> Look<'a> {
    pub fn new(session: &'a Session, screen: &'a Screen) -> Self {
        let (state, selection) = (session.state(), screen.marks.selection);
        let function = &state.function;
        let names = [selection.virt.map(|reg| function.show(reg)), selection.phys.map(|reg| function.show(reg))];
        let marked = names.into_iter().flatten().collect();
        Self { session, state, function, live: session.liveness(), screen, scene: &screen.scene, selection, marked }
    }

    /// The row that the code pane is on.
    pub fn row(&self) -> Option<Row> {
        self.scene.listing.rows.get(self.screen.marks.scrolls[Pane::Code].row).copied()
    }

    pub fn interval(&self, reg: VirtReg) -> Option<&'a Interval> {
        self.live.interval(reg).filter(|interval| !interval.main.is_empty())
    }

    /// The pressure that bears on the selected class.
    pub fn pressure(&self) -> Option<&'a Pool> {
        let sample = *self.registers().first()?;
        let shares =
            |pool: &&Pool| pool.registers.iter().any(|&register| self.function.target.overlap(register, sample));
        self.scene.pressure.pools.iter().find(shares)
    }

    pub fn number(&self, slot: Slot) -> SlotNumber {
        self.live.slots.number(slot)
    }

    /// A weight or a frequency, as events spell them.
    pub fn real(&self, number: impl Into<f64>) -> String {
        Value::Real(number.into()).show(self.state).to_string()
    }

    /// Colours the registers, blocks, slots and events in a text, marks the selected ones, and makes them clickable.
    pub fn prose(&self, text: &str, base: Style) -> Phrase {
        let mut phrase = Phrase::default();
        let (mut plain, mut at) = (0, 0);
        while let Some(first) = text[at..].chars().next() {
            let length = word_length(&text[at..]).max(first.len_utf8());
            let word = &text[at..at + length];
            if let Some((style, target)) = self.meaning(&text[..at], word) {
                let style = base.patch(style);
                let is_marked = self.marked.iter().any(|name| name == word);
                phrase.push(&text[plain..at], base, None);
                phrase.push(word, if is_marked { style.patch(theme::SELECTED) } else { style }, target);
                plain = at + length;
            }
            at += length;
        }
        phrase.and(&text[plain..], base)
    }

    fn meaning(&self, before: &str, word: &str) -> Option<(Style, Option<Target>)> {
        let itself = || Some(Target::Word(word.into()));
        Some(match word.as_bytes() {
            b"$noreg" => (theme::FAINT, None),
            _ if word.starts_with("%stack.") || word.starts_with("%fixed-stack.") => (theme::STACK, None),
            _ if word.starts_with("%bb.") || word.starts_with("bb.") => (theme::BLOCK, itself()),
            [b'%', _, ..] if !word.contains('.') => (theme::VIRTUAL, itself()),
            [b'$', _, ..] => (theme::PHYSICAL, itself()),
            [b'0'..=b'9', ..] if before.ends_with("event ") => {
                (theme::LINK, Some(Target::Event(EventId(word.parse().ok()?))))
            }
            [b'0'..=b'9', .., b'B' | b'e' | b'r' | b'd'] => {
                (theme::PLAIN, word.parse::<SlotNumber>().ok().and(itself()))
            }
            _ => return None,
        })
    }
}

/// The length of the word that a text starts with. A dot belongs to it only in names like `%stack.0`.
fn word_length(text: &str) -> usize {
    const DOTTED: [&str; 8] =
        ["%stack.", "%fixed-stack.", "%bb.", "bb.", "%ir.", "%const.", "%subreg.", "%jump-table."];
    let dotted = DOTTED.iter().find(|prefix| text.starts_with(**prefix)).map(|prefix| prefix.len());
    let start = dotted.unwrap_or(usize::from(text.starts_with(['%', '$'])));
    start + text[start..].bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()
}

/// The event that a line speaks of last.
pub fn event_in(text: &str) -> Option<EventId> {
    text.rmatch_indices("event ").find_map(|(at, word)| {
        let rest = &text[at + word.len()..];
        rest[..word_length(rest)].parse().ok().map(EventId)
    })
}

/// Whether a text holds what the user searched for, whatever the case. `%1` is not found in `%12`.
pub fn holds(text: &str, wanted: &str) -> bool {
    let Some(first) = wanted.bytes().next() else { return true };
    let is_there = |at: usize| text.get(at..at + wanted.len()).is_some_and(|part| part.eq_ignore_ascii_case(wanted));
    let is_whole = |at: usize| !wanted.starts_with(['%', '$']) || word_length(&text[at..]) <= wanted.len();
    let mut starts = memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), text.as_bytes());
    starts.any(|at| is_there(at) && is_whole(at))
}
