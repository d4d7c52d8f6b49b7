//! The lines above and below the panes: where the session is, and what can be done.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Phrase, Target, cut};
use super::keys::{Action, action_of, hints};
use super::look::Look;
use super::theme;
use super::view::Pane;
use crate::debugger::text::demangle;
use crate::timeline::{EventId, Kind};

/// Below this width the title is terse.
const NARROW: u16 = 110;
const NARROWEST_TIMELINE: usize = 14;

/// A key and what it does. Clicking it is like pressing it.
pub fn hint(key: &str, meaning: &str) -> Phrase {
    let phrase = Phrase::new(key, theme::ACCENT).and(format!(" {meaning}"), theme::PLAIN);
    let phrase = action_of(key).into_iter().fold(phrase, |phrase, action| phrase.aimed_at(Target::Action(action)));
    Phrase::new(" ", theme::PLAIN).then(phrase).and(" ", theme::PLAIN)
}

impl Look<'_> {
    pub fn draw_title(&self, canvas: &mut Canvas, area: Rect) {
        let (timeline, cursor) = (self.session.timeline(), self.session.cursor());
        let digits = timeline.last().0.to_string().len();
        let play = Phrase::new(if self.screen.is_playing { " playing" } else { " event" }, theme::FAINT)
            .aimed_at(Target::Action(Action::Play));
        let position = play
            .and(format!(" {:>digits$}", cursor.0), theme::STRONG)
            .and(format!("/{} ", timeline.last().0), theme::FAINT);
        let rest = canvas.put_right(area, &self.outcome(area.width < NARROW));

        let name = Phrase::new(format!(" {}", demangle(self.session.function_name())), theme::STRONG)
            .aimed_at(Target::Action(Action::Functions));
        let pass = timeline
            .ancestors(cursor)
            .filter(|&id| timeline[id].kind == Kind::PASS)
            .last()
            .map(|id| self.session.headline(id));
        let room = usize::from(rest.width).saturating_sub(position.width() + NARROWEST_TIMELINE);
        // The timeline keeps its place from pass to pass, or dragging it would jump.
        let width = room.min(name.width() + if area.width < NARROW { 24 } else { 36 });
        let target =
            Some(self.function.target.name().to_owned()).filter(|target| width >= name.width() + target.len() + 27);
        let details = target
            .into_iter()
            .chain(pass)
            .fold(name, |phrase, detail| phrase.and(" · ", theme::FAINT).and(detail, theme::PLAIN));
        let (left, rest) = cut(rest, width as u16);
        canvas.put(left, &details);
        canvas.put(rest, &position);
        self.draw_timeline(canvas, cut(rest, position.width() as u16).1);
    }

    /// What the branch comes to.
    fn outcome(&self, is_terse: bool) -> Phrase {
        let (number, branch) = (self.session.branch_number(), self.session.branch());
        let mut phrase = Phrase::new(" ", theme::PLAIN);
        if self.session.branches().len() > 1 {
            phrase = phrase.then(
                Phrase::new(format!(" branch {number}"), theme::WARNING).aimed_at(Target::Action(Action::NextBranch)),
            );
        }
        if self.session.timeline().failure().is_some() {
            return phrase.then(
                Phrase::new(" ✗ fails ", theme::BAD.bold()).aimed_at(Target::Event(self.session.timeline().last())),
            );
        }
        phrase = phrase.and(" cost ", theme::FAINT).and(self.real(self.scene.cost), theme::STRONG);
        if let Some(earlier) = branch.origin.and_then(|(origin, _)| self.screen.costs.get(&origin)) {
            let change = self.scene.cost - earlier;
            let (sign, style) = if change > 0.0 { ("+", theme::BAD) } else { ("-", theme::GOOD) };
            phrase = phrase.and(
                if change == 0.0 { " (same)".into() } else { format!(" ({sign}{})", self.real(change.abs())) },
                style,
            );
        }
        if let Some(agreement) = self.session.agreement() {
            let (sign, style) = if agreement.is_same { ('✓', theme::GOOD) } else { ('≠', theme::WARNING) };
            let summary = if is_terse && !agreement.is_same { "differs" } else { &agreement.summary };
            phrase = phrase.and(format!("  {sign} {summary}"), style);
        }
        phrase.and(" ", theme::PLAIN)
    }

    /// The whole run, with a tick where each pass begins.
    fn draw_timeline(&self, canvas: &mut Canvas, area: Rect) {
        let Some(span) = area.width.checked_sub(1) else { return };
        let column =
            |id: EventId| u64::from(id.0) * u64::from(span) / u64::from(self.session.timeline().last().0.max(1));
        let here = column(self.session.cursor());
        let bar = (0..=u64::from(span)).fold(Phrase::default(), |bar, at| {
            let is_tick = at > 0 && self.scene.passes.iter().any(|&pass| column(pass) == at);
            match at.cmp(&here) {
                std::cmp::Ordering::Less => bar.and(if is_tick { '┿' } else { '━' }, theme::BLOCK),
                std::cmp::Ordering::Equal => bar.and('●', theme::ACCENT),
                std::cmp::Ordering::Greater => bar.and(if is_tick { '┼' } else { '─' }, theme::FAINT),
            }
        });
        canvas.put(area, &bar);
        canvas.hit(area, Target::Timeline);
    }

    /// Names the panes that are out of sight, on the lowest border.
    pub fn draw_tabs(&self, canvas: &mut Canvas) {
        let Some(all) =
            self.screen.placed.iter().map(|&(_, area)| area).reduce(Rect::union).filter(|all| all.height > 2)
        else {
            return;
        };
        let tab = |pane: Pane| {
            Phrase::new(format!(" {}", pane.number()), theme::ACCENT)
                .and(format!(" {} ", pane.name()), theme::FAINT)
                .aimed_at(Target::Action(Action::Focus(pane)))
        };
        let tabs = Pane::ALL
            .into_iter()
            .filter(|&pane| self.screen.area_of(pane).is_none())
            .map(tab)
            .fold(Phrase::default(), Phrase::then);
        let width = (tabs.width() as u16).min(all.width.saturating_sub(2));
        canvas.label(Rect::new(all.right().saturating_sub(width + 1), all.bottom() - 1, width, 1), &tabs);
    }

    pub fn draw_foot(&self, canvas: &mut Canvas, area: Rect) {
        if let Some(notice) = &self.screen.notice {
            let (sign, style) = if notice.is_error { (" ✗ ", theme::BAD.bold()) } else { (" ", theme::STRONG) };
            return canvas.put(area, &Phrase::new(sign, style).then(self.prose(&notice.text, style)));
        }
        let rest = canvas.put_right(area, &hint(":", "command").then(hint("?", "help")));
        let always: &[_] = match self.screen.replayed {
            Some(_) => &[("Space", "play or pause"), ("s", "next command"), ("q", "quit")],
            None => &[("s", "step"), ("b", "back"), ("w", "why")],
        };
        let more = [("n", "next"), ("Tab", "pane"), ("o", "function"), ("q", "quit")];
        let mut line = Phrase::default();
        for (key, meaning) in always
            .iter()
            .chain(hints(self.screen.view.focus))
            .chain(more.iter().filter(|_| self.screen.replayed.is_none()))
        {
            let next = hint(key, meaning);
            if line.width() + next.width() > rest.width.into() {
                break;
            }
            line = line.then(next);
        }
        canvas.put(rest, &line);
    }
}
