//! What keys and clicks do. They change the view themselves, and the session only through the commands they return.

use ratatui::crossterm::event::{Event, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Margin, Position, Rect};

use super::canvas::{Hits, Target};
use super::keys::{Action, Way, action_of, name_of};
use super::listing::Content;
use super::look::Look;
use super::overlays::{Overlay, Picker, Prompt, Purpose};
use super::panes::Axis;
use super::screen::Screen;
use super::view::{Pane, Subject};
use crate::debugger::{Command, Group, Session};
use crate::timeline::{EventId, Kind, Value};

const WHEEL_ROWS: usize = 3;

impl Way {
    pub fn from(self, start: usize, distance: usize) -> usize {
        if self == Self::Forward { start.saturating_add(distance) } else { start.saturating_sub(distance) }
    }
}

fn goto(id: EventId) -> Vec<String> {
    vec![format!("goto {}", id.0)]
}

impl Screen {
    /// Returns the commands to run.
    pub fn handle(&mut self, session: &Session, event: &Event, hits: &Hits) -> Vec<String> {
        match *event {
            Event::Key(key) if key.kind == KeyEventKind::Release => Vec::new(),
            Event::Key(key) if name_of(key) == "^C" => {
                if self.overlay.take().is_none() && !std::mem::take(&mut self.is_playing) {
                    self.say("nothing to interrupt; q quits");
                }
                Vec::new()
            }
            Event::Key(_) | Event::Paste(_) | Event::Mouse(_) if self.overlay.is_some() => {
                self.handle_in_overlay(session, event, hits)
            }
            Event::Key(key) => {
                self.notice = None;
                action_of(&name_of(key)).map_or_default(|action| self.act(session, action))
            }
            Event::Mouse(mouse) => self.point(session, mouse, hits),
            _ => Vec::new(),
        }
    }

    fn point(&mut self, session: &Session, mouse: MouseEvent, hits: &Hits) -> Vec<String> {
        let position = Position::new(mouse.column, mouse.row);
        let pane = self.placed.iter().find(|(_, area)| area.contains(position)).map(|&(pane, _)| pane);
        let scrub = |bar: Rect| {
            let part =
                u64::from(position.x.clamp(bar.x, bar.right() - 1) - bar.x) * u64::from(session.timeline().last().0);
            goto(EventId((part / u64::from(bar.width - 1).max(1)) as u32))
        };
        match mouse.kind {
            MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => {
                let way = if mouse.kind == MouseEventKind::ScrollUp { Way::Back } else { Way::Forward };
                match pane {
                    Some(pane) => self.scroll(session, pane, way, WHEEL_ROWS),
                    None => return vec![if way == Way::Back { "back" } else { "step" }.into()],
                }
            }
            MouseEventKind::Drag(MouseButton::Left) => return self.scrubbed.map_or_default(scrub),
            MouseEventKind::Down(MouseButton::Left) => {
                let had_focus = pane == Some(self.view.focus);
                (self.notice, self.scrubbed) = (None, None);
                pane.into_iter().for_each(|pane| self.view.focus_on(pane));
                match hits.at(position).next() {
                    Some(&(bar, Target::Timeline)) => return scrub(*self.scrubbed.insert(bar)),
                    Some(&(_, Target::Action(action))) => return self.act(session, action),
                    Some(&(_, Target::Event(id))) => return goto(id),
                    Some(&(_, Target::Row(pane, row))) if had_focus && row == self.marks.scrolls[pane].row => {
                        return self.enter(session);
                    }
                    Some(&(_, Target::Row(pane, row))) => self.select_row(session, pane, row),
                    Some((_, Target::Word(word))) => {
                        if let Some(&(_, Target::Row(pane, row))) = hits.at(position).last() {
                            self.select_row(session, pane, row);
                        }
                        self.select_word(session, word).unwrap_or_else(|error| self.complain(error.to_string()));
                    }
                    Some((_, Target::Choice(_))) | None => {}
                }
            }
            _ => {}
        }
        Vec::new()
    }

    /// Moves the window along with the current row.
    fn scroll(&mut self, session: &Session, pane: Pane, way: Way, rows: usize) {
        let scroll = &mut self.marks.scrolls[pane];
        scroll.top = way.from(scroll.top, rows);
        let row = way.from(scroll.row, rows);
        self.select_row(session, pane, row);
    }

