//! The vocabulary of events, a file for each part of allocation.

use std::fmt;

/// What sort of thing happened. Kinds are constants, such as [`Kind::ASSIGN`], and can be matched on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind(pub &'static KindInfo);

#[derive(Debug, PartialEq, Eq)]
pub struct KindInfo {
    /// As users type it, and as session files store it.
    pub name: &'static str,
    /// `{key}` stands for the facts under that key and `{key?}` for nothing. A part in `[ ]` is left out if one
    /// of its keys is absent or false.
    pub headline: &'static str,
    pub help: &'static str,
}

macro_rules! kinds {
    ($(#[doc = $help:literal] $constant:ident = $name:literal, $headline:literal;)*) => {
        impl super::Kind {
            $(#[doc = $help]
            pub const $constant: Self = Self(&super::KindInfo { name: $name, headline: $headline, help: $help.trim_ascii() });)*
        }
        pub(super) const ALL: &[super::Kind] = &[$(super::Kind::$constant),*];
    };
}

mod allocator;
mod coalescer;
mod edit;
mod general;
mod lowering;
mod spill;
mod split;

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        [general::ALL, lowering::ALL, coalescer::ALL, edit::ALL, allocator::ALL, split::ALL, spill::ALL]
            .into_iter()
            .flatten()
            .copied()
    }

    pub fn by_name(name: &str) -> Option<Self> {
        Self::all().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub fn info(self) -> &'static KindInfo {
        self.0
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}
