//! The names of a module's symbols, and their order in its text.

use fastrand::Rng;

/// The stems of the variables that go in `llvm.used`, where each needs a name.
const KEPT: [&str; 2] = ["member", "tile"];

pub struct Symbols {
    /// In how many of four cases an internal symbol has a number for a name.
    namelessness: u8,
    count: usize,
    pub types: Vec<String>,
    /// Each with its name.
    pub variables: Vec<(String, String)>,
    pub functions: Vec<(String, String)>,
    /// The members of `llvm.used`, as flat pointers.
    used: Vec<String>,
}

impl Symbols {
    pub fn new(rng: &mut Rng) -> Self {
        let (types, variables, functions, used) = Default::default();
        Self {
            namelessness: [0, 0, 2, 4][rng.usize(..4)],
            count: 0,
            types,
            variables,
            functions,
            used,
        }
    }

    /// Names are in no order. A number is given only when the order of the text is known.
    pub fn name(&mut self, rng: &mut Rng, stem: &str, linkage: &str) -> String {
        self.count += 1;
        match linkage {
            "internal" | "private" if !KEPT.contains(&stem) && rng.u8(..4) < self.namelessness => {
                format!("@<{}>", self.count)
            }
            _ => format!("@{}.{stem}{}", rng.lowercase(), self.count),
        }
    }

    pub fn keep(&mut self, name: &str, space: u32) {
        self.used.push(format!("ptr {}", flat(name, space)));
    }

    pub fn print(mut self, rng: &mut Rng) -> String {
        rng.shuffle(&mut self.variables);
        rng.shuffle(&mut self.functions);
        let mut text =
            format!("target triple = \"amdgcn-amd-amdhsa\"\n{}\n", self.types.join("\n"));
        if !self.used.is_empty() {
            let (list, count) = (["used", "compiler.used"][rng.usize(..2)], self.used.len());
            text += &format!(
                "@llvm.{list} = appending addrspace(1) global [{count} x ptr] [{}], section \"llvm.metadata\"\n",
                self.used.join(", ")
            );
        }
        let all = || self.variables.iter().chain(&self.functions);
        text.extend(all().map(|(_, definition)| format!("{definition}\n")));
        let nameless = all().filter(|(name, _)| name.starts_with("@<")).enumerate();
        nameless.fold(text, |text, (number, (name, _))| text.replace(name, &format!("@{number}")))
    }
}

/// A symbol's flat address, as a constant.
pub fn flat(name: &str, space: u32) -> String {
    format!("addrspacecast (ptr addrspace({space}) {name} to ptr)")
}
