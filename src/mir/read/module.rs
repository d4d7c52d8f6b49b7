//! A file of machine functions, each parsed when it is asked for.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr2, memmem};
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::error::{Parsed, Problem, ReadError, problem};
use super::ir::Ir;
use super::{RunLine, dump, header, yaml};
use crate::mir::{Function, UnknownKind};
use crate::target::{self, FunctionFacts, Target};

/// In bytes. Offsets in a file and in what is added to it must fit 32 bits.
const MAX_FILE_SIZE: usize = 1 << 31;

/// An IR module up to this size goes into an excerpt whole, so that llc can read the excerpt too.
const SMALL_MODULE: usize = 1 << 16;

/// What the user says about the target, which overrides what the file says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadOptions {
    /// Such as `x86_64-linux-gnu`.
    pub triple: Option<String>,
    /// Such as `skylake-avx512`.
    pub cpu: Option<String>,
    /// Such as `+avx2,-sse4.2`. These come after the function's own.
    pub features: Option<String>,
}

/// The text of one function.
#[derive(Debug)]
pub(super) struct Part {
    pub name: String,
    /// From its `---` line to the next one, or the lines of a dump.
    pub range: Range<usize>,
    /// Where the line after the `---` starts.
    pub content: usize,
}

#[derive(Debug)]
pub struct Module {
    file_name: String,
    text: Arc<String>,
    options: LoadOptions,
    run_line: RunLine,
    triple: String,
    ir: Ir,
    is_dump: bool,
    is_as_compiled: bool,
    parts: Vec<Part>,
    by_name: FxHashMap<String, usize>,
}

