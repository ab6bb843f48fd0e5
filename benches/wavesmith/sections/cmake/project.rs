//! One checkout of the project.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    rc::Rc,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use tempfile::TempDir;

use crate::{command, corpus, front_end, tools};

pub const GPUS: [&str; 2] = ["gfx942", "gfx1100"];
const FIRST: &str = "layers.hip";
const GAIN: &str = "0.875f";

const PROJECT: &str = "cmake_minimum_required(VERSION 3.21)
project(kernels LANGUAGES HIP)
file(GLOB SOURCES *.hip)
add_library(kernels STATIC ${SOURCES})
target_compile_options(kernels PRIVATE -include ${CMAKE_SOURCE_DIR}/wave.h)
";

/// These headers read a macro that clang 22 no longer defines.
const WAVE: &str = "#ifdef __GFX11__
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
";

#[derive(Clone)]
pub enum Launcher {
    Ccache,
    /// With the server's address.
    Wavesmith(String),
}

pub struct Project {
    folder: TempDir,
    caches: Rc<TempDir>,
    launcher: Launcher,
    flags: String,
    files: Vec<String>,
    edits: u32,
}

impl Project {
    /// It is configured, and nothing is built, and its caches are empty.
    pub fn new(launcher: Launcher, flags: &str) -> Result<Self> {
        Self::with_caches(launcher, flags, Rc::new(new_folder()?))
    }

    fn with_caches(launcher: Launcher, flags: &str, caches: Rc<TempDir>) -> Result<Self> {
        let (flags, files) = (flags.to_owned(), vec![FIRST.to_owned()]);
        let mut project = Self { folder: new_folder()?, caches, launcher, flags, files, edits: 0 };
        fs::copy(corpus::shared("cases/hip").join(FIRST), project.path(FIRST))?;
        for library in ["hipcub", "rocthrust"] {
            for source in front_end::files(&repository("benches/sources").join(library), "hip")? {
                let stem = source.file_stem().unwrap_or_default().to_string_lossy();
                // Like the first, each gets one kernel that is no instance of a template.
                let kernel = format!(
                    "__global__ void scale_{stem}(float *x) {{ x[threadIdx.x] *= {GAIN}; }}"
                );
                let name = format!("{stem}.hip");
                fs::write(
                    project.path(&name),
                    format!("{}{kernel}\n", fs::read_to_string(&source)?),
                )?;
                project.files.push(name);
            }
        }
        fs::write(project.path("wave.h"), WAVE)?;
        fs::write(project.path("CMakeLists.txt"), PROJECT)?;
        project.configure()?;
        Ok(project)
    }

    fn configure(&self) -> Result<()> {
        let runtime = tools::conda("hip", "hip-runtime-amd=6.3.3", "lib")?;
        let (sdk, root) = (tools::hip_sdk()?, runtime.parent().context("it is in a folder")?);
        let launcher = match self.launcher {
            Launcher::Ccache => "ccache".to_owned(),
            Launcher::Wavesmith(_) => format!("{};cc", env!("CARGO_BIN_EXE_wavesmith")),
        };
        let (sdk, runtime, flags) = (sdk.display(), runtime.display(), &self.flags);
        let mut cmake = self.command("cmake", &self.launcher);
        cmake.args(["-S.", "-Bbuild", "-GNinja", "-DCMAKE_BUILD_TYPE=Release"]);
        cmake.args(["-DCMAKE_HIP_COMPILER=clang++-22", "-DCMAKE_HIP_STANDARD=17"]);
        cmake.args([
            format!("-DCMAKE_HIP_FLAGS=--rocm-path={sdk} -L{runtime} -Qunused-arguments {flags}"),
            format!("-DCMAKE_HIP_ARCHITECTURES={}", GPUS.join(";")),
            format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={}", root.display()),
            format!("-DCMAKE_HIP_COMPILER_LAUNCHER={launcher}"),
        ]);
        command::run(&mut cmake)?;
        // A CMake that cannot identify the compiler goes on without the build type's flags.
        let rules = fs::read_to_string(self.path("build/build.ninja"))?;
        ensure!(rules.contains(" -O3 "), "CMake did not set up an optimised build");
        Ok(())
    }

    pub fn files(&self) -> Vec<String> {
        self.files.clone()
    }

    pub fn object(file: &str) -> String {
        format!("build/CMakeFiles/kernels.dir/{file}.o")
    }

