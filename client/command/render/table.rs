//! Columns of text.

use comfy_table::{CellAlignment, ColumnConstraint, Table, presets};

use super::escape;

#[derive(Clone, Copy)]
pub enum Column {
    Text(&'static str),
    Number(&'static str),
}

/// A column without a title is left out.
pub fn table<const N: usize>(
    columns: [Column; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.set_header(columns.map(|(Column::Text(title) | Column::Number(title))| title));
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| escape::name(&cell))));
    for (column, kind) in table.column_iter_mut().zip(columns) {
        column.set_padding((0, 2));
        if let Column::Text("") | Column::Number("") = kind {
            column.set_constraint(ColumnConstraint::Hidden);
        }
        if let Column::Number(_) = kind {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}

/// A label and a value on each line.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let line = |(label, value): (_, String)| format!("{label:18}{}\n", escape::name(&value));
    fields.into_iter().map(line).collect()
}
