//! Moving the cursor, past breakpoints and listening delegates.

use std::fmt;
use std::sync::atomic::Ordering;

use serde::Serialize;

use super::filter::Filter;
use super::{Arguments, EventView, Result, Session};
use crate::mir::Function;
use crate::timeline::{EventId, Kind};

/// How many events pass between two looks at the interrupt flag.
const STRIDE: u32 = 1024;

#[derive(Clone, Serialize)]
pub struct Breakpoint {
    pub number: u32,
    /// The command that set it, such as `break evict if weight > 1`.
    pub request: String,
    #[serde(skip)]
    pub(super) filter: Filter,
}

impl Breakpoint {
    pub(super) fn new(function: &Function, number: u32, request: String) -> Result<Self> {
        let mut arguments = Arguments::new(&request, "");
        arguments.optional();
        Ok(Self { number, filter: Filter::parse(function, &mut arguments)?, request })
    }
}

impl fmt::Display for Breakpoint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "breakpoint {}: {}", self.number, self.request)
    }
}

/// Where a move ended, and why.
#[derive(Serialize)]
pub struct Moved {
    pub event: EventView,
    pub last: u32,
    /// The pass that the event is part of.
    pub pass: Option<String>,
    pub stopped_by: Option<String>,
    pub heard: Vec<Heard>,
}

/// A line from a delegate.
#[derive(Serialize)]
pub struct Heard {
    pub delegate: String,
    pub event: u32,
    pub text: String,
}

impl fmt::Display for Moved {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.heard.iter().try_for_each(|line| writeln!(out, "[{}] {} {}", line.delegate, line.event, line.text))?;
        self.stopped_by.iter().try_for_each(|reason| writeln!(out, "{reason}"))?;
        let pass = self.pass.as_ref().map_or_default(|pass| format!(" in {pass}"));
        writeln!(out, "event {}/{}{pass}: {}", self.event.id, self.last, self.event.text)?;
        if self.event.id == self.last { out.write_str("end of timeline") } else { Ok(()) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stops {
    Heeded,
    Ignored,
}

impl Session {
    pub(super) fn travel(&mut self, target: EventId, stops: Stops) -> Moved {
        let (start, target) = (self.cursor(), target.min(self.timeline().last()));
        let has_watchers = !self.branch().watchers.is_empty();
        let is_wary = stops == Stops::Heeded && (has_watchers || !self.breakpoints.is_empty());
        let stride = if is_wary {
            1
        } else if has_watchers {
            STRIDE
        } else {
            u32::MAX
        };
        let mut stopped_by = None;
        while self.cursor() != target && stopped_by.is_none() {
            let at = self.cursor().0;
            let next = EventId(target.0.clamp(at.saturating_sub(stride), at.saturating_add(stride)));
            self.branch_mut().goto(next);
            stopped_by = if is_wary { self.reason_to_stop() } else { None };
            if next != target && next.0.abs_diff(start.0) % STRIDE == 0 {
                self.progress(&format!("event {}/{}", next.0, self.timeline().last().0));
                stopped_by =
                    stopped_by.or_else(|| self.interrupt().load(Ordering::Relaxed).then(|| "interrupted".into()));
            }
        }
        self.branch_mut().settle();
        self.forget_derived_since(start);
        Moved { stopped_by, heard: self.heard_since(start), ..self.whereabouts() }
    }

    pub(super) fn whereabouts(&self) -> Moved {
        let (timeline, cursor) = (self.timeline(), self.cursor());
        let pass = timeline.ancestors(cursor).skip(1).find(|&id| timeline[id].kind == Kind::PASS);
        let pass = pass.map(|pass| self.headline(pass));
        Moved { event: self.event_view(cursor), last: timeline.last().0, pass, stopped_by: None, heard: Vec::new() }
    }

    fn reason_to_stop(&self) -> Option<String> {
        let (timeline, id) = (self.timeline(), self.cursor());
        let at_breakpoint = self.breakpoints.iter().find_map(|breakpoint| {
            match breakpoint.filter.matches(timeline.state(), id, &timeline[id], timeline.changes(id)) {
                Ok(is_hit) => is_hit.then(|| breakpoint.to_string()),
                Err(error) => Some(format!("{breakpoint}: {error}")),
            }
        });
        let stopper = || self.branch().watchers.iter().find(|watcher| watcher.stops_at(id));
        at_breakpoint.or_else(|| Some(format!("stopped by {}", stopper()?.attachment.name)))
    }

    fn heard_since(&self, start: EventId) -> Vec<Heard> {
        let mut heard = Vec::new();
        for watcher in &self.branch().watchers {
            let line = |(event, text): &(EventId, String)| Heard {
                delegate: watcher.attachment.name.clone(),
                event: event.0,
                text: text.clone(),
            };
            heard.extend(watcher.lines(start, self.cursor()).iter().map(line));
        }
        heard.sort_by_key(|line| line.event);
        heard
    }
}
