//! Searching sorted lists.

/// Drops the sorted prefix that is `behind`. It gallops, because the next item of interest is usually near.
pub fn skip_while<T>(items: &[T], behind: impl Fn(&T) -> bool) -> &[T] {
    let (mut rest, mut stride) = (items, 1);
    while rest.get(stride - 1).is_some_and(&behind) {
        rest = &rest[stride..];
        stride *= 2;
    }
    &rest[rest[..(stride - 1).min(rest.len())].partition_point(behind)..]
}