    pub fn act(&mut self, session: &Session, action: Action) -> Vec<String> {
        let (pane, view) = (self.view.focus, &mut self.view);
        let row = self.marks.scrolls[pane].row;
        match action {
            Action::Run(command) => return vec![command.into()],
            Action::Offer(template) => return self.offer(session, template),
            Action::Why => return self.ask_why(session),
            Action::Trace(way) => return self.trace(session, way),
            Action::Enter => return self.enter(session),
            Action::NextBranch => {
                return vec![format!("branch {}", (session.branch_number() + 1) % session.branches().len())];
            }
            Action::Play => self.is_playing = !self.is_playing,
            Action::Rows(way) => self.select_row(session, pane, way.from(row, 1)),
            Action::Pages(way) => {
                self.scroll(session, pane, way, self.area_of(pane).map_or(1, |area| pane.capacity(area)))
            }
            Action::End(way) => self.select_row(session, pane, way.from(row, usize::MAX)),
            Action::Sideways(way) => self.move_sideways(session, way),
            Action::Escape => self.escape(),
            Action::Focus(pane) => {
                view.focus_on(pane);
                self.tour.take_if(|tour| !tour.hear(pane.name()));
                if matches!(pane, Pane::Spills | Pane::Queue | Pane::Registers) {
                    self.select_row(session, pane, self.marks.scrolls[pane].row);
                }
            }
            Action::Cycle(way) => {
                let count = Pane::ALL.len();
                let mut round = (1..=count).map(|step| Pane::ALL[way.from(pane as usize + count, step) % count]);
                view.focus_on(round.find(|&other| !view.hidden[other]).unwrap_or(pane));
            }
            Action::Zoom => view.is_zoomed = !view.is_zoomed,
            Action::Hide => view.hide(pane),
            Action::Magnify(way) => self.magnify(session, way),
            Action::Pin => self.pin(session),
            Action::OpenRange => view.opens_range = !view.opens_range,
            Action::WholeInstructions => {
                (view.shows_whole_instructions, self.stale.listing) = (!view.shows_whole_instructions, true)
            }
            Action::FoldBundles => {
                (view.folds_bundles, self.stale.listing) = (!view.folds_bundles, true);
                self.marks.toggled_bundles.clear();
            }
            Action::Search => self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::Search, ""))),
            Action::SearchOn(way) => self.search(session, way == Way::Forward),
            Action::Filter => self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::Filter, &view.filter))),
            Action::Functions => self.overlay = Some(Overlay::Picker(Picker::new(session, &self.function_costs))),
            Action::Help => self.overlay = Some(Overlay::Help(0)),
        }
        Vec::new()
    }

    pub fn filter(&mut self, text: &str) {
        (self.view.filter, self.stale.tree) = (text.trim().into(), true);
    }

    /// Undoes one of the things that narrow the view.
    fn escape(&mut self) {
        if self.tour.is_some() {
            self.tour = None;
        } else if self.answer.is_some() {
            self.choose(self.marks.selection.subject);
        } else if self.view.is_zoomed {
            self.view.is_zoomed = false;
        } else if !self.view.filter.is_empty() {
            self.filter("");
        } else {
            self.view.focus_on(Pane::Code);
        }
    }

    /// A what-if about the range that is being decided must start before that decision.
    fn offer(&mut self, session: &Session, template: &str) -> Vec<String> {
        let (look, timeline) = (Look::new(session, self), session.timeline());
        let fill = |word: &str| match word {
            "%" => look.selection.virt.map(|reg| look.function.show(reg)),
            "$" => look.selection.phys.map(|reg| look.function.show(reg)),
            "@" => look.row().map(|row| look.number(row.slot.base()).to_string()),
            other => Some(other.into()),
        };
        let mut words: Vec<String> = template.split(' ').map_while(fill).collect();
        let is_complete = words.len() == template.split(' ').count();
        words.extend((!is_complete).then(String::new));
        let line = words.join(" ");
        let group = Command::find(&words[0]).ok().map(|command| command.group);
        if group == Some(Group::Look) && is_complete {
            return vec![line];
        }
        let decision = timeline.ancestors(session.cursor()).filter(|&id| timeline[id].kind == Kind::SELECT).last();
        let is_decided = |id: &EventId| template.contains('%') && timeline[*id].subject.virt() == look.selection.virt;
        let rewind = decision.filter(is_decided).map(|id| EventId(id.0 - 1));
        self.overlay = Some(Overlay::Prompt(Prompt::new(Purpose::Command(rewind), &line)));
        Vec::new()
    }

    fn ask_why(&mut self, session: &Session) -> Vec<String> {
        let selection = self.marks.selection;
        let Some(question) = Look::new(session, self).question() else {
            self.complain("select an event, a live range or an instruction first");
            return Vec::new();
        };
        let is_elsewhere = selection.subject == Subject::Event && selection.event != session.cursor();
        let mut commands = if is_elsewhere { goto(selection.event) } else { Vec::new() };
        commands.push(question);
        commands
    }

    fn trace(&mut self, session: &Session, way: Way) -> Vec<String> {
        let selection = self.marks.selection;
        let physical = selection.phys.filter(|_| selection.subject == Subject::Physical).map(Value::Phys);
        let Some(value) = physical.or(selection.virt.map(Value::Virt)) else {
            self.complain("select a register first");
            return Vec::new();
        };
        let (cursor, mut events) = (session.cursor(), session.timeline().iter());
        let found = match way {
            Way::Forward => events.find(|&(id, event)| id > cursor && event.mentions(&value)),
            Way::Back => events.rfind(|&(id, event)| id < cursor && event.mentions(&value)),
        };
        let Some((id, _)) = found else {
            self.say(format!(
                "no {} event mentions {}",
                if way == Way::Back { "earlier" } else { "later" },
                value.show(session.state())
            ));
            return Vec::new();
        };
        self.traced = Some(value);
        goto(id)
    }

    fn enter(&mut self, session: &Session) -> Vec<String> {
        let (pane, look) = (self.view.focus, Look::new(session, self));
        let row = self.marks.scrolls[pane].row;
        let event = match pane {
            _ if row >= look.length(pane) => None,
            Pane::Events => Some(self.tree[row]),
            Pane::Why => self.why.lines[row].event,
            Pane::Spills => self.scene.spills[row].event,
            Pane::Delegates => Some(look.delegate_item(row).1),
            Pane::Queue => {
                let mut later = session.timeline().iter().skip(session.cursor().index() + 1);
                later
                    .find(|(_, event)| {
                        event.kind == Kind::SELECT && event.subject == Value::Virt(self.scene.queue[row])
                    })
                    .map(|(id, _)| id)
            }
            Pane::Pressure => {
                self.select_row(
                    session,
                    Pane::Code,
                    self.scene.listing.row_at(self.scene.pressure.pools[row].peak().0),
                );
                None
            }
            Pane::Registers => return self.ask_why(session),
            Pane::Code => match self.scene.listing.rows[row].content {
                Content::Inst(inst) | Content::Folded(inst) if look.function.is_bundled(inst) => {
                    let start = look.function.bundle_start(inst);
                    if !self.marks.toggled_bundles.remove(&start) {
                        self.marks.toggled_bundles.insert(start);
                    }
                    self.stale.listing = true;
                    None
                }
                _ => return self.ask_why(session),
            },
        };
        self.keeps_answer = pane == Pane::Why && event.is_some();
        event.map_or_default(goto)
    }

    fn move_sideways(&mut self, session: &Session, way: Way) {
        match (self.view.focus, self.marks.selection.inst) {
            (Pane::Code, Some(inst)) => self.select_operand(session, inst, way == Way::Forward),
            (Pane::Events, _) => self.open_event(session, way),
            (Pane::Why, _) => {
                let (Some(area), Some(answer)) = (self.area_of(Pane::Why), &mut self.answer) else { return };
                let width = usize::from(area.width.saturating_sub(3));
                answer.pan = way.from(answer.pan, width / 3).min(answer.rigid_width().saturating_sub(width));
                self.stale.page = true;
            }
            (Pane::Registers | Pane::Pressure, _) => {
                let Some(Axis { columns, here: Some(here), .. }) = self.axis(session) else { return };
                let (listing, row) = (&self.scene.listing, self.marks.scrolls[Pane::Code].row);
                let beside = listing.row_at(columns[way.from(here, 2).min(columns.len() - 1)].0);
                self.mark_row(
                    if way == Way::Forward { beside.max(row + 1) } else { beside.min(row.saturating_sub(1)) }
                        .min(listing.rows.len() - 1),
                );
            }
            _ => {}
        }
    }

    /// Forward opens the selected event. Back closes it or, if it is closed, the one around it.
    fn open_event(&mut self, session: &Session, way: Way) {
        let id = self.marks.selection.event;
        if way == Way::Forward {
            self.marks.opened_events.insert(id);
        } else if let (false, Some(parent)) = (self.marks.opened_events.remove(&id), session.timeline()[id].parent) {
            self.marks.opened_events.remove(&parent);
            self.select_event(session, parent);
        }
        self.stale.tree |= self.view.filter.is_empty();
    }

    fn axis(&self, session: &Session) -> Option<Axis> {
        let area = self.area_of(Pane::Registers).or(self.area_of(Pane::Pressure))?;
        Some(Axis::new(&Look::new(session, self), area.inner(Margin::new(1, 1))))
    }

    fn magnify(&mut self, session: &Session, way: Way) {
        match self.axis(session) {
            None => self.view.focus_on(Pane::Registers),
            Some(axis) if axis.is_finest && way == Way::Forward => self.say("each slot has its own column already"),
            Some(_) => self.marks.magnification = way.from(self.marks.magnification, 1),
        }
    }
}
