//! Events of the coalescer.

kinds! {
    /// One attempt to get rid of a copy. If it stays, `reason` and the facts after it say why.
    COALESCE = "coalesce", "copy {subject} from {source} to {destination}: {outcome}[ ({reason})]";
    /// Two registers become one, and the subject's name disappears.
    JOIN = "join", "join {subject} into {into}[.{part}]";
}
