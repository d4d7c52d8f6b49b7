//! The panes that are plain lists: spills, the queue and the delegates.

use crate::debugger::Listener;
use crate::mir::VirtReg;
use crate::timeline::EventId;
use crate::ui::canvas::Phrase;
use crate::ui::look::Look;
use crate::ui::theme;

pub(super) const SPILL_HEADING: &str = "range      cost  in the end";
pub(super) const QUEUE_HEADING: &str = "range     weight stage  class";

fn height(listener: &Listener) -> usize {
    1 + listener.lines.len()
}

impl Look<'_> {
    fn name_column(&self, reg: VirtReg) -> Phrase {
        self.prose(&self.function.show(reg), theme::PLAIN).padded(7)
    }

    pub(super) fn spill_item(&self, index: usize) -> Phrase {
        let spill = &self.scene.spills[index];
        let counts = format!("  {}", spill.tally.counts());
        self.name_column(spill.reg)
            .and(format!("{:>8}", self.real(spill.tally.cost)), theme::STRONG)
            .and(counts, theme::PLAIN)
    }

    pub(super) fn queue_item(&self, index: usize) -> Phrase {
        let reg = self.scene.queue[index];
        let allocation = self.state.allocations[reg];
        let class = self.function.try_class(reg).map_or_default(|class| self.function.show(class));
        let weight = if allocation.weight.is_finite() { self.real(allocation.weight) } else { "∞".into() };
        self.name_column(reg)
            .and(format!("{weight:>9} {:<6} ", allocation.stage.name()), theme::PLAIN)
            .and(class, theme::FAINT)
    }

    pub(super) fn delegate_count(&self) -> usize {
        self.session.delegates().iter().map(height).sum()
    }

    /// Every delegate, and then what each has said, newest first. With the row comes the event that it is about.
    pub fn delegate_item(&self, index: usize) -> (Phrase, EventId) {
        let listeners = self.session.delegates();
        if let Some(listener) = listeners.get(index) {
            let request = if listener.request == listener.name { "" } else { listener.request };
            let role = if listener.decides { " decides" } else { "" };
            let summary = self.prose(&format!("  {}", listener.summary.as_deref().unwrap_or(request)), theme::PLAIN);
            return (self.prose(&listener.name, theme::STRONG).and(role, theme::WARNING).then(summary), listener.since);
        }
        let wanted = index - listeners.len();
        let mut said: Vec<_> = listeners
            .iter()
            .flat_map(|listener| listener.lines.iter().rev().take(wanted + 1).map(|line| (&listener.name, line)))
            .collect();
        said.sort_by_key(|(_, (event, _))| std::cmp::Reverse(*event));
        let (name, (event, text)) = said[wanted];
        (Phrase::new(format!("{} {name}: ", event.0), theme::FAINT).then(self.prose(text, theme::PLAIN)), *event)
    }
}
