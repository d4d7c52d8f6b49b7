//! A function's MIR document: the keys around its code.

use std::ops::Range;
use std::sync::Arc;

use super::cursor::{Cursor, is_name_byte};
use super::error::{Parsed, problem};
use super::module::Part;
use super::yaml::{self, Entry, Node};
use super::{Reader, call_sites, new_function};
use crate::mir::document::{ListEnd, Piece};
use crate::mir::{Function, Properties, Reg, RegKind, StackObject, Text, VirtReg};
use crate::target::{FrameFacts, FunctionFacts};

/// The keys that state a property. llc works out the first three from the code when they are absent.
const PROPERTY_KEYS: [(&str, Properties); 6] = [
    ("isSSA", Properties::SSA),
    ("noPhis", Properties::NO_PHIS),
    ("noVRegs", Properties::NO_VIRT_REGS),
    ("tracksRegLiveness", Properties::TRACKS_LIVENESS),
    ("exposesReturnsTwice", Properties::EXPOSES_RETURNS_TWICE),
    ("debugInstrRef", Properties::USES_DEBUG_INSTR_REF),
];

struct Header<'a> {
    file: &'a str,
    entries: Vec<Entry<'a>>,
    /// Where a key that the file lacks is written.
    vacancy: usize,
    /// The stretches of the text that are printed from the model.
    holes: Vec<(Range<usize>, Piece)>,
}

pub(super) fn read(file: &Arc<String>, part: &Part, mut facts: FunctionFacts, as_compiled: bool) -> Parsed<Function> {
    let mut header = Header::split(file, part)?;
    let frame = header.frame(&mut facts)?;
    let mut function = new_function(file, part, &facts)?;
    let mut reader = Reader::new(&mut function, file);
    reader.document.indent = header.entries[0].indent;
    for (at, mut object, name, stack_id) in frame {
        object.name = reader.function.texts.add(&name);
        object.stack_id = reader.function.texts.add(&stack_id);
        reader.define_stack_object(at, object)?;
    }
    reader.document.listed_objects = reader.function.frame.objects.len();

    header.registers(&mut reader)?;
    header.live_ins(&mut reader)?;
    let body = header.body()?;
    reader.define_blocks(body)?;
    if as_compiled {
        reader.function.properties.insert(Properties::AS_COMPILED);
        reader.number_blocks_in_order();
    }
    header.jump_tables(&mut reader)?;
    reader.body(body)?;
    header.properties(&mut reader)?;
    for list in ["callSites", "calledGlobals"].map(|key| header.entry(key)).iter().flatten() {
        header.holes.extend(call_sites::holes(list, reader.function));
    }
    header.growing_lists(&mut reader)?;
    reader.document.pieces = header.pieces(part.range.clone());
    reader.finish();
    Ok(function)
}

impl<'a> Header<'a> {
    fn split(file: &'a str, part: &Part) -> Parsed<Self> {
        let mut header = Self { file, entries: Vec::new(), vacancy: 0, holes: Vec::new() };
        let mut keys = rustc_hash::FxHashSet::default();
        for entry in yaml::entries(file, part.content..part.range.end) {
            let entry = entry?;
            if !keys.insert(entry.key) {
                let hint = if entry.key == "name" { "; is a `---` line missing?" } else { "" };
                return problem(entry.range.start, format!("the key `{}` is given twice{hint}", entry.key));
            }
            if header.entries.first().is_some_and(|first| first.indent != entry.indent) {
                return problem(entry.range.start + entry.indent, "this key is not indented as the first one is");
            }
            header.entries.push(entry);
        }
        header.vacancy = header.entry("body").map_or(part.content, |body| body.range.start);
        Ok(header)
    }

