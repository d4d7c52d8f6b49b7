//! A delegate under the cursor's clock. It hears each event once, and what it said is kept for later visits.

use std::collections::BTreeMap;
use std::io::Write;

use super::{Attachment, verify};
use crate::timeline::{Context, Delegate, EventId, Reaction, Timeline};

/// Going back makes a fresh instance hear everything again; this many summaries are kept from that, so that the
/// next steps back need not.
const REMEMBERED_SUMMARIES: u32 = 256;

/// How much one delegate may say in all, in bytes.
const MAX_SAID: usize = 1 << 27;

/// A delegate as it stands at the cursor.
#[derive(Clone, Debug)]
pub struct Listener<'a> {
    pub name: String,
    /// What followed `attach`. Empty for a live-range edit, which the engine attaches itself.
    pub request: &'a str,
    pub since: EventId,
    /// Whether it can refuse something.
    pub decides: bool,
    pub summary: Option<String>,
    /// What it has said up to the cursor.
    pub lines: &'a [(EventId, String)],
}

pub struct Watcher {
    pub attachment: Attachment,
    instance: Box<dyn Delegate>,
    /// The only events that it is told of, if it is so choosy.
    checkpoints: Option<Vec<EventId>>,
    heard: EventId,
    /// Its log already has the events up to here, from the branch that this one left.
    logged: EventId,
    unwritten: String,
    lines: Vec<(EventId, String)>,
    said: usize,
    stops: Vec<EventId>,
    broken_at: Option<EventId>,
    summaries: BTreeMap<EventId, Option<String>>,
}

/// Tells an instance of the event at the cursor.
fn tell(instance: &mut dyn Delegate, checkpoints: Option<&[EventId]>, timeline: &Timeline) -> Reaction {
    let id = timeline.cursor();
    let mut context = Context::new(timeline.state(), id, &timeline[id]);
    if checkpoints.is_none_or(|chosen| chosen.binary_search(&id).is_ok()) {
        instance.hear(&mut context);
    }
    context.reaction
}

impl Watcher {
    pub fn new(attachment: Attachment, logged: EventId, timeline: &mut Timeline) -> Self {
        let checkpoints = attachment.design.needs_whole_state.then(|| verify::checkpoints(timeline, attachment.from));
        let (instance, heard) = ((attachment.design.factory)(), attachment.from);
        let (unwritten, lines, said, stops, summaries) = Default::default();
        Self {
            attachment,
            instance,
            checkpoints,
            heard,
            logged,
            unwritten,
            lines,
            said,
            stops,
            broken_at: None,
            summaries,
        }
    }

    pub fn is_attached_at(&self, event: EventId) -> bool {
        self.attachment.is_attached_at(event) && self.broken_at.is_none_or(|broken| event < broken)
    }

    /// The next event that it has to hear.
    pub fn awaited(&self) -> Option<EventId> {
        self.is_attached_at(self.heard).then_some(EventId(self.heard.0 + 1))
    }

    /// Hears the event at the cursor.
    pub fn hear(&mut self, timeline: &Timeline) {
        let id = timeline.cursor();
        let reaction = tell(self.instance.as_mut(), self.checkpoints.as_deref(), timeline);
        self.heard = id;
        if self.attachment.design.log_path.is_none() {
            self.said += reaction.lines.iter().map(|line| line.len() + size_of::<(EventId, String)>()).sum::<usize>();
            self.lines.extend(reaction.lines.into_iter().map(|line| (id, line)));
        } else if id > self.logged {
            self.unwritten.extend(reaction.lines.iter().flat_map(|line| [line, "\n"]));
        }
        if reaction.stop {
            self.stops.push(id);
        }
        if let Some(error) = reaction.error.or_else(|| (self.said > MAX_SAID).then(|| "it has said too much".into())) {
            self.break_off(&error);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.broken_at.is_some()
    }

    fn break_off(&mut self, error: &str) {
        self.lines.push((self.heard, format!("detached: {error}")));
        self.broken_at = Some(self.heard);
    }

    /// Ends a move: writes the log, and works out the summary at the cursor.
    pub fn settle(&mut self, timeline: &mut Timeline) {
        let unwritten = std::mem::take(&mut self.unwritten);
        if let Some(Err(cause)) = self.attachment.design.log.as_ref().map(|mut log| log.write_all(unwritten.as_bytes()))
        {
            self.break_off(&format!("cannot write its file: {cause}"));
        }
        let cursor = timeline.cursor();
        if !self.is_attached_at(cursor) || self.summaries.contains_key(&cursor) {
            return;
        }
        let latest = self.instance.summary(timeline.state());
        if cursor == self.heard || latest.is_none() {
            self.summaries.insert(cursor, latest);
            return;
        }
        let mut fresh = (self.attachment.design.factory)();
        for id in (self.attachment.from.0..=cursor.0).map(EventId) {
            timeline.goto(id);
            if id > self.attachment.from {
                tell(fresh.as_mut(), self.checkpoints.as_deref(), timeline);
            }
            if cursor.0 - id.0 < REMEMBERED_SUMMARIES {
                self.summaries.insert(id, fresh.summary(timeline.state()));
            }
        }
    }

    pub fn stops_at(&self, event: EventId) -> bool {
        self.attachment.until.is_none_or(|until| event <= until) && self.stops.binary_search(&event).is_ok()
    }

    /// What it said at the events after `from`, up to `to`.
    pub fn lines(&self, from: EventId, to: EventId) -> &[(EventId, String)] {
        let to = self.attachment.until.map_or(to, |until| until.min(to));
        let lines = &self.lines[..self.lines.partition_point(|&(event, _)| event <= to)];
        &lines[lines.partition_point(|&(event, _)| event <= from)..]
    }

    pub fn listener(&self, cursor: EventId) -> Listener<'_> {
        let Attachment { name, design, from, .. } = &self.attachment;
        Listener {
            name: name.clone(),
            request: &design.request,
            since: *from,
            decides: design.decides,
            summary: self.summaries.get(&cursor).cloned().flatten(),
            lines: self.lines(*from, cursor),
        }
    }
}
