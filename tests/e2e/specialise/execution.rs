//! On the interpreter, a specialised kernel writes what the general one does for those values, and the
//! module's other kernels still do for any. `WAVESMITH_SEEDS` chooses the modules.

use std::fs;

use anyhow::Result;
use wavesmith_oracle::{
    generate::{
        modules::{LOG_BYTES, OUT_BYTES, generate},
        seeds,
    },
    interpreter::{Byte, Hardware, Launch, Machine},
    syntax::parse,
};

use super::*;

under_each_engine!(generated_modules_compute_the_same);
under_each_engine!(every_fact_together_computes_the_same);

fn generated_modules_compute_the_same(llvm: u32) {
    let server = Server::up_to_llvm(llvm, ["--keep-ir", "ir"]);
    let mut tried = 0;
    for seed in seeds(40).filter(|seed| seed % 2 == u64::from(llvm % 2)) {
        let program = generate(seed, 64);
        let first = &program.launches[0];
        if program.has_foreign_layout {
            continue;
        }
        let narrow = |extent: [u64; 3]| extent.map(|length| length as u32);
        let count = first.is_uniform().then(|| narrow(first.groups()));
        let facts = Specialization {
            kernel: first.kernel.clone(),
            arguments: vec![value("2", text("0")), pointer("0", 4, false)],
            ..launch(Some(narrow(first.group)), count)
        };
        let units = units(&server, &specialised(&program.text, facts));
        let others = program.launches.iter().filter(|launch| launch.kernel != first.kernel);
        let launches: Vec<_> = [first].into_iter().chain(others).collect();
        let run = |units: &[String]| {
            with_machine(units, seed, |machine| {
                let one = |launch: &&Launch| {
                    let out = machine.buffer(&[0; OUT_BYTES])?;
                    let log = machine.buffer(&[0; LOG_BYTES])?;
                    machine.launch(launch, &[out, log, 0])?;
                    machine.read(out, OUT_BYTES)
                };
                launches.iter().map(one).collect()
            })
        };
        assert!(run(&units) == run(std::slice::from_ref(&program.text)), "seed {seed}");
        tried += 1;
    }
    assert!(tried > 0);
}

/// Both kernels mix their arguments, the launch and a table in a callee that they share.
const MIXER: &str = r#"
@table = addrspace(1) externally_initialized global [2 x i32] [i32 FIRST, i32 SECOND]

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()

define internal void @mix(ptr addrspace(1) %out, i32 %trips, i16 %divisor) noinline {
entry:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %count = load i32, ptr addrspace(4) %hidden
  %size.at = getelementptr i8, ptr addrspace(4) %hidden, i64 12
  %short = load i16, ptr addrspace(4) %size.at
  %size = zext i16 %short to i32
  %grid.at = getelementptr i32, ptr addrspace(4) %packet, i64 3
  %grid = load i32, ptr addrspace(4) %grid.at
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %base = mul i32 %group, %size
  %index = add i32 %base, %item
  %wide = sext i16 %divisor to i32
  %start = mul i32 %grid, %count
  br label %loop
loop:
  %turn = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [%start, %entry], [%mixed, %loop]
  %which = and i32 %turn, 1
  %entry.at = getelementptr i32, ptr addrspace(1) @table, i32 %which
  %factor = load i32, ptr addrspace(1) %entry.at
  %product = mul i32 %sum, %factor
  %quotient = sdiv i32 %product, %wide
  %mixed = add i32 %quotient, %index
  %next = add i32 %turn, 1
  %again = icmp ult i32 %next, %trips
  br i1 %again, label %loop, label %done
done:
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %index
  store i32 %mixed, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %trips, i16 %divisor) {
  call void @mix(ptr addrspace(1) %out, i32 %trips, i16 %divisor)
  ret void
}

define amdgpu_kernel void @other(ptr addrspace(1) %out, i32 %trips, i16 %divisor) {
  call void @mix(ptr addrspace(1) %out, i32 %trips, i16 %divisor)
  ret void
}
"#;

fn every_fact_together_computes_the_same(llvm: u32) {
    const BYTES: usize = 4 * 512;
    let server = Server::up_to_llvm(llvm, ["--keep-ir", "ir"]);
    for seed in seeds(24).filter(|seed| seed % 2 == u64::from(llvm % 2)) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (first, second, trips) = (rng.i32(..), rng.i32(..), rng.u32(1..9));
        let divisor = rng.i16(2..) * if rng.bool() { 1 } else { -1 };
        let (size, count) = (rng.u32(1..128), rng.u32(1..5));
        let ir = MIXER.replace("FIRST", &first.to_string()).replace("SECOND", &second.to_string());

        let stated = [
            pointer("out", 4, true),
            value("trips", data(&trips.to_le_bytes())),
            value("divisor", text(&divisor.to_string())),
        ];
        let mut request = specialised(&ir, arguments(stated.into_iter().filter(|_| rng.bool())));
        let more = [
            launch(Some([size, 1, 1]), None),
            launch(None, Some([count, 1, 1])),
            variable("table", text(&format!("{{{first}, {second}}}"))),
        ];
        request.options.specializations.extend(more.into_iter().filter(|_| rng.u8(..4) > 0));
        request.options.no_opt = rng.u8(..4) == 0;
        let mut launches = vec![("k", size, count, trips, divisor), ("other", 70, 3, 5, 3)];
        if rng.bool() {
            request.options.kernels.push("k".into());
            launches.pop();
        }
        let run = |units: &[String]| {
            with_machine(units, seed, |machine| {
                let one = |&(kernel, size, count, trips, divisor): &(&str, u32, u32, u32, i16)| {
                    let (group, grid) = ([size.into(), 1, 1], [(size * count).into(), 1, 1]);
                    let out = machine.buffer(&[0; BYTES])?;
                    let arguments = [out, trips.into(), (divisor as u16).into()];
                    machine.launch(&Launch { kernel: kernel.into(), grid, group }, &arguments)?;
                    machine.read(out, BYTES)
                };
                launches.iter().map(one).collect()
            })
        };
        assert!(run(&units(&server, &request)) == run(&[ir]), "seed {seed}");
    }
}

/// The IR that the code generator gets.
fn units(server: &Server, request: &Request) -> Vec<String> {
    let compiled = server.compile(request).accepted();
    assert!(!compiled.messages().contains("[internal]"), "{}", compiled.messages());
    let folder = server.folder().join("ir").join(blake3::hash(&compiled.output).to_hex().as_str());
    let text = |index| fs::read_to_string(folder.join(format!("{index}.ll"))).unwrap();
    (0..compiled.report.stats.unwrap().units_total).map(text).collect()
}

fn with_machine(
    units: &[String],
    seed: u64,
    work: impl FnOnce(&mut Machine<'_>) -> Result<Vec<Vec<Byte>>>,
) -> Vec<Vec<Byte>> {
    let hardware = Hardware { wave_size: 64, has_aperture_registers: true, seed };
    let units = units.iter().map(|text| parse(text)).collect::<Result<Vec<_>>>();
    let outputs = units.and_then(|units| work(&mut Machine::load(&units, hardware)?));
    outputs.unwrap_or_else(|error| panic!("seed {seed}: {error:#}"))
}
