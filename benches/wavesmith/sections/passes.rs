//! What Wavesmith's own passes cost: in a cold compile, as modules grow, and after an edit.

use anyhow::{Context, Result, ensure};
use wavesmith_passes::attributes::{self, Memo, NoMemo};
use wavesmith_server::memo::SolverMemo;

use crate::{
    Bench,
    generate::GPU,
    in_process::{self, Llvm, Times, timed, uncancelled},
    server::{self, Server},
    shapes,
    statistics::medians,
    table::{NONE, Table, at_least, at_most, heading, ratio, time, verdict},
};

/// What a server gives its memo by default.
const MEMO_BYTES: u64 = 32 << 20;

pub async fn run(bench: &Bench) -> Result<()> {
    let llvm = Llvm::load(&bench.peers)?;
    share(bench, &llvm).await?;
    growth(bench, &llvm)?;
    edit(bench, &llvm)
}

async fn share(bench: &Bench, llvm: &Llvm) -> Result<()> {
    heading(
        "The passes in a cold compile",
        "One run over the corpus. The passes are timed in the benchmark's own process, on one \
         thread, on the same units as the server makes. The whole is the CPU time of a server and \
         its workers, which compile the same modules with `no_cache`.",
    );
    let inputs = bench.corpus.select(|_| true)?;
    let server = Server::start(&[]).await?;
    let before = server.family.cpu()?;
    for input in &inputs {
        let compiled = server::miss(&server.client, &input.uncached_request()).await?;
        compiled.checked(&input.gpu, input.kernels)?;
    }
    let whole = server.family.cpu()? - before;

    let mut times = Times::default();
    for input in &inputs {
        let settings = in_process::settings(&input.gpu, !input.is_optimised)?;
        (llvm.run_passes(input.module.data(), &settings, &mut times))
            .with_context(|| format!("in {}", input.path))?;
    }
    let mut table = Table::new(["step", "time", "share", "target"]);
    let mut row = |step: &str, seconds: f64, target| {
        let share = format!("{:.2}%", 100.0 * seconds / whole);
        table.row([step.to_owned(), time(seconds), share, target]);
    };
    row("checking the input", times.check, NONE);
    row("resolving register limits", times.registers, NONE);
    row("call graph and summaries", times.summarise, NONE);
    row("solving attributes, whole module", times.solve_module, NONE);
    row("solving attributes, each unit", times.solve_units, NONE);
    row("analysing each optimised unit", times.analyse_units, NONE);
    row("**all passes**", times.passes(), verdict("< 5%", times.passes() < 0.05 * whole));
    row("lifting the views, besides", times.lift, NONE);
    row(&format!("cold compile of {} modules", inputs.len()), whole, NONE);
    table.print();
    Ok(())
}

fn growth(bench: &Bench, llvm: &Llvm) -> Result<()> {
    heading(
        "The passes on ten times the code",
        "All the passes, on generated modules with divergent branches and flat pointers. Each is \
         one unit, and LLVM's optimiser does not run, so that the passes see the shape as written.",
    );
    let sizes = [bench.scaled(1_000), bench.scaled(10_000)];
    let mut settings = in_process::settings(GPU, false)?;
    settings.whole_module = true;
    let [small, large] = sizes.map(|size| size.to_string());
    let mut table = Table::new(["shape", &small, &large, "growth", "target"]);
    for (name, shape) in shapes::ALL {
        let modules = sizes.map(shape);
        let measure = |module: &str| -> Result<f64> {
            let mut times = Times::default();
            llvm.run_passes(module.as_bytes(), &settings, &mut times).context(name)?;
            Ok(times.passes())
        };
        let runs = (0..bench.runs).map(|_| Ok([measure(&modules[0])?, measure(&modules[1])?]));
        let [small, large] = medians(&runs.collect::<Result<Vec<_>>>()?);
        let growth = large / small;
        table.row([
            name.to_owned(),
            time(small),
            time(large),
            ratio(growth),
            at_most(growth, 15.0),
        ]);
    }
    table.print();
    Ok(())
}

fn edit(bench: &Bench, llvm: &Llvm) -> Result<()> {
    let functions = bench.scaled(10_000);
    heading(
        "The attribute solver after an edit",
        &format!(
            "In a tree of {functions} functions, one leaf starts to read another work-group ID. \
             The solver starts from ready summaries. The peer is `opt-22 \
             -passes=amdgpu-attributor`, less the time that it takes with no pass."
        ),
    );
    let settings = in_process::settings(GPU, true)?;
    let [original, edited] = [false, true].map(|edited| shapes::tree(functions, 4, edited));
    let summarise = |text: &str| {
        llvm.read(text.as_bytes(), &settings).map(|module| in_process::summary(&module, &settings))
    };
    let (before, after) = (summarise(&original)?, summarise(&edited)?);
    let solve =
        |summary, memo: &dyn Memo| uncancelled(|cancel| attributes::solve(summary, memo, cancel));

    let (mut runs, mut solved) = (Vec::new(), [0; 2]);
    for _ in 0..bench.runs {
        let memo = SolverMemo::new(MEMO_BYTES);
        let memo = memo.of(0);
        solve(&before, &memo);
        let (mut with_memo, mut without) = (0.0, 0.0);
        let incremental = timed(&mut with_memo, || solve(&after, &memo));
        let scratch = timed(&mut without, || solve(&after, &NoMemo));
        solved = [incremental.functions_analyzed, scratch.functions_analyzed];
        ensure!(0 < solved[0] && solved[0] < solved[1], "the edit was not incremental: {solved:?}");
        ensure!(
            (after.definitions().map(|function| function.id))
                .all(|id| incremental.attributes(&after, id) == scratch.attributes(&after, id)),
            "the memo changed the solution"
        );
        let pass = |name| bench.peers.pass(edited.as_bytes(), GPU, name).map(|run| run.0);
        runs.push([with_memo, without, pass("amdgpu-attributor")? - pass("no-op-module")?]);
    }
    let [with_memo, without, peer] = medians(&runs);
    let mut table = Table::new(["solver", "functions solved", "time", "speed-up", "target"]);
    table.row(["the peer".to_owned(), NONE, time(peer), NONE, NONE]);
    for (name, solved, seconds, target) in [
        ("with the server's memo", solved[0], with_memo, at_least(peer / with_memo, 50.0)),
        ("from scratch", solved[1], without, NONE),
    ] {
        let speed_up = ratio(peer / seconds);
        table.row([name.to_owned(), solved.to_string(), time(seconds), speed_up, target]);
    }
    table.print();
    Ok(())
}