impl Module {
    /// Finds the functions in MIR, or in a `-print-before` or `-print-after` dump.
    pub fn parse(file_name: &str, mut text: String, options: &LoadOptions) -> Result<Self, ReadError> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        // Text that is pasted from a web page may have no-break spaces, whose last byte is 0xA0.
        if memchr2(b'\r', 0xA0, text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
        }
        let mut module = Self {
            file_name: file_name.into(),
            run_line: RunLine::find(&text),
            text: Arc::new(text),
            options: options.clone(),
            triple: String::new(),
            ir: Ir::default(),
            is_dump: false,
            is_as_compiled: false,
            parts: Vec::new(),
            by_name: FxHashMap::default(),
        };
        module.index().map_err(|problem| module.error(&problem))?;
        Ok(module)
    }

    fn index(&mut self) -> Parsed<()> {
        let text = Arc::clone(&self.text);
        if text.len() > MAX_FILE_SIZE {
            return problem(0, "the file is larger than 2 GiB, the most that regscope reads");
        }
        if text.trim_start().is_empty() {
            return problem(0, "the file is empty");
        }
        let markers = memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1);
        let mut starts: Vec<usize> = [0].into_iter().chain(markers.filter(|&at| is_marker(&text[at..]))).collect();
        starts.push(text.len());
        let documents = starts.array_windows().try_for_each(|&[start, end]| self.index_document(&text, start..end));
        if self.parts.is_empty() {
            self.parts = dump::parts(&text);
            self.is_dump = !self.parts.is_empty();
        }
        if !self.is_dump {
            documents?;
        }
        for (index, part) in self.parts.iter().enumerate() {
            let is_repeated = *self.by_name.entry(part.name.clone()).or_insert(index) != index;
            if is_repeated && !self.is_dump && !part.name.is_empty() {
                return problem(part.content, format!("the function `{}` is defined twice", part.name));
            }
        }
        self.choose_triple()
    }

    fn index_document(&mut self, text: &str, range: Range<usize>) -> Parsed<()> {
        let mut cursor = Cursor::over(text, range.clone());
        if is_marker(&text[range.clone()]) && cursor.line()[3..].trim_start().starts_with('|') {
            self.ir = Ir::at(cursor.at..range.end);
            return Ok(());
        }
        let mut entries = yaml::entries(text, cursor.at..range.end).peekable();
        if entries.peek().is_none() {
            return Ok(());
        }
        let Some(entry) = entries.find(|entry| !entry.as_ref().is_ok_and(|entry| entry.key != "name")) else {
            return problem(cursor.at, "this machine function has no `name:`");
        };
        self.parts.push(Part { name: entry?.value()?.text().into(), range, content: cursor.at });
        Ok(())
    }

    fn choose_triple(&mut self) -> Parsed<()> {
        let Some(first) = self.parts.first() else { return Ok(()) };
        let named = (self.options.triple.as_deref())
            .or_else(|| self.run_line.option("mtriple"))
            .or_else(|| self.ir.setting(&self.text, "target triple"))
            .or_else(|| self.run_line.option("march"));
        let Some(triple) = named else {
            let advice = self.likely_triple(first).map_or_default(|triple| format!(", such as `--triple {triple}`"));
            return problem(
                first.content,
                format!("nothing in this file names a target; give one with `--triple`{advice}"),
            );
        };
        if let Err(error) = Target::for_triple(triple) {
            return problem(self.text.find(triple).unwrap_or(0), error.to_string());
        }
        self.triple = triple.into();
        Ok(())
    }

    /// A target that knows every name in the function. It is only advice: several may, and the wrong one
    /// would give wrong results.
    fn likely_triple(&self, part: &Part) -> Option<String> {
        let fits = |triple: &String| {
            let function = self.read(part, FunctionFacts { triple: triple.clone(), ..Default::default() });
            let is_fit = |function: Function| {
                let mut unknown = function.unknown_facts().into_iter();
                function.all_insts().next().is_some() && unknown.all(|fact| fact.kind == UnknownKind::DumpedMask)
            };
            function.is_ok_and(is_fit)
        };
        target::list().ok()?.into_iter().rev().map(|listing| listing.triple).find(fits)
    }

    fn read(&self, part: &Part, facts: FunctionFacts) -> Parsed<Function> {
        if self.is_dump {
            dump::read(&self.text, part, facts)
        } else {
            header::read(&self.text, part, facts, self.is_as_compiled)
        }
    }

    fn error(&self, problem: &Problem) -> ReadError {
        ReadError::new(&self.file_name, &self.text, problem.at, &problem.cause)
    }

    /// Makes its functions read as the compile that wrote the file had them, not as llc would load them.
    pub fn into_compiled(self) -> Self {
        Self { is_as_compiled: true, ..self }
    }

    pub fn file_name(&self) -> &str {
        &self.file_name
    }

    /// Empty if the file has no function.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    pub fn options(&self) -> &LoadOptions {
        &self.options
    }

    pub fn len(&self) -> usize {
        self.parts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn name(&self, index: usize) -> &str {
        &self.parts[index].name
    }

    /// A file of dumps may hold a function several times; this finds the first.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The function as the file has it.
    pub fn source(&self, index: usize) -> &str {
        &self.text[self.parts[index].range.clone()]
    }

    pub fn is_dump(&self) -> bool {
        self.is_dump
    }

    /// The passes that the first `RUN:` line names, if it names any.
    pub fn run_line_passes(&self) -> Option<Vec<String>> {
        Some(self.run_line.passes()).filter(|passes| !passes.is_empty())
    }

    /// What follows `!number = ` in the IR module.
    pub fn metadata(&self, number: u32) -> Option<&str> {
        self.ir.metadata(&self.text, number)
    }

    pub fn function(&self, index: usize) -> Result<Function, ReadError> {
        let part = &self.parts[index];
        self.read(part, self.facts(&part.name)).map_err(|problem| self.error(&problem))
    }

    /// Reads the text of a dump of one of this module's functions, with the CPU and attributes that the
    /// function has here and that a dump does not tell.
    pub fn function_from_dump(&self, file_name: &str, dump: String) -> Result<Function, ReadError> {
        let text = Arc::new(dump);
        let read = match dump::parts(&text).first() {
            Some(part) => dump::read(&text, part, self.facts(&part.name)),
            None => problem(0, "expected a line that starts with `# Machine code for function`"),
        };
        read.map_err(|problem| ReadError::new(file_name, &text, problem.at, &problem.cause))
    }

    /// What the options, the `RUN:` line and the IR say about a function.
    fn facts(&self, name: &str) -> FunctionFacts {
        let option = |name| self.run_line.option(name).unwrap_or_default().to_owned();
        let mut facts = FunctionFacts {
            triple: self.triple.clone(),
            cpu: option("mcpu"),
            abi: option("target-abi"),
            ..Default::default()
        };
        self.ir.describe(&self.text, name, &mut facts);
        if let Some(cpu) = &self.options.cpu {
            facts.cpu.clone_from(cpu);
            facts.attributes.retain(|(key, _)| key != "target-cpu");
        }
        let own = facts.attribute("target-features").into_iter();
        let features = own.chain(self.run_line.values("mattr")).chain(self.options.features.as_deref());
        facts.features = features.filter(|list| !list.is_empty()).collect::<Vec<_>>().join(",");
        facts.attributes.retain(|(key, _)| key != "target-features");
        if let Some(policy) = self.run_line.option("frame-pointer") {
            facts.attributes.push(("frame-pointer".into(), policy.into()));
        }
        facts
    }

    /// What goes before the functions in a MIR file: leading comments and the IR module.
    pub fn write_preamble(&self, out: &mut impl Write) -> io::Result<()> {
        if self.is_dump {
            return writeln!(out, "# RUN: llc -mtriple={} %s", self.triple);
        }
        out.write_all(&self.text.as_bytes()[..self.parts.first().map_or(self.text.len(), |part| part.range.start)])
    }

    /// Writes a whole MIR file from what [`Function::print`] gave for each function.
    pub fn write(&self, out: &mut impl Write, printed: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        self.write_preamble(out)?;
        printed.into_iter().try_for_each(|function| out.write_all(function.as_ref().as_bytes()))
    }

    /// A file that holds just this function, and gives the same [`Function`] under the same options.
    pub fn excerpt(&self, index: usize) -> String {
        let mut text: String =
            RunLine::lines(&self.text).map(|line| format!("#{}\n", &line.trim_start()[1..])).collect();
        if self.ir.range.len() > SMALL_MODULE {
            text.push_str("--- |\n");
            text.extend(self.ir_excerpt(index).iter().map(|line| format!("  {line}\n")));
            text.push_str("...\n");
        } else if !self.ir.range.is_empty() {
            text.extend(["--- |\n", self.text[self.ir.range.clone()].trim_end(), "\n"]);
        }
        text + self.source(index)
    }

    /// The function's definition and attributes, and the debug information that its code refers to.
    fn ir_excerpt(&self, index: usize) -> Vec<String> {
        let (text, ir) = (self.text.as_str(), &self.ir);
        let setting = |name| Some(format!("{name} = \"{}\"", ir.setting(text, name)?));
        let mut lines: Vec<String> = ["target datalayout", "target triple"].into_iter().filter_map(setting).collect();
        let definition = ir.definition(text, self.name(index)).unwrap_or_default();
        let groups: BTreeSet<u32> = numbers_after(definition, "#").collect();
        let groups = groups.into_iter().filter_map(|number| ir.attribute_group(text, number));
        lines.extend([definition].into_iter().chain(groups).chain(ir.abi_flag(text)).map(str::to_owned));

        let mut wanted: Vec<u32> = numbers_after(self.source(index), "!").collect();
        let mut nodes = BTreeSet::new();
        while let Some(number) = wanted.pop() {
            if let Some(node) = self.metadata(number).filter(|node| node.contains("!DI"))
                && nodes.insert((number, node))
            {
                wanted.extend(["scope: !", "file: !", "inlinedAt: !"].iter().flat_map(|key| numbers_after(node, key)));
            }
        }
        lines.extend(nodes.iter().map(|(number, node)| format!("!{number} = {node}")));
        lines
    }
}

fn is_marker(line: &str) -> bool {
    line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\n']))
}

fn numbers_after<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = u32> {
    text.match_indices(prefix).filter_map(|(at, prefix)| Cursor { text, at: at + prefix.len() }.number().ok())
}
