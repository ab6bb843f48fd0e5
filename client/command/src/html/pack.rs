//! JSON in which every distinct value is written once.
//!
//! A report repeats itself: the same causes, attributes, staircases and instructions come up in
//! kernel after kernel. The packed form is a list of values in which containers refer to earlier
//! entries by position, and whose last entry is the whole. An array is `[item, ...]`. An object is
//! `[-1 - keys, value, ...]`, where `keys` is the array of its keys. `script/model.js` reads it.

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;

pub type Position = i64;

#[derive(Default)]
pub struct Table {
    /// By each entry's text.
    positions: FxHashMap<Box<[u8]>, Position>,
    text: Vec<u8>,
}

impl Table {
    pub fn add(&mut self, value: &Value) -> Position {
        match value {
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.add(item)).collect();
                self.add_array(&items)
            }
            Value::Object(_) => self.add_object(value, None),
            scalar => self.intern(scalar),
        }
    }

    pub fn add_array(&mut self, items: &[Position]) -> Position {
        self.intern(items)
    }

    /// `object` with one field set to a value that is in the table already.
    pub fn add_with(&mut self, object: &Value, field: (&str, Position)) -> Position {
        self.add_object(object, Some(field))
    }

    fn add_object(&mut self, object: &Value, given: Option<(&str, Position)>) -> Position {
        let fields = object.as_object().into_iter().flatten();
        let own = fields.filter(|(key, _)| given.is_none_or(|(name, _)| name != *key));
        let (keys, values): (Vec<_>, Vec<_>) =
            own.map(|(key, value)| (key.as_str(), self.add(value))).chain(given).unzip();
        let keys: Vec<_> = keys.into_iter().map(|key| self.intern(key)).collect();
        let entry = [&[-1 - self.intern(&keys)], &values[..]].concat();
        self.intern(&entry)
    }

    pub fn finish(self) -> String {
        let entries = str::from_utf8(&self.text).expect("JSON is UTF-8");
        format!("[{}]", entries.trim_end_matches(','))
    }

    fn intern(&mut self, entry: &(impl Serialize + ?Sized)) -> Position {
        let start = self.text.len();
        serde_json::to_writer(&mut self.text, entry).expect("these are all JSON");
        if let Some(&position) = self.positions.get(&self.text[start..]) {
            self.text.truncate(start);
            return position;
        }
        let position = self.positions.len() as Position;
        self.positions.insert(self.text[start..].into(), position);
        self.text.push(b',');
        position
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_repeated_value_is_written_once() {
        let mut table = Table::default();
        table.add(&json!([{ "k": "v" }, { "k": "v" }, { "k": 7 }]));
        assert_eq!(table.finish(), r#"["v","k",[1],[-3,0],7,[-3,4],[3,3,5]]"#);
    }
}
