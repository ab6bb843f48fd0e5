//! The flags that choose kernels and state facts about their launches.

use std::collections::BTreeMap;

use clap::Args;
use wavesmith_client::proto::{ArgumentFact, Constant, Extent, Specialization, VariableFact};

#[derive(Debug, Args)]
#[command(next_help_heading = "Specialising")]
#[group(id = "specializing")]
pub struct Arguments {
    /// Take only this kernel, named by its symbol or its demangled name (repeatable)
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub kernel: Vec<String>,
    /// Assume an argument's value; ARG is an index from 0, or a name (repeatable)
    #[arg(long, value_name = "KERNEL:ARG=VALUE", value_parser = argument_value)]
    specialize: Vec<(Member, String)>,
    /// Assume the size of the work-group, and the number of groups (repeatable)
    #[arg(long, value_name = "KERNEL=XxYxZ[/GXxGYxGZ]", value_parser = launch)]
    launch: Vec<Launch>,
    /// Assume that a pointer argument is aligned to this power of two (repeatable)
    #[arg(long, value_name = "KERNEL:ARG=BYTES", value_parser = alignment)]
    align: Vec<(Member, u32)>,
    /// Assume that a pointer argument aliases no other, as with restrict (repeatable)
    #[arg(long, value_name = "KERNEL:ARG", value_parser = pointer)]
    no_alias: Vec<Member>,
    /// Assume that a variable holds this value throughout a launch (repeatable)
    #[arg(long, value_name = "KERNEL:VARIABLE=VALUE", value_parser = variable_value)]
    specialize_variable: Vec<(Member, String)>,
}

/// An argument of a kernel, or a variable that it reads.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Member {
    kernel: String,
    name: String,
}

#[derive(Clone, Debug)]
struct Launch {
    kernel: String,
    work_group_size: Extent,
    group_count: Option<Extent>,
}

impl Arguments {
    /// One entry for each kernel. As with other flags, a later value replaces an earlier one.
    pub fn specializations(&self) -> Vec<Specialization> {
        let mut all = ByKernel::default();
        let constant = |text: &String| Some(Constant { text: text.clone(), ..Constant::default() });
        for (member, value) in &self.specialize {
            all.argument(member).value = constant(value);
        }
        for (member, bytes) in &self.align {
            all.argument(member).alignment = *bytes;
        }
        for member in &self.no_alias {
            all.argument(member).no_alias = true;
        }
        for Launch { kernel, work_group_size, group_count } in &self.launch {
            let facts = all.kernel(kernel);
            (facts.work_group_size, facts.group_count) = (Some(*work_group_size), *group_count);
        }
        for (Member { kernel, name }, value) in &self.specialize_variable {
            let variables = &mut all.kernel(kernel).variables;
            variables.retain(|earlier| earlier.variable != *name);
            variables.push(VariableFact { variable: name.clone(), value: constant(value) });
        }
        all.0.into_values().collect()
    }
}

#[derive(Default)]
struct ByKernel(BTreeMap<String, Specialization>);

impl ByKernel {
    fn kernel(&mut self, kernel: &str) -> &mut Specialization {
        let new = || Specialization { kernel: kernel.to_owned(), ..Specialization::default() };
        self.0.entry(kernel.to_owned()).or_insert_with(new)
    }

    fn argument(&mut self, Member { kernel, name }: &Member) -> &mut ArgumentFact {
        let arguments = &mut self.kernel(kernel).arguments;
        let place = arguments.iter().position(|fact| fact.argument == *name).unwrap_or_else(|| {
            arguments.push(ArgumentFact { argument: name.clone(), ..ArgumentFact::default() });
            arguments.len() - 1
        });
        &mut arguments[place]
    }
}

fn name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("expected a kernel's name") } else { Ok(text.to_owned()) }
}

fn argument_value(text: &str) -> Result<(Member, String), &'static str> {
    assignment(text).ok_or("expected a kernel, an argument and a value, such as saxpy:3=1024")
}

fn variable_value(text: &str) -> Result<(Member, String), &'static str> {
    assignment(text).ok_or("expected a kernel, a variable and a value, such as blur:radius=2")
}

fn alignment(text: &str) -> Result<(Member, u32), &'static str> {
    let (member, bytes) = assignment(text)
        .ok_or("expected a kernel, an argument and a number of bytes, such as saxpy:0=16")?;
    let bytes = bytes.parse().ok().filter(|bytes: &u32| bytes.is_power_of_two());
    Ok((member, bytes.ok_or("the alignment must be a power of two")?))
}

fn pointer(text: &str) -> Result<Member, &'static str> {
    member(text).ok_or("expected a kernel and an argument, such as saxpy:0")
}

/// The last `=` divides, since a kernel's name may hold one too.
fn assignment(text: &str) -> Option<(Member, String)> {
    let (named, value) = text.rsplit_once('=').filter(|(_, value)| !value.is_empty())?;
    Some((member(named)?, value.to_owned()))
}

/// The last `:` that is no part of a `::` divides, since either name may have namespaces.
fn member(text: &str) -> Option<Member> {
    let mut halves = text.rmatch_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let (kernel, name) =
        halves.find(|(left, right)| !left.ends_with(':') && !right.starts_with(':'))?;
    let is_whole = !kernel.is_empty() && !name.is_empty();
    is_whole.then(|| Member { kernel: kernel.to_owned(), name: name.to_owned() })
}

fn launch(text: &str) -> Result<Launch, &'static str> {
    let (kernel, sizes) = (text.rsplit_once('=').filter(|(kernel, _)| !kernel.is_empty()))
        .ok_or("expected a kernel and its sizes, such as saxpy=256x1x1 or blur=16x16x1/64x64x1")?;
    let (size, count) = match sizes.split_once('/') {
        Some((size, count)) => (size, Some(count)),
        None => (sizes, None),
    };
    Ok(Launch {
        kernel: kernel.to_owned(),
        work_group_size: extent(size)?,
        group_count: count.map(extent).transpose()?,
    })
}

/// Dimensions that are left out are 1.
fn extent(text: &str) -> Result<Extent, &'static str> {
    let sizes = text.split('x').map(|size| size.parse().ok().filter(|&size: &u32| size > 0));
    match sizes.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[x]) => Ok(Extent { x, y: 1, z: 1 }),
        Some(&[x, y]) => Ok(Extent { x, y, z: 1 }),
        Some(&[x, y, z]) => Ok(Extent { x, y, z }),
        _ => Err("a size is one to three numbers from 1 to 4294967295, such as 256 or 16x16x1"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_colons_and_equals_signs() {
        for (text, kernel, name, value) in [
            ("k:0=-1", "k", "0", "-1"),
            ("ns::k<(1)==(1)>(ns::P):n={1, 2}", "ns::k<(1)==(1)>(ns::P)", "n", "{1, 2}"),
            ("k[abi:v1]:ns::radius=2", "k[abi:v1]", "ns::radius", "2"),
        ] {
            let member = Member { kernel: kernel.to_owned(), name: name.to_owned() };
            assert_eq!(assignment(text), Some((member, value.to_owned())));
        }
        for text in ["k", "k:0", "k:0=", "k:=1", ":0=1", "ns::k=1"] {
            assert_eq!(assignment(text), None, "{text}");
        }
    }
}
