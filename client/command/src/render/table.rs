//! Columns of text.

use comfy_table::{CellAlignment, ColumnConstraint, Table, presets};

use super::escape;

#[derive(Clone, Copy)]
pub enum Column {
    Text(&'static str),
    Number(&'static str),
    Hidden,
}

impl Column {
    pub fn only_if(self, is_shown: bool) -> Self {
        if is_shown { self } else { Self::Hidden }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Text(title) | Self::Number(title) => title,
            Self::Hidden => "",
        }
    }
}

pub fn table<const N: usize>(
    columns: [Column; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.set_header(columns.map(Column::title));
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| escape::name(&cell))));
    for (column, kind) in table.column_iter_mut().zip(columns) {
        column.set_padding((0, 2));
        if let Column::Hidden = kind {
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
