//! The whole screen: it takes note of commands, catches up with the session, and draws.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};

use super::canvas::Canvas;
use super::layout::arrange;
use super::listing::Listing;
use super::look::Look;
use super::overlays::{Overlay, Tour};
use super::panes::events::{Query, tree};
use super::panes::why::{Answer, Page};
use super::scene::Scene;
use super::selecting::first_class;
use super::view::{Marks, Pane, PerPane, Selection, Subject, View};
use crate::debugger::explain::Explanation;
use crate::debugger::text::counted;
use crate::debugger::{Command, Effect, Group, Moved, Output, Result, Session};
use crate::llvm::debug_info::SourceFiles;
use crate::timeline::{EventId, Value};

/// One line at the foot of the screen, until the next key.
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

/// What must be derived again before the next drawing.
#[derive(Default)]
pub struct Stale {
    branch: bool,
    pub listing: bool,
    pub tree: bool,
    pub page: bool,
}

#[derive(Default)]
pub struct Screen {
    pub view: View,
    pub marks: Marks,
    pub scene: Scene,
    pub tree: Vec<EventId>,
    pub why: Page,
    pub answer: Option<Answer>,
    pub notice: Option<Notice>,
    pub overlay: Option<Overlay>,
    pub tour: Option<Tour>,
    pub is_playing: bool,
    pub last_command: String,
    /// The timeline, while it is being dragged.
    pub scrubbed: Option<Rect>,
    /// The register that the move under way follows, and that stays selected.
    pub traced: Option<Value>,
    /// The move under way follows a link in the answer, which therefore stays.
    pub keeps_answer: bool,
    /// How many commands of a recorded session have been played, while there are more.
    pub replayed: Option<usize>,
    /// The final cost of each branch that has been shown.
    pub costs: BTreeMap<usize, f64>,
    /// The final cost of the file's functions as far as they are known, or none for one that cannot be run.
    pub function_costs: BTreeMap<usize, Option<f64>>,
    pub sources: RefCell<SourceFiles>,
    pub placed: Vec<(Pane, Rect)>,
    pub stale: Stale,
    /// The file and the function that the marks refer to.
    function: Option<(String, usize)>,
    /// What the why pane was made for.
    explained: (Selection, usize),
    /// The answer has not been laid out yet.
    is_answer_new: bool,
    /// The focus and the zoom that the answer took for itself, and gives back when it goes.
    borrowed: Option<(Pane, bool)>,
}