    pub fn edit(&mut self, file: &str) -> Result<&Self> {
        let text = fs::read_to_string(self.path(file))?;
        ensure!(text.contains(GAIN), "{file} has no line to edit");
        self.edits += 1;
        fs::write(self.path(file), text.replace(GAIN, &format!("{}.5f * {GAIN}", self.edits)))?;
        Ok(self)
    }

    pub fn add_line_on_top(&self) -> Result<&Self> {
        self.rewrite(|text| format!("// One more line.\n{text}")).map(|()| self)
    }

    /// Another checkout of the unedited project, with the same caches.
    pub fn moved(&self) -> Result<Self> {
        Self::with_caches(self.launcher.clone(), &self.flags, Rc::clone(&self.caches))
    }

    pub fn build(&self, jobs: u32) -> Result<f64> {
        self.ninja(jobs, "")
    }

    /// Builds everything again without precompiled headers, which must change no byte.
    pub fn check_without_headers(&self) -> Result<()> {
        let read = |file: &String| fs::read(self.path(&Self::object(file)));
        let before = self.files.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        self.rewrite(|text| text)?;
        self.ninja(2, "0")?;
        for (file, object) in self.files.iter().zip(before) {
            ensure!(read(file)? == object, "{file} differs without precompiled headers");
        }
        Ok(())
    }

    /// Times the link of relocatable device code.
    pub fn link(&self, launcher: &Launcher, output: &str) -> Result<f64> {
        let mut link = match launcher {
            Launcher::Ccache => self.command("ccache", launcher),
            Launcher::Wavesmith(_) => self.command(env!("CARGO_BIN_EXE_wavesmith-cc"), launcher),
        };
        link.args([
            "clang++-22",
            "-O3",
            "-fgpu-rdc",
            "--hip-link",
            "-no-hip-rt",
            "-shared",
            "-o",
            output,
        ]);
        link.args(GPUS.map(|gpu| format!("--offload-arch={gpu}")));
        timed(link.args(self.files.iter().map(|file| Self::object(file))))
    }

    /// One GPU's code object within a file of the host's.
    pub fn code(&self, file: &str, gpu: &str) -> Result<Vec<u8>> {
        let bytes = fs::read(self.path(file))?;
        let file = object::File::parse(&*bytes)?;
        let section = file.section_by_name(".hip_fatbin").context("there is no device code")?;
        fs::write(self.path("bundle"), section.data()?)?;
        let mut bundler = self.command("clang-offload-bundler-22", &self.launcher);
        bundler.args(["-unbundle", "-type=o", "-input=bundle", "-output=code"]);
        command::run(bundler.arg(format!("-targets=hipv4-amdgcn-amd-amdhsa--{gpu}")))?;
        Ok(fs::read(self.path("code"))?)
    }

    fn ninja(&self, jobs: u32, cache_size: &str) -> Result<f64> {
        let mut ninja = self.command("ninja", &self.launcher);
        timed(ninja.args(["-Cbuild", &format!("-j{jobs}")]).env("WAVESMITH_CC_CACHE", cache_size))
    }

    fn rewrite(&self, change: impl Fn(String) -> String) -> Result<()> {
        let paths = self.files.iter().map(|file| self.path(file));
        Ok(paths
            .into_iter()
            .try_for_each(|path| fs::write(&path, change(fs::read_to_string(&path)?)))?)
    }

    fn command(&self, program: &str, launcher: &Launcher) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("CCACHE_DIR", self.caches.path().join("ccache"));
        command.env("CCACHE_BASEDIR", self.folder.path());
        if let Launcher::Wavesmith(address) = launcher {
            command.env("WAVESMITH_SERVER", address).env("WAVESMITH_STRICT", "1");
            command.env("WAVESMITH_CACHE_DIR", self.caches.path().join("wavesmith"));
        }
        command
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn new_folder() -> Result<TempDir> {
    Ok(TempDir::with_prefix_in("wavesmith-bench-", env!("CARGO_TARGET_TMPDIR"))?)
}

fn timed(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let seconds = start.elapsed().as_secs_f64();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let is_done = !["left to the compiler", "no work to do"].iter().any(|it| printed.contains(it));
    ensure!(output.status.success() && is_done, "{command:?} did not do the work:\n{printed}");
    Ok(seconds)
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
