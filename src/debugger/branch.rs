//! One way that a function's allocation can go: a timeline, what it was made from, and who listens to it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::delegates::{Attachment, Watcher};
use super::input::{Agreement, Source};
use super::session_file::Parting;
use super::{CommandError, Result};
use crate::passes::Pass;
use crate::timeline::{Change, Edit, EventId, Intervention, PhiReuse, Plan, State, Timeline};

pub(super) const PHI_REUSE: [(&str, PhiReuse); 3] =
    [("always", PhiReuse::Always), ("never", PhiReuse::Never), ("same-class", PhiReuse::SameClass)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum WhatIf {
    PhiReuse(PhiReuse),
    Edit(Edit),
}

/// All that the user has put into a run.
#[derive(Clone, Default)]
pub(super) struct Recipe {
    pub passes: Vec<Pass>,
    pub what_ifs: Vec<(EventId, WhatIf)>,
    pub attachments: Vec<Attachment>,
}

impl Recipe {
    pub fn run(&self, source: &dyn Source, interrupt: &Arc<AtomicBool>) -> Result<Timeline> {
        let mut interventions = Vec::new();
        for Attachment { name, design, from, until } in self.attachments.iter().filter(|one| one.design.decides) {
            interventions.push((*from, Intervention::Attach(name.clone(), design.factory.clone())));
            interventions.extend(until.map(|until| (until, Intervention::Detach(name.clone()))));
        }
        interventions.extend(self.what_ifs.iter().map(|&(at, what_if)| match what_if {
            WhatIf::PhiReuse(setting) => (at, Intervention::PhiReuse(setting)),
            WhatIf::Edit(edit) => (at, Intervention::Edit(edit)),
        }));
        let timeline =
            source.record(&self.passes, &Plan { interventions, interrupt: interrupt.clone(), ..Plan::default() });
        match timeline.failure().and_then(|failure| failure.get("interrupted").flag()) {
            Some(_) => Err(CommandError::Failed("interrupted".into())),
            None => Ok(timeline),
        }
    }
}

pub struct Branch {
    /// The command that made it.
    pub request: String,
    /// The branch that it left, and the last event that they share.
    pub origin: Option<(usize, EventId)>,
    pub agreement: Option<Agreement>,
    pub(super) timeline: Timeline,
    pub(super) passes: Vec<Pass>,
    pub(super) what_ifs: Vec<(EventId, WhatIf)>,
    pub(super) watchers: Vec<Watcher>,
    /// Read from a session file, so this engine might have decided otherwise.
    pub(super) is_recorded: bool,
    /// Where it does, once that has been found.
    pub(super) parting: Option<Parting>,
    /// The events that replace the whole state.
    pub(super) replacements: Vec<EventId>,
}

impl Branch {
    pub(super) fn new(request: &str, origin: Option<(usize, EventId)>, recipe: Recipe, mut timeline: Timeline) -> Self {
        let Recipe { passes, what_ifs, attachments } = recipe;
        let shared = origin.map_or(EventId(0), |(_, event)| event);
        let watchers =
            attachments.into_iter().map(|attachment| Watcher::new(attachment, shared, &mut timeline)).collect();
        let ids = timeline.iter().map(|(id, _)| id);
        let replacements =
            ids.filter(|&id| timeline.changes(id).iter().any(|change| matches!(change, Change::Whole(_)))).collect();
        Self {
            request: request.into(),
            origin,
            agreement: None,
            timeline,
            passes,
            what_ifs,
            watchers,
            is_recorded: false,
            parting: None,
            replacements,
        }
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    pub(super) fn recipe(&self) -> Recipe {
        let attachments = self.watchers.iter().map(|watcher| watcher.attachment.clone()).collect();
        Recipe { passes: self.passes.clone(), what_ifs: self.what_ifs.clone(), attachments }
    }

    /// The recipe without what the user did at later events.
    pub(super) fn recipe_so_far(&self) -> Recipe {
        let (mut recipe, cursor) = (self.recipe(), self.timeline.cursor());
        recipe.what_ifs.retain(|&(at, _)| at <= cursor);
        recipe.attachments.retain(|attachment| attachment.from <= cursor);
        for attachment in &mut recipe.attachments {
            attachment.until.take_if(|until| *until > cursor);
        }
        recipe
    }

    /// A state in which the names that an event uses mean what they meant to it. That is the cursor's, unless a
    /// step between the two replaced the whole function.
    pub fn names_at(&self, event: EventId) -> &State {
        let cursor = self.timeline.cursor();
        let mut between =
            self.replacements.iter().filter(|&&step| cursor.min(event) < step && step <= cursor.max(event));
        let nearest = if event < cursor { between.next() } else { between.next_back() };
        let held = nearest.into_iter().flat_map(|&step| self.timeline.changes(step)).find_map(|change| match change {
            Change::Whole(state) => Some(state.as_ref()),
            _ => None,
        });
        held.unwrap_or(self.timeline.state())
    }

    pub fn headline(&self, event: EventId) -> String {
        self.timeline[event].headline(self.names_at(event))
    }

    /// Looks at the state at another event. No delegate hears of it.
    pub(super) fn visit<T>(&mut self, event: EventId, look: impl FnOnce(&mut Timeline) -> T) -> T {
        let cursor = self.timeline.cursor();
        self.timeline.goto(event);
        let seen = look(&mut self.timeline);
        self.timeline.goto(cursor);
        seen
    }

    /// Moves the cursor, and lets each delegate hear the events up to there that it has not heard yet.
    pub(super) fn goto(&mut self, target: EventId) {
        let target = target.min(self.timeline.last());
        while let Some(next) = self.watchers.iter().filter_map(Watcher::awaited).min().filter(|&next| next <= target) {
            self.timeline.goto(next);
            for watcher in self.watchers.iter_mut().filter(|watcher| watcher.awaited() == Some(next)) {
                watcher.hear(&self.timeline);
            }
        }
        self.timeline.goto(target);
    }

    /// Ends a move, or a change among the delegates.
    pub(super) fn settle(&mut self) {
        self.watchers.iter_mut().for_each(|watcher| watcher.settle(&mut self.timeline));
    }
}