    fn entry(&self, key: &str) -> Option<Entry<'a>> {
        self.entries.iter().find(|entry| entry.key == key).cloned()
    }

    fn value(&self, key: &str) -> Parsed<Option<Node<'a>>> {
        self.entry(key).map(|entry| entry.value()).transpose()
    }

    fn flag(&self, key: &str) -> Parsed<bool> {
        self.value(key)?.map_or(Ok(false), |node| node.flag())
    }

    fn print_from_model(&mut self, key: &str, piece: Piece) {
        self.holes.push((self.entry(key).map_or(self.vacancy..self.vacancy, |entry| entry.range), piece));
    }

    /// Completes the facts that choose the subtarget, and returns the stack objects with their places,
    /// names and stack ids.
    fn frame(&mut self, facts: &mut FunctionFacts) -> Parsed<Vec<(usize, StackObject, String, String)>> {
        if let Some(info) = self.value("frameInfo")? {
            facts.frame = frame_facts(&info)?;
            if let Some(node) = info.get("maxAlignment") {
                self.holes.push((node.range.clone(), Piece::MaxAlignment(facts.frame.max_align)));
            }
        }
        facts.frame.has_funclets = self.flag("hasEHFunclets")?;
        facts.frame.calls_eh_return = self.flag("callsEHReturn")?;
        facts.frame.calls_unwind_init = self.flag("callsUnwindInit")?;
        if let Some(info) = self.value("machineFunctionInfo")? {
            facts.machine_info = info.pairs().map(|(key, value)| (key.into(), value.spelled())).collect();
        }
        if let Some(list) = self.value("calleeSavedRegisters")? {
            facts.callee_saved = Some(list.items()?.iter().map(Node::spelled).collect());
        }
        let mut objects = Vec::new();
        for (key, is_fixed) in [("fixedStack", true), ("stack", false)] {
            let Some(list) = self.value(key)? else { continue };
            for item in list.items()? {
                let is_spill_slot = item.text_of("type") == "spill-slot";
                let object = StackObject {
                    number: item.require("id")?.number()?,
                    is_fixed,
                    is_immutable: item.flag_of("isImmutable")?,
                    is_spill_slot,
                    offset: item.number_or("offset", 0)?,
                    size: item.number_or("size", 0)?,
                    align: item.number_or("alignment", 1)?,
                    ..StackObject::default()
                };
                facts.frame.has_stack_objects = true;
                facts.frame.has_dynamic_allocas |= item.text_of("type") == "variable-sized";
                if !is_fixed {
                    facts.frame.max_align = facts.frame.max_align.max(object.align.into());
                }
                let stack_id = Some(item.text_of("stack-id")).filter(|&id| id != "default").unwrap_or_default();
                objects.push((item.range.start, object, item.text_of("name").into(), stack_id.into()));
            }
        }
        Ok(objects)
    }

    fn registers(&mut self, reader: &mut Reader<'a>) -> Parsed<()> {
        let entry = self.entry("registers");
        self.print_from_model("registers", Piece::Registers { was_written: entry.is_some() });
        let Some(entry) = entry else { return Ok(()) };
        if let Some(rows) = regular_register_rows(entry.cursor()) {
            return rows.into_iter().try_for_each(|row| list_register(reader, row));
        }
        for item in entry.value()?.items()? {
            let row = RegisterRow {
                at: item.range.start,
                number: item.require("id")?.number()?,
                class: self.scalar(item.require("class")?),
                hint: item.get("preferred-register").map(|hint| self.scalar(hint)).filter(|hint| !hint.is_done()),
                carried: reader.function.texts.add(&item.flow_pairs(&["id", "class", "preferred-register"])),
            };
            list_register(reader, row)?;
        }
        Ok(())
    }

    /// A cursor over a scalar, without its quotes.
    fn scalar(&self, node: &Node) -> Cursor<'a> {
        let written = &self.file[node.range.clone()];
        let start = node.range.start + usize::from(written.starts_with(['\'', '"']));
        let length = if self.file[start..].starts_with(node.text()) { node.text().len() } else { 0 };
        Cursor::over(self.file, start..start + length)
    }

    fn live_ins(&mut self, reader: &mut Reader<'a>) -> Parsed<()> {
        let Some(list) = self.value("liveins")? else { return Ok(()) };
        for item in list.items()? {
            let reg = reader.lone_reg(self.scalar(item.require("reg")?))?;
            let copy = item.get("virtual-reg").map(|copy| self.scalar(copy)).filter(|copy| !copy.is_done());
            let copy = copy.map(|copy| reader.lone_reg(copy)).transpose()?;
            if let Some(Reg::Phys(reg)) = reg {
                reader.function.live_ins.push((reg, copy.flatten().and_then(Reg::virt)));
            }
        }
        // A register that the description lacks survives only in the text.
        if reader.function.live_ins.len() == list.items()?.len() {
            self.print_from_model("liveins", Piece::LiveIns);
        }
        Ok(())
    }

    fn body(&mut self) -> Parsed<Cursor<'a>> {
        let nothing = Cursor::over(self.file, 0..0);
        let Some(entry) = self.entry("body") else { return Ok(nothing) };
        let mut cursor = entry.cursor();
        cursor.skip_blanks();
        if cursor.peek() == b'|' {
            cursor.line();
            self.print_from_model("body", Piece::Body);
            Ok(cursor)
        } else if matches!(cursor.rest().trim_ascii(), b"" | b"''" | b"\"\"") {
            Ok(nothing)
        } else {
            cursor.expected("`|` and then the blocks")
        }
    }

    fn jump_tables(&mut self, reader: &mut Reader<'a>) -> Parsed<()> {
        let Some(tables) = self.value("jumpTable")? else { return Ok(()) };
        let Some(entries) = tables.get("entries") else { return Ok(()) };
        reader.document.jump_table_kind = reader.function.texts.add(&tables.require("kind")?.flow());
        for table in entries.items()? {
            let blocks = table.get("blocks").map_or(Ok(&[][..]), Node::items)?.iter().map(|block| {
                reader.cursor = self.scalar(block);
                reader.block_reference()
            });
            let blocks = blocks.collect::<Parsed<_>>()?;
            reader.define_jump_table(table.range.start, table.require("id")?.number()?, blocks)?;
        }
        if !reader.function.jump_tables.is_empty() {
            self.print_from_model("jumpTable", Piece::JumpTables);
        }
        Ok(())
    }

    fn properties(&mut self, reader: &mut Reader) -> Parsed<()> {
        for (key, property) in PROPERTY_KEYS {
            if let Some(node) = self.value(key)? {
                reader.function.properties.set(property, node.flag()?);
                self.holes.push((node.range, Piece::Property(property)));
            }
        }
        Ok(())
    }

    /// Finds the ends of the lists to which passes add.
    fn growing_lists(&mut self, reader: &mut Reader) -> Parsed<()> {
        let function = &mut *reader.function;
        if let Some(constants) = self.value("constants")? {
            for item in constants.items()? {
                let id: u32 = item.require("id")?.number()?;
                function.constant_count = function.constant_count.max(id.saturating_add(1));
                reader.document.constants.insert(id, function.texts.add(item.text_of("value")));
            }
        }
        for key in ["stack", "debugValueSubstitutions", "constants"] {
            let Some(entry) = self.entry(key) else {
                self.print_from_model(key, Piece::Additions(key, ListEnd::Empty(Text::EMPTY)));
                continue;
            };
            let mut cursor = entry.cursor();
            let mut line_start = cursor.at;
            cursor.skip_blanks();
            while !cursor.is_done() && matches!(cursor.peek(), b'\n' | b'#') {
                cursor.line();
                line_start = cursor.at;
                cursor.skip_blanks();
            }
            let (end, list_end) = if cursor.peek() == b'-' {
                (entry.range.end, ListEnd::Block((cursor.at - line_start).saturating_sub(entry.indent)))
            } else if let Some(last) = entry.value()?.items()?.last() {
                (last.range.end, ListEnd::Flow)
            } else {
                self.print_from_model(key, Piece::Additions(key, ListEnd::Empty(Text::of(entry.range))));
                continue;
            };
            self.holes.push((end..end, Piece::Additions(key, list_end)));
        }
        Ok(())
    }

    fn pieces(mut self, range: Range<usize>) -> Vec<Piece> {
        // The end of a list comes before a new key at the same place.
        let continues = |piece: &Piece| matches!(piece, Piece::Additions(_, ListEnd::Block(_)));
        self.holes.sort_by_key(|(hole, piece)| (hole.start, hole.end, !continues(piece)));
        let (mut pieces, mut at) = (Vec::new(), range.start);
        for (hole, piece) in self.holes {
            pieces.extend([Piece::Carried(Text::of(at..hole.start)), piece]);
            at = hole.end;
        }
        pieces.push(Piece::Carried(Text::of(at..range.end)));
        pieces
    }
}

