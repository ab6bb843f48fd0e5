//! The code that comes out, beside LLVM's own and beside that of a module compiled whole.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result, anyhow, ensure};
use wavesmith_client::{Client, Module, Request};
use wavesmith_ir::{
    settings::{Goal, Settings, World},
    view,
};
use wavesmith_passes::launch::Launch;

use crate::{
    Bench,
    corpus::Input,
    generate::GPU,
    in_process::{self, Llvm},
    server::Server,
    shapes,
    table::{Table, heading, verdict},
    uniformity::divergent_name,
};

/// One compiler's code for a module.
struct Code {
    flat_accesses: usize,
    kernels: BTreeMap<String, Kernel>,
}

#[derive(Clone, Copy)]
struct Kernel {
    vgprs: u32,
    /// Vector and scalar registers together.
    spills: u32,
    occupancy: u32,
}

struct Compared<'a> {
    input: &'a Input,
    peer: Code,
    split: Code,
    whole: Code,
    uniform: Uniform,
}

#[derive(Default)]
struct Uniform {
    values: usize,
    peer: usize,
    ours: usize,
}

pub async fn run(bench: &Bench) -> Result<()> {
    let (server, llvm) = (Server::start(&[]).await?, Llvm::load(&bench.peers)?);
    let examples = examples();
    let mut results = [Vec::new(), Vec::new()];
    let inputs = [bench.corpus.select(|_| true)?, examples.iter().collect()];
    for (inputs, results) in inputs.into_iter().zip(&mut results) {
        for input in inputs {
            let compared = compare(bench, &server.client, &llvm, input).await;
            results.push(compared.with_context(|| format!("in {}", input.path))?);
        }
    }
    let [corpus, examples] = results;
    against_llvm(&corpus);
    against_whole(&corpus);
    flat_accesses(corpus.iter().chain(&examples));
    Ok(())
}

fn against_llvm(corpus: &[Compared]) {
    heading(
        "The code, beside LLVM's",
        "Each pair is the peer's figure, then Wavesmith's. The peer is `opt-22 -O3 \
         -amdgpu-internalize-symbols`, unless the module is already optimised, then `llc-22 -O3`. \
         Flat accesses are the `flat_*` instructions in the disassembly. Uniform values are counted \
         in the peer's optimised IR, by `print<uniformity>` and by Analyze. Spills are of vector \
         and scalar registers. One formula gives both sides' occupancy from their metadata.",
    );
    let mut table = Table::new([
        "producer",
        "kernels",
        "flat accesses",
        "values",
        "proved uniform",
        "VGPRs",
        "spills",
        "higher occupancy",
        "lower",
        "target",
    ]);
    for (producer, modules) in by_producer(corpus) {
        let sum = |of: fn(&Compared) -> usize| modules.iter().map(|each| of(each)).sum::<usize>();
        let kernels: Vec<_> = modules.iter().flat_map(|each| each.beside(&each.peer)).collect();
        let lower = count(&kernels, Pair::lost_occupancy);
        table.row([
            producer.to_owned(),
            kernels.len().to_string(),
            change(sum(|each| each.peer.flat_accesses), sum(|each| each.split.flat_accesses)),
            sum(|each| each.uniform.values).to_string(),
            change(sum(|each| each.uniform.peer), sum(|each| each.uniform.ours)),
            totals(&kernels, |kernel| kernel.vgprs),
            totals(&kernels, |kernel| kernel.spills),
            count(&kernels, |pair| pair.ours.occupancy > pair.other.occupancy).to_string(),
            lower.to_string(),
            verdict("none lower", lower == 0),
        ]);
    }
    table.print();
    list(corpus.iter().flat_map(|each| each.beside(&each.peer)).filter(Pair::lost_occupancy));
}

fn against_whole(corpus: &[Compared]) {
    heading(
        "The code, split and whole",
        "Each pair is the figure with `whole_module`, then without. A kernel is worse if it has \
         lower occupancy or more spills.",
    );
    let is_worse = |pair: &Pair| pair.lost_occupancy() || pair.ours.spills > pair.other.spills;
    let mut table = Table::new(["producer", "kernels", "VGPRs", "spills", "worse", "target"]);
    for (producer, modules) in by_producer(corpus) {
        let kernels: Vec<_> = modules.iter().flat_map(|each| each.beside(&each.whole)).collect();
        let worse = count(&kernels, is_worse);
        table.row([
            producer.to_owned(),
            kernels.len().to_string(),
            totals(&kernels, |kernel| kernel.vgprs),
            totals(&kernels, |kernel| kernel.spills),
            worse.to_string(),
            verdict("none worse", worse == 0),
        ]);
    }
    table.print();
    list(corpus.iter().flat_map(|each| each.beside(&each.whole)).filter(is_worse));
}

