//! Questions about operands: bundles and their headers, what an instruction does to a register, and copy chains.

use std::fmt;

use serde::Serialize;

use super::Command;
use super::listing::Line;
use crate::analysis::chain::{BrokenChain, Chain, NoRoot};
use crate::analysis::operands::{PhysAccess, VirtAccess};
use crate::debugger::output::List;
use crate::debugger::text::{by_prefix, counted};
use crate::debugger::{Argument, Arguments, Output, Result, Session};
use crate::mir::{Inst, Reg};
use crate::passes::bundles;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "bundles",
        usage: "bundles [SLOT]",
        summary: "Trace each header operand to its member, and flag a header that disagrees with its members",
        takes: &[Argument::Word],
        run: bundles,
        ..Command::DEFAULT
    },
    Command {
        name: "analyze",
        usage: "analyze REG at SLOT",
        summary: "Say what the instruction or bundle at a slot does to a register",
        takes: &[Argument::Register, Argument::OneOf(&["at"]), Argument::Word],
        run: analyze,
        ..Command::DEFAULT
    },
    Command {
        name: "chain",
        usage: "chain %5 [single-use]",
        summary: "Look through COPY and SUBREG_TO_REG to a value's source",
        details: "With `single-use` there is a root only if every register above the start has exactly one use.",
        takes: &[Argument::Virtual, Argument::OneOf(&["single-use"])],
        run: chain,
        ..Command::DEFAULT
    },
];

#[derive(Serialize)]
struct BundleView {
    header: Option<Line>,
    members: Vec<Line>,
    operands: Vec<HeaderOperand>,
    disagreements: Vec<String>,
}

#[derive(Serialize)]
struct HeaderOperand {
    operand: String,
    is_def: bool,
    /// From 1.
    member: Option<usize>,
}

impl fmt::Display for BundleView {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.header.iter().chain(&self.members).try_for_each(|line| writeln!(out, "{line}"))?;
        if self.header.is_none() {
            writeln!(out, "  it has no header yet")?;
        }
        for HeaderOperand { operand, is_def, member } in &self.operands {
            let origin = member.map_or("no member".into(), |member| format!("member {member}"));
            writeln!(out, "  {} {operand}, from {origin}", if *is_def { "writes" } else { "reads" })?;
        }
        self.disagreements.iter().try_for_each(|disagreement| writeln!(out, "  disagrees: {disagreement}"))
    }
}

fn bundles(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let function = &session.state().function;
    let only = arguments.optional().map(|word| session.parse_instruction(word)).transpose()?;
    let starts = function
        .all_insts()
        .filter(|&inst| !function[inst].is_bundled_with_previous() && only.is_none_or(|only| only == inst));
    let views = starts.filter_map(|inst| bundles::describe(function, inst)).map(|bundle| BundleView {
        header: bundle.header.map(|header| session.line(header)),
        members: bundle.members.iter().map(|&member| session.line(member)).collect(),
        operands: (bundle.operands.iter())
            .map(|traced| HeaderOperand {
                operand: function.show(traced.operand.with_flag(crate::mir::RegFlags::IMPLICIT, false)),
                is_def: traced.operand.is_def(),
                member: bundle.members.iter().position(|&member| Some(member) == traced.member).map(|index| index + 1),
            })
            .collect(),
        disagreements: bundle.disagreements,
    });
    List::output(
        views,
        if only.is_some() { "that instruction is in no bundle" } else { "there is no bundle at this event" },
    )
}

#[derive(Serialize)]
struct Analysis {
    register: String,
    /// `reads`, `killed` and the like.
    #[serde(flatten)]
    answers: serde_json::Map<String, serde_json::Value>,
    operands: Vec<OperandView>,
}

#[derive(Serialize)]
struct OperandView {
    index: usize,
    instruction: String,
}

