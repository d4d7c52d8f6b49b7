//! Finds the functions of a log, and cuts out the lines of one. The log is never held in memory whole.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::words::{BANNER, DUMP_START, banner};

/// The name of the function in an excerpt that starts after its heading.
const NAMELESS: &str = "unknown";
const BUFFER_SIZE: usize = 1 << 18;

/// Lines that repeat what others say, or trace work that decides nothing. They are most of a log.
const SKIPPED: [&str; 27] = [
    "RHS = ",
    "LHS = ",
    "LHST = ",
    "merge %",
    "live-in at ",
    "live-out ",
    "AllocationOrder(",
    "handleMove ",
    "-->",
    "selectIntv ",
    "useIntv ",
    "joined lanes: ",
    "Joined SubRanges ",
    "pruned ",
    "restoring liveness ",
    "Expecting instruction ",
    "Dead uses at ",
    "Prune sublane ",
    "Shrink LaneUses ",
    "Shrink:   L",
    "Shrunk:   L",
    "Checking redundant ",
    "Merged to stack int",
    "merged orig valno ",
    "Computing live-in ",
    "Created ",
    "Identity copy: ",
];

/// Lines whose tail, from the second text on, only repeats an interval.
const SHORTENED: [(&str, &str); 6] = [
    ("assigning ", " ["),
    ("should evict: ", " ["),
    ("Shrink: ", " ["),
    ("Split ", " ["),
    ("enterIntvAtEnd ", " ["),
    ("leaveIntvAtTop ", " ["),
];

/// Whether the start of a file is that of an allocator's log, or of an excerpt from one.
pub fn is_log(head: &[u8]) -> bool {
    let signs = ["Computing live-in reg-units", "selectOrSplit ", "\tConsidering merging ", "Inline spilling "];
    let is_sign = |line: &[u8]| {
        signs.iter().any(|sign| line.starts_with(sign.as_bytes()))
            || line.starts_with(BANNER.as_bytes()) && memmem::find(line, b"REGISTER").is_some()
    };
    head.split(|&byte| byte == b'\n').any(is_sign)
}

/// Where each function lies in a log.
#[derive(Default)]
pub struct Index {
    names: Vec<String>,
    /// Byte ranges. Passes that run on the whole module make a function come up more than once.
    places: Vec<Vec<Range<u64>>>,
}

impl Index {
    pub fn of(log: impl Read) -> io::Result<Self> {
        let (mut index, mut by_name) = (Self::default(), FxHashMap::default());
        // A function's part starts at the banner above the line that names it.
        let (mut offset, mut banner_start, mut start) = (0, None, 0);
        let (mut current, mut has_decisions) = (None::<String>, false);
        let mut add = |name: String, place: Range<u64>| {
            let position = *by_name.entry(name.clone()).or_insert(index.names.len());
            if position == index.names.len() {
                index.names.push(name);
                index.places.push(Vec::new());
            }
            index.places[position].push(place);
        };
        each_line(log, |line| {
            let heading = matches!(line.first(), Some(b'*' | b'#')).then(|| String::from_utf8_lossy(line));
            match heading.as_deref().map(|line| (function_name(line.trim_end()), banner(line.trim_end()))) {
                Some((Some(name), _)) if current.as_deref() != Some(name) => {
                    let boundary = banner_start.take().unwrap_or(offset);
                    let nameless = has_decisions.then(|| NAMELESS.into());
                    // Decisions above the first name are that function's, unless a new compile starts here.
                    let earlier = current.replace(name.into()).or(nameless.filter(|_| line[0] == b'#'));
                    if let Some(earlier) = earlier {
                        add(earlier, std::mem::replace(&mut start, boundary)..boundary);
                    }
                }
                Some((None, Some("MACHINEINSTRS"))) => {}
                Some((None, Some(_))) => banner_start = Some(offset),
                Some((Some(_), _)) => banner_start = None,
                _ => has_decisions |= current.is_none() && !line.starts_with(b"Computing") && is_log(line),
            }
            offset += line.len() as u64;
        })?;
        add(current.unwrap_or(NAMELESS.into()), start..offset);
        Ok(index)
    }

    /// Never empty.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The lines of one function, without those that add nothing.
    pub fn excerpt(&self, mut log: impl Read + Seek, function: usize) -> io::Result<String> {
        let mut text = String::new();
        for place in &self.places[function] {
            log.seek(SeekFrom::Start(place.start))?;
            each_line(log.by_ref().take(place.end - place.start), |line| {
                if let Some(kept) = worthwhile_part(line.trim_ascii_end()) {
                    text.push_str(&String::from_utf8_lossy(kept));
                    text.push('\n');
                }
            })?;
        }
        Ok(text)
    }
}

fn each_line(log: impl Read, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let (mut log, mut straddling) = (BufReader::with_capacity(BUFFER_SIZE, log), Vec::new());
    loop {
        let (buffer, mut start) = (log.fill_buf()?, 0);
        for end in memchr::memchr_iter(b'\n', buffer) {
            take(&buffer[std::mem::replace(&mut start, end + 1)..=end]);
        }
        log.consume(start);
        straddling.clear();
        if log.read_until(b'\n', &mut straddling)? == 0 {
            return Ok(());
        }
        take(&straddling);
    }
}

fn function_name(line: &str) -> Option<&str> {
    let of_dump = || line.strip_prefix(DUMP_START)?.rsplit_once(':').map(|(name, _)| name);
    line.strip_prefix(BANNER).and_then(|rest| rest.strip_prefix("Function: ")).or_else(of_dump)
}

fn worthwhile_part(line: &[u8]) -> Option<&[u8]> {
    let words = line.trim_ascii_start();
    let starts_with = |start: &str| words.first() == start.as_bytes().first() && words.starts_with(start.as_bytes());
    let head = &words[..words.len().min(48)];
    let has = |part: &[u8]| head.windows(part.len()).any(|window| window == part);
    let is_moved_range = line.starts_with(b"     ") && has(b":\t");
    let is_gap = words.starts_with(b"$") && has(b" I=");
    if is_moved_range || is_gap || SKIPPED.into_iter().any(starts_with) {
        return None;
    }
    let cut = SHORTENED
        .iter()
        .find(|(start, _)| starts_with(start))
        .and_then(|(_, tail)| memmem::find(line, tail.as_bytes()));
    Some(&line[..cut.unwrap_or(line.len())])
}
