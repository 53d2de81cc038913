//! Aligned columns.

pub(super) const NONE: &str = "-";

pub(super) fn or_none<T: ToString>(value: Option<T>) -> String {
    value.map_or(NONE.to_owned(), |value| value.to_string())
}

pub(super) fn plain(value: Option<f64>) -> String {
    or_none(value.map(|value| format!("{value:.2}")))
}

/// The first `texts` columns are set left, and the others right. An empty column is left out.
pub(super) fn grid(
    headings: &str,
    texts: usize,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let mut rows = Vec::from_iter(rows);
    let headings = Vec::from_iter(headings.split('|').map(str::to_owned));
    let is_filled = |column: &usize| rows.iter().any(|row| row[*column] != NONE);
    let columns = Vec::from_iter((0..headings.len()).filter(is_filled));
    rows.insert(0, headings);
    let width =
        |column: &usize| rows.iter().map(|row| row[*column].chars().count()).fold(0, usize::max);
    let widths = Vec::from_iter(columns.iter().map(width));
    let line = |row: &Vec<String>| {
        let cells = columns.iter().zip(&widths).map(|(&column, &width)| match column < texts {
            true => format!("{:width$}", row[column]),
            false => format!("{:>width$}", row[column]),
        });
        Vec::from_iter(cells).join("  ").trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}
