//! The code pane: slots, pressure, intervals and instructions, side by side.

use std::cmp::Ordering;

use ratatui::layout::Rect;

use super::lanes::Lane;
use super::pressure::{bar, level};
use crate::mir::{Block, Inst};
use crate::target::Opcode;
use crate::ui::canvas::{Canvas, Phrase, Target, behead, cut};
use crate::ui::listing::{Content, Edit, Row, former};
use crate::ui::look::Look;
use crate::ui::theme;
use crate::ui::view::Pane;

const PRESSURE_WIDTH: u16 = 6;
/// After so many rows without a source line, it is shown again.
const SOURCE_MEMORY: usize = 16;

impl Look<'_> {
    pub(super) fn draw_code(&self, canvas: &mut Canvas, area: Rect) {
        let (rows, scroll) = (&self.scene.listing.rows, self.screen.marks.scrolls[Pane::Code]);
        let (heading, body) = behead(area, 1);
        let slot_width = self.number(self.live.slots.end()).to_string().len().max(4);
        let lanes_start = 1 + slot_width as u16 + PRESSURE_WIDTH;
        let usual = area.width / 4 + area.width.saturating_sub(100) / 4;
        let most = if self.screen.view.opens_range { area.width / 2 } else { usual };
        let lanes = self.lanes(
            &rows[scroll.top..rows.len().min(scroll.top + usize::from(body.height))],
            usual.into(),
            most.into(),
        );
        let lanes_width = usual.max(lanes.iter().map(Lane::width).sum::<usize>() as u16);
        let (lanes_area, text_area) = cut(cut(heading, lanes_start).1, lanes_width);
        let width = usize::from(text_area.width).saturating_sub(2 + usize::from(self.scene.listing.has_bundles));

        let lines_of = |index: usize| self.lines(index, width);
        let mut room = usize::from(body.height);
        let mut fits = |index: &usize| room.checked_sub(lines_of(*index).len()).map(|left| room = left).is_some();
        let lowest = (scroll.row + usize::from(body.height) / 5).min(rows.len() - 1);
        let top = (scroll.top..=lowest).rev().take_while(&mut fits).last().unwrap_or(lowest).min(scroll.row);

        canvas.put(heading, &Phrase::new(format!(" {:>slot_width$} live", "slot"), theme::FAINT));
        self.draw_lane_headings(canvas, &lanes, lanes_area);
        if !matches!(rows[top].content, Content::Block(_)) {
            let block = self.block_heading(self.live.slots.block_of(rows[top].slot));
            canvas.put(text_area, &Phrase::new(" in ", theme::PLAIN).then(block).styled(theme::FAINT));
        }

        let lines = (top..rows.len()).flat_map(|index| lines_of(index).into_iter().map(move |line| (index, line)));
        for (line_area, (index, (part, text))) in body.rows().zip(lines) {
            let row = rows[index];
            if part != Ordering::Equal {
                canvas.hit(line_area, Target::Row(Pane::Code, index));
                let slot = if part == Ordering::Less { row.slot.just_before() } else { row.slot.dead() };
                let lanes = self.lane_cells(&lanes, Row { slot, ..row }, lanes_width.into());
                let gap = Phrase::default().padded(usize::from(text_area.width) - width);
                canvas.put(cut(line_area, lanes_start).1, &lanes.then(gap).then(text));
                continue;
            }
            let rest = self.begin_row(canvas, Pane::Code, index, line_area);
            let gutter = self.gutter(row, slot_width, index == scroll.row);
            let lanes = self.lane_cells(&lanes, row, lanes_width.into());
            canvas.put(rest, &gutter.then(lanes).then(self.edit_mark(row)).then(self.bracket(row)).then(text));
        }
    }

    /// The lines of a row, each before its main line, that line itself, or after it.
    fn lines(&self, index: usize, width: usize) -> Vec<(Ordering, Phrase)> {
        let row = self.scene.listing.rows[index];
        let own = match self.screen.view.shows_whole_instructions {
            true => self.code_text(row, usize::MAX).wrapped(width, 6),
            false => vec![self.code_text(row, width)],
        };
        let source = self.source_line(index).map(|line| (Ordering::Less, line));
        source.into_iter().chain(own.into_iter().enumerate().map(|(part, line)| (part.cmp(&0), line))).collect()
    }

    /// The line of source that an instruction came from, where that differs from the one above.
    fn source_line(&self, index: usize) -> Option<Phrase> {
        let rows = &self.scene.listing.rows;
        let locate = |inst: Inst| self.session.source_location(inst).filter(|_| !self.function[inst].is_debug());
        let location = locate(rows[index].inst()?)?;
        let above =
            rows[..index].iter().rev().take(SOURCE_MEMORY).take_while(|row| !matches!(row.content, Content::Block(_)));
        if above.filter_map(|row| locate(row.inst()?)).next().is_some_and(|above| above == location) {
            return None;
        }
        let text = self.screen.sources.borrow_mut().line(&location).unwrap_or_default().trim().to_owned();
        Some(Phrase::new(format!("; {location}  "), theme::FAINT.italic()).and(text, theme::GOOD.italic()))
    }

    /// The row's slot, and how many registers of the selected class are needed there.
    fn gutter(&self, row: Row, slot_width: usize, is_current: bool) -> Phrase {
        let is_member = row.inst().is_some_and(|inst| self.function[inst].is_bundled_with_previous());
        let is_numbered = row.slot.is_block() && !is_member;
        let number = if is_numbered { self.number(row.slot).to_string() } else { String::new() };
        let gutter =
            Phrase::new(format!("{number:>slot_width$}"), if is_current { theme::SELECTED } else { theme::FAINT });
        let pressure = self.pressure().filter(|_| is_numbered).map(|pressure| {
            let count = pressure.highest_between(row.slot, row.slot.dead());
            let (style, sign) = level(count, pressure.limit());
            Phrase::new(format!("{count:>3} {}", sign.unwrap_or(bar(count * 7 / pressure.limit().max(1) + 1))), style)
        });
        gutter.then(pressure.unwrap_or_default().padded(PRESSURE_WIDTH.into()))
    }

    fn edit_mark(&self, row: Row) -> Phrase {
        let (mark, style) = match (row.content, row.inst().map(|inst| self.scene.listing.edits[inst])) {
            (Content::Block(_), _) => return Phrase::new(" ", theme::PLAIN),
            (Content::Removed(_) | Content::Former(_), _) => ("-", theme::BAD),
            (_, Some(Edit::Inserted)) => ("+", theme::GOOD),
            (_, Some(Edit::Rewritten)) => ("~", theme::WARNING),
            _ => return Phrase::new("  ", theme::PLAIN),
        };
        Phrase::new(mark, style.patch(theme::SELECTED)).and(" ", theme::PLAIN)
    }

    fn bracket(&self, row: Row) -> Phrase {
        let ends =
            |inst: Inst| (self.function[inst].is_bundled_with_previous(), self.function.next_in_bundle(inst).is_some());
        let glyph = match (row.content, row.inst().map(ends)) {
            _ if !self.scene.listing.has_bundles => "",
            (Content::Block(_), _) => "",
            (Content::Folded(_), _) => "▸",
            (_, Some((false, true))) => "╭",
            (_, Some((true, true))) => "│",
            (_, Some((true, false))) => "╰",
            _ => " ",
        };
        Phrase::new(glyph, theme::ACCENT)
    }

    pub(super) fn code_text(&self, row: Row, width: usize) -> Phrase {
        let gone = |phrase: Phrase| Phrase::new(phrase.text(), theme::BAD.crossed_out());
        match row.content {
            Content::Block(block) => self.block_heading(block),
            Content::Removed(inst) | Content::Former(inst) => {
                gone(self.instruction(&former(self.session, inst), width))
            }
            Content::Folded(inst) => {
                let members = self.function.bundle(inst).map(|member| &self.function[member]);
                let members = members.filter(|instr| instr.opcode != Opcode::BUNDLE);
                let names: Vec<&str> = members.map(|instr| self.function.opcode_name(instr)).collect();
                Phrase::new("{ ", theme::ACCENT).and(names.join("; "), theme::STRONG).and(" }", theme::ACCENT)
            }
            Content::Inst(inst) => {
                let text = self.instruction(&self.function[inst], width);
                match self.scene.listing.edits[inst] {
                    Edit::Inserted | Edit::Rewritten => text.styled(theme::STRONG),
                    Edit::None if self.function[inst].is_debug() => text.styled(theme::FAINT.not_bold()),
                    Edit::None => text,
                }
            }
        }
    }

    pub(super) fn block_heading(&self, block: Block) -> Phrase {
        let flow = self.session.flow();
        let mut facts = format!("  ×{}", self.real(flow.relative(block)));
        if flow.loops.depth(block) > 0 {
            let part = if flow.loops.is_header(block) { "loop header," } else { "loop" };
            facts += &format!("  {part} depth {}", flow.loops.depth(block));
        }
        let successors: Vec<String> =
            self.function[block].successors.iter().take(8).map(|&next| self.function.show(next)).collect();
        let more = if self.function[block].successors.len() > successors.len() { " …" } else { "" };
        let edges = if successors.is_empty() { String::new() } else { format!("  → {}{more}", successors.join(" ")) };
        Phrase::new(self.function.show(block), theme::ACCENT)
            .and(facts, theme::BLOCK)
            .then(self.prose(&edges, theme::FAINT))
    }
}
