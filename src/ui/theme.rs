//! Styles. They use the terminal's own palette and no background, so they read on light and dark alike.
//!
//! Colour only ever repeats what a glyph, a word or an attribute already says.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = PLAIN.dim();
pub const STRONG: Style = PLAIN.bold();
pub const ACCENT: Style = PLAIN.fg(Color::Blue).bold();
pub const SELECTED: Style = PLAIN.not_dim().bold().reversed();
pub const LINK: Style = PLAIN.underlined();

pub const VIRTUAL: Style = PLAIN.fg(Color::Cyan);
pub const PHYSICAL: Style = PLAIN.fg(Color::Magenta);
pub const STACK: Style = PLAIN.fg(Color::Yellow);
pub const BLOCK: Style = PLAIN.fg(Color::Blue);

pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const WARNING: Style = PLAIN.fg(Color::Yellow);
pub const BAD: Style = PLAIN.fg(Color::Red);

/// Honours <https://no-color.org>.
pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn remove_colour(buffer: &mut Buffer) {
    buffer.content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
}