fn flat_accesses<'a>(modules: impl Iterator<Item = &'a Compared<'a>>) {
    heading(
        "Flat accesses left",
        "The corpus's modules in which the two differ, and the benchmark's own small examples. \
         Each unit has its own copy of a callee that is not inlined, and each copy counts.",
    );
    let mut table = Table::new(["module", "peer", "Wavesmith", "with `whole_module`"]);
    for each in modules {
        let [peer, split, whole] = [&each.peer, &each.split, &each.whole].map(|c| c.flat_accesses);
        if peer != split || each.input.producer == EXAMPLE {
            let name = format!("`{}`", each.input.path);
            table.row([name, peer.to_string(), split.to_string(), whole.to_string()]);
        }
    }
    table.print();
}

/// A kernel of ours, and the same kernel from elsewhere.
struct Pair {
    name: String,
    other: Kernel,
    ours: Kernel,
}

impl Pair {
    fn lost_occupancy(&self) -> bool {
        self.ours.occupancy < self.other.occupancy
    }
}

impl Compared<'_> {
    fn beside(&self, other: &Code) -> Vec<Pair> {
        let pair = |(name, &ours)| Pair {
            name: format!("`{name}` in `{}`", self.input.path),
            other: other.kernels[name],
            ours,
        };
        self.split.kernels.iter().map(pair).collect()
    }
}

fn by_producer<'a>(corpus: &'a [Compared]) -> Vec<(&'a str, Vec<&'a Compared<'a>>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    corpus.iter().for_each(|each| groups.entry(&*each.input.producer).or_default().push(each));
    groups.into_iter().chain([("**all**", corpus.iter().collect())]).collect()
}

fn count(kernels: &[Pair], is_counted: impl Fn(&Pair) -> bool) -> usize {
    kernels.iter().filter(|pair| is_counted(pair)).count()
}

fn totals(kernels: &[Pair], of: fn(Kernel) -> u32) -> String {
    let total = |side: fn(&Pair) -> Kernel| kernels.iter().map(side).map(of).sum::<u32>();
    change(total(|pair| pair.other), total(|pair| pair.ours))
}

fn change<T: std::fmt::Display>(other: T, ours: T) -> String {
    format!("{other} → {ours}")
}

fn list(kernels: impl Iterator<Item = Pair>) {
    for (index, Pair { name, other, ours }) in kernels.enumerate() {
        println!(
            "{}- {name}: occupancy {}, VGPRs {}, spills {}",
            if index == 0 { "\n" } else { "" },
            change(other.occupancy, ours.occupancy),
            change(other.vgprs, ours.vgprs),
            change(other.spills, ours.spills)
        );
    }
}

async fn compare<'a>(
    bench: &Bench,
    client: &Client,
    llvm: &Llvm,
    input: &'a Input,
) -> Result<Compared<'a>> {
    let (optimised, object) = bench.peers.internalised(input)?;
    let as_written = Settings {
        goal: Goal::Analysis { values: true },
        world: World::Open,
        ..in_process::settings(&input.gpu, false)?
    };
    let module = llvm.read(&optimised, &as_written)?;
    let peer = peers_code(bench, &object, &module.view, &as_written)?;
    let uniform = uniform(bench, client, input, optimised, &module.view).await?;

    let mut request = input.request();
    let split = our_code(bench, client, &request).await?;
    request.options.whole_module = true;
    let whole = our_code(bench, client, &request).await?;
    ensure!(
        split.kernels.len() == input.kernels
            && [&peer, &whole].iter().all(|other| other.kernels.keys().eq(split.kernels.keys())),
        "the outputs do not have the same kernels"
    );
    Ok(Compared { input, peer, split, whole, uniform })
}

fn peers_code(
    bench: &Bench,
    object: &[u8],
    module: &view::Module,
    settings: &Settings,
) -> Result<Code> {
    let launches: HashMap<_, _> = (module.kernels())
        .map(|(_, kernel)| (kernel.name().to_owned(), Launch::of(kernel, settings.target.gpu)))
        .collect();
    let names: Vec<_> = launches.keys().cloned().collect();
    let found = wavesmith_link::inspect(object, &names).map_err(|errors| anyhow!("{errors:?}"))?;
    let kernels = found.into_iter().map(|each| {
        let occupancy = launches[&each.name].occupancy(&each).waves;
        let spills = each.vgpr_spills + each.sgpr_spills;
        (each.name, Kernel { vgprs: each.vgprs, spills, occupancy })
    });
    Ok(Code { flat_accesses: count_flat(bench, object)?, kernels: kernels.collect() })
}

