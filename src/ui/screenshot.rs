//! A drawn screen as plain text or as SVG.

use std::fmt::Write;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use unicode_width::UnicodeWidthStr;

const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 17;
const MARGIN: usize = 10;

/// Dark, unless the viewer prefers light.
const STYLE: &str = "text{font:14.95px 'DejaVu Sans Mono',Menlo,Consolas,monospace;white-space:pre}\
    .paper{fill:#15181e}.ink{fill:#d5d9e0}.red{fill:#f47067}.green{fill:#6bc46d}.yellow{fill:#e0b040}\
    .blue{fill:#6cb6ff}.magenta{fill:#d2a8ff}.cyan{fill:#56d4dd}\
    .bold{font-weight:bold}.dim{opacity:.55}.italic{font-style:italic}\
    .underlined{text-decoration:underline}.struck{text-decoration:line-through}\
    @media(prefers-color-scheme:light){.paper{fill:#fff}.ink{fill:#1f2328}.red{fill:#cf222e}.green{fill:#116329}\
    .yellow{fill:#9a6700}.blue{fill:#0969da}.magenta{fill:#8250df}.cyan{fill:#1b7c83}}";

const ATTRIBUTES: [(Modifier, &str); 5] = [
    (Modifier::BOLD, " bold"),
    (Modifier::DIM, " dim"),
    (Modifier::ITALIC, " italic"),
    (Modifier::UNDERLINED, " underlined"),
    (Modifier::CROSSED_OUT, " struck"),
];

/// Each row's cells with their columns, less those that a wide character covers.
fn rows(buffer: &Buffer) -> impl Iterator<Item = Vec<(usize, &Cell)>> {
    buffer.content.chunks(buffer.area.width.into()).map(|row| {
        let next =
            |&column: &usize| Some(column + row[column].symbol().width().max(1)).filter(|&next| next < row.len());
        std::iter::successors(Some(0), next).map(|column| (column, &row[column])).collect()
    })
}

fn symbols(cells: &[(usize, &Cell)]) -> String {
    cells.iter().map(|(_, cell)| cell.symbol()).collect()
}

pub fn text(buffer: &Buffer) -> String {
    rows(buffer).map(|row| format!("{}\n", symbols(&row).trim_end())).collect()
}

pub fn svg(buffer: &Buffer) -> String {
    let width = usize::from(buffer.area.width) * CELL_WIDTH + 2 * MARGIN;
    let height = usize::from(buffer.area.height) * CELL_HEIGHT + 2 * MARGIN;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" height=\"{height}\" \
         xml:space=\"preserve\">\n<style>{STYLE}</style>\n<rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"8\"/>\n"
    );
    for (index, row) in rows(buffer).enumerate() {
        for run in row.chunk_by(|(_, one), (_, other)| (one.fg, one.modifier) == (other.fg, other.modifier)) {
            write_run(&mut svg, run, MARGIN + index * CELL_HEIGHT);
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}

/// Cells of one style. Each run is placed and stretched by itself, so that any font keeps to the grid.
fn write_run(svg: &mut String, run: &[(usize, &Cell)], top: usize) {
    let ((column, cell), text) = (run[0], symbols(run));
    let mut colour = match cell.fg {
        Color::Reset => "ink".into(),
        named => named.to_string().to_lowercase(),
    };
    let left = MARGIN + column * CELL_WIDTH;
    if cell.modifier.contains(Modifier::REVERSED) {
        let width = text.width() * CELL_WIDTH;
        let _ = write!(svg, r#"<rect class="{colour}" x="{left}" y="{top}" width="{width}" height="{CELL_HEIGHT}"/>"#);
        colour = "paper".into();
    }
    let shown = text.trim();
    if !shown.is_empty() {
        let attributes: String = ATTRIBUTES
            .iter()
            .filter(|(modifier, _)| cell.modifier.contains(*modifier))
            .map(|&(_, name)| name)
            .collect();
        let (x, y) = (left + (text.width() - text.trim_start().width()) * CELL_WIDTH, top + CELL_HEIGHT - 4);
        let escaped = shown
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        let length = shown.width() * CELL_WIDTH;
        let _ =
            write!(svg, r#"<text class="{colour}{attributes}" x="{x}" y="{y}" textLength="{length}">{escaped}</text>"#);
    }
}
