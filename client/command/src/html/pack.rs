//! JSON in which every distinct value is written once.
//!
//! A report repeats itself: the same causes, attributes, staircases and instructions come up in
//! kernel after kernel. The packed form is a list of values in which containers refer to earlier
//! entries by position, and whose last entry is the whole. An array is `[item, ...]`. An object is
//! `[-1 - keys, value, ...]`, where `keys` is the array of its keys. `script/model.js` reads it.

use std::collections::HashMap;

use serde_json::Value;

pub fn pack(value: &Value) -> String {
    let mut table = Table::default();
    table.add(value);
    format!("[{}]", table.text)
}

#[derive(Default)]
struct Table<'a> {
    positions: HashMap<Entry<'a>, i64>,
    text: String,
}

#[derive(PartialEq, Eq, Hash)]
enum Entry<'a> {
    Scalar(&'a Value),
    Key(&'a str),
    Container(Vec<i64>),
}

impl<'a> Table<'a> {
    fn add(&mut self, value: &'a Value) -> i64 {
        let entry = match value {
            Value::Array(items) => Entry::Container(items.iter().map(|it| self.add(it)).collect()),
            Value::Object(fields) => {
                let keys = fields.keys().map(|key| self.intern(Entry::Key(key))).collect();
                let mut parts = vec![-1 - self.intern(Entry::Container(keys))];
                parts.extend(fields.values().map(|field| self.add(field)));
                Entry::Container(parts)
            }
            scalar => Entry::Scalar(scalar),
        };
        self.intern(entry)
    }

    fn intern(&mut self, entry: Entry<'a>) -> i64 {
        let next = self.positions.len() as i64;
        *self.positions.entry(entry).or_insert_with_key(|entry| {
            let json = match entry {
                Entry::Scalar(value) => serde_json::to_string(value),
                Entry::Key(key) => serde_json::to_string(key),
                Entry::Container(parts) => serde_json::to_string(parts),
            };
            self.text += if next == 0 { "" } else { "," };
            self.text += &json.expect("these are all JSON");
            next
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_repeated_value_is_written_once() {
        let packed = pack(&json!([{ "k": "v" }, { "k": "v" }, { "k": 7 }]));
        assert_eq!(packed, r#"["k",[0],"v",[-2,2],7,[-2,4],[3,3,5]]"#);
    }
}
