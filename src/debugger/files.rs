//! Reading and replacing the user's files. `-` stands for standard input or output.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use super::{CommandError, Result};
use crate::mir::{LoadOptions, Module, ReadError};

/// In bytes, for a file that is read whole.
const MAX_SIZE: u64 = 1 << 31;

const SESSION_MARK_REACH: usize = 64;

const SOURCE_EXTENSIONS: [&str; 8] = ["c", "cc", "cpp", "cxx", "cl", "hip", "m", "rs"];

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call an input.
pub fn name_of(path: &Path) -> String {
    if is_standard(path) { "<stdin>".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match fs::metadata(path) {
        _ if is_standard(path) => io::stdin().take(MAX_SIZE).read_to_end(&mut bytes),
        Ok(file) if file.len() >= MAX_SIZE => Ok(MAX_SIZE as usize),
        found => found.and_then(|file| {
            bytes.try_reserve_exact(file.len() as usize + 1)?;
            File::open(path)?.take(MAX_SIZE).read_to_end(&mut bytes)
        }),
    };
    let too_large = || io::Error::other("it holds 2 GiB or more");
    let read = read.and_then(|size| if size < MAX_SIZE as usize { Ok(bytes) } else { Err(too_large()) });
    read.map_err(|cause| CommandError::bad(format!("cannot read {}: {cause}", name_of(path))))
}

pub fn decode(name: &str, bytes: Vec<u8>) -> Result<String> {
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..]) {
        return Err(format!("{name} is UTF-16 or UTF-32 text; save it as UTF-8").into());
    }
    String::from_utf8(bytes).map_err(|error| {
        let text = String::from_utf8_lossy(error.as_bytes());
        ReadError::new(name, &text, error.utf8_error().valid_up_to(), "this is not UTF-8 text").into()
    })
}

pub fn read_text(path: &Path) -> Result<String> {
    decode(&name_of(path), read(path)?)
}

pub fn read_module(path: &Path, options: &LoadOptions) -> Result<Module> {
    if path.extension().is_some_and(|extension| extension == "ll" || extension == "bc") {
        return Err(format!("{} is IR, and this needs MIR, as from `llc -stop-before=greedy`", path.display()).into());
    }
    parse_module(path, read_text(path)?, options)
}

pub(super) fn parse_module(path: &Path, text: String, options: &LoadOptions) -> Result<Module> {
    let name = name_of(path);
    if has_session_mark(text.as_bytes()) {
        return Err(format!("{name} is a session, and this needs MIR; `regscope {name}` opens it").into());
    }
    let is_source = path.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|it| extension == *it));
    Module::parse(&name, text, options).map_err(|error| match is_source {
        true => format!("{name} is source code; give its compiler's command to `regscope capture --`").into(),
        false => error.into(),
    })
}

/// Whether an input is the ordinary file at an output's path, by whatever name.
pub(super) fn is_same(input: &Path, output: &Path) -> bool {
    let identity =
        |path: &Path| fs::metadata(path).ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    let input = if is_standard(input) { "/dev/stdin".as_ref() } else { input };
    !is_standard(output) && identity(output).is_some_and(|output| identity(input) == Some(output))
}

/// Whether a file that begins so was written as a session, however an editor has saved it since.
pub(super) fn has_session_mark(head: &[u8]) -> bool {
    memchr::memmem::find(&head[..head.len().min(SESSION_MARK_REACH)], b"\"regscope_session\"").is_some()
}

/// Refuses a path that holds one of `inputs`, or a session.
pub fn protect(path: &Path, inputs: &[impl AsRef<Path>]) -> Result<()> {
    if inputs.iter().any(|input| is_same(input.as_ref(), path)) {
        return Err(format!("{} is an input; choose another name", path.display()).into());
    }
    let mut head = Vec::new();
    if !is_standard(path) && path.is_file() {
        _ = File::open(path).and_then(|file| file.take(SESSION_MARK_REACH as u64).read_to_end(&mut head));
    }
    if has_session_mark(&head) {
        return Err(format!("{} holds a session; delete it first, or choose another name", path.display()).into());
    }
    Ok(())
}

/// Replaces a file whole, or not at all.
pub fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>) -> Result<()> {
    let fill = |file: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 18, file);
        write(&mut out).and_then(|()| out.flush())
    };
    let written = if is_standard(path) {
        fill(&mut io::stdout().lock())
    } else if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
        // A device or a pipe cannot be renamed over.
        File::create(path).and_then(|mut file| fill(&mut file))
    } else {
        through_temporary(path, fill)
    };
    match written {
        // Whoever was reading has seen enough.
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(|cause| write_error(path, &cause)),
    }
}

fn through_temporary(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // Renaming would get round a file's protection.
    if path.exists() {
        File::options().append(true).open(&path)?;
    }
    let permissions = fs::metadata(&path).map_or(PermissionsExt::from_mode(0o666), |file| file.permissions());
    let folder = path.parent().unwrap_or(&path);
    let made = tempfile::Builder::new().prefix(".regscope").permissions(permissions).tempfile_in(folder);
    // The temporary's own name would only confuse.
    let mut file = made.map_err(|cause| cause.kind())?;
    fill(file.as_file_mut())?;
    Ok(file.persist(&path).map(drop)?)
}

pub(super) fn write_error(path: &Path, cause: &io::Error) -> CommandError {
    let name = if is_standard(path) { "to standard output".into() } else { path.display().to_string() };
    CommandError::bad(format!("cannot write {name}: {cause}"))
}