async fn our_code(bench: &Bench, client: &Client, request: &Request) -> Result<Code> {
    let compiled = client.compile(request).await?;
    ensure!(!compiled.report.refused, "refused: {:?}", compiled.report.diagnostics);
    let kernels = compiled.report.kernels.into_iter().map(|each| {
        let spills = each.vgpr_spills + each.sgpr_spills;
        (each.name, Kernel { vgprs: each.vgprs, spills, occupancy: each.occupancy })
    });
    Ok(Code { flat_accesses: count_flat(bench, &compiled.output)?, kernels: kernels.collect() })
}

fn count_flat(bench: &Bench, object: &[u8]) -> Result<usize> {
    let text = bench.peers.disassemble(object)?;
    ensure!(text.contains("s_endpgm"), "the disassembly holds no kernel");
    Ok(text.lines().filter(|line| line.trim_start().starts_with("flat_")).count())
}

/// Over the functions that both sides analyse: LLVM skips those that are `optnone`.
async fn uniform(
    bench: &Bench,
    client: &Client,
    input: &Input,
    optimised: Vec<u8>,
    module: &view::Module,
) -> Result<Uniform> {
    let printed = bench.peers.pass(&optimised, &input.gpu, "print<uniformity>")?.1;
    let sections: HashMap<_, _> = (printed.split("UniformityInfo for function '").skip(1))
        .filter_map(|section| section.split_once("':\n"))
        .collect();
    let mut request = Request::new(Module::new(&input.path, optimised), &input.gpu);
    (request.values, request.options.no_opt) = (true, true);
    let report = client.analyze(&request).await?;
    ensure!(!report.refused, "the analysis was refused: {:?}", report.diagnostics);
    let analysed: HashMap<_, _> =
        report.functions.iter().map(|each| (&*each.name, &each.divergent_values)).collect();

    let mut uniform = Uniform::default();
    for (_, function) in module.definitions() {
        let Some((section, ours)) =
            sections.get(function.name()).zip(analysed.get(function.name()))
        else {
            continue;
        };
        let names: HashSet<_> =
            function.values.keys().filter_map(|value| function.value_name(value)).collect();
        let theirs: HashSet<_> = section.lines().filter_map(divergent_name).collect();
        ensure!(
            ours.iter().all(|name| names.contains(name)),
            "the analysis has renamed the values of {}",
            function.name()
        );
        uniform.values += names.len();
        uniform.peer += names.iter().filter(|name| !theirs.contains(name.as_str())).count();
        uniform.ours += names.len() - ours.len();
    }
    ensure!(uniform.values > 0, "no value was analysed by both sides");
    Ok(uniform)
}

const EXAMPLE: &str = "example";

/// Pointers whose address space is known only across calls that are not inlined.
fn examples() -> Vec<Input> {
    const FUNCTIONS: &str = "
@tile = internal addrspace(3) global [1024 x i32] poison

define internal ptr @element(ptr %base, i32 %index) noinline {
  %address = getelementptr i32, ptr %base, i32 %index
  ret ptr %address
}

define internal void @increment(ptr %address) noinline {
  %old = load i32, ptr %address
  %new = add i32 %old, 1
  store i32 %new, ptr %address
  ret void
}

define internal void @walk(ptr %address, i32 %left) noinline {
  %done = icmp eq i32 %left, 0
  br i1 %done, label %stop, label %step
step:
  %next = call ptr @element(ptr %address, i32 %left)
  %fewer = sub i32 %left, 1
  call void @walk(ptr %next, i32 %fewer)
  store i32 %left, ptr %address
  br label %stop
stop:
  ret void
}
";
    let lds = "addrspacecast (ptr addrspace(3) @tile to ptr)";
    let element = |base: &str| format!("%own = call ptr @element(ptr {base}, i32 %lane)\n");
    let bodies = [
        ("global pointer, returned", element("%p0") + "store i32 %n, ptr %own"),
        ("LDS pointer, returned and passed on", element(lds) + "call void @increment(ptr %own)"),
        ("global pointer, through recursion", "call void @walk(ptr %p0, i32 %lane)".to_owned()),
    ];
    let example = |(name, body): (&str, String)| Input {
        path: format!("{EXAMPLE}: {name}"),
        producer: EXAMPLE.to_owned(),
        gpu: GPU.to_owned(),
        is_optimised: false,
        kernels: 1,
        module: Module::new(name, shapes::kernel(&format!("{body}\nret void\n")) + FUNCTIONS),
    };
    bodies.into_iter().map(example).collect()
}
