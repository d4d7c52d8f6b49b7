//! The tour of the built-in example: a few keys that end in an answered `why`.

use ratatui::layout::Rect;

use crate::ui::canvas::{Canvas, Phrase, behead, cut};
use crate::ui::theme;

/// What to say, with keys between backquotes, and the command or pane that leads on from it.
const STOPS: [(&str, &str); 5] = [
    (
        "This function has more values than registers. Each decision about it is an event. Press `s` to step to the first.",
        "step",
    ),
    (
        "`b` goes back. The lines beside the code are live ranges. Some will not get a register: press `6` to list them.",
        "spills",
    ),
    (
        "These ranges end up on the stack, costliest first. Press `Enter` to go to the moment the first is spilled.",
        "goto",
    ),
    ("The allocator has just given up on this range. Press `w` to ask why.", "why"),
    ("`w` explains whatever you select. Now try `W` for another weight and `d` to compare, or `?` for all keys.", ""),
];

#[derive(Default)]
pub struct Tour(usize);

impl Tour {
    pub const HEIGHT: u16 = 2;

    /// Takes the name of a command that ran or of a pane that was shown. Returns whether the tour goes on.
    pub fn hear(&mut self, name: &str) -> bool {
        let goes_on = self.0 + 1 < STOPS.len();
        self.0 += usize::from(name == STOPS[self.0].1);
        goes_on
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let (label, text) = cut(area, 12);
        let (upper, lower) = behead(label, 1);
        canvas.put(
            upper,
            &Phrase::new(format!(" Tour {}/{} ", self.0 + 1, STOPS.len()), theme::WARNING.patch(theme::SELECTED)),
        );
        canvas.put(lower, &Phrase::new(" Esc ends", theme::FAINT));
        let parts = STOPS[self.0].0.split('`').zip([theme::STRONG, theme::ACCENT.reversed()].into_iter().cycle());
        let phrase = parts.fold(Phrase::default(), |phrase, (part, style)| phrase.and(part, style));
        text.rows().zip(phrase.wrapped(text.width.into(), 0)).for_each(|(row, line)| canvas.put(row, &line));
    }
}
