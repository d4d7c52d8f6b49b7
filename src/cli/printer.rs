//! Standard output and standard error, either of which may be closed.

use std::io::{self, ErrorKind, Write};

use crate::debugger::Result;
use crate::debugger::text::harmless;

/// Prints text and a line end, unless the text is empty. Returns whether anyone is still reading.
pub fn print(text: &str) -> Result<bool> {
    match if text.is_empty() { Ok(()) } else { writeln!(io::stdout().lock(), "{}", harmless(text)) } {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(format!("cannot write to standard output: {cause}").into()),
    }
}

pub fn tell(label: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{label}: {}", harmless(message));
}
