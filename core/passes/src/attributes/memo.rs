//! Where solved components are kept, across modules and clients.

use std::sync::Arc;

use super::{Downward, Key, Upward};

/// It may forget any entry at any time.
pub trait Memo: Sync {
    fn get(&self, key: &Key) -> Option<Entry>;
    fn put(&self, key: Key, entry: Entry);

    fn remembers(&self) -> bool {
        true
    }
}

/// One component's results in one direction. Cheap to clone.
#[derive(Clone)]
pub struct Entry(pub(super) Results);

#[derive(Clone)]
pub(super) enum Results {
    Upward(Arc<[Upward]>),
    Downward(Arc<[Downward]>),
}

impl Entry {
    /// The memory that it takes, with its key.
    pub fn bytes(&self) -> usize {
        size_of::<(Key, Self)>()
            + match &self.0 {
                Results::Upward(values) => size_of_val(&**values),
                Results::Downward(values) => size_of_val(&**values),
            }
    }
}

pub struct NoMemo;

impl Memo for NoMemo {
    fn get(&self, _: &Key) -> Option<Entry> {
        None
    }

    fn put(&self, _: Key, _: Entry) {}

    fn remembers(&self) -> bool {
        false
    }
}
