//! How many functions of the programs in `$REGSCOPE_IR` come out as in `llc-22`, and what the checker proves of them.

mod common;

use std::ffi::OsString;
use std::path::Path;

use common::{GREEDY, Program, Usage, read};
use rayon::prelude::*;
use regscope::check::{self, Outcome};
use regscope::llvm::{Compile, CompilerCommand, Listing, RealCompile};
use regscope::mir::{Function, Inst, MemoryFlags, Module, Operand, StackSlot};
use regscope::timeline::Plan;

const PHIS: &str = "phi-node-elimination";
const TWO_ADDRESS: &str = "phi-node-elimination,twoaddressinstruction";
const COALESCER: &str = "register-coalescer";

fn main() {
    for program in Program::all() {
        let (ssa, scheduled) = (program.before(PHIS), program.before("greedy"));
        println!("{}: {} functions", program.name, read(&ssa).len());
        // llc splits edges as in a real compile only if these analyses run first.
        let lowered = |passes| program.after(&ssa, &format!("livevars,machine-loops,{passes}"));
        let (two_address, allocated) = (lowered(TWO_ADDRESS), program.after(&scheduled, GREEDY));
        pass(&ssa, PHIS, &lowered(PHIS));
        pass(&ssa, TWO_ADDRESS, &two_address);
        pass(&two_address, COALESCER, &program.after(&two_address, COALESCER));
        pass(&scheduled, GREEDY, &allocated);
        checker(&read(&scheduled), &read(&allocated));
        whole_compile(&program);
    }
}

/// For AMDGPU, llc writes functions in another order than it read them.
fn namesakes(one: &Module, other: &Module, index: usize) -> [Function; 2] {
    [one.function(index).unwrap(), other.function(other.find(one.name(index)).unwrap()).unwrap()]
}

fn pass(input: &Path, passes: &str, expected: &Path) {
    let (mut command, output) = common::run(input, passes);
    Usage::of(&mut command);
    let (ours, theirs) = (read(&output), read(expected));
    let is_same = |&index: &usize| {
        let [ours, theirs] = namesakes(&ours, &theirs, index).map(|function| Listing::of(&function));
        ours == theirs
    };
    println!("  same after {passes}: {}", (0..ours.len()).into_par_iter().filter(is_same).count());
}

/// Against the compile that was never interrupted, as `regscope capture` has it.
fn whole_compile(program: &Program) {
    let words = ["llc-22"].into_iter().chain(program.flags).map(OsString::from).chain([program.ir.clone().into()]);
    let compile = Compile::of_command(CompilerCommand::new(&words.collect::<Vec<_>>()).unwrap()).unwrap();
    let differs = |(name, captured): (&String, Result<_, _>)| {
        let real = RealCompile::new(captured.unwrap()).unwrap();
        (!real.compare(&mut real.record(&real.passes(), &Plan::default())).is_same()).then(|| name.clone())
    };
    let others: Vec<_> = compile.functions().iter().zip(compile.capture_all().unwrap()).filter_map(differs).collect();
    println!("  same as the whole compile: {} (not {others:?})", compile.functions().len() - others.len());
}

fn checker(before: &Module, after: &Module) {
    let outcomes = |index| {
        let [before, after] = namesakes(before, after, index);
        let planted = planted_faults(&after).map(|faulty| check::values(&before, &faulty).outcome);
        (check::values(&before, &after).outcome, planted.collect::<Vec<_>>())
    };
    let (sound, planted): (Vec<_>, Vec<_>) = (0..before.len()).into_par_iter().map(outcomes).unzip();
    let count = |outcomes: &[Outcome], wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count();
    let planted = planted.concat();
    println!("  llc's allocations proved: {}", count(&sound, Outcome::Ok));
    println!("  planted faults found: {} of {}", count(&planted, Outcome::Wrong), planted.len());
}

/// Copies of a function that lack a spill, or that reload from another slot. A few of each, evenly spread.
fn planted_faults(function: &Function) -> impl Iterator<Item = Function> {
    let accesses = |access: MemoryFlags| {
        let slot_of = |inst: Inst| {
            let [memory] = function[inst].memory[..] else { return None };
            memory.stack.filter(|&slot| memory.flags == access && function.frame.objects[slot].is_spill_slot)
        };
        function.all_insts().filter_map(|inst| Some((inst, slot_of(inst)?))).collect::<Vec<_>>()
    };
    let few = |all: Vec<(Inst, StackSlot)>| {
        let stride = all.len().div_ceil(3).max(1);
        all.into_iter().step_by(stride)
    };
    let stores = accesses(MemoryFlags::STORE);
    let lost = few(stores.clone()).map(|(store, _)| {
        let mut faulty = function.clone();
        faulty.unplace(store);
        faulty
    });
    let misdirected = few(accesses(MemoryFlags::LOAD)).filter_map(move |(load, slot)| {
        let (_, other) = *stores.iter().find(|&&(_, other)| other != slot)?;
        let mut faulty = function.clone();
        *faulty.instrs[load].operands.iter_mut().find(|operand| operand.stack() == Some(slot))? = Operand::Stack(other);
        Some(faulty)
    });
    lost.chain(misdirected)
}
