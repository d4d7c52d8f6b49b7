//! Live intervals, as lines that run down beside the code.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::events::values;
use crate::analysis::{LiveRange, Slot};
use crate::mir::{Inst, Reg, RegOperand, StackSlot, VirtReg};
use crate::target::{LaneMask, PhysReg};
use crate::timeline::Value;
use crate::ui::canvas::{Canvas, Phrase, Target, cut};
use crate::ui::listing::{Content, Row};
use crate::ui::look::Look;
use crate::ui::theme;
use crate::ui::view::Subject;

/// What a line stands for. Lines are shown in this order, so a family stays together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    /// A range, after its original, or one of its sub-ranges.
    Range(VirtReg, VirtReg, Option<usize>),
    Stack(StackSlot),
    Physical(PhysReg),
}

pub(super) struct Lane {
    owner: Owner,
    name: String,
    /// Where the value is kept.
    home: String,
    /// It matters to the event or to the user, and is not just near.
    is_wanted: bool,
}

impl Lane {
    pub fn width(&self) -> usize {
        self.name.chars().count().max(self.home.chars().count()).max(3) + 1
    }
}

impl Look<'_> {
    /// As many lines as fit: those of the selection, the pins and the event, and then those of the rows in sight.
    /// Only the former may take more than the usual width.
    pub(super) fn lanes(&self, rows: &[Row], usual: usize, most: usize) -> Vec<Lane> {
        let wanted = self.wanted_owners();
        let insts = || self.row().into_iter().chain(rows.iter().copied()).flat_map(|row| self.insts_of(row));
        let regs = || insts().flat_map(|inst| self.function[inst].regs()).map(|(_, operand)| operand);
        let virtuals = regs().filter_map(RegOperand::virt).map(|reg| self.whole(reg));
        let is_plain = |operand: &RegOperand| !operand.is_implicit() && operand.is_def();
        let physicals = regs()
            .filter(is_plain)
            .filter_map(RegOperand::phys)
            .filter(|&reg| self.function.subtarget.is_allocatable(reg));
        let near = virtuals.chain(physicals.map(Owner::Physical));

        let mut lanes: Vec<Lane> = Vec::new();
        for (owner, is_wanted) in wanted.into_iter().map(|owner| (owner, true)).chain(near.map(|owner| (owner, false)))
        {
            let is_shown = |lane: &Lane| match (lane.owner, owner) {
                (Owner::Physical(one), Owner::Physical(other)) => self.function.target.overlap(one, other),
                (one, other) => one == other,
            };
            if !lanes.iter().any(is_shown) {
                let lane = self.lane(owner, is_wanted);
                if lanes.iter().chain([&lane]).map(Lane::width).sum::<usize>() > if is_wanted { most } else { usual } {
                    break;
                }
                lanes.push(lane);
            }
        }
        lanes.sort_by_key(|lane| (!lane.is_wanted, lane.owner));
        lanes
    }

    fn whole(&self, reg: VirtReg) -> Owner {
        Owner::Range(self.state.original(reg), reg, None)
    }

    fn wanted_owners(&self) -> Vec<Owner> {
        let mut owners = Vec::new();
        let stack_of =
            |reg| self.state.allocations[reg].stack.or(self.state.allocations[self.state.original(reg)].stack);
        if let Some(reg) = self.selection.virt {
            owners.push(self.whole(reg));
            owners.extend(stack_of(reg).map(Owner::Stack));
        }
        owners.extend(
            self.screen
                .marks
                .pinned
                .iter()
                .filter(|&&reg| self.function.virt_regs.contains(reg))
                .map(|&reg| self.whole(reg)),
        );
        if let Some(reg) = self.selection.virt.filter(|_| self.screen.view.opens_range) {
            let (original, parts) =
                (self.state.original(reg), self.interval(reg).map_or(0, |interval| interval.subs.len()));
            owners.extend((0..parts).map(|part| Owner::Range(original, reg, Some(part))));
            let mut family: Vec<VirtReg> = self.family(reg).filter(|&other| self.interval(other).is_some()).collect();
            let here = self.row().map_or(Slot::NONE, |row| row.slot);
            family.sort_by_cached_key(|&member| self.interval(member).map(|interval| distance(&interval.main, here)));
            owners.extend(family.into_iter().map(|member| self.whole(member)));
        }
        let timeline = self.session.timeline();
        for event in timeline.ancestors(self.selection.event).map(|id| &timeline[id]) {
            owners.extend(
                values(event)
                    .filter_map(Value::virt)
                    .filter(|&reg| self.interval(reg).is_some())
                    .map(|reg| self.whole(reg)),
            );
        }
        owners.extend(self.selection.phys.filter(|_| self.selection.subject == Subject::Physical).map(Owner::Physical));
        owners
    }

    /// The registers that descend from the same original.
    pub(super) fn family(&self, reg: VirtReg) -> impl Iterator<Item = VirtReg> {
        let original = self.state.original(reg);
        self.function.virt_regs.keys().filter(move |&other| self.state.original(other) == original)
    }

    fn lane(&self, owner: Owner, is_wanted: bool) -> Lane {
        let target = self.function.target;
        let (name, home) = match owner {
            Owner::Stack(slot) => ("slot".into(), format!(".{}", self.function.frame.objects[slot].number)),
            Owner::Physical(reg) => (shortened(&self.function.show(reg)), String::new()),
            Owner::Range(_, reg, None) => {
                let allocation = self.state.allocations[reg];
                let home = match allocation.assigned {
                    Some(register) => shortened(target.reg_name(register)),
                    None if allocation.queued.is_some() => "wait".into(),
                    None if self.is_spilled(reg) => "stack".into(),
                    None if self.interval(reg).is_none() => "empty".into(),
                    None => "none".into(),
                };
                (self.function.show(reg), home)
            }
            Owner::Range(_, reg, Some(part)) => {
                let lanes = self.part(reg, Some(part)).map_or(LaneMask::NONE, |(_, lanes)| lanes);
                let class = self.function.try_class(reg);
                let member = class.and_then(|class| target.class(class).members().first().copied());
                let mut indexes = member.into_iter().flat_map(|member| target.sub_regs(member)).map(|(index, _)| index);
                let index = indexes.find(|&index| target.sub_reg_lanes(index) == lanes);
                let register = index.and_then(|index| target.sub_reg(self.state.assigned(reg)?, index));
                let name = index.map_or_else(
                    || format!("L{:X}", lanes.0),
                    |index| format!(".{}", shortened(target.sub_reg_name(index))),
                );
                (name, register.map_or("lane".into(), |register| shortened(target.reg_name(register))))
            }
        };
        Lane { owner, name, home, is_wanted }
    }

    fn is_spilled(&self, reg: VirtReg) -> bool {
        self.state.allocations[reg].stack.is_some()
    }

    fn part(&self, reg: VirtReg, part: Option<usize>) -> Option<(&LiveRange, LaneMask)> {
        let interval = self.interval(reg)?;
        Some(
            part.map_or((&interval.main, LaneMask::ALL), |part| {
                (&interval.subs[part].range, interval.subs[part].lanes)
            }),
        )
    }

    /// Names go on the border above `area`, and homes in it.
    pub(super) fn draw_lane_headings(&self, canvas: &mut Canvas, lanes: &[Lane], mut area: Rect) {
        for lane in lanes {
            let cell;
            (cell, area) = cut(area, lane.width() as u16);
            let is_pinned = matches!(lane.owner, Owner::Range(_, reg, None) if self.screen.marks.pinned.contains(&reg));
            let name = self.prose(&lane.name, if is_pinned { theme::LINK } else { theme::PLAIN });
            canvas.label(Rect { y: cell.y - 1, ..cell }, &name.padded(lane.width()));
            canvas.put(cell, &Phrase::new(&lane.home, self.stroke(lane).1));
        }
    }

    /// The line of a live value, and its style.
    fn stroke(&self, lane: &Lane) -> (char, Style) {
        let (glyph, style) = match lane.owner {
            Owner::Range(_, reg, _) if self.state.assigned(reg).is_some() => ('┃', theme::GOOD),
            Owner::Range(_, reg, _) if self.state.allocations[reg].queued.is_some() => ('┊', theme::VIRTUAL),
            Owner::Range(_, reg, _) if self.is_spilled(reg) => ('╎', theme::STACK),
            Owner::Range(..) => ('│', theme::VIRTUAL),
            Owner::Stack(_) => ('╎', theme::STACK),
            Owner::Physical(_) => ('║', theme::PHYSICAL),
        };
        (glyph, if lane.is_wanted { style.bold() } else { style })
    }

    /// One row of all the lines. A call cuts across them.
    pub(super) fn lane_cells(&self, lanes: &[Lane], row: Row, width: usize) -> Phrase {
        let is_call = self.insts_of(row).any(|inst| self.function[inst].masks().next().is_some());
        let gap = if is_call { "─" } else { " " };
        let mut cells = Phrase::default();
        for lane in lanes {
            let (glyph, style) = self
                .cell(lane, row, is_call)
                .map_or((gap.into(), theme::FAINT), |(glyph, style)| (glyph.to_string(), style));
            let cell = Phrase::new(gap, theme::FAINT).and(glyph, style).and(gap.repeat(lane.width() - 2), theme::FAINT);
            cells = cells.then(match lane.owner {
                Owner::Range(_, reg, _) => cell.aimed_at(Target::Word(self.function.show(reg))),
                Owner::Physical(reg) => cell.aimed_at(Target::Word(self.function.show(reg))),
                Owner::Stack(_) => cell,
            });
        }
        let rest = width.saturating_sub(cells.width());
        cells.and(gap.repeat(rest), theme::FAINT)
    }

    fn cell(&self, lane: &Lane, row: Row, is_call: bool) -> Option<(char, Style)> {
        let (target, (stroke, style)) = (self.function.target, self.stroke(lane));
        let (is_live, register, lanes) = match lane.owner {
            Owner::Stack(slot) => return self.stack_cell(slot, row).map(|glyph| (glyph, style)),
            Owner::Physical(reg) => {
                let is_live = target.units(reg).iter().map(|&unit| &self.live.fixed[unit]).any(|spans| {
                    spans
                        .get(spans.partition_point(|span| span.end <= row.slot))
                        .is_some_and(|span| span.start <= row.slot)
                });
                (is_live, Some(reg), LaneMask::ALL)
            }
            Owner::Range(_, reg, part) => {
                let (range, lanes) = self.part(reg, part).unzip();
                let candidate = self.selection.phys.filter(|_| self.selection.virt == Some(reg));
                (
                    range.is_some_and(|range| range.live_at(row.slot)),
                    self.state.assigned(reg).or(candidate),
                    lanes.unwrap_or(LaneMask::ALL),
                )
            }
        };
        let is_meant = |operand: &RegOperand| match (lane.owner, operand.reg) {
            (Owner::Range(_, reg, _), Reg::Virt(other)) => {
                reg == other && (operand.sub.is_none() || target.sub_reg_lanes(operand.sub).intersects(lanes))
            }
            (Owner::Physical(reg), Reg::Phys(other)) => target.overlap(reg, other),
            _ => false,
        };
        let operands = || {
            self.insts_of(row).flat_map(|inst| self.function[inst].regs()).map(|(_, operand)| operand).filter(is_meant)
        };
        let is_clobbered = |reg| {
            self.insts_of(row)
                .flat_map(|inst| self.function[inst].masks())
                .any(|mask| self.function.clobbers(mask, reg))
        };
        Some(
            match (
                operands().any(RegOperand::is_def),
                operands().any(|operand| operand.is_use() && !operand.is_undef()),
            ) {
                (true, true) => ('◈', style),
                (true, false) => ('◆', style),
                (false, true) => ('○', style),
                _ if is_live && is_call && register.is_some_and(is_clobbered) => ('╳', theme::BAD.bold()),
                _ if is_live && is_call => (if stroke == '┃' { '╂' } else { '┼' }, style),
                _ if is_live => (stroke, style),
                _ if !is_call && self.is_hole(lane.owner, row.slot) => ('·', theme::FAINT),
                _ => return None,
            },
        )
    }

    fn is_hole(&self, owner: Owner, slot: Slot) -> bool {
        let Owner::Range(_, reg, _) = owner else { return false };
        self.interval(reg).is_some_and(|interval| (interval.main.start()..interval.main.end()).contains(&slot))
    }

    fn stack_cell(&self, slot: StackSlot, row: Row) -> Option<char> {
        let names_it = |inst: &Inst| self.function[*inst].operands.iter().any(|operand| operand.stack() == Some(slot));
        Some(
            self.insts_of(row).find(names_it).map_or('╎', |inst| if self.function.may_store(inst) { '▼' } else { '▲' }),
        )
    }

    /// The instructions that a row stands for, unless they have no slot.
    fn insts_of(&self, row: Row) -> impl Iterator<Item = Inst> {
        let is_folded = matches!(row.content, Content::Folded(_));
        let first = row.inst().filter(|_| row.slot.is_block());
        std::iter::successors(first, move |&inst| self.function.next_in_bundle(inst).filter(|_| is_folded))
    }
}

fn distance(range: &LiveRange, slot: Slot) -> u64 {
    let gaps = range.segments.iter().map(|segment| slot.clamp(segment.start, segment.end).0.abs_diff(slot.0));
    gaps.min().unwrap_or(u64::MAX)
}

/// A tuple such as `vgpr0_vgpr1_vgpr2` as `vgpr0-2`.
pub(super) fn shortened(name: &str) -> String {
    let number =
        |part: &str| part.trim_start_matches(|character: char| !character.is_ascii_digit()).parse::<u32>().ok();
    match (name.split_once('_'), name.rsplit_once('_')) {
        (Some((first, _)), Some((_, last)))
            if number(first).is_some()
                && let Some(last) = number(last) =>
        {
            format!("{first}-{last}")
        }
        _ => name.into(),
    }
}