fn frame_facts(info: &Node) -> Parsed<FrameFacts> {
    let not_computed = u32::MAX.into();
    Ok(FrameFacts {
        max_align: info.number_or("maxAlignment", 0)?,
        frame_address_taken: info.flag_of("isFrameAddressTaken")?,
        has_calls: info.flag_of("hasCalls")?,
        adjusts_stack: info.flag_of("adjustsStack")?,
        has_stack_map: info.flag_of("hasStackMap")?,
        has_patch_point: info.flag_of("hasPatchPoint")?,
        has_opaque_sp_adjustment: info.flag_of("hasOpaqueSPAdjustment")?,
        max_call_frame_size: Some(info.number_or("maxCallFrameSize", not_computed)?)
            .filter(|&size| size != not_computed),
        local_frame_size: info.number_or("localFrameSize", 0)?,
        ..FrameFacts::default()
    })
}

struct RegisterRow<'a> {
    at: usize,
    number: u32,
    class: Cursor<'a>,
    hint: Option<Cursor<'a>>,
    carried: Text,
}

/// The rows of `registers:`, if they are all laid out as llc lays them out. They are a third of a large
/// file, too much for the YAML parser.
fn regular_register_rows(mut cursor: Cursor<'_>) -> Option<Vec<RegisterRow<'_>>> {
    fn past_comma(cursor: &mut Cursor) -> bool {
        cursor.eat(",") && !cursor.take_while(|byte| matches!(byte, b' ' | b'\n')).is_empty()
    }
    fn field<'a>(cursor: &mut Cursor<'a>, key: &str, accepts: impl Fn(u8) -> bool) -> Option<Cursor<'a>> {
        let start = (past_comma(cursor) && cursor.eat(key)).then_some(cursor.at)?;
        cursor.take_while(accepts);
        Some(Cursor::over(cursor.text, start..cursor.at))
    }
    let mut rows = Vec::with_capacity(cursor.rest().len() / 60);
    while cursor.eat("\n  - { id: ") {
        let (at, number) = (cursor.at, cursor.number().ok()?);
        let class = field(&mut cursor, "class: ", is_name_byte)?;
        let hint = field(&mut cursor, "preferred-register: '", |byte| byte != b'\'')?;
        cursor.eat("'");
        let mut carried = Text::EMPTY;
        if !cursor.eat(" }") {
            let start = past_comma(&mut cursor).then_some(cursor.at)?;
            let keys = cursor.take_while(|byte| !matches!(byte, b'{' | b'}' | b'#'));
            carried = cursor.eat("}").then_some(Text::of(start..start + keys.trim_ascii_end().len()))?;
        }
        rows.push(RegisterRow { at, number, class, hint: Some(hint).filter(|hint| !hint.is_done()), carried });
    }
    (cursor.rest() == b"\n").then_some(rows)
}

fn list_register<'a>(reader: &mut Reader<'a>, row: RegisterRow<'a>) -> Parsed<()> {
    let reg: VirtReg = reader.numbered_reg(row.at, row.number)?;
    if reader.function[reg].kind != RegKind::UNSTATED {
        return problem(row.at, format!("%{} is listed twice", row.number));
    }
    reader.document.listed_regs.push(reg);
    reader.cursor = row.class;
    reader.class_or_bank(reg)?;
    let hint = row.hint.map(|hint| reader.lone_reg(hint)).transpose()?.flatten();
    let data = &mut reader.function.virt_regs[reg];
    data.hints.extend(hint.filter(|&hint| hint != Reg::None));
    data.carried = row.carried;
    Ok(())
}
