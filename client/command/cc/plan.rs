//! Recognises the jobs of one HIP file without relocatable device code.
//!
//! ```text
//! old offload driver:  (clang -cc1, lld) for each GPU, clang-offload-bundler, the host's -cc1
//! new offload driver:  clang -cc1 for each GPU, llvm-offload-binary, clang-linker-wrapper, the host's
//! ```

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{Declined, device::Device, driver::Job, unsupported};

/// The linker's flags that change nothing about a code object that the server links.
const LINKER_FLAGS: &[&str] = &[
    "-flavor",
    "gnu",
    "-m",
    "elf64_amdgpu",
    "--no-undefined",
    "-shared",
    "--whole-archive",
    "--no-whole-archive",
    "-o",
];

/// With these, the host's object holds more of the fat binary than its bytes in one section, or
/// refers to its own name.
const HOST_REFUSALS: &[&str] =
    &["-fsanitize", "-flto", "-ffat-lto", "-fembed-bitcode", "-split-dwarf", "-fpass-plugin"];

pub struct Plan {
    pub source: String,
    /// In the driver's order, which is that of the bundle and of the diagnostics.
    pub devices: Vec<Device>,
    /// Without its inputs and its output.
    pub bundler: Job,
    /// It reads the fat binary from standard input, and writes the object to standard output.
    pub host: Job,
    pub output: PathBuf,
}

impl Plan {
    pub fn new(jobs: &[Job]) -> Result<Self, Declined> {
        if jobs.iter().any(|job| job.has("-fgpu-rdc")) {
            return unsupported("`-fgpu-rdc` is not supported");
        }
        let (devices, bundler, host) = match jobs {
            [devices @ .., bundler, host] if bundler.is("clang-offload-bundler") => {
                let (devices, bundler) = old_driver(devices, bundler)?;
                (devices, bundler, host)
            }
            [devices @ .., packager, wrapper, host] if wrapper.is("clang-linker-wrapper") => {
                let (devices, bundler) = new_driver(devices, packager, wrapper, host)?;
                (devices, bundler, host)
            }
            _ => return strange(),
        };

        let mut host = host.clone();
        let is_refused = |flag: &&String| HOST_REFUSALS.iter().any(|start| flag.starts_with(start));
        if let Some(flag) = host.arguments.iter().find(is_refused) {
            return unsupported(format!("`{flag}` is not supported"));
        }
        let (Some(_), Some(output), [.., x, language, source]) = (
            host.replace("-fcuda-include-gpubinary", "/dev/stdin"),
            host.replace("-o", "-"),
            host.arguments.as_slice(),
        ) else {
            return strange();
        };
        if devices.is_empty() || !host.has("-emit-obj") || x != "-x" || language != "hip" {
            return strange();
        }
        // The source is read several times, and the output is replaced.
        let is_stream = |path: &str| {
            path == "-"
                || path.starts_with("/dev/std")
                || fs::metadata(path).is_ok_and(|found| !found.is_file())
        };
        if [source, &output].iter().any(|path| is_stream(path))
            || host.value("-dependency-file").is_some_and(is_stream)
        {
            return unsupported("an input or output is not a regular file");
        }
        Ok(Self { source: source.clone(), devices, bundler, host, output: output.into() })
    }

    /// For the jobs that print diagnostics.
    pub fn add_flag(&mut self, flag: &str) {
        let front_ends = self.devices.iter_mut().map(|device| &mut device.front_end);
        for job in front_ends.chain([&mut self.host]) {
            job.arguments.insert(1, flag.to_owned());
        }
    }
}

fn old_driver(jobs: &[Job], bundler: &Job) -> Result<(Vec<Device>, Job), Declined> {
    let (mut devices, mut inputs) = (Vec::new(), vec!["/dev/null"]);
    for pair in jobs.chunks(2) {
        let [compiler, linker] = pair else { return strange() };
        let (Some(object), Some(linked)) = (compiler.value("-o"), linker.value("-o")) else {
            return strange();
        };
        if !compiler.has("-emit-obj") || !linker.has("elf64_amdgpu") || !linker.has(object) {
            return strange();
        }
        // The linker's one input is machine code, so its settings for LTO have no effect.
        let is_known = |flag: &str| {
            LINKER_FLAGS.contains(&flag)
                || [object, linked].contains(&flag)
                || flag.starts_with("-plugin-opt=")
                || flag.starts_with("--lto-")
        };
        if let Some(flag) = linker.arguments.iter().find(|flag| !is_known(flag)) {
            return unsupported(format!("the device linker's `{flag}` is not supported"));
        }
        devices.push(Device::new(compiler)?);
        inputs.push(linked);
    }
    if !bundler.arguments.iter().filter_map(|flag| flag.strip_prefix("-input=")).eq(inputs) {
        return strange();
    }
    let mut bundler = bundler.clone();
    bundler.arguments.retain(|flag| !flag.starts_with("-input=") && !flag.starts_with("-output="));
    Ok((devices, bundler))
}

/// The wrapper does not list its own jobs, so the bundler's is written here as it would write it.
fn new_driver(
    jobs: &[Job],
    packager: &Job,
    wrapper: &Job,
    host: &Job,
) -> Result<(Vec<Device>, Job), Declined> {
    let devices = jobs.iter().map(Device::new).collect::<Result<Vec<_>, _>>()?;
    let images = packager.arguments.iter().filter(|flag| flag.starts_with("--image="));
    if images.count() != devices.len() || !wrapper.has("--emit-fatbin-only") {
        return strange();
    }
    let files = [packager.value("-o"), wrapper.value("-o")];
    let is_known = |flag: &str| match flag.strip_prefix("--device-compiler=amdgcn-amd-amdhsa=") {
        // The front end's job has these too, or they do not change the code.
        Some(flag) => {
            ["-O", "-mcode-object-version=", "-flto-partitions=", "--rocm-path="]
                .iter()
                .any(|start| flag.starts_with(start))
                || flag == "-g"
        }
        None => {
            ["--should-extract=", "--host-triple=", "--linker-path="]
                .iter()
                .any(|start| flag.starts_with(start))
                || ["--emit-fatbin-only", "--compress", "-o"].contains(&flag)
                || files.contains(&Some(flag))
        }
    };
    if let Some(flag) = wrapper.arguments.iter().find(|flag| !is_known(flag)) {
        return unsupported(format!("the linker wrapper's `{flag}` is not supported"));
    }

    let mut targets = "-targets=host-x86_64-unknown-linux-gnu".to_owned();
    for device in &devices {
        targets += &format!(",hip-amdgcn-amd-amdhsa--{}", device.target);
    }
    let program = Path::new(&host.program).with_file_name("clang-offload-bundler");
    let mut arguments = vec!["-type=o".to_owned(), "-bundle-align=4096".to_owned(), targets];
    arguments.extend(wrapper.has("--compress").then(|| "-compress".to_owned()));
    Ok((devices, Job { program: program.to_string_lossy().into_owned(), arguments }))
}

fn strange<T>() -> Result<T, Declined> {
    unsupported("the driver's jobs are not those of one HIP file compiled to one object file")
}