impl fmt::Display for Analysis {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.register)?;
        for (question, answer) in &self.answers {
            let answer = answer.as_str().unwrap_or(if *answer == true { "yes" } else { "no" });
            writeln!(out, "  {}: {answer}", question.replace('_', " "))?;
        }
        self.operands
            .iter()
            .try_for_each(|operand| writeln!(out, "  operand {} of {}", operand.index, operand.instruction))
    }
}

fn analyze(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let reg = session.parse_register(arguments.word("a register")?)?;
    arguments.keyword("at");
    let (function, inst) = (&session.state().function, session.parse_instruction(arguments.word("a slot")?)?);
    arguments.end()?;
    let mut operands = Vec::new();
    let answers = if let Reg::Virt(reg) = reg {
        let access = VirtAccess::of(function, inst, reg);
        let view = |&(member, index): &(Inst, usize)| OperandView { index, instruction: function.show(member) };
        operands.extend(access.operands.iter().map(view));
        let own =
            function.try_class(reg).map_or(crate::target::LaneMask::ALL, |class| function.target.class(class).lanes);
        serde_json::json!({
            "reads": access.reads, "writes": access.writes, "tied": access.tied,
            "read_lanes": (access.read_lanes & own).to_string(), "written_lanes": (access.written_lanes & own).to_string(),
        })
    } else {
        let access = PhysAccess::of(function, inst, reg.phys().unwrap_or_default());
        serde_json::json!({
            "clobbered": access.clobbered, "defined": access.defined, "fully_defined": access.fully_defined,
            "read": access.read, "fully_read": access.fully_read, "killed": access.killed,
            "dead": access.dead, "partly_dead": access.partly_dead,
        })
    };
    Ok(Output::new(Analysis {
        register: function.show(reg),
        answers: answers.as_object().cloned().unwrap_or_default(),
        operands,
    }))
}

#[derive(Serialize)]
struct ChainView {
    hops: Vec<HopView>,
    /// The source or, for `single-use`, the root.
    source: Option<String>,
    /// The link that has no use, or several.
    fork: Option<String>,
    conclusion: String,
}

#[derive(Serialize)]
struct HopView {
    register: String,
    uses: usize,
    def: String,
}

impl fmt::Display for ChainView {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.hops
            .iter()
            .try_for_each(|hop| writeln!(out, "{} ({}): {}", hop.register, counted(hop.uses, "use"), hop.def))?;
        out.write_str(&self.conclusion)
    }
}

fn chain(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let (function, start) = (&session.state().function, session.parse_virtual(arguments.word("a virtual register")?)?);
    let single_use = arguments.optional().map(|word| by_prefix("option", word, [("single-use", ())])).transpose()?;
    let chain = Chain::of(function, session.uses(), start).map_err(|broken| match broken {
        BrokenChain::NoSingleDef { reg, defs } => {
            format!("{} has no single def: it has {defs} at this event", function.show(reg))
        }
        BrokenChain::Cycle(reg) => format!("the copies lead back to {}", function.show(reg)),
    })?;
    let end = function.show(chain.source);
    let (source, fork, conclusion) = match single_use.map(|()| chain.single_use_root()) {
        None => (Some(end.clone()), None, format!("source: {end}")),
        Some(Ok(_)) => (Some(end.clone()), None, format!("root: {end}")),
        Some(Err(NoRoot::Physical)) => {
            (None, None, format!("no single-use root: the chain ends at the physical register {end}"))
        }
        Some(Err(NoRoot::Fork(hop))) => {
            let link = function.show(hop.reg);
            let conclusion =
                format!("no single-use root: the chain forks at {link}, which has {}", counted(hop.uses, "use"));
            (None, Some(link), conclusion)
        }
    };
    let hops = chain.hops.iter().map(|hop| HopView {
        register: function.show(hop.reg),
        uses: hop.uses,
        def: function.show(hop.def),
    });
    Ok(Output::new(ChainView { hops: hops.collect(), source, fork, conclusion }))
}
