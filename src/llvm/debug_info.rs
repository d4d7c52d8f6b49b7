//! Source lines and source variables, from the debug information of a function's IR module.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::iter::successors;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::mir::{Function, Inst, Instr, Module, Operand, Reg, Verbatim, VirtReg};
use crate::target::Opcode;

/// Parts of the paths of code that the user did not write.
const LIBRARY_PATHS: [&str; 5] = ["/rustc/", "/lib/rustlib/", "/.cargo/registry/", "/usr/include/", "/lib/clang/"];

/// How far a chain of scopes, inlined calls or substitutions is followed, so that a ring ends.
const LONGEST_CHAIN: usize = 256;

/// In bytes.
const LARGEST_SOURCE: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Location {
    pub file: PathBuf,
    pub line: u32,
    /// The source function whose text this is.
    pub function: String,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file.file_name().unwrap_or_default().display(), self.line)
    }
}

/// An instruction's place in the source, then each call through which it was inlined.
pub fn locations(module: &Module, function: &Function, inst: Inst) -> Vec<Location> {
    let own = Node::parse(module, &function.texts[function[inst].debug_location]);
    successors(own, |node| node.child("inlinedAt")).take(LONGEST_CHAIN).filter_map(Node::location).collect()
}

/// The innermost of an instruction's locations that is in the user's own code, if it has a line.
pub fn user_location(module: &Module, function: &Function, inst: Inst) -> Option<Location> {
    let mut all = locations(module, function, inst);
    let is_library = |place: &Location| LIBRARY_PATHS.iter().any(|part| place.file.to_string_lossy().contains(part));
    all.truncate(all.iter().position(|place| !is_library(place)).map_or(all.len(), |index| index + 1));
    all.pop().filter(|place| place.line > 0)
}

/// The text of source files, each read once.
#[derive(Default)]
pub struct SourceFiles(FxHashMap<PathBuf, Vec<String>>);

