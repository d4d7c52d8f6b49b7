//! Events of the coalescer.

kinds! {
    /// Two registers become one, and the subject's name disappears.
    JOIN = "join", "join {subject} into {into}";
}
