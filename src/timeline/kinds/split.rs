//! Events of live-range splitting.

kinds! {
    /// A split is costed and, unless it is `declined`, made; each new register is a `product`.
    SPLIT = "split", "{method} split of {subject}[ around {winner}][ into {product}][{declined?} declined]";
    /// A copy carries a value into a product of a split.
    SPLIT_COPY = "split-copy", "copy {from} into {subject}: {instruction}";
    /// One copy in a dominating block will replace several copies into a split's remainder.
    HOIST_COPIES = "hoist-copies", "hoist {count} copies into {subject} to {block}";
    /// A copy into a split's remainder is erased, because another def of that value dominates it.
    MERGE_COPY = "merge-copy", "{subject} already holds the value of {instruction}";
    /// The operands and the liveness of a split range go to its products.
    HAND_OVER = "hand-over", "hand {subject} over to its products";
}
