//! The reader of MIR files and of llc's dumps.

mod body;
mod call_sites;
mod cursor;
mod dump;
mod error;
mod header;
mod inline_asm;
mod instr;
mod ir;
mod module;
mod names;
mod run_line;
mod yaml;

use std::sync::Arc;

use cursor::Cursor;
pub(super) use cursor::is_name_byte;
pub use dump::{DUMP_END, DUMP_START, SLOT_SPACING};
pub use error::ReadError;
use error::{Parsed, problem};
pub use ir::defined_name;
pub use module::{LoadOptions, Module};
use names::Names;
pub use run_line::RunLine;

use super::document::Document;
use super::{Function, Instr, Operand, Properties, RegKind, Text, Texts, UnknownKind};
use crate::target::{FunctionFacts, Subtarget};

/// Fills in one function.
struct Reader<'a> {
    function: &'a mut Function,
    cursor: Cursor<'a>,
    /// Where the cursor's text starts among the function's texts.
    base: usize,
    /// Whether a register that has not been seen before is a new one, rather than a mistake.
    is_loading: bool,
    is_dump: bool,
    names: Names<'a>,
    document: Document,
    /// The operands of the instruction being read.
    operands: Vec<Operand>,
}

impl<'a> Reader<'a> {
    fn new(function: &'a mut Function, text: &'a str) -> Self {
        Self {
            function,
            cursor: Cursor { text, at: 0 },
            base: 0,
            is_loading: true,
            is_dump: false,
            names: Names::default(),
            document: Document::default(),
            operands: Vec::new(),
        }
    }

    fn text(&self, range: std::ops::Range<usize>) -> Text {
        Text::of(self.base + range.start..self.base + range.end)
    }

    /// What the cursor has passed since `start`.
    fn text_since(&self, start: usize) -> Text {
        self.text(start..self.cursor.at)
    }

    fn note_unknown(&mut self, kind: UnknownKind, name: &str) {
        if self.names.unknown.insert((kind, name.into())) {
            self.document.unknown.push((kind, name.into()));
        }
    }

    fn finish(mut self) {
        // Only its type tells a register with a bank from one whose class the description lacks.
        for reg in self.function.virt_regs.keys() {
            let data = &mut self.function.virt_regs[reg];
            if let RegKind::Unknown(bank) = data.kind
                && !data.low_level_type.is_empty()
            {
                data.kind = RegKind::Generic { bank };
            }
        }
        self.document.loaded_regs = self.function.virt_regs.len();
        self.function.document = Arc::new(self.document);
    }
}

fn new_function(file: &Arc<String>, part: &module::Part, facts: &FunctionFacts) -> Parsed<Function> {
    let subtarget = Subtarget::select(facts).or_else(|error| problem(part.content, error.to_string()))?;
    let mut function = Function::new(part.name.clone(), subtarget);
    function.texts = Texts::of_file(Arc::clone(file));
    let has = |attribute| facts.attribute(attribute).is_some();
    function.properties.set(Properties::OPT_SIZE, has("optsize") || has("minsize"));
    function.properties.set(Properties::MIN_SIZE, has("minsize"));
    function.properties.set(Properties::OPT_NONE, has("optnone"));
    Ok(function)
}

impl Function {
    /// Reads one instruction as [`Function::show`] writes it, without placing it. Its registers, blocks and
    /// stack slots must exist, and keep their classes.
    pub fn parse_instr(&mut self, text: &str) -> Result<Instr, ReadError> {
        let base = self.texts.add(text).range().start;
        let mut reader = Reader { base, is_loading: false, ..Reader::new(self, text) };
        reader.cursor.skip_space();
        let instr = reader.instr().and_then(|instr| {
            if reader.cursor.is_done() { Ok(instr) } else { reader.cursor.expected("the end of the instruction") }
        });
        instr.map_err(|problem| ReadError::new("instruction", text, problem.at, &problem.cause))
    }
}
