//! The small pieces of a log's lines.

use std::collections::BTreeSet;

use crate::analysis::SlotNumber;
use crate::mir::VirtReg;
pub use crate::mir::{DUMP_END, DUMP_START};
use crate::target::{self, RegClass, Target};

pub const BANNER: &str = "********** ";

/// No real function comes near these, which bound what a damaged log can make us allocate.
const LARGEST_NUMBER: u32 = 1 << 24;
const MOST_REGS: u32 = 1 << 20;

/// How much of a log is looked at to tell its target.
const SAMPLE_LINES: usize = 2000;

/// The title of a line such as `********** INTERVALS **********`.
pub fn banner(line: &str) -> Option<&str> {
    Some(line.strip_prefix(BANNER)?.trim_end_matches(['*', ' ']))
}

/// A leading number, and what follows it.
pub fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok().filter(|&number| number < LARGEST_NUMBER)?, rest))
}

/// A leading slot such as `48r`, and what follows it.
pub fn slot(text: &str) -> Option<(SlotNumber, &str)> {
    let (entry, rest) = number(text).filter(|(entry, _)| entry % 4 == 0)?;
    let letter = b"Berd".iter().position(|letter| Some(letter) == rest.as_bytes().first())?;
    Some((SlotNumber(entry + letter as u32), &rest[1..]))
}

/// A leading name, and what follows it.
pub fn name(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count())
}

/// What follows the first `marker`.
pub fn after<'a>(text: &'a str, marker: &str) -> Option<&'a str> {
    text.split_once(marker).map(|(_, rest)| rest)
}

/// The weight that ends an interval.
pub fn weight(text: &str) -> Option<f32> {
    let word = text.rsplit(' ').next()?;
    word.strip_prefix("weight:")?.parse().ok().filter(|weight: &f32| !weight.is_nan())
}

/// A leading virtual register, and what follows it.
pub fn virtual_reg(text: &str) -> Option<(VirtReg, &str)> {
    let (number, rest) = number(text.strip_prefix('%')?).filter(|&(number, _)| number < MOST_REGS)?;
    Some((VirtReg::from_u32(number), rest))
}

/// Each virtual register in a text, with the name of its class where that is written next to it.
pub fn virtual_regs(text: &str) -> impl Iterator<Item = (VirtReg, Option<&str>)> {
    memchr::memchr_iter(b'%', text.as_bytes()).filter_map(move |at| {
        let (reg, rest) = virtual_reg(&text[at..])?;
        let rest = rest.strip_prefix('.').map_or(rest, |part| name(part).1);
        let behind = rest.strip_prefix(':').map(|class| name(class).0);
        let ahead = text[..at].strip_suffix(':').and_then(|before| before.rsplit(' ').next());
        Some((reg, behind.or(ahead)))
    })
}

/// A class, which instructions spell in lower case and other lines as LLVM's tables do.
pub fn class(target: &Target, name: &str) -> Option<RegClass> {
    target.class_by_name(name).or_else(|| target.class_by_name(&name.to_ascii_lowercase()))
}

/// The triple of the target that knows most of the registers and classes that a log names.
pub fn likely_triple(texts: [&str; 2]) -> Option<String> {
    let lines = || texts.into_iter().flat_map(|text| text.lines().take(SAMPLE_LINES));
    let regs: BTreeSet<&str> = lines().flat_map(|line| line.split('$').skip(1)).map(|rest| name(rest).0).collect();
    let classes: BTreeSet<String> =
        lines().flat_map(virtual_regs).filter_map(|(_, class)| class).map(str::to_ascii_lowercase).collect();
    let is_name = |word: &&str| word.starts_with(|first: char| first.is_ascii_alphabetic());
    let regs: Vec<&str> = regs.into_iter().filter(is_name).filter(|&reg| reg != "noreg").collect();
    let classes: Vec<&str> =
        classes.iter().map(String::as_str).filter(is_name).filter(|class| !class.starts_with("sub")).collect();
    let mut best = (0, None);
    for listing in target::list().ok()?.into_iter().rev() {
        let Ok(target) = Target::for_triple(&listing.triple) else { continue };
        let known = regs.iter().filter(|reg| target.reg_by_name(reg).is_some()).count()
            + classes.iter().filter(|class| target.class_by_name(class).is_some()).count();
        if known > best.0 {
            best = (known, Some(listing.triple));
        }
        if known == regs.len() + classes.len() {
            break;
        }
    }
    best.1
}
