//! Arithmetic along a random control-flow graph, which may be irreducible.
//!
//! Every block takes a few variables through phis and changes some. The last is a count of the
//! back edges that may still be taken.

use super::{Builder, Line, Ty};
use crate::generate::flow::{Exit, Flow};

const COUNT: Ty = Ty { is_float: false, bits: 32, count: 1 };

impl Builder {
    pub(super) fn control_flow(&mut self) {
        let (size, irreducible) = (self.rng.usize(3..9), self.rng.bool());
        let flow = Flow::random(&mut self.rng, size, irreducible);
        let mut types: Vec<_> = (0..self.rng.usize(1..4)).map(|_| self.any_type()).collect();
        types.extend([COUNT.int(1), COUNT]);
        let mut first: Vec<_> = types.iter().map(|&ty| self.other(ty, 0)).collect();
        first[types.len() - 1] = self.binary("and", COUNT, &first[types.len() - 1], "7");
        self.kernel.statement("br label %b0".into());
        let inputs = self.scope.clone();

        // The line of each block's first phi, and its variables as it leaves.
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for block in 0..=size {
            self.kernel.statement(format!("b{block}:"));
            starts.push(self.kernel.lines.len());
            let mut values: Vec<_> =
                types.iter().map(|_| self.kernel.define(None, String::new())).collect();
            self.scope = values.iter().cloned().zip(types.clone()).chain(inputs.clone()).collect();
            match flow.exits.get(block) {
                Some(exit) => self.block(block, size, exit, &types, &mut values),
                None => values.iter().zip(&types).for_each(|(value, &ty)| self.output(value, ty)),
            }
            ends.push(values);
        }

        let returns: Vec<_> =
            (0..size).filter(|&it| matches!(flow.exits[it], Exit::Return)).collect();
        for (block, start) in starts.into_iter().enumerate() {
            for (index, ty) in types.iter().enumerate() {
                let sources = flow.predecessors.get(block).unwrap_or(&returns).iter();
                let edges = sources.map(|&from| format!("[ {}, %b{from} ]", ends[from][index]));
                let entry = (block == 0).then(|| format!("[ {}, %entry ]", first[index]));
                let Line { text, .. } = &mut self.kernel.lines[start + index];
                *text = format!("phi {ty} {}", edges.chain(entry).collect::<Vec<_>>().join(", "));
            }
        }
    }

    fn block(
        &mut self,
        block: usize,
        last: usize,
        exit: &Exit,
        types: &[Ty],
        values: &mut [String],
    ) {
        let (truth, count) = (types.len() - 2, types.len() - 1);
        for index in 0..count {
            values[index] = match self.rng.u8(..6) {
                0 => self.constant(types[index]),
                1 | 2 if index == truth => self.condition(COUNT, 0),
                1 | 2 => self.operation(types[index], 0),
                _ => continue,
            };
        }
        if self.rng.u8(..4) == 0 {
            self.output(&values[0], types[0]);
        }
        let mut condition =
            || if self.rng.u8(..3) == 0 { values[truth].clone() } else { self.condition(COUNT, 0) };
        let line = match exit {
            Exit::Return => format!("br label %b{last}"),
            Exit::Forward(targets) => match &targets[..] {
                [only] => format!("br label %b{only}"),
                [yes, no] => format!("br i1 {}, label %b{yes}, label %b{no}", condition()),
                _ => {
                    let key = self.value(COUNT, 0);
                    let (key, cases) = (self.binary("and", COUNT, &key, "3"), targets[1..].iter());
                    let cases: Vec<_> =
                        cases.enumerate().map(|(i, to)| format!("i32 {i}, label %b{to}")).collect();
                    format!("switch i32 {key}, label %b{} [ {} ]", targets[0], cases.join(" "))
                }
            },
            Exit::Latch(header) => {
                let wish = condition();
                let mut again =
                    self.kernel.define(None, format!("icmp sgt i32 {}, 0", values[count]));
                values[count] = self.kernel.define(None, format!("sub i32 {}, 1", values[count]));
                if self.rng.bool() {
                    again = self.kernel.define(None, format!("and i1 {again}, {wish}"));
                }
                format!("br i1 {again}, label %b{header}, label %b{}", block + 1)
            }
        };
        self.kernel.statement(line);
    }
}
