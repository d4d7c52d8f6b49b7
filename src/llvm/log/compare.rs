//! Finds the first decision on which a log and regscope's own engine differ.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::FunctionLog;
use crate::mir::VirtReg;
use crate::passes::{self, Pass};
use crate::timeline::{Event, Kind, Plan, Recorder, State, Timeline, Value};

/// The events that both sides record alike, and the facts that they must agree on.
const DECISIONS: [(Kind, &[&str]); 9] = [
    (Kind::JOIN, &["into"]),
    (Kind::SELECT, &[]),
    (Kind::ASSIGN, &["register"]),
    (Kind::EVICT, &["register"]),
    (Kind::HINT_RECOLOR, &["register"]),
    (Kind::DEFER, &[]),
    (Kind::SPLIT, &[]),
    (Kind::SPILL, &[]),
    (Kind::FAILURE, &[]),
];

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    /// How many decisions were the same, before the difference if there is one.
    pub same: usize,
    pub difference: Option<Difference>,
    /// Passes that the engine could not repeat, each with the reason.
    pub skipped: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub pass: &'static str,
    /// On the log's timeline.
    pub event: u32,
    pub log: String,
    /// None if the engine had no more decisions to make.
    pub engine: Option<String>,
}

impl FunctionLog {
    /// Runs the engine on each dump of the log, beside the pass that LLVM ran on it. `timeline` is the log's own.
    pub fn compare(&self, timeline: &Timeline) -> Comparison {
        let mut comparison = Comparison::default();
        let pass_events = (0..).zip(timeline.events()).filter(|(_, event)| event.kind == Kind::PASS);
        for ((position, stretch), (first_event, _)) in self.stretches.iter().enumerate().zip(pass_events) {
            if stretch.pass.is_none() && stretch.dump.is_none() {
                comparison.skipped.push("an excerpt without its code".into());
            }
            let Some(pass) = stretch.pass.as_ref().filter(|&pass| *pass != Pass::Rewriter) else { continue };
            let start = stretch.dump.clone().and_then(|dump| self.load(dump).ok());
            let obstacle = start.as_ref().map_or(Some("the log lacks its code".into()), |it| it.function.obstacle());
            let (Some(start), None) = (start, &obstacle) else {
                comparison.skipped.push(format!("{}: {}", pass.name(), obstacle.unwrap_or_default()));
                continue;
            };
            let logged = self.replay(start.clone(), position..position + 1);
            let pass = limited_like(pass, &logged, &start);
            let own = Recorder::record(State::new(start.function.clone()), &Plan::default(), |rec| {
                passes::run_on(rec, std::slice::from_ref(&pass))
            });
            let mut names = Names { start: &start, new: FxHashMap::default() };
            let mut own_decisions = decisions(&own);
            for (offset, event) in decisions(&logged) {
                let counterpart = own_decisions.next().map(|(_, event)| event);
                if !counterpart.is_some_and(|other| names.agree(event, other)) {
                    let (log, engine) =
                        (event.headline(logged.state()), counterpart.map(|it| it.headline(own.state())));
                    // The pass is event 1 of a timeline that holds nothing else.
                    comparison.difference =
                        Some(Difference { pass: pass.name(), event: first_event + offset - 1, log, engine });
                    return comparison;
                }
                comparison.same += 1;
            }
            // Only the last stretch can have been cut off.
            if let Some((_, event)) = own_decisions.next().filter(|_| position + 1 < self.stretches.len()) {
                let (log, engine) = ("nothing more in this pass".into(), Some(event.headline(own.state())));
                let event = timeline.events()[first_event as usize].last.0;
                comparison.difference = Some(Difference { pass: pass.name(), event, log, engine });
                return comparison;
            }
        }
        comparison
    }
}

/// A greedy run that queued only some classes is repeated with the target's filter for them.
fn limited_like(pass: &Pass, logged: &Timeline, start: &State) -> Pass {
    let (function, rules) = (&start.function, crate::rules::allocation(&start.function));
    let seeds = logged.events().iter().take_while(|event| event.kind != Kind::SELECT);
    let queued: Vec<VirtReg> =
        seeds.filter(|event| event.kind == Kind::ENQUEUE).filter_map(|it| it.subject.virt()).collect();
    let is_exact = |name: &&&str| {
        let passes = |&reg: &VirtReg| {
            function.try_class(reg).and_then(|class| rules.class_filter(function, name, class)) == Some(true)
        };
        function
            .virt_regs
            .keys()
            .filter(|&reg| !start.interval(reg).main.is_empty())
            .filter(passes)
            .eq(queued.iter().copied())
    };
    match rules.class_filters().iter().find(is_exact) {
        Some(&name) if *pass == Pass::Greedy(None) => Pass::Greedy(Some(name.into())),
        _ => pass.clone(),
    }
}

fn decisions(timeline: &Timeline) -> impl Iterator<Item = (u32, &Event)> {
    // The log has no line for a split that is weighed and not made.
    let is_decision =
        |event: &Event| *event.get("declined") == Value::None && DECISIONS.iter().any(|&(kind, _)| kind == event.kind);
    (0..).zip(timeline.events()).filter(move |(_, event)| is_decision(event))
}

/// The log does not tell which number the next register gets, so new ones are paired as they first come up.
struct Names<'a> {
    start: &'a State,
    new: FxHashMap<VirtReg, VirtReg>,
}

impl Names<'_> {
    fn agree(&mut self, logged: &Event, own: &Event) -> bool {
        let keys = DECISIONS.iter().filter(|&&(kind, _)| kind == logged.kind).flat_map(|(_, keys)| keys.iter());
        logged.kind == own.kind && keys.chain(&["subject"]).all(|key| self.are_same(logged.get(key), own.get(key)))
    }

    fn are_same(&mut self, logged: &Value, own: &Value) -> bool {
        let is_new = |reg: &VirtReg| !self.start.has_interval(*reg);
        match logged.virt().filter(is_new).zip(own.virt().filter(is_new)) {
            Some((logged, own)) => *self.new.entry(logged).or_insert(own) == own,
            None => logged == own || *logged == Value::None,
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.difference {
            None => write!(out, "regscope's engine makes the same {} decisions as the log", self.same)?,
            Some(Difference { pass, event, log, engine }) => {
                writeln!(
                    out,
                    "after {} equal decisions, the log and regscope's engine part at event {event}, in {pass}",
                    self.same
                )?;
                writeln!(out, "  log:      {log}")?;
                write!(out, "  regscope: {}", engine.as_deref().unwrap_or("no further decision"))?;
            }
        }
        self.skipped.iter().try_for_each(|skipped| write!(out, "\nnot compared: {skipped}"))
    }
}
