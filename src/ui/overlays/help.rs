//! The help: every key, and what the marks mean.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;

use super::window;
use crate::debugger::commands;
use crate::ui::canvas::{Canvas, Phrase, cut};
use crate::ui::keys::SECTIONS;
use crate::ui::theme::{self, BAD, GOOD, PHYSICAL, PLAIN, STACK, VIRTUAL};

const COLUMN_WIDTH: u16 = 78;
const KEY_WIDTH: usize = 11;

/// A mark, how it is drawn, and what it means.
type Symbol = (&'static str, Style, &'static str);

const LEGEND: [(&str, &[Symbol]); 2] = [
    (
        "Beside the code",
        &[
            ("◆ ○ ◈", VIRTUAL, "Written, read, both"),
            ("┃", GOOD, "Live, in the register named above it"),
            ("┊ │ ·", VIRTUAL, "Live and queued; live with no register yet; a hole"),
            ("╂ ┼ ╳", PLAIN, "Live across a call; ╳ if that clobbers its register"),
            ("▼ ▲", STACK, "Stored to its stack slot, reloaded"),
            ("║", PHYSICAL, "A physical register is live"),
            ("16 !", BAD, "Registers needed here; ! if that is more than there are"),
            ("+ - ~", PLAIN, "This event inserted, removed, rewrote the instruction"),
            ("×20", theme::BLOCK, "How often the block runs for each run of the function"),
        ],
    ),
    (
        "In the registers",
        &[
            ("%5━━", GOOD, "Held by a live range"),
            ("░ │", PHYSICAL, "Used by the code itself; clobbered by a call"),
            ("▄ ·", VIRTUAL, "The selected range; where it would fit"),
            ("×", BAD, "Where it would not"),
            ("*", PLAIN, "Callee-saved"),
        ],
    ),
];

fn entry(keys: &str, style: Style, help: &str) -> Phrase {
    Phrase::new(format!("  {keys}"), style).padded(KEY_WIDTH + 2).and(help, PLAIN)
}

fn sections() -> Vec<Vec<Phrase>> {
    let section = |title: &str, entries: Vec<Phrase>| {
        [vec![Phrase::new(format!(" {title}"), theme::STRONG)], entries, vec![Phrase::default()]].concat()
    };
    let mut sections = Vec::new();
    for (index, (title, bindings)) in SECTIONS.iter().enumerate() {
        let bound = commands().filter(|command| index == 0 && !command.keys.is_empty());
        let bound = bound.map(|command| entry(&String::from_iter(command.keys), theme::ACCENT, command.summary));
        let own = bindings.iter().map(|binding| {
            let keys: Vec<&str> = binding.keys.iter().map(|&(key, _)| key).collect();
            entry(binding.label.unwrap_or(&keys.join(" ")), theme::ACCENT, binding.help)
        });
        sections.push(section(title, bound.chain(own).collect()));
    }
    let mouse = [
        ("click", "Select; on the selected row, Enter"),
        ("wheel", "Scroll a pane; on the top line, step"),
        ("drag", "Scrub the timeline"),
    ];
    sections.push(section("Mouse", mouse.map(|(what, help)| entry(what, theme::ACCENT, help)).into()));
    sections.extend(LEGEND.map(|(title, marks)| {
        section(title, marks.iter().map(|&(mark, style, help)| entry(mark, style, help)).collect())
    }));
    sections
}

/// Two columns where there is room.
fn columns(area: Rect) -> Vec<Vec<Phrase>> {
    let sections = sections();
    let per_column = if area.width > 2 * COLUMN_WIDTH + 2 { sections.len() / 2 } else { sections.len() };
    sections.chunks(per_column).map(<[_]>::concat).collect()
}

pub fn lowest_top(area: Rect) -> usize {
    columns(area).iter().map(Vec::len).max().unwrap_or(0).saturating_sub(area.height.saturating_sub(2).into())
}

pub fn draw(canvas: &mut Canvas, area: Rect, top: usize) {
    let (columns, has_more) = (columns(area), top < lowest_top(area));
    let frame = window(
        area,
        columns.len() as u16 * COLUMN_WIDTH + 2,
        columns.iter().map(Vec::len).max().unwrap_or(0) as u16 + 2,
    );
    let advice = if has_more { "· Space shows more, Esc closes " } else { "· Esc closes " };
    canvas.frame(frame, &Phrase::new(" Help ", theme::ACCENT).and(advice, PLAIN), true);
    let mut rest = frame.inner(Margin::new(1, 1));
    for lines in columns {
        let column;
        (column, rest) = cut(rest, COLUMN_WIDTH);
        column.rows().zip(lines.iter().skip(top)).for_each(|(row, line)| canvas.put(row, line));
    }
}
