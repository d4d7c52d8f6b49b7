//! Which pane goes where, for a terminal of any size.

use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::layout::{Direction, Layout, Rect};

use super::view::Pane::{self, Code, Delegates, Events, Pressure, Queue, Registers, Spills, Why};
use super::view::{PerPane, View};

enum Part {
    Pane(Option<Pane>),
    Split(Direction, Vec<(Constraint, Part)>),
}

impl Part {
    fn is_empty(&self) -> bool {
        match self {
            Self::Pane(pane) => pane.is_none(),
            Self::Split(_, parts) => parts.iter().all(|(_, part)| part.is_empty()),
        }
    }

    fn place(self, area: Rect, placed: &mut Vec<(Pane, Rect)>) {
        match self {
            Self::Pane(pane) => placed.extend(pane.map(|pane| (pane, area))),
            Self::Split(direction, parts) => {
                let (mut sizes, parts): (Vec<_>, Vec<_>) =
                    parts.into_iter().filter(|(_, part)| !part.is_empty()).unzip();
                if let Some(first) = sizes.iter().all(Constraint::is_length).then(|| sizes.first_mut()).flatten() {
                    *first = Fill(1);
                }
                let areas = Layout::new(direction, sizes).split(area);
                parts.into_iter().zip(areas.iter()).for_each(|(part, &area)| part.place(area, placed));
            }
        }
    }
}

/// `lengths` is how many rows each pane has to show.
pub fn arrange(view: &View, area: Rect, lengths: &PerPane<usize>) -> Vec<(Pane, Rect)> {
    let one_of = |sharers: &[Pane]| Part::Pane(view.choose(sharers));
    let rows = |parts| Part::Split(Direction::Vertical, parts);
    let columns = |parts| Part::Split(Direction::Horizontal, parts);
    let fitted = |wanted: usize, most: u16| Length(wanted.min(most.into()) as u16);

    let whole = if view.is_zoomed || area.width < 60 || area.height < 14 {
        Part::Pane(Some(view.focus))
    } else if area.width < 116 || area.height < 28 {
        let lower = match view.choose(&[Events, Registers, Pressure, Spills, Queue, Delegates]) {
            Some(chart @ (Registers | Pressure)) if view.focus != Why => Part::Pane(Some(chart)),
            _ if view.focus == Why => one_of(&[Why]),
            list => columns(vec![(Fill(1), Part::Pane(list)), (Fill(1), one_of(&[Why]))]),
        };
        let (least, most) = (area.height * 2 / 5, area.height * 3 / 5);
        let height = match view.focus {
            Why | Registers => fitted((lengths[view.focus] + 2).max(least.into()), most),
            _ => Length(least),
        };
        rows(vec![(Fill(1), one_of(&[Code])), (height, lower)])
    } else {
        let is_tall = area.height >= 44;
        let mut left = vec![(Fill(1), one_of(&[Code]))];
        if is_tall {
            left.push((Length((area.height / 3).min(19)), one_of(&[Registers])));
            left.push((fitted(lengths[Pressure].max(1) * 2 + 3, 9), one_of(&[Pressure])));
        } else {
            left.push((Length(area.height * 2 / 5), one_of(&[Registers, Pressure])));
        }
        let mut right =
            vec![(Fill(5), one_of(&[Events])), (Fill(if view.focus == Why { 9 } else { 5 }), one_of(&[Why]))];
        if is_tall && area.width >= 180 {
            right.push((Fill(3), columns(vec![(Fill(1), one_of(&[Spills])), (Fill(1), one_of(&[Queue]))])));
            right.push((fitted(lengths[Delegates].max(1) + 2, area.height / 5), one_of(&[Delegates])));
        } else {
            right.push((Fill(3), one_of(&[Spills, Queue, Delegates])));
        }
        columns(vec![(Fill(8), rows(left)), (Fill(5), rows(right))])
    };
    let mut placed = Vec::new();
    whole.place(area, &mut placed);
    placed
}
