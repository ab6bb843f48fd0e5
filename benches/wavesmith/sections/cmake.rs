//! A CMake project of 118 HIP kernels, built with plain clang, ccache and `wavesmith cc`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use tempfile::TempDir;

use crate::{
    Bench, code_object,
    server::Server,
    statistics::medians,
    table::{NONE, Table, at_least, heading, ratio, time},
};

const GPUS: [&str; 2] = ["gfx942", "gfx1100"];
const KERNELS: usize = 118;
const SOURCE: &str = "primitives.hip";
const FLAGS: &str = "-nogpuinc -nogpulib -Qunused-arguments";
const EDIT: (&str, &str) = (";  // EDIT kernel", " * 0.5f;");

const PROJECT: &str = "cmake_minimum_required(VERSION 3.21)
project(primitives LANGUAGES HIP)
add_library(primitives STATIC primitives.hip)
target_compile_options(primitives PRIVATE -include ${CMAKE_SOURCE_DIR}/launch.h)
";

/// What the host's stubs call. The kernels bring the rest of HIP that they need.
const LAUNCH: &str = "struct dim3 { unsigned x, y, z; };
extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
";

pub async fn run(bench: &Bench) -> Result<()> {
    heading(
        "A CMake project",
        "The whole of `ninja`, for a static library of `sources/hip/primitives.hip` (118 kernels \
         in one file, which includes no HIP header), with `clang++-22 -O3` for gfx942 and gfx1100. \
         Each run starts with empty caches and a running server. The edit changes one kernel.",
    );
    let project = Project::new()?;
    let mut runs = Vec::new();
    for _ in 0..bench.runs {
        let server = Server::start(&[]).await?;
        let launcher = format!("{};cc", env!("CARGO_BIN_EXE_wavesmith"));
        let mut run = Vec::new();
        for launcher in ["", "ccache", &launcher] {
            project.configure(launcher)?;
            let clean = project.build(&server)?;
            project.edit()?;
            let before = server.client.status().await?.units_compiled;
            run.extend([clean, project.build(&server)?]);
            let units = server.client.status().await?.units_compiled - before;
            let expected = if launcher.ends_with(";cc") { GPUS.len() as u64 } else { 0 };
            ensure!(units == expected, "with {launcher:?}, the edit compiled {units} units");
        }
        runs.push(<[f64; 6]>::try_from(run).expect("two builds with each of three launchers"));
    }

    let times = medians(&runs);
    let mut table =
        Table::new(["build", "clang", "ccache", "Wavesmith", "speed-up over ccache", "target"]);
    for (index, name) in ["clean", "after the edit"].into_iter().enumerate() {
        let [clang, ccache, ours] = [0, 2, 4].map(|column| times[column + index]);
        let target = if index == 0 { NONE } else { at_least(ccache / ours, 4.0) };
        let speed_up = ratio(ccache / ours);
        table.row([name.to_owned(), time(clang), time(ccache), time(ours), speed_up, target]);
    }
    table.print();
    Ok(())
}

struct Project {
    folder: TempDir,
    source: String,
}

impl Project {
    fn new() -> Result<Self> {
        let folder = TempDir::with_prefix_in("wavesmith-bench-", env!("CARGO_TARGET_TMPDIR"))?;
        let sources = repository("../shared/corpus/sources/hip");
        let source = fs::read_to_string(sources.join(SOURCE))?;
        ensure!(source.contains(EDIT.0), "{SOURCE} has no line to edit");
        fs::copy(sources.join("device.h"), folder.path().join("device.h"))?;
        fs::write(folder.path().join("launch.h"), LAUNCH)?;
        fs::write(folder.path().join("CMakeLists.txt"), PROJECT)?;
        Ok(Self { folder, source })
    }

    /// Leaves the unedited source, with nothing built and nothing in ccache.
    fn configure(&self, launcher: &str) -> Result<()> {
        let runtime = repository(".tools/hip");
        ensure!(runtime.exists(), "{} is missing; scripts/test installs it", runtime.display());
        fs::write(self.folder.path().join(SOURCE), &self.source)?;
        let mut cmake = self.command("cmake");
        cmake.args(["-S.", "-Bbuild", "-GNinja", "-DCMAKE_BUILD_TYPE=Release"]);
        cmake.arg("-DCMAKE_HIP_COMPILER=clang++-22");
        cmake.args([
            format!("-DCMAKE_HIP_FLAGS={FLAGS} -L{}/lib", runtime.display()),
            format!("-DCMAKE_HIP_ARCHITECTURES={}", GPUS.join(";")),
            format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={}", runtime.display()),
            format!("-DCMAKE_HIP_COMPILER_LAUNCHER={launcher}"),
        ]);
        finish(&mut cmake)?;
        // A CMake that cannot identify the compiler goes on without the build type's flags.
        let rules = fs::read_to_string(self.folder.path().join("build/build.ninja"))?;
        ensure!(rules.contains(" -O3 "), "CMake did not set up an optimised build");
        finish(self.command("ninja").args(["-Cbuild", "clean"]))?;
        finish(self.command("ccache").arg("--clear"))
    }

    fn edit(&self) -> Result<()> {
        Ok(fs::write(self.folder.path().join(SOURCE), self.source.replace(EDIT.0, EDIT.1))?)
    }

    /// Times the build, and checks that each GPU's code has every kernel.
    fn build(&self, server: &Server) -> Result<f64> {
        let path = self.folder.path().join(format!("build/CMakeFiles/primitives.dir/{SOURCE}.o"));
        let before = fs::read(&path).ok();
        let mut ninja = self.command("ninja");
        ninja.arg("-Cbuild").env("WAVESMITH_SERVER", server.url()).env("WAVESMITH_STRICT", "1");
        let start = Instant::now();
        finish(&mut ninja)?;
        let seconds = start.elapsed().as_secs_f64();

        let bytes = fs::read(&path)?;
        ensure!(before.as_ref() != Some(&bytes), "the build changed nothing");
        let file = object::File::parse(&*bytes)?;
        let section = file.section_by_name(".hip_fatbin").context("there is no device code")?;
        fs::write(self.folder.path().join("bundle"), section.data()?)?;
        for gpu in GPUS {
            let mut bundler = self.command("clang-offload-bundler-22");
            bundler.args(["-unbundle", "-type=o", "-input=bundle", "-output=code"]);
            finish(bundler.arg(format!("-targets=hipv4-amdgcn-amd-amdhsa--{gpu}")))?;
            code_object::check(&fs::read(self.folder.path().join("code"))?, gpu, KERNELS)?;
        }
        Ok(seconds)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("CCACHE_DIR", self.folder.path().join("ccache"));
        command
    }
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn finish(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let printed = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&printed));
    Ok(())
}
