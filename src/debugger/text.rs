//! Small helpers for what the user reads.

use std::borrow::Cow;

use crate::mir::is_harmful;

/// JSON on one line, with whatever could steer a terminal escaped.
pub fn json_line(value: &impl serde::Serialize) -> String {
    let line = serde_json::to_string(value).expect("the value has only strings as keys");
    let escape = |character: char| {
        if is_harmful(character) { format!("\\u{:04x}", u32::from(character)) } else { character.into() }
    };
    if line.contains(is_harmful) { line.chars().map(escape).collect() } else { line }
}

/// Replaces whatever could steer a terminal. Line ends stay.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if text.contains(is_harmful) { text.replace(is_harmful, "\u{fffd}").into() } else { text.into() }
}

/// "; did you mean `x`?", or nothing if no name is close.
pub fn suggestion<T: AsRef<str>>(typed: &str, names: impl IntoIterator<Item = T>) -> String {
    let reach = 1 + typed.len().min(60) / 3;
    let near = names.into_iter().filter(|name| name.as_ref().len().abs_diff(typed.len()) <= reach);
    let scored = near.map(|name| (strsim::osa_distance(typed, name.as_ref()), name));
    let nearest = scored.filter(|&(distance, _)| distance <= reach).min_by_key(|&(distance, _)| distance);
    nearest.map_or_default(|(_, name)| format!("; did you mean `{}`?", name.as_ref()))
}

/// "1 event", "2 events".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A Rust or C++ symbol as its author wrote it; any other name as it is.
pub fn demangle(name: &str) -> String {
    let as_rust = rustc_demangle::try_demangle(name).ok().map(|symbol| format!("{symbol:#}"));
    let as_cpp = || cpp_demangle::Symbol::new(Some(name).filter(|name| name.contains("_Z"))?).ok()?.demangle().ok();
    as_rust.or_else(as_cpp).unwrap_or_else(|| name.into())
}

/// Finds a function by its symbol, its demangled name, or the last parts of that.
pub fn find_function(names: &[impl AsRef<str>], wanted: &str) -> Result<usize, String> {
    if let Some(index) = names.iter().position(|name| name.as_ref() == wanted) {
        return Ok(index);
    }
    let demangled: Vec<String> = names.iter().map(|name| demangle(name.as_ref())).collect();
    if let Some(index) = demangled.iter().position(|name| name == wanted) {
        return Ok(index);
    }
    let is_named = |name: &str| {
        name.match_indices(wanted).any(|(at, _)| {
            let (before, after) = (&name[..at], &name[at + wanted.len()..]);
            (before.is_empty() || before.ends_with([':', ' '])) && (after.is_empty() || after.starts_with(['(', '<']))
        })
    };
    let matches: Vec<usize> = (0..names.len()).filter(|&index| is_named(&demangled[index])).collect();
    match matches[..] {
        [index] => Ok(index),
        [] => Err(format!("there is no function `{wanted}`{}", suggestion(wanted, &demangled))),
        _ => {
            let line = |&index: &usize| format!("\n  {}  {}", names[index].as_ref(), demangled[index]);
            Err(format!(
                "`{wanted}` names {} functions:{}",
                matches.len(),
                matches.iter().take(10).map(line).collect::<String>()
            ))
        }
    }
}

/// The item that is called `typed`, or the only one whose name starts so. `what` is the sort of thing, for errors.
pub fn by_prefix<'a, T>(what: &str, typed: &str, items: impl IntoIterator<Item = (&'a str, T)>) -> Result<T, String> {
    let (mut matches, others): (Vec<_>, Vec<_>) = items.into_iter().partition(|(name, _)| name.starts_with(typed));
    let names = |items: &[(&'a str, T)]| items.iter().map(|&(name, _)| name).collect::<Vec<_>>();
    match matches.iter().position(|&(name, _)| name == typed).or((matches.len() == 1).then_some(0)) {
        Some(index) => Ok(matches.swap_remove(index).1),
        None if !matches.is_empty() => Err(format!("`{typed}` could be {}", names(&matches).join(", "))),
        None if others.len() <= 8 => {
            let names = names(&others);
            Err(format!("there is no {what} `{typed}` among {}{}", names.join(", "), suggestion(typed, &names)))
        }
        None => Err(format!("there is no {what} `{typed}`{}", suggestion(typed, names(&others)))),
    }
}

/// The lines of a script that hold commands, with their numbers.
pub fn script_lines(script: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = script.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(lines).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}
