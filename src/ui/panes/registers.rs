//! The registers pane: who occupies each physical register, with the selected range laid over them.

use std::collections::BTreeSet;

use ratatui::layout::Rect;

use super::Axis;
use super::lanes::shortened;
use crate::analysis::{Interval, LiveRange, Slot};
use crate::mir::VirtReg;
use crate::target::{LaneMask, PhysReg};
use crate::ui::canvas::{Canvas, Phrase, Target, behead, cut};
use crate::ui::look::Look;
use crate::ui::theme;
use crate::ui::view::Pane;

/// What a column shows. Where several things fall into one, the greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    Free,
    /// The candidate would fit here.
    Fits,
    Clobber,
    Held(VirtReg),
    Fixed,
    Selected(VirtReg),
    /// The candidate meets a range, or else a fixed use or a clobber.
    Conflict(Option<VirtReg>),
}

/// One register over the axis, and what stands in the candidate's way anywhere in the function.
struct Occupancy {
    cells: Vec<Cell>,
    rivals: BTreeSet<VirtReg>,
    meets_fixed_use: bool,
    meets_clobber: bool,
}

impl Occupancy {
    fn paint(&mut self, axis: &Axis, start: Slot, end: Slot, cell: Cell) {
        self.cells[axis.covering(start, end)].iter_mut().for_each(|old| *old = cell.max(*old));
    }

    /// Marks where `[start, end)` meets the candidate, and returns whether it does.
    fn collide(
        &mut self,
        axis: &Axis,
        candidate: &[&LiveRange],
        start: Slot,
        end: Slot,
        rival: Option<VirtReg>,
    ) -> bool {
        let segments = candidate
            .iter()
            .flat_map(|range| range.segments[range.find(start)..].iter().take_while(|segment| segment.start < end));
        segments
            .map(|segment| self.paint(axis, start.max(segment.start), end.min(segment.end), Cell::Conflict(rival)))
            .count()
            > 0
    }
}

/// The ranges of an interval that concern some lanes.
fn ranges(interval: &Interval, lanes: LaneMask) -> impl Iterator<Item = &LiveRange> {
    let parts = interval.subs.iter().filter(move |sub| sub.lanes.intersects(lanes)).map(|sub| &sub.range);
    parts.chain(interval.subs.is_empty().then_some(&interval.main))
}

/// Whether a range is live on both sides of a call.
pub(super) fn crosses(interval: &Interval, call: Slot) -> bool {
    interval.main.segment_at(call).is_some_and(|segment| segment.start < call)
}

