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
}
