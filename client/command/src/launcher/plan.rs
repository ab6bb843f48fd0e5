//! Recognises the jobs of one HIP file without relocatable device code.
//!
//! ```text
//! old offload driver:  (clang -cc1, lld) for each GPU, clang-offload-bundler, the host's -cc1
//! new offload driver:  clang -cc1 for each GPU, llvm-offload-binary, clang-linker-wrapper, the host's
//! device code alone:   (clang -cc1, lld) for each GPU, and clang-offload-bundler unless there is one
//! ```

use std::{fs, path::PathBuf};

use super::{
    declined::{Cause, Declined, unsupported_flag},
    device::Device,
    driver::Job,
    flags,
    linker::{Link, is_for_gpu},
};

const BUNDLER: &str = "clang-offload-bundler";

/// With these, the host's object holds more of the fat binary than its bytes in one section, or
/// refers to its own name.
const HOST_REFUSALS: &[&str] =
    &["-fsanitize", "-flto", "-ffat-lto", "-fembed-bitcode", "-split-dwarf", "-fpass-plugin"];

/// Of what the linker wrapper passes on, those that the front end's job has too, or that do not
/// change the code.
const PASSED_ON: &[&str] = &[
    "-O",
    "-g",
    "-mcode-object-version=",
    "-flto=full",
    "-flto-partitions=",
    "--rocm-path=",
    "--rocm-device-lib-path=",
];

pub struct Plan {
    pub source: String,
    /// In the driver's order, which is that of the bundle and of the diagnostics.
    pub devices: Vec<Device>,
    /// Without its inputs and its output. If there is none, one code object is the output.
    pub bundler: Option<Job>,
    /// It reads the fat binary from standard input, and writes the object to standard output.
    pub host: Option<Job>,
    pub output: PathBuf,
}

impl Plan {
    pub fn new(jobs: &[Job]) -> Result<Self, Declined> {
        if jobs.iter().any(|job| job.has("-fgpu-rdc")) {
            return Cause::Relocatable.decline("with `-fgpu-rdc`, the server's part is the link");
        }
        let (devices, bundler, last) = match jobs {
            [devices @ .., bundler, host] if bundler.is(BUNDLER) => {
                (old_driver(devices, Some(bundler))?, Some(bundler.clone()), host)
            }
            [devices @ .., packager, wrapper, host] if wrapper.is("clang-linker-wrapper") => {
                let (devices, bundler) = new_driver(devices, packager, wrapper)?;
                (devices, Some(bundler), host)
            }
            [devices @ .., bundler] if bundler.is(BUNDLER) => {
                (old_driver(devices, Some(bundler))?, Some(bundler.clone()), bundler)
            }
            [_, linker] => (old_driver(jobs, None)?, None, linker),
            _ => return strange(),
        };
        let bundled = || last.arguments.iter().find_map(|flag| flag.strip_prefix("-output="));
        let ([first, ..], Some(output)) = (jobs, last.value("-o").or_else(bundled)) else {
            return strange();
        };
        let [.., x, language, source] = first.arguments.as_slice() else { return strange() };
        let has_source = |device: &Device| device.front_end.has(source);
        if x != "-x" || language != "hip" || devices.is_empty() || !devices.iter().all(has_source) {
            return strange();
        }
        // The source is read several times, and the output is replaced.
        let is_stream = |path: &str| {
            path == "-"
                || path.starts_with("/dev/std")
                || fs::metadata(path).is_ok_and(|found| !found.is_file())
        };
        let dependencies = jobs.iter().filter_map(|job| job.value("-dependency-file"));
        if [source, output].into_iter().chain(dependencies).any(is_stream) {
            return Cause::Files.decline("an input or output is not a regular file");
        }

        let is_file = |flag: &str| flag.starts_with("-input=") || flag.starts_with("-output=");
        let mut plan = Self {
            source: source.clone(),
            devices,
            bundler: bundler.map(|bundler| flags::without(&bundler, is_file)),
            host: last.has("-cc1").then(|| host(last)).transpose()?,
            output: output.into(),
        };
        // Clang runs its jobs in turn, so the last one's dependency file is the one that stays.
        let earlier = plan.devices.len() - usize::from(plan.host.is_none());
        for Device { front_end, .. } in &mut plan.devices[..earlier] {
            *front_end = flags::without(front_end, flags::is_for_dependencies);
        }
        Ok(plan)
    }

