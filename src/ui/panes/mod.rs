//! The panes. Each is a list of rows, of which only those in sight are ever made.

mod axis;
mod code;
pub mod events;
mod instruction;
mod lanes;
mod lists;
mod pressure;
mod registers;
pub mod why;

pub use axis::Axis;
use ratatui::layout::{Margin, Rect};

use super::canvas::{Canvas, Phrase, Target, behead, cut};
use super::look::Look;
use super::theme;
use super::view::Pane;

impl Pane {
    /// How many of its rows fit in a frame.
    pub fn capacity(self, area: Rect) -> usize {
        let (heading, row_height) = match self {
            Self::Code | Self::Spills | Self::Queue => (1, 1),
            Self::Registers => (2, 1),
            Self::Pressure => (1, 2),
            Self::Events | Self::Why | Self::Delegates => (0, 1),
        };
        (area.height.saturating_sub(2 + heading) / row_height).max(1).into()
    }
}

impl Look<'_> {
    pub fn length(&self, pane: Pane) -> usize {
        match pane {
            Pane::Code => self.scene.listing.rows.len(),
            Pane::Events => self.screen.tree.len(),
            Pane::Why => self.screen.why.lines.len(),
            Pane::Registers => self.registers().len(),
            Pane::Pressure => self.scene.pressure.pools.len(),
            Pane::Spills => self.scene.spills.len(),
            Pane::Queue => self.scene.queue.len(),
            Pane::Delegates => self.delegate_count(),
        }
    }

    /// One row, without the charts beside it.
    fn item(&self, pane: Pane, index: usize) -> Phrase {
        match pane {
            Pane::Code => self.code_text(self.scene.listing.rows[index], usize::MAX),
            Pane::Events => self.event_item(index),
            Pane::Why => self.screen.why.lines[index].phrase.clone(),
            Pane::Registers => self.prose(&self.function.show(self.registers()[index]), theme::PLAIN),
            Pane::Pressure => Phrase::new(self.function.show(self.scene.pressure.pools[index].class), theme::PLAIN),
            Pane::Spills => self.spill_item(index),
            Pane::Queue => self.queue_item(index),
            Pane::Delegates => self.delegate_item(index).0,
        }
    }

    /// What a search looks at.
    pub fn searched_text(&self, pane: Pane, index: usize) -> String {
        let inst = (pane == Pane::Code).then(|| self.scene.listing.rows[index].inst()).flatten();
        inst.map_or_else(|| self.item(pane, index).text(), |inst| self.function.show(inst))
    }

    pub fn draw_pane(&self, canvas: &mut Canvas, pane: Pane, area: Rect) {
        let has_focus = self.screen.view.focus == pane;
        let name = pane.name()[..1].to_uppercase() + &pane.name()[1..];
        let title = Phrase::new(format!(" {} ", pane.number()), theme::FAINT);
        let title = title.and(name + " ", if has_focus { theme::ACCENT } else { theme::STRONG });
        let caption = Some(self.caption(pane)).filter(|caption| !caption.is_empty());
        let caption =
            caption.map_or_else(Phrase::default, |caption| self.prose(&format!("· {caption} "), theme::PLAIN));
        canvas.frame(area, &title.then(caption), has_focus);
        let inner = area.inner(Margin::new(1, 1));
        if inner.is_empty() {
            return;
        }
        self.draw_scroll_bar(canvas, pane, area);
        if self.length(pane) == 0 {
            let lines = Phrase::new(self.if_empty(pane), theme::FAINT).wrapped(inner.width.saturating_sub(2).into(), 0);
            return inner.rows().zip(lines).for_each(|(row, line)| canvas.put(cut(row, 1).1, &line));
        }
        match pane {
            Pane::Code => self.draw_code(canvas, inner),
            Pane::Registers => self.draw_registers(canvas, inner),
            Pane::Pressure => self.draw_pressure(canvas, inner),
            Pane::Spills => self.draw_list(canvas, pane, inner, Some(lists::SPILL_HEADING)),
            Pane::Queue => self.draw_list(canvas, pane, inner, Some(lists::QUEUE_HEADING)),
            Pane::Events | Pane::Why | Pane::Delegates => self.draw_list(canvas, pane, inner, None),
        }
    }

    fn caption(&self, pane: Pane) -> String {
        let filter = &self.screen.view.filter;
        match pane {
            Pane::Events if !filter.is_empty() => format!("{} match `{filter}`", self.length(pane)),
            Pane::Why => self.screen.why.title.clone(),
            Pane::Registers => self.selection.class.map_or_default(|class| self.function.show(class)),
            Pane::Spills if self.length(pane) > 0 => "costliest first".into(),
            Pane::Queue if self.length(pane) > 0 => format!("{} waiting", self.length(pane)),
            _ => String::new(),
        }
    }

    fn if_empty(&self, pane: Pane) -> &'static str {
        match pane {
            Pane::Code => "The function has no blocks.",
            Pane::Events => "No event matches. Esc removes the filter.",
            Pane::Why => "",
            Pane::Registers => "Select a register to see its class.",
            Pane::Pressure => "No virtual register is live at this event.",
            Pane::Spills => "Nothing is spilled on this branch.",
            Pane::Queue => "No range is waiting for the allocator.",
            Pane::Delegates => "None is attached. Try :attach trace",
        }
    }

    fn draw_list(&self, canvas: &mut Canvas, pane: Pane, area: Rect, heading: Option<&str>) {
        let (top, area) = behead(area, heading.is_some().into());
        canvas.put(cut(top, 1).1, &Phrase::new(heading.unwrap_or_default(), theme::FAINT));
        for (row, index) in area.rows().zip(self.in_sight(pane)) {
            let rest = self.begin_row(canvas, pane, index, row);
            canvas.put(rest, &self.item(pane, index));
        }
    }

    /// The rows from the first in sight onwards.
    fn in_sight(&self, pane: Pane) -> std::ops::Range<usize> {
        self.screen.marks.scrolls[pane].top..self.length(pane)
    }

    /// Makes a row clickable, points at it if it is the current one, and returns the room that is left.
    fn begin_row(&self, canvas: &mut Canvas, pane: Pane, index: usize, row: Rect) -> Rect {
        canvas.hit(row, Target::Row(pane, index));
        let has_focus = self.screen.view.focus == pane;
        if index == self.screen.marks.scrolls[pane].row && (has_focus || matches!(pane, Pane::Code | Pane::Events)) {
            canvas.put(row, &Phrase::new(if has_focus { "▶" } else { "▷" }, theme::ACCENT));
        }
        cut(row, 1).1
    }

    fn draw_scroll_bar(&self, canvas: &mut Canvas, pane: Pane, area: Rect) {
        let (length, capacity, track) = (self.length(pane), pane.capacity(area), usize::from(area.height - 2));
        if length > capacity {
            let size = (track * capacity / length).max(1);
            let start = ((track - size) * self.screen.marks.scrolls[pane].top).div_ceil(length - capacity);
            for y in start..(start + size).min(track) {
                canvas.label(Rect::new(area.right() - 1, area.y + 1 + y as u16, 1, 1), &Phrase::new("█", theme::FAINT));
            }
        }
    }
}
