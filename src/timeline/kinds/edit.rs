//! Events of the live-range edit.

kinds! {
    /// A live-range edit of the subject, which listens for new registers until this event ends.
    EDIT = "edit", "edit[ {subject}]";
    /// An instruction is about to be erased.
    WILL_ERASE = "will-erase", "will erase {subject}";
    /// Delegates are asked whether an empty register may be erased.
    CAN_ERASE = "can-erase", "can erase {subject}? {allowed}[ ({refused_by})]";
    /// A range is about to shrink.
    WILL_SHRINK = "will-shrink", "will shrink {subject}";
    /// A disconnected part of a range has moved to a new register.
    DID_CLONE = "did-clone", "did clone {subject} from {source}";
    /// An instruction whose results nobody reads is erased, parked, reduced to a KILL, or kept.
    DEAD_DEF = "dead-def", "dead {subject}: {outcome}";
    /// An instruction, or the interval of a register, is erased.
    ERASE = "erase", "erase {subject}";
    /// A range loses one value, or all that its remaining readers do not need.
    SHRINK = "shrink", "shrink {subject}[ by its value at {def}]";
    /// A load moves into its only reader.
    FOLD_AS_LOAD = "fold-as-load", "fold the load of {subject} into {reader}";
    /// A value is computed again instead of being copied or reloaded.
    REMAT = "remat", "rematerialize {subject}[ from {original}][ as {instruction}]";
    /// A register moves to the largest class that its operands allow.
    INFLATE = "inflate", "inflate {subject} from {from} to {class}";
}
