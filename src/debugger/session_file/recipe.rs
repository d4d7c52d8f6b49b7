//! A branch's passes, what-ifs and delegates, to and from their records.

use std::rc::Rc;

use cranelift_entity::EntityRef;

use super::names::real;
use super::wire;
use crate::debugger::Result;
use crate::debugger::arguments::physical_register;
use crate::debugger::branch::{Branch, PHI_REUSE, Recipe, WhatIf};
use crate::debugger::delegates::{Attachment, Design};
use crate::debugger::text::by_prefix;
use crate::mir::{Function, Inst, VirtReg};
use crate::timeline::{Edit, EventId};

pub fn branch_record(branch: &Branch, function: usize, number: usize) -> wire::Branch {
    let timeline = branch.timeline();
    let what_ifs =
        branch.what_ifs.iter().map(|&(at, what_if)| (at.0, what_if_record(&timeline.state().function, what_if)));
    wire::Branch {
        at: wire::Position { function, branch: number, event: timeline.cursor().0 },
        request: branch.request.clone(),
        origin: branch.origin.map(|(from, at)| (from, at.0)),
        passes: branch.passes().iter().map(ToString::to_string).collect(),
        what_ifs: what_ifs.collect(),
        delegates: delegate_records(branch),
        agreement: branch.agreement.clone(),
        events: timeline.events().len(),
    }
}

/// A library user's own delegates are code, which no file can hold.
pub fn delegate_records(branch: &Branch) -> Vec<wire::Delegate> {
    let attachments = branch.watchers.iter().map(|watcher| &watcher.attachment);
    let record = |Attachment { name, design, from, until }: &Attachment| wire::Delegate {
        name: name.clone(),
        request: design.request.clone(),
        script: design.script.clone(),
        from: from.0,
        until: until.map(|until| until.0),
    };
    attachments.map(record).filter(|record| !record.request.is_empty()).collect()
}

fn what_if_record(function: &Function, what_if: WhatIf) -> wire::WhatIf {
    let edit = match what_if {
        WhatIf::Edit(edit) => edit,
        WhatIf::PhiReuse(setting) => {
            let named = PHI_REUSE.into_iter().filter(|&(_, other)| other == setting);
            return wire::WhatIf::PhiReuse(named.map(|(name, _)| name).collect());
        }
    };
    match edit {
        Edit::Force(reg, to) => wire::WhatIf::Force(reg.as_u32(), function.show(to)),
        Edit::Spill(reg) => wire::WhatIf::Spill(reg.as_u32()),
        Edit::Split(reg, before) => wire::WhatIf::Split(reg.as_u32(), before.as_u32()),
        Edit::Weight(reg, weight) => wire::WhatIf::Weight(reg.as_u32(), format!("{weight:?}")),
        Edit::Reserve(reg) => wire::WhatIf::Reserve(function.show(reg)),
        Edit::Greedy(is_greedy) => wire::WhatIf::Greedy(is_greedy),
        Edit::Bundle(first, last) => wire::WhatIf::Bundle(first.as_u32(), last.as_u32()),
        Edit::Unbundle(inst) => wire::WhatIf::Unbundle(inst.as_u32()),
    }
}

pub fn recipe(function: &Function, record: &wire::Branch) -> Result<Recipe> {
    let what_ifs = record.what_ifs.iter().map(|(at, record)| Ok((EventId(*at), what_if(function, record)?)));
    Ok(Recipe {
        passes: record.passes.iter().map(|name| name.parse()).collect::<Result<_, String>>()?,
        what_ifs: what_ifs.collect::<Result<_>>()?,
        attachments: attachments(function, &record.delegates)?,
    })
}

/// A `log` among them gets no file.
pub fn attachments(function: &Function, records: &[wire::Delegate]) -> Result<Vec<Attachment>> {
    let attachment = |record: &wire::Delegate| {
        let design =
            Design::parse(function, &record.request, |_| record.script.clone().ok_or("the script is missing".into()))?;
        Ok(Attachment {
            name: record.name.clone(),
            design: Rc::new(design),
            from: EventId(record.from),
            until: record.until.map(EventId),
        })
    };
    records.iter().map(attachment).collect()
}

fn what_if(function: &Function, record: &wire::WhatIf) -> Result<WhatIf> {
    fn id<T: EntityRef>(number: &u32) -> Result<T> {
        (*number < u32::MAX).then(|| T::new(*number as usize)).ok_or("a what-if's number is out of range".into())
    }
    let (virt, inst, phys) = (id::<VirtReg>, id::<Inst>, |name| physical_register(function, name));
    Ok(WhatIf::Edit(match record {
        wire::WhatIf::PhiReuse(name) => return Ok(WhatIf::PhiReuse(by_prefix("answer", name, PHI_REUSE)?)),
        wire::WhatIf::Force(reg, to) => Edit::Force(virt(reg)?, phys(to)?),
        wire::WhatIf::Spill(reg) => Edit::Spill(virt(reg)?),
        wire::WhatIf::Split(reg, before) => Edit::Split(virt(reg)?, inst(before)?),
        wire::WhatIf::Weight(reg, weight) => Edit::Weight(virt(reg)?, real(weight)?),
        wire::WhatIf::Reserve(reg) => Edit::Reserve(phys(reg)?),
        wire::WhatIf::Greedy(is_greedy) => Edit::Greedy(*is_greedy),
        wire::WhatIf::Bundle(first, last) => Edit::Bundle(inst(first)?, inst(last)?),
        wire::WhatIf::Unbundle(member) => Edit::Unbundle(inst(member)?),
    }))
}
