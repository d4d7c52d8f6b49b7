//! Events of the basic and greedy allocators.

kinds! {
    /// Weights and hints are computed for the input registers, which are then queued.
    SEED = "seed", "weigh and queue {count} ranges";
    /// A new range gets its weight and hints.
    WEIGH = "weigh", "weigh {subject}: {weight}[, hints {hint}]";
    /// A range joins the queue.
    ENQUEUE = "enqueue", "queue {subject} at stage {stage}";
    /// The next range is taken from the queue, and its fate decided.
    SELECT = "select", "select {subject}, weight {weight}";
    /// A range gets a physical register.
    ASSIGN = "assign", "assign {subject} to {register}[ ({how})]";
    /// A range loses its physical register.
    UNASSIGN = "unassign", "unassign {subject} from {register}";
    /// No register is free for a range, and none may be taken from its holders.
    NO_EVICTION = "no-eviction", "{subject} can evict nothing";
    /// A range takes a register from lighter ones.
    EVICT = "evict", "evict {victim} from {register} for {subject}";
    /// A range waits for the second round, in which it may be split.
    DEFER = "defer", "defer {subject} to the second round";
    /// A range declines an unused callee-saved register, because spilling costs less than saving it.
    CALLEE_SAVED = "callee-saved", "{subject} declines callee-saved {register}";
    /// A range without operands is dropped.
    DROP = "drop", "drop unused {subject}";
    /// A dead def that was kept for rematerialisation is deleted.
    DELETE_PARKED = "delete-parked", "delete parked {subject}";
    /// Last-chance recolouring tries to move the holders of a register.
    RECOLOR = "recolor", "try to free {register} for {subject}[: {outcome}]";
    /// A range moves to the register of a range that it is copied to or from.
    HINT_RECOLOR = "hint-recolor", "move {subject} from {from} to {register} to save copies";
}
