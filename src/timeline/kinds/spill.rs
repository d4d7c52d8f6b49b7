//! Events of the spiller and the rewriter.

kinds! {
    /// A range is spilled, with any `snippet` siblings; each new register is a `product`.
    SPILL = "spill", "spill {subject}[ to {slot}]";
    /// A value of a spilled register is stored to its slot.
    STORE = "store", "store {subject}[ to {slot}]: {instruction}[ ({how})]";
    /// A value of a spilled register is loaded from its slot.
    RELOAD = "reload", "reload {subject}[ from {slot}]: {instruction}[ ({how})]";
    /// An instruction works on memory in place of a spilled register.
    FOLD = "fold", "fold {subject} into {user}: {instruction}";
    /// An instruction takes a new register in place of a spilled one.
    REPLACE = "replace", "replace {subject} by {product} in {instruction}";
    /// An instruction reads a spilled register where it has no value.
    UNDEF_READ = "undef-read", "{instruction} reads no value of {subject}";
    /// A copy, store or reload is not needed, now that a register is spilled.
    NEEDLESS = "needless", "{instruction} of {subject} is needless: {reason}";
    /// The stores of one value are merged, and moved to blocks that run less often.
    HOIST_STORES = "hoist-stores", "hoist the stores of {subject} to {slot}";
    /// A debug instruction follows its value to a register or a slot.
    LOCATE = "locate", "follow {subject} in {instruction}";
    /// A block lists the physical registers that are live into it.
    LIVE_INS = "live-ins", "list the live-ins of {subject}";
    /// An instruction's virtual registers become physical ones.
    REWRITE = "rewrite", "rewrite {subject}[: {outcome}]";
}
