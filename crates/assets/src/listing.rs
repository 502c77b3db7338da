//! Telling the user what a file has in place of what was asked for.

/// A message lists no more than this many.
const MOST_LISTED: usize = 40;

/// Says that a file has no `what` that is called `wanted`, and lists the numbers and the names of those that it has.
pub(crate) fn not_among<'a>(what: &str, wanted: &str, names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let count = names.len();
    let entry = |(number, name): (usize, &str)| match name {
        "" => number.to_string(),
        _ => format!("{number} \"{name}\""),
    };
    let listed = Vec::from_iter((1..).zip(names).take(MOST_LISTED).map(entry)).join(", ");
    let known = match count {
        0 => "none".into(),
        1..=MOST_LISTED => listed,
        _ => format!("{listed} and {} more", count - MOST_LISTED),
    };
    format!("it has no {what} \"{wanted}\"; it has {known}")
}
