//! The horizontal axis that the registers and the pressure share: a window on the function's slots.

use std::ops::Range;

use ratatui::layout::Rect;

use crate::analysis::Slot;
use crate::ui::canvas::{Canvas, Phrase, Target, cut};
use crate::ui::look::Look;
use crate::ui::theme;

const LABEL_WIDTH: u16 = 13;
const VERDICT_WIDTH: u16 = 13;
/// B, e, r and d.
const SLOTS_PER_ENTRY: usize = 4;

pub struct Axis {
    /// The first and the last slot of each column.
    pub columns: Vec<(Slot, Slot)>,
    /// The column of the code pane's row.
    pub here: Option<usize>,
    /// No column holds more than one slot.
    pub is_finest: bool,
}

impl Axis {
    /// The label, the chart and the verdict of a row.
    pub fn parts(row: Rect) -> [Rect; 3] {
        let (label, rest) = cut(row, LABEL_WIDTH);
        let (chart, verdict) = cut(rest, rest.width.saturating_sub(VERDICT_WIDTH));
        [label, chart, cut(verdict, 1).1]
    }

    /// For rows as wide as `row`, centred on the code pane's.
    pub fn new(look: &Look, row: Rect) -> Self {
        let (entries, width) = (&look.scene.listing.entries, usize::from(Self::parts(row)[1].width));
        let slot = look.row().map_or(Slot::NONE, |row| row.slot.base());
        let total = entries.len() * SLOTS_PER_ENTRY;
        let span = (total >> look.screen.marks.magnification).max(width).min(total);
        let centre = entries.partition_point(|&entry| entry < slot) * SLOTS_PER_ENTRY;
        let start = centre.saturating_sub(span / 2).min(total - span);
        let at = |position: usize| Slot(entries[position / SLOTS_PER_ENTRY].0 + (position % SLOTS_PER_ENTRY) as u64);
        let column = |column: usize| {
            let first = start + column * span / width;
            (at(first), at((start + (column + 1) * span / width).max(first + 1) - 1))
        };
        let mut axis =
            Self { columns: (0..width.min(total * width)).map(column).collect(), here: None, is_finest: span <= width };
        axis.here = axis.covering(slot.register(), slot.dead()).next();
        axis
    }

    /// The columns that `[start, end)` touches.
    pub fn covering(&self, start: Slot, end: Slot) -> Range<usize> {
        let first = self.columns.partition_point(|&(_, last)| last < start);
        first..first + self.columns[first..].iter().take_while(|&&(first, _)| first < end).count()
    }

    /// Slot numbers along the top. A click on it moves the code pane there.
    pub fn draw_ruler(&self, look: &Look, canvas: &mut Canvas, row: Rect) {
        let [label, chart, _] = Self::parts(row);
        let zoom = look.screen.marks.magnification;
        canvas.put(
            label,
            &Phrase::new(if zoom == 0 { " slot".into() } else { format!(" zoom ×{}", 1u64 << zoom) }, theme::FAINT),
        );
        let mut free = 0;
        for (column, &(first, _)) in self.columns.iter().enumerate() {
            let (number, place) = (look.number(first.base()).to_string(), cut(chart, column as u16).1);
            canvas.hit(cut(place, 1).0, Target::Word(number.clone()));
            let is_new = column == 0 || !self.columns[column - 1].0.same_instr(first);
            let room = column..column + number.len() + 2;
            if column >= free
                && is_new
                && room.end <= self.columns.len()
                && !self.here.is_some_and(|here| room.contains(&here))
            {
                canvas.put(place, &Phrase::new(format!("╷{number}"), theme::FAINT));
                free = room.end + 4;
            }
        }
        if let Some(here) = self.here {
            canvas.put(cut(chart, here as u16).1, &Phrase::new("▼", theme::ACCENT));
        }
    }
}