impl Screen {
    /// Only takes note, since most commands of a script are never drawn.
    pub fn answered(&mut self, line: &str, outcome: &Result<Output>) {
        let command = line.split_whitespace().next().and_then(|name| Command::find(name).ok());
        let output = outcome.as_ref().ok();
        self.last_command = line.into();
        let text = outcome.as_ref().map_or_else(ToString::to_string, Output::text);
        let is_silent =
            |command: &Command| text.is_empty() && command.group == Group::Session || command.effect == Effect::Expect;
        if output.is_some() && command.is_some_and(is_silent) {
            return;
        }
        if let Some(command) = command.filter(|_| output.is_some()) {
            self.stale.branch |= matches!(command.group, Group::Load | Group::Change | Group::Observe);
            self.function.take_if(|_| command.name == "load");
            self.tour.take_if(|tour| !tour.hear(command.name));
        }
        (self.notice, self.stale.page) = (None, true);
        if let Some(moved) = output.and_then(Output::get::<Moved>) {
            let end = (moved.event.id == moved.last).then(|| "end of timeline".to_owned());
            self.notice = moved.stopped_by.clone().or(end).map(|text| Notice { text, is_error: false });
            self.is_playing &= self.notice.is_none() || self.replayed.is_some();
            self.answer.take_if(|_| !self.keeps_answer);
            self.keeps_answer = false;
            return;
        }
        let is_error = output.is_none();
        let is_question = command.is_some_and(|command| matches!(command.group, Group::Ask | Group::Look)) && !is_error;
        if !is_question && !text.contains('\n') && text.len() < 72 {
            self.notice = Some(Notice { text, is_error }).filter(|notice| !notice.text.is_empty());
            return;
        }
        let explanation = output.and_then(Output::get::<Explanation>);
        self.answer = Some(explanation.map_or_else(|| Answer::of_text(line, &text, is_error), Answer::of));
        self.is_answer_new = true;
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { text: text.into(), is_error: false });
    }

    pub fn complain(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { text: text.into(), is_error: true });
    }

    /// Derives whatever the commands and keys since the last time have made stale.
    pub fn catch_up(&mut self, session: &mut Session) {
        let function = (session.file().name().to_owned(), session.function_index());
        if self.function.as_ref() != Some(&function) {
            if self.function.as_ref().is_none_or(|(file, _)| *file != function.0) {
                self.function_costs.clear();
            }
            (self.function, self.marks, self.stale.branch) = (Some(function), Marks::default(), true);
            self.costs.clear();
        }
        if std::mem::take(&mut self.stale.branch) {
            self.scene = Scene::of_branch(session);
            // What a failed run got through costs less than any allocation, so it is nothing to compare with.
            let cost = session.timeline().failure().is_none().then_some(self.scene.cost);
            self.costs.extend(cost.map(|cost| (session.branch_number(), cost)));
            self.function_costs.entry(session.function_index()).or_insert(cost);
            self.marks.opened_events.clear();
            self.stale.tree = true;
        }
        let has_moved = self.scene.follow(session);
        if has_moved {
            self.forget_what_is_gone(session);
        }
        if std::mem::take(&mut self.stale.listing) || has_moved {
            self.scene.listing = Listing::new(session, &self.view, &self.marks.toggled_bundles);
            let row =
                self.marks.selection.inst.and_then(|inst| self.scene.listing.row_of(&session.state().function, inst));
            let row = row.unwrap_or(self.marks.scrolls[Pane::Code].row);
            self.marks.scrolls[Pane::Code].row = row.min(self.scene.listing.rows.len().saturating_sub(1));
            self.stale.page = true;
        }
        if has_moved {
            self.select_event(session, session.cursor());
        }
        match self.traced.take() {
            Some(Value::Virt(reg)) if session.state().function.virt_regs.contains(reg) => self.mark_range(session, reg),
            Some(Value::Phys(reg)) => self.select_register(session, reg),
            _ => {}
        }
        self.grow_tree(session, has_moved);
        if self.marks.selection.class.is_none() {
            self.marks.selection.class =
                self.scene.pressure.pools.first().map(|pool| pool.class).or_else(|| first_class(session));
        }
    }

    fn forget_what_is_gone(&mut self, session: &Session) {
        let (function, selection) = (&session.state().function, &mut self.marks.selection);
        selection.virt.take_if(|reg| !function.virt_regs.contains(*reg));
        selection.inst.take_if(|inst| !function.is_placed(*inst));
    }

    /// A filtered list is the same wherever the cursor is.
    fn grow_tree(&mut self, session: &Session, has_moved: bool) {
        let (selected, is_stale) = (self.marks.selection.event, std::mem::take(&mut self.stale.tree));
        if self.view.filter.is_empty() {
            if is_stale || has_moved || self.tree.binary_search(&selected).is_err() {
                self.tree = tree(session, &[selected, session.cursor()], &self.marks.opened_events);
            }
        } else if is_stale {
            let query = Query::new(session, &self.view.filter);
            self.tree = session.timeline().iter().map(|(id, _)| id).filter(|&id| query.matches(id)).collect();
        }
        self.marks.scrolls[Pane::Events].row = self.tree.partition_point(|&id| id <= selected).saturating_sub(1);
    }

    /// The title line, the panes, the tour and the foot.
    fn regions(&self, area: Rect) -> [Rect; 4] {
        let tour = if self.tour.is_some() { Tour::HEIGHT } else { 0 };
        area.layout(&Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(tour),
            Constraint::Length(1),
        ]))
    }

    /// Makes everything ready for [`Screen::draw`] on a screen of this size.
    pub fn prepare(&mut self, session: &mut Session, area: Rect) {
        self.catch_up(session);
        if let Some((focus, is_zoomed)) = self.borrowed.take_if(|_| self.answer.is_none() || self.is_answer_new) {
            self.view.focus_on(if self.view.focus == Pane::Why { focus } else { self.view.focus });
            self.view.is_zoomed = is_zoomed;
        }
        self.lay_out(session, area);
        if std::mem::take(&mut self.is_answer_new) {
            self.marks.scrolls[Pane::Why] = Default::default();
            let width = self.answer.as_ref().map_or(0, Answer::rigid_width);
            let fits = |screen: &Self| {
                screen.area_of(Pane::Why).is_some_and(|room| {
                    screen.why.lines.len() <= Pane::Why.capacity(room) && width + 3 <= room.width.into()
                })
            };
            if self.answer.is_some() && !fits(self) {
                self.borrowed = Some((self.view.focus, self.view.is_zoomed));
                self.view.focus_on(Pane::Why);
                self.lay_out(session, area);
                let is_too_narrow = self.area_of(Pane::Why).is_some_and(|room| width + 3 > room.width.into());
                self.view.is_zoomed |= is_too_narrow;
                self.lay_out(session, area);
            }
        }
        for (pane, room) in self.placed.clone() {
            let length = Look::new(session, self).length(pane);
            self.marks.scrolls[pane].settle(length, pane.capacity(room));
        }
        if let Some(overlay) = &mut self.overlay {
            overlay.settle(area);
        }
    }

    fn lay_out(&mut self, session: &Session, area: Rect) {
        self.place_panes(session, area);
        let Some(room) = self.area_of(Pane::Why) else { return };
        let wanted = (self.marks.selection, usize::from(room.width.saturating_sub(3)));
        if std::mem::take(&mut self.stale.page) || self.explained != wanted {
            self.why = Look::new(session, self).why_page(wanted.1);
            if self.answer.is_none() && self.explained.0 != wanted.0 {
                self.marks.scrolls[Pane::Why] = Default::default();
            }
            self.explained = wanted;
            self.place_panes(session, area);
        }
    }

    fn place_panes(&mut self, session: &Session, area: Rect) {
        let (look, mut lengths) = (Look::new(session, self), PerPane::default());
        Pane::ALL.into_iter().for_each(|pane| lengths[pane] = look.length(pane));
        self.placed = arrange(&self.view, self.regions(area)[1], &lengths);
    }

    pub fn area_of(&self, pane: Pane) -> Option<Rect> {
        self.placed.iter().find(|&&(other, _)| other == pane).map(|&(_, area)| area)
    }

    pub fn draw<'a>(&self, session: &Session, buffer: &'a mut Buffer) -> Canvas<'a> {
        let (area, look) = (buffer.area, Look::new(session, self));
        let ([title, _, tour, foot], mut canvas) = (self.regions(area), Canvas::new(buffer));
        look.draw_title(&mut canvas, title);
        self.placed
            .iter()
            .filter(|(_, room)| !room.is_empty())
            .for_each(|&(pane, room)| look.draw_pane(&mut canvas, pane, room));
        look.draw_tabs(&mut canvas);
        self.tour.iter().for_each(|guide| guide.draw(&mut canvas, tour));
        look.draw_foot(&mut canvas, foot);
        self.overlay.iter().for_each(|overlay| overlay.draw(&look, &mut canvas, area));
        canvas
    }

    /// The user has turned to something else, so the why pane does too.
    pub fn choose(&mut self, subject: Subject) {
        self.marks.selection.subject = subject;
        self.stale.page |= self.answer.take().is_some();
    }

    pub fn pin(&mut self, session: &Session) {
        let Some(reg) = self.marks.selection.virt else { return self.complain("select a live range first") };
        let pinned = &mut self.marks.pinned;
        match pinned.iter().position(|&other| other == reg) {
            Some(index) => drop(pinned.remove(index)),
            None => pinned.push(reg),
        }
        let names: Vec<String> = pinned.iter().map(|&reg| session.state().function.show(reg)).collect();
        self.say(format!("{} pinned beside the code  {}", counted(names.len(), "range"), names.join(" ")));
    }
}