impl SourceFiles {
    /// Trimmed. There is none if the file is not on this machine.
    pub fn line(&mut self, location: &Location) -> Option<&str> {
        let lines = self.0.entry(location.file.clone()).or_insert_with_key(|path| {
            let is_plain =
                path.metadata().is_ok_and(|file| file.is_file() && (1..LARGEST_SOURCE).contains(&file.len()));
            let bytes = is_plain.then(|| fs::read(path).ok()).flatten().unwrap_or_default();
            String::from_utf8_lossy(&bytes).lines().map(|line| line.trim().to_owned()).collect()
        });
        lines.get(location.line.checked_sub(1)? as usize).map(String::as_str)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub declared: Option<Location>,
    /// The virtual registers that hold its values, in order of first mention.
    pub regs: Vec<VirtReg>,
}

impl fmt::Display for Variable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}`", self.name)?;
        self.declared.iter().try_for_each(|place| write!(out, " ({place})"))
    }
}

/// The variables that the function's debug instructions name. Ask of the earliest state there is: later
/// passes rename registers, and allocation takes debug instructions out of the code.
pub fn variables(module: &Module, function: &Function) -> Vec<Variable> {
    let numbered = NumberedValues::of(module, function);
    let mut variables = BTreeMap::<&str, Variable>::new();
    for inst in function.all_insts().filter(|&inst| function[inst].opcode.is_debug()) {
        let instr = &function[inst];
        let texts = || {
            instr.operands.iter().filter_map(|it| {
                if let Operand::Verbatim(kind, text) = it { Some((*kind, &function.texts[*text])) } else { None }
            })
        };
        let Some((_, reference)) = texts().find(|(kind, _)| *kind == Verbatim::Metadata) else { continue };
        let Some(node) = Node::parse(module, reference).filter(|node| node.is("DILocalVariable")) else { continue };
        let Some(name) = node.string("name") else { continue };
        let new = || Variable { name: name.into(), declared: node.location(), regs: Vec::new() };
        let regs = &mut variables.entry(reference).or_insert_with(new).regs;
        let referred = texts().filter_map(|(_, text)| numbered.resolve(text));
        for reg in instr.regs().filter_map(|(_, operand)| holder(function, inst, operand.reg)).chain(referred) {
            if !regs.contains(&reg) {
                regs.push(reg);
            }
        }
    }
    let mut variables: Vec<Variable> = variables.into_values().collect();
    variables.sort_by_key(|variable| (variable.name.clone(), variable.declared.as_ref().map(|place| place.line)));
    variables
}

/// An operand of the instruction with some `debug-instr-number`.
type Numbered = (u32, u32);

/// The values that `DBG_INSTR_REF`s refer to.
struct NumberedValues {
    regs: FxHashMap<Numbered, VirtReg>,
    substitutions: FxHashMap<Numbered, Numbered>,
}

impl NumberedValues {
    fn of(module: &Module, function: &Function) -> Self {
        let mut regs = FxHashMap::default();
        for inst in function.all_insts() {
            let instr = &function[inst];
            if let (Opcode::DBG_PHI, Some(held), Some(number)) =
                (instr.opcode, instr.reg_at(0), instr.operands.get(1).and_then(Operand::imm))
            {
                regs.extend(holder(function, inst, held.reg).map(|reg| ((number as u32, 0), reg)));
            } else if instr.debug_number != 0 {
                let defs = instr.regs().filter(|(_, operand)| operand.is_def());
                regs.extend(defs.filter_map(|(index, def)| {
                    Some(((instr.debug_number, index as u32), holder(function, inst, def.reg)?))
                }));
            }
        }
        let document = module.find(&function.name).map_or("", |index| module.source(index));
        let substitutions =
            document.split("{ srcinst:").skip(1).filter_map(|entry| match numbers(entry.split('}').next()?)[..] {
                [inst, operand, to_inst, to_operand, ..] => Some(((inst, operand), (to_inst, to_operand))),
                _ => None,
            });
        Self { regs, substitutions: substitutions.collect() }
    }

    fn resolve(&self, operand: &str) -> Option<VirtReg> {
        let [inst, index] = numbers(operand.strip_prefix("dbg-instr-ref")?)[..] else { return None };
        let chain = successors(Some((inst, index)), |value| self.substitutions.get(value).copied());
        chain.take(LONGEST_CHAIN).find_map(|value| self.regs.get(&value).copied())
    }
}

/// The register itself or, for an argument or a call's result, the virtual one that it is next copied to.
fn holder(function: &Function, inst: Inst, reg: Reg) -> Option<VirtReg> {
    let Reg::Phys(reg) = reg else { return reg.virt() };
    let below =
        successors(function.next(inst), |&inst| function.next(inst)).take_while(|&inst| !function.is_call(inst));
    let copies_it =
        |instr: &&Instr| instr.is_copy() && instr.reg(1).phys().is_some_and(|it| function.target.overlap(it, reg));
    below.map(|inst| &function[inst]).find(copies_it)?.reg(0).virt()
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|it: char| !it.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// The text of a metadata node, such as `!DILocation(line: 3, scope: !7)`.
#[derive(Clone, Copy)]
struct Node<'a> {
    module: &'a Module,
    text: &'a str,
}

impl<'a> Node<'a> {
    /// From text that starts with a node or with a reference to one.
    fn parse(module: &'a Module, text: &'a str) -> Option<Self> {
        let rest = text.strip_prefix('!')?;
        let text = match rest.split(|it: char| !it.is_ascii_digit()).next()?.parse() {
            Ok(number) => module.metadata(number)?.trim_start_matches("distinct "),
            Err(_) => text,
        };
        Some(Self { module, text })
    }

    fn is(self, kind: &str) -> bool {
        self.text.get(1..).is_some_and(|rest| rest.starts_with(kind))
    }

    /// The rest of the node from a field's value on.
    fn field(self, key: &str) -> Option<&'a str> {
        let starts_field =
            |at: usize| self.text[..at].ends_with(['(', ' ']) && self.text[..at].matches('"').count().is_multiple_of(2);
        let mut found = self.text.match_indices(key).filter(|&(at, _)| starts_field(at));
        found.find_map(|(at, _)| self.text[at + key.len()..].strip_prefix(": "))
    }

    fn string(self, key: &str) -> Option<&'a str> {
        self.field(key)?.strip_prefix('"')?.split('"').next()
    }

    fn child(self, key: &str) -> Option<Self> {
        Self::parse(self.module, self.field(key)?)
    }

    fn location(self) -> Option<Location> {
        let mut scopes = successors(Some(self), |node| node.child("scope")).take(LONGEST_CHAIN);
        let file = scopes.clone().find_map(|scope| scope.child("file"))?;
        let function = scopes.find(|scope| scope.is("DISubprogram")).and_then(|scope| scope.string("name"));
        Some(Location {
            file: Path::new(file.string("directory").unwrap_or_default()).join(file.string("filename")?),
            line: self.field("line").and_then(|rest| rest.split([',', ')']).next()?.parse().ok()).unwrap_or(0),
            function: function.unwrap_or_default().into(),
        })
    }
}