    /// For the jobs that print diagnostics.
    pub fn add_flag(&mut self, flag: &str) {
        let front_ends = self.devices.iter_mut().map(|device| &mut device.front_end);
        for job in front_ends.chain(&mut self.host) {
            job.arguments.insert(1, flag.to_owned());
        }
    }
}

fn host(job: &Job) -> Result<Job, Declined> {
    let is_refused = |flag: &&String| HOST_REFUSALS.iter().any(|start| flag.starts_with(start));
    if let Some(flag) = job.arguments.iter().find(is_refused) {
        return unsupported_flag(flag, "");
    }
    let mut host = job.clone();
    let replaced =
        host.replace("-fcuda-include-gpubinary", "/dev/stdin").and(host.replace("-o", "-"));
    if replaced.is_some() && host.has("-emit-obj") { Ok(host) } else { strange() }
}

fn old_driver(jobs: &[Job], bundler: Option<&Job>) -> Result<Vec<Device>, Declined> {
    let (mut devices, mut inputs) = (Vec::new(), vec!["/dev/null"]);
    for pair in jobs.chunks(2) {
        let [compiler, linker] = pair else { return strange() };
        let Some(object) = compiler.value("-o").filter(|_| is_for_gpu(&linker.arguments)) else {
            return strange();
        };
        let (mut device, link) = (Device::new(compiler)?, Link::new(&linker.arguments)?);
        if link.inputs != [object] {
            return strange();
        }
        let (own, linkers) = (&mut device.back_end, link.back_end.options);
        own.options.compress_debug = linkers.compress_debug;
        // The linker's settings for LTO have no effect on machine code.
        for flag in linkers.llvm_flags.iter().filter(|_| !compiler.has("-emit-obj")) {
            own.add_llvm_flag(flag);
        }
        devices.push(device);
        inputs.push(link.output);
    }
    let has_inputs =
        |job: &Job| job.arguments.iter().filter_map(|it| it.strip_prefix("-input=")).eq(inputs);
    if bundler.is_none_or(has_inputs) { Ok(devices) } else { strange() }
}

/// The wrapper does not list its own jobs, so the bundler's is written here as it would write it.
fn new_driver(jobs: &[Job], packager: &Job, wrapper: &Job) -> Result<(Vec<Device>, Job), Declined> {
    let devices = jobs.iter().map(Device::new).collect::<Result<Vec<_>, _>>()?;
    let images = packager.arguments.iter().filter(|flag| flag.starts_with("--image="));
    let program = wrapper.arguments.iter().find_map(|flag| flag.strip_prefix("--linker-path="));
    let is_usual = images.count() == devices.len() && wrapper.has("--emit-fatbin-only");
    let Some(program) = program.filter(|_| is_usual) else { return strange() };

    for (flag, value) in flags::of(wrapper) {
        let passed_to = |tool: &str| {
            flag.strip_prefix(tool).map(|it| it.strip_prefix("amdgcn-amd-amdhsa=").unwrap_or(it))
        };
        // What the front end's job has too is already accounted for.
        let is_repeated = |word: &str| word == "-mllvm" || jobs.iter().all(|job| job.has(word));
        match (passed_to("--device-compiler="), flag, value) {
            (Some(flag), ..) if PASSED_ON.iter().any(|start| flag.starts_with(start)) => {}
            (Some(flag), ..) if is_repeated(flag) => {}
            (Some(flag), ..) => return unsupported_flag(flag, " in the device's link"),
            (_, "-mllvm", Some(value)) if is_repeated(value) => {}
            _ if passed_to("--device-linker=").is_some_and(is_repeated) => {}
            (_, "--emit-fatbin-only" | "--compress" | "-o", _) => {}
            _ if Some(flag) == packager.value("-o") => {}
            _ if ["--should-extract=", "--host-triple=", "--linker-path="]
                .iter()
                .any(|it| flag.starts_with(it)) => {}
            _ => return unsupported_flag(flag, " in the linker wrapper"),
        }
    }

    let mut targets = "-targets=host-x86_64-unknown-linux-gnu".to_owned();
    for device in &devices {
        targets += &format!(",hip-amdgcn-amd-amdhsa--{}", device.back_end.target());
    }
    let mut arguments = vec!["-type=o".to_owned(), "-bundle-align=4096".to_owned(), targets];
    arguments.extend(wrapper.has("--compress").then(|| "-compress".to_owned()));
    Ok((devices, Job { program: program.to_owned(), arguments }))
}

fn strange<T>() -> Result<T, Declined> {
    Cause::OtherJob
        .decline("the driver's jobs are not those of one HIP file compiled to one object file")
}
