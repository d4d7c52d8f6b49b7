//! The function picker: demangled names, narrowed by fuzzy search and ranked by cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui::crossterm::event::Event;
use ratatui::layout::{Margin, Rect};
use tui_input::Input;

use super::{Overlay, draw_input, type_into, window};
use crate::debugger::Session;
use crate::debugger::text::demangle;
use crate::ui::canvas::{Canvas, Phrase, Target, behead};
use crate::ui::look::Look;
use crate::ui::scene::final_cost;
use crate::ui::screen::Screen;
use crate::ui::theme;
use crate::ui::view::Scroll;

type Costs = BTreeMap<usize, Option<f64>>;

pub struct Picker {
    names: Vec<String>,
    input: Input,
    /// The functions that match, by how well they do.
    matches: Vec<(Reverse<i64>, usize)>,
    pub scroll: Scroll,
}

fn frame(area: Rect) -> Rect {
    window(area, 100, area.height.saturating_sub(4).max(8))
}

impl Picker {
    pub fn new(session: &Session, costs: &Costs) -> Self {
        let names = session.file().functions().iter().map(|symbol| demangle(symbol)).collect();
        let mut picker = Self { names, input: Input::default(), matches: Vec::new(), scroll: Scroll::default() };
        picker.narrow(costs);
        picker
    }

    fn narrow(&mut self, costs: &Costs) {
        let matcher = SkimMatcherV2::default().ignore_case();
        let scored = self
            .names
            .iter()
            .enumerate()
            .map(|(index, name)| Some((Reverse(matcher.fuzzy_match(name, self.input.value())?), index)));
        (self.matches, self.scroll) = (scored.flatten().collect(), Scroll::default());
        self.rank(costs);
    }

    /// A function that the user has moved to stays selected.
    fn rank(&mut self, costs: &Costs) {
        let chosen = self.matches.get(self.scroll.row).copied().filter(|_| self.scroll.row > 0);
        // A cost is never negative, so its bits are in its order.
        let cost = |index| costs.get(&index).copied().flatten().map(f64::to_bits);
        self.matches.sort_by_cached_key(|&(score, index)| (score, Reverse(cost(index)), index));
        self.scroll.row = self.matches.iter().position(|&entry| Some(entry) == chosen).unwrap_or(0);
    }

    pub fn edit(&mut self, key: &str, event: &Event, costs: &Costs) {
        let row = &mut self.scroll.row;
        match key {
            "↑" | "^P" => *row = row.saturating_sub(1),
            "↓" | "^N" => *row += 1,
            "PgUp" => *row = row.saturating_sub(16),
            "PgDn" => *row += 16,
            _ => {
                type_into(&mut self.input, event);
                self.narrow(costs);
            }
        }
    }

    pub fn settle(&mut self, area: Rect) {
        self.scroll.settle(self.matches.len(), frame(area).height.saturating_sub(4).max(1).into());
    }

    pub fn command(&self, session: &Session) -> Option<String> {
        Some(format!("function {}", session.file().functions()[self.matches.get(self.scroll.row)?.1]))
    }

    pub fn draw(&self, look: &Look, canvas: &mut Canvas, area: Rect) {
        let (area, costs) = (frame(area), &look.screen.function_costs);
        let is_costing = look.screen.uncosted_function(look.session).is_some();
        let progress = if is_costing { format!("· {} allocated so far ", costs.len()) } else { String::new() };
        let title = Phrase::new(" Functions ", theme::ACCENT)
            .and(format!("· {} of {} {progress}", self.matches.len(), self.names.len()), theme::PLAIN);
        canvas.frame(area, &title, true);
        let (field, rest) = behead(area.inner(Margin::new(1, 1)), 1);
        let (heading, list) = behead(rest, 1);
        draw_input(canvas, field, " > ", &self.input);
        canvas.put(heading, &Phrase::new("      cost  name", theme::FAINT));
        for (place, (row, &(_, index))) in list.rows().zip(self.matches.iter().enumerate().skip(self.scroll.top)) {
            let cost =
                costs.get(&index).map_or("…".into(), |cost| cost.map_or("fails".into(), |cost| look.real(cost)));
            let (pointer, style) = if row == self.scroll.row { ("▶", theme::SELECTED) } else { (" ", theme::PLAIN) };
            let line = Phrase::new(pointer, theme::ACCENT)
                .and(format!("{cost:>9}  "), theme::PLAIN)
                .and(&self.names[index], style);
            canvas.put(
                place,
                &line.and(if index == look.session.function_index() { "  (open)" } else { "" }, theme::FAINT),
            );
            canvas.hit(place, Target::Choice(row));
        }
    }
}

impl Screen {
    /// The next function whose cost the open picker lacks, those in sight first. An input that would have to run a
    /// compiler for it is left alone.
    pub fn uncosted_function(&self, session: &Session) -> Option<usize> {
        let (Some(Overlay::Picker(picker)), Some(_)) = (&self.overlay, session.file().module()) else { return None };
        let in_sight = picker.matches.iter().skip(picker.scroll.top).map(|&(_, index)| index);
        in_sight.chain(0..picker.names.len()).find(|index| !self.function_costs.contains_key(index))
    }

    /// Allocates one function for the picker, leaving the session as it is.
    pub fn cost_function(&mut self, session: &Session, index: usize) {
        let finished = session.try_function(index).filter(|timeline| timeline.failure().is_none());
        let cost = finished.map(|timeline| final_cost(&timeline).total().cost);
        self.function_costs.insert(index, cost);
        if let Some(Overlay::Picker(picker)) = &mut self.overlay {
            picker.rank(&self.function_costs);
        }
    }
}
