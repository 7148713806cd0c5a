//! Rows of text in aligned columns.

use console::{Alignment, measure_text_width, pad_str, style};

/// Cells hold one line each, and may be styled.
pub fn render<const N: usize>(columns: [(&str, Alignment); N], rows: &[[String; N]]) -> String {
    let heading = columns.map(|(title, _)| style(title).dim().to_string());
    let all = || [&heading].into_iter().chain(rows);
    let widths: [usize; N] = std::array::from_fn(|column| {
        all().map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells =
            (0..N).map(|column| pad_str(&row[column], widths[column], columns[column].1, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    all().map(line).collect::<Vec<_>>().join("\n")
}
