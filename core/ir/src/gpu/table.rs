//! Reads `data/gpus.txt`, which `tools/gpu-facts/generate` makes from LLVM's own tables.
//! The file is part of the program, so a fault in it is a panic.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Gpu;

type Name = &'static str;

pub(super) static TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::parse(include_str!("../../data/gpus.txt")));

#[derive(Default)]
pub(super) struct Table {
    pub gpus: Vec<Gpu>,
    /// Indices into `gpus`, by name and by alias.
    pub gpus_by_name: FxHashMap<Name, usize>,
    /// Every feature, with those that it implies directly.
    pub implications: FxHashMap<Name, Vec<Name>>,
    /// The features that no GPU has.
    pub switches: FxHashSet<Name>,
    pub r600: Vec<Name>,
}

impl Table {
    fn parse(text: &'static str) -> Self {
        let mut table = Self::default();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["feature", name, ref implied @ ..] => {
                    table.implications.insert(name, implied.to_vec());
                    table.switches.insert(name);
                }
                ["gpu", name, major, minor, stepping, ref features @ ..] => {
                    let number = |word: &str| word.parse().expect("an ISA version is numeric");
                    table.add(Gpu {
                        name,
                        aliases: Vec::new(),
                        major: number(major),
                        minor: number(minor),
                        stepping: number(stepping),
                        features: table.closure(features),
                        target_id_features: Vec::new(),
                    });
                }
                ["setting", gpu, feature] => {
                    table.gpus[table.gpus_by_name[gpu]].target_id_features.push(feature);
                }
                ["alias", gpu, alias] => {
                    let index = table.gpus_by_name[gpu];
                    table.gpus[index].aliases.push(alias);
                    table.gpus_by_name.insert(alias, index);
                }
                ["r600", ref names @ ..] => table.r600 = names.to_vec(),
                _ => panic!("unknown line in the GPU table: {line}"),
            }
        }
        table
    }

    fn add(&mut self, gpu: Gpu) {
        for feature in &gpu.features {
            self.switches.remove(feature);
        }
        self.gpus_by_name.insert(gpu.name, self.gpus.len());
        self.gpus.push(gpu);
    }

    fn closure(&self, features: &[Name]) -> Vec<Name> {
        let mut seen = FxHashSet::default();
        let mut worklist = features.to_vec();
        while let Some(feature) = worklist.pop() {
            if seen.insert(feature) {
                worklist.extend(&self.implications[feature]);
            }
        }
        let mut closure = Vec::from_iter(seen);
        closure.sort_unstable();
        closure
    }
}
