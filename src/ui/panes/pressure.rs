//! The pressure pane: how many registers of each class are needed, against how many there are.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::Axis;
use crate::analysis::Slot;
use crate::ui::canvas::{Canvas, Phrase, behead, cut};
use crate::ui::look::Look;
use crate::ui::theme;
use crate::ui::view::Pane;

/// A bar of so many eighths.
pub(super) fn bar(eighths: u32) -> char {
    [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][eighths.min(8) as usize]
}

/// The style of a count, and its sign if it is more than there are.
pub(super) fn level(count: u32, limit: u32) -> (Style, Option<char>) {
    match count.cmp(&limit) {
        std::cmp::Ordering::Less => (theme::BLOCK, None),
        std::cmp::Ordering::Equal => (theme::WARNING, None),
        std::cmp::Ordering::Greater => (theme::BAD.bold(), Some('!')),
    }
}

impl Look<'_> {
    /// Each class has two rows. The lower is full at the limit, so whatever stands in the upper does not fit.
    pub(super) fn draw_pressure(&self, canvas: &mut Canvas, area: Rect) {
        let (ruler, mut area) = behead(area, 1);
        let axis = Axis::new(self, ruler);
        axis.draw_ruler(self, canvas, ruler);
        canvas.put(Axis::parts(ruler)[2], &Phrase::new("at the peak", theme::FAINT));
        for index in self.in_sight(Pane::Pressure).take((area.height / 2).into()) {
            let (pressure, rows);
            (pressure, (rows, area)) = (&self.scene.pressure.pools[index], behead(area, 2));
            let (limit, peak) = (pressure.limit(), pressure.peak().1);
            let excess = peak.saturating_sub(limit);
            let (mut over, mut under) = (Phrase::default(), Phrase::default());
            for &(first, last) in &axis.columns {
                let count = pressure.highest_between(first, Slot(last.0 + 1));
                let style = level(count, limit).0;
                over = over.and(bar((count.saturating_sub(limit) * 7).div_ceil(excess.max(limit / 2).max(1))), style);
                under =
                    under.and(bar(if count < limit { (count * 7).div_ceil(limit) } else { 8 * count.min(1) }), style);
            }
            let is_shown = self.pressure().is_some_and(|shown| shown.class == pressure.class);
            let name = self.item(Pane::Pressure, index).styled(if is_shown { theme::STRONG } else { theme::PLAIN });
            let peak = Phrase::new(
                format!("{peak} {} {limit}", if peak > limit { "over" } else { "of" }),
                level(peak, limit).0,
            );
            let (upper, lower) = behead(rows, 1);
            let [_, chart, verdict] = Axis::parts(lower);
            let label = self.begin_row(canvas, Pane::Pressure, index, lower);
            canvas.put(cut(label, chart.x - label.x).0, &name);
            canvas.put(Axis::parts(upper)[1], &over);
            canvas.put(chart, &under);
            canvas.put(verdict, &peak);
        }
    }
}
