//! The lists that name calls by block and offset, which passes change.
//!
//! llc writes them as invalid YAML, with block lists inside flow mappings, so they are scanned as text.

use std::ops::Range;

use super::cursor::Cursor;
use super::yaml::Entry;
use crate::mir::document::Piece;
use crate::mir::{Block, Function, Text};

/// The items that locate a call. Any other stays as it is written.
pub(super) fn holes(entry: &Entry, function: &Function) -> Vec<(Range<usize>, Piece)> {
    let mut cursor = entry.cursor();
    let (mut starts, mut item_indent) = (Vec::new(), None);
    while !cursor.is_done() {
        cursor.line();
        let start = cursor.at;
        cursor.skip_blanks();
        if cursor.peek() == b'-' && *item_indent.get_or_insert(cursor.at - start) == cursor.at - start {
            starts.push(start);
        }
    }
    starts.push(entry.range.end);
    let hole = |&[start, end]: &[usize; 2]| Some((start..end, piece(Cursor::over(cursor.text, start..end), function)?));
    starts.array_windows().filter_map(hole).collect()
}

fn piece(mut item: Cursor, function: &Function) -> Option<Piece> {
    let mut number_after = |key: &str| {
        let start = item.at;
        item.at += item.text[start..].find(key)? + key.len();
        item.skip_blanks();
        Some((Text::of(start..item.at), item.number::<u32>().ok()?))
    };
    let ((before, number), (between, offset)) = (number_after("bb:")?, number_after("offset:")?);
    let call_in =
        |block: Option<Block>| function.insts(block?).nth(offset as usize).filter(|&inst| function.is_call(inst));

    // llc writes a block's label here, but reads the number as a place in the layout.
    let (labelled, placed) = (function.block_by_label(number), function.layout.get(number as usize).copied());
    let by_label = call_in(labelled).filter(|_| labelled != placed);
    let around = [before, between, Text::of(item.at..item.text.len())];
    Some(Piece::CallSite { call: by_label.or_else(|| call_in(placed))?, is_by_label: by_label.is_some(), around })
}
