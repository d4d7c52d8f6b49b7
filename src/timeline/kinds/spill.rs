//! Events of the spiller and the rewriter.

kinds! {
    /// A range is spilled; each new register is a `product`.
    SPILL = "spill", "spill {subject}[ to {slot}]";
}
