//! How the user has arranged the screen. None of it is part of the session.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use crate::mir::{Inst, VirtReg};
use crate::target::{PhysReg, RegClass};
use crate::timeline::EventId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pane {
    #[default]
    Code,
    Events,
    Why,
    Registers,
    Pressure,
    Spills,
    Queue,
    Delegates,
}

impl Pane {
    pub const ALL: [Self; 8] = [
        Self::Code,
        Self::Events,
        Self::Why,
        Self::Registers,
        Self::Pressure,
        Self::Spills,
        Self::Queue,
        Self::Delegates,
    ];

    pub fn name(self) -> &'static str {
        ["code", "events", "why", "registers", "pressure", "spills", "queue", "delegates"][self as usize]
    }

    /// The key that shows it.
    pub fn number(self) -> usize {
        self as usize + 1
    }
}

/// One value for each pane.
#[derive(Clone, Default)]
pub struct PerPane<T>([T; Pane::ALL.len()]);

impl<T> Index<Pane> for PerPane<T> {
    type Output = T;

    fn index(&self, pane: Pane) -> &T {
        &self.0[pane as usize]
    }
}

impl<T> IndexMut<Pane> for PerPane<T> {
    fn index_mut(&mut self, pane: Pane) -> &mut T {
        &mut self.0[pane as usize]
    }
}

/// A pane's current row, and the first that it shows.
#[derive(Clone, Copy, Default)]
pub struct Scroll {
    pub row: usize,
    pub top: usize,
}

impl Scroll {
    /// Brings the current row into sight, with some of its neighbours. One that was out of sight lands near the middle.
    pub fn settle(&mut self, length: usize, height: usize) {
        self.row = self.row.min(length.saturating_sub(1));
        let margin = height / 5;
        if !(self.top..self.top + height).contains(&self.row) {
            self.top = self.row.saturating_sub(height * 2 / 5);
        }
        self.top = self.top.max((self.row + margin + 1).saturating_sub(height)).min(self.row.saturating_sub(margin));
        self.top = self.top.min(length.saturating_sub(height));
    }
}

/// Which part of the selection was chosen last, and is therefore the one to explain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    #[default]
    Event,
    Virtual,
    Physical,
    Instruction,
}

/// What every pane marks.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Selection {
    pub event: EventId,
    pub virt: Option<VirtReg>,
    pub phys: Option<PhysReg>,
    pub inst: Option<Inst>,
    /// The class whose registers and pressure are shown.
    pub class: Option<RegClass>,
    pub subject: Subject,
}

/// What refers to one function, and is forgotten with it.
#[derive(Clone, Default)]
pub struct Marks {
    pub selection: Selection,
    pub pinned: Vec<VirtReg>,
    /// Bundles that are folded while the others are open, or the reverse.
    pub toggled_bundles: BTreeSet<Inst>,
    /// Events that the user opened, beside those that lead to the selected one.
    pub opened_events: BTreeSet<EventId>,
    pub scrolls: PerPane<Scroll>,
    /// How many times the axis of the registers and the pressure has been halved.
    pub magnification: usize,
}

#[derive(Clone, Default)]
pub struct View {
    pub focus: Pane,
    /// The panes that have had the focus, latest last. Where several share a place, the latest is shown.
    pub recent: Vec<Pane>,
    pub is_zoomed: bool,
    pub hidden: PerPane<bool>,
    pub shows_whole_instructions: bool,
    pub folds_bundles: bool,
    /// The selected range is opened into its lanes and its family.
    pub opens_range: bool,
    pub filter: String,
    pub search: String,
}

impl View {
    pub fn focus_on(&mut self, pane: Pane) {
        self.recent.retain(|&other| other != pane);
        self.recent.push(pane);
        (self.focus, self.hidden[pane]) = (pane, false);
    }

    /// The last pane in sight stays.
    pub fn hide(&mut self, pane: Pane) {
        if let Some(other) = Pane::ALL.into_iter().find(|&other| other != pane && !self.hidden[other]) {
            self.hidden[pane] = true;
            if self.focus == pane {
                self.focus_on(other);
                self.is_zoomed = false;
            }
        }
    }

    /// Which of the panes that share a place gets it.
    pub fn choose(&self, sharers: &[Pane]) -> Option<Pane> {
        let wanted = self.recent.iter().rev().chain(sharers);
        wanted.copied().find(|pane| sharers.contains(pane) && !self.hidden[*pane])
    }
}
