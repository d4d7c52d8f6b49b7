//! llc's numbering of fixed stack objects, which it reverses each time that it reads and writes a function.

use std::fmt::Write;

use crate::mir::Function;

const KEY: &str = "\nfixedStack:\n";
const ENTRY: &str = "  - { id: ";
const REFERENCE: &str = "%fixed-stack.";

impl Function {
    /// As [`print`](Self::print), but with the fixed stack objects numbered as llc would print them after
    /// running passes on the same file, so that the two outputs can be compared line by line.
    pub fn print_like_llc(&self, out: &mut String) {
        let start = out.len();
        self.print(out);
        let count = self.frame.objects.iter().filter(|(_, object)| object.is_fixed).count();
        if count > 1
            && let Some(reversed) = reverse(&out[start..], count)
        {
            out.replace_range(start.., &reversed);
        }
    }
}

/// None unless the list is laid out and numbered as llc does it.
fn reverse(document: &str, count: usize) -> Option<String> {
    let (head, mut rest) = document.split_once(KEY)?;
    let mut entries = Vec::new();
    for number in 0..count {
        let entry;
        (entry, rest) = rest.strip_prefix(&format!("{ENTRY}{number},"))?.split_once(" }\n")?;
        entries.push(entry);
    }
    let mut reversed = format!("{head}{KEY}");
    for (number, entry) in entries.iter().rev().enumerate() {
        _ = writeln!(reversed, "{ENTRY}{number},{entry} }}");
    }
    let mut pieces = rest.split(REFERENCE);
    reversed.push_str(pieces.next()?);
    for piece in pieces {
        let tail = piece.trim_start_matches(|character: char| character.is_ascii_digit());
        let number: usize = piece[..piece.len() - tail.len()].parse().ok()?;
        _ = write!(reversed, "{REFERENCE}{}{tail}", (count - 1).checked_sub(number)?);
    }
    (!head.contains(REFERENCE)).then_some(reversed)
}