impl Look<'_> {
    /// The row of the first register that no call takes from the selected range.
    pub fn first_possible_register(&self) -> Option<usize> {
        let (_, interval) = self.candidate()?;
        let mut masks: Vec<_> =
            self.live.masks.iter().filter(|&&(slot, _)| crosses(interval, slot)).map(|&(_, mask)| mask).collect();
        masks.dedup();
        self.registers().iter().position(|&register| !masks.iter().any(|&mask| self.function.clobbers(mask, register)))
    }

    /// The selected class, in the order in which it is tried.
    pub fn registers(&self) -> &[PhysReg] {
        self.selection.class.map_or(&[], |class| self.function.subtarget.order(class))
    }

    fn candidate(&self) -> Option<(VirtReg, &Interval)> {
        let reg = self.selection.virt.filter(|&reg| self.function.try_class(reg) == self.selection.class)?;
        Some((reg, self.interval(reg)?))
    }

    pub(super) fn draw_registers(&self, canvas: &mut Canvas, area: Rect) {
        let (ruler, area) = behead(area, 1);
        let (top, area) = behead(area, 1);
        let axis = Axis::new(self, ruler);
        axis.draw_ruler(self, canvas, ruler);
        let [label, chart, verdict] = Axis::parts(top);
        if let Some((reg, interval)) = self.candidate() {
            let mut cells = vec![' '; axis.columns.len()];
            interval
                .main
                .segments
                .iter()
                .for_each(|segment| cells[axis.covering(segment.start, segment.end)].fill('▄'));
            canvas.put(cut(label, 1).1, &self.prose(&self.function.show(reg), theme::PLAIN));
            canvas.put(chart, &Phrase::new(String::from_iter(cells), theme::VIRTUAL));
            canvas.put(verdict, &Phrase::new("would meet", theme::FAINT));
        } else {
            canvas.put(chart, &Phrase::new("Select a live range to see where it would fit.", theme::FAINT));
        }
        for (row, index) in area.rows().zip(self.in_sight(Pane::Registers)) {
            let ([_, chart, verdict], register) = (Axis::parts(row), self.registers()[index]);
            let occupancy = self.occupancy(&axis, register);
            let is_selected = self.selection.phys == Some(register);
            let name = Phrase::new(shortened(&self.function.show(register)), theme::PHYSICAL);
            let name = name.styled(if is_selected { theme::SELECTED } else { theme::PLAIN });
            let is_saved = self.function.subtarget.aliases_callee_saved(register);
            let rest = self.begin_row(canvas, Pane::Registers, index, row);
            canvas.put(cut(rest, chart.x - rest.x).0, &name.and(if is_saved { "*" } else { "" }, theme::FAINT));
            canvas.put(chart, &self.chart(&occupancy.cells, axis.here));
            canvas.put(verdict, &self.verdict(register, &occupancy));
        }
    }

    fn occupancy(&self, axis: &Axis, register: PhysReg) -> Occupancy {
        let (target, candidate) = (self.function.target, self.candidate());
        let cells = vec![Cell::Free; axis.columns.len()];
        let mut row = Occupancy { cells, rivals: BTreeSet::new(), meets_fixed_use: false, meets_clobber: false };
        let mut done = BTreeSet::new();
        for (&unit, &lanes) in target.units(register).iter().zip(target.unit_lanes(register)) {
            let own: Vec<&LiveRange> = candidate.iter().flat_map(|(_, interval)| ranges(interval, lanes)).collect();
            let has_lanes = candidate.is_some_and(|(_, interval)| !interval.subs.is_empty());
            own.iter()
                .flat_map(|range| &range.segments)
                .for_each(|segment| row.paint(axis, segment.start, segment.end, Cell::Fits));
            for span in &self.live.fixed[unit] {
                row.paint(axis, span.start, span.end, Cell::Fixed);
                row.meets_fixed_use |=
                    !self.is_held_by_candidate(register) && row.collide(axis, &own, span.start, span.end, None);
            }
            for &(holder, lanes) in &self.scene.holders[unit] {
                let Some(interval) = self.interval(holder) else { continue };
                if !has_lanes && interval.subs.is_empty() && !done.insert(holder) {
                    continue;
                }
                let is_selected = self.selection.virt == Some(holder);
                for segment in ranges(interval, lanes).flat_map(|range| &range.segments) {
                    row.paint(
                        axis,
                        segment.start,
                        segment.end,
                        if is_selected { Cell::Selected(holder) } else { Cell::Held(holder) },
                    );
                    if !is_selected && row.collide(axis, &own, segment.start, segment.end, Some(holder)) {
                        row.rivals.insert(holder);
                    }
                }
            }
        }
        for &(slot, _) in self.live.masks.iter().filter(|&&(_, mask)| self.function.clobbers(mask, register)) {
            let is_crossed = candidate.is_some_and(|(_, interval)| crosses(interval, slot));
            row.meets_clobber |= is_crossed;
            row.paint(axis, slot, slot.dead(), if is_crossed { Cell::Conflict(None) } else { Cell::Clobber });
        }
        if self.is_held_by_candidate(register) {
            row.cells.iter_mut().filter(|cell| **cell == Cell::Fits).for_each(|cell| *cell = Cell::Free);
        }
        row
    }

    fn is_held_by_candidate(&self, register: PhysReg) -> bool {
        self.selection.virt.and_then(|reg| self.state.assigned(reg)) == Some(register)
    }

    fn chart(&self, cells: &[Cell], here: Option<usize>) -> Phrase {
        let (mut chart, mut column) = (Phrase::default(), 0);
        for run in cells.chunk_by(|one, other| one == other) {
            let repeated = |glyph: &str, style| Phrase::new(glyph.repeat(run.len()), style);
            chart = chart.then(match run[0] {
                Cell::Free => {
                    let glyph = |at| if Some(at) == here { '┆' } else { ' ' };
                    Phrase::new((column..column + run.len()).map(glyph).collect::<String>(), theme::FAINT)
                }
                Cell::Fits => repeated("·", theme::VIRTUAL),
                Cell::Clobber => repeated("│", theme::FAINT),
                Cell::Fixed => repeated("░", theme::PHYSICAL),
                Cell::Conflict(None) => repeated("×", theme::BAD.bold()),
                Cell::Conflict(Some(rival)) => {
                    let name = self.function.show(rival);
                    let start = if name.len() + 2 < run.len() { &name } else { "" };
                    Phrase::new(format!("×{start:×<0$}", run.len() - 1), theme::BAD.bold())
                        .aimed_at(Target::Word(name.clone()))
                }
                Cell::Held(reg) | Cell::Selected(reg) => {
                    let name = self.function.show(reg);
                    let start = if name.len() < run.len() {
                        &name
                    } else if run.len() > 1 {
                        "╺"
                    } else {
                        ""
                    };
                    let style =
                        if run[0] == Cell::Selected(reg) { theme::VIRTUAL.patch(theme::SELECTED) } else { theme::GOOD };
                    Phrase::new(format!("{start:━<0$}", run.len()), style).aimed_at(Target::Word(name.clone()))
                }
            });
            column += run.len();
        }
        chart
    }

    fn verdict(&self, register: PhysReg, row: &Occupancy) -> Phrase {
        match row.rivals.first() {
            _ if self.state.is_withheld(register) => Phrase::new("reserved", theme::WARNING),
            _ if self.candidate().is_none() => Phrase::default(),
            _ if self.is_held_by_candidate(register) => Phrase::new("◀ has it", theme::GOOD.bold()),
            _ if row.meets_clobber => Phrase::new("a clobber", theme::BAD),
            _ if row.meets_fixed_use => Phrase::new("a fixed use", theme::BAD),
            Some(&rival) => {
                let more = if row.rivals.len() > 1 { format!(" +{}", row.rivals.len() - 1) } else { String::new() };
                self.prose(&format!("{}{more}", self.function.show(rival)), theme::PLAIN)
            }
            None => Phrase::new("✓ nothing", theme::GOOD),
        }
    }
}
