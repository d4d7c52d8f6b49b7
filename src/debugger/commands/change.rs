//! What-ifs and their branches.

use std::fmt;

use serde::Serialize;

use super::{Command, Group};
use crate::debugger::branch::{PHI_REUSE, WhatIf};
use crate::debugger::output::List;
use crate::debugger::text::by_prefix;
use crate::debugger::{Argument, Arguments, Output, Result, Session};
use crate::timeline::Edit;

const CHANGE: Command = Command { group: Group::Change, ..Command::DEFAULT };

const ALLOCATORS: [(&str, bool); 3] = [("greedy", true), ("basic", false), ("regallocbasic", false)];

pub const COMMANDS: &[Command] = &[
    Command {
        name: "force",
        usage: "force %5 $rbx",
        summary: "Give a range this register",
        details: "Like every what-if, it starts a branch at the cursor, and applies at the next top-level decision.",
        takes: &[Argument::Virtual, Argument::Physical],
        run: |session, arguments| {
            edit(session, "force", arguments, |session, arguments| {
                let reg = session.parse_virtual(arguments.word("a virtual register")?)?;
                Ok(Edit::Force(reg, session.parse_physical(arguments.word("a physical register")?)?))
            })
        },
        ..CHANGE
    },
    Command {
        name: "spill",
        usage: "spill %5",
        summary: "Spill a range",
        takes: &[Argument::Virtual],
        run: |session, arguments| {
            edit(session, "spill", arguments, |session, arguments| {
                Ok(Edit::Spill(session.parse_virtual(arguments.word("a virtual register")?)?))
            })
        },
        ..CHANGE
    },
    Command {
        name: "split",
        usage: "split %5 at SLOT",
        summary: "Split a range before the instruction at a slot",
        takes: &[Argument::Virtual, Argument::OneOf(&["at"]), Argument::Word],
        run: |session, arguments| {
            edit(session, "split", arguments, |session, arguments| {
                let reg = session.parse_virtual(arguments.word("a virtual register")?)?;
                arguments.keyword("at");
                Ok(Edit::Split(reg, session.parse_instruction(arguments.word("a slot")?)?))
            })
        },
        ..CHANGE
    },
    Command {
        name: "weight",
        usage: "weight %5 N",
        summary: "Give a range another spill weight; `inf` forbids spilling it",
        takes: &[Argument::Virtual, Argument::Word],
        run: |session, arguments| {
            edit(session, "weight", arguments, |session, arguments| {
                let reg = session.parse_virtual(arguments.word("a virtual register")?)?;
                let weight = arguments.word("a weight")?.parse().ok().filter(|&weight: &f32| weight >= 0.0);
                Ok(Edit::Weight(reg, weight.ok_or_else(|| arguments.misuse("a weight is a number from 0 up"))?))
            })
        },
        ..CHANGE
    },
    Command {
        name: "reserve",
        usage: "reserve $r15",
        summary: "Take a register away from the allocator",
        takes: &[Argument::Physical],
        run: |session, arguments| {
            edit(session, "reserve", arguments, |session, arguments| {
                Ok(Edit::Reserve(session.parse_physical(arguments.word("a physical register")?)?))
            })
        },
        ..CHANGE
    },
    Command {
        name: "bundle",
        usage: "bundle FROM TO",
        summary: "Make one bundle of the instructions from one slot to another",
        takes: &[Argument::Word, Argument::Word],
        run: |session, arguments| {
            edit(session, "bundle", arguments, |session, arguments| {
                let first = session.parse_instruction(arguments.word("the first slot")?)?;
                Ok(Edit::Bundle(first, session.parse_instruction(arguments.word("the last slot")?)?))
            })
        },
        ..CHANGE
    },
    Command {
        name: "unbundle",
        usage: "unbundle SLOT",
        summary: "Take the bundle at a slot apart",
        takes: &[Argument::Word],
        run: |session, arguments| {
            edit(session, "unbundle", arguments, |session, arguments| {
                Ok(Edit::Unbundle(session.parse_instruction(arguments.word("a slot")?)?))
            })
        },
        ..CHANGE
    },
    Command {
        name: "set",
        usage: "set phi-reuse always|never|same-class, set allocator greedy|basic",
        summary: "Answer the PHI hook another way, or go on with the other allocator",
        takes: &[
            Argument::OneOf(&["phi-reuse", "allocator"]),
            Argument::OneOf(&["always", "never", "same-class", "greedy", "basic"]),
        ],
        run: set,
        ..CHANGE
    },
    Command { name: "branches", usage: "branches", summary: "List the function's branches", run: branches, ..CHANGE },
    Command {
        name: "branch",
        usage: "branch N",
        summary: "Go to another branch, where you left it",
        takes: &[Argument::Word],
        run: |session, arguments| {
            session.opening_mut().branch = session.parse_branch(arguments.word("a branch's number")?)?;
            session.forget_derived();
            Ok(Output::new(session.whereabouts()))
        },
        ..CHANGE
    },
];

impl Session {
    pub(super) fn parse_branch(&self, word: &str) -> Result<usize> {
        let number = word.parse().ok().filter(|&number| number < self.branches().len());
        number.ok_or_else(|| format!("there is no branch {word}; `branches` lists them").into())
    }

    fn what_if(&mut self, request: &str, what_if: WhatIf) -> Result<Output> {
        let mut recipe = self.branch().recipe_so_far();
        recipe.what_ifs.push((self.cursor(), what_if));
        self.fork(request, recipe)
    }
}

fn edit(
    session: &mut Session,
    name: &str,
    arguments: &mut Arguments,
    parse: fn(&Session, &mut Arguments) -> Result<Edit>,
) -> Result<Output> {
    let request = format!("{name} {}", { *arguments }.rest());
    session.confirm()?;
    let edit = parse(session, arguments)?;
    arguments.end()?;
    session.what_if(&request, WhatIf::Edit(edit))
}

fn set(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let setting =
        by_prefix("setting", arguments.word("a setting")?, ["phi-reuse", "allocator"].map(|name| (name, name)))?;
    let value = arguments.word("a value")?;
    let what_if = match setting {
        "phi-reuse" => WhatIf::PhiReuse(by_prefix("answer", value, PHI_REUSE)?),
        _ => WhatIf::Edit(Edit::Greedy(by_prefix("allocator", value, ALLOCATORS)?)),
    };
    session.confirm()?;
    session.what_if(&format!("set {setting} {value}"), what_if)
}

#[derive(Serialize)]
struct Entry {
    branch: usize,
    is_current: bool,
    request: String,
    from: Option<usize>,
    at: Option<u32>,
    last: u32,
    fails: bool,
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}  {}", if self.is_current { '*' } else { ' ' }, self.branch, self.request)?;
        self.from.zip(self.at).iter().try_for_each(|(from, at)| write!(out, ", after event {at} of branch {from}"))?;
        write!(out, "; {} at event {}", if self.fails { "fails" } else { "ends" }, self.last)
    }
}

fn branches(session: &mut Session, _: &mut Arguments) -> Result<Output> {
    let entries = session.branches().iter().enumerate().map(|(number, branch)| Entry {
        branch: number,
        is_current: number == session.branch_number(),
        request: branch.request.clone(),
        from: branch.origin.map(|(from, _)| from),
        at: branch.origin.map(|(_, at)| at.0),
        last: branch.timeline().last().0,
        fails: branch.timeline().failure().is_some(),
    });
    List::output(entries, "")
}
