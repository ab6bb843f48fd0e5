//! Divides one GPU's `clang -cc1` job into a front end and the options of a request.
//!
//! A flag is either carried over to the request, or is known as one whose whole effect is in the IR
//! that the front end writes. Any other may set something in LLVM that the server would not hear
//! of, so it leaves the job to clang.

use std::collections::BTreeMap;

use wavesmith_client::proto::{Compression, Lto, Options};

use super::{
    declined::{Cause, Declined, unsupported_flag},
    driver::Job,
    flags,
};

/// They say what the job writes, and where.
const FOR_OUTPUT: &[&str] =
    &["-o", "-emit-obj", "-emit-llvm-bc", "-emit-llvm-uselists", "-flto=full", "-flto-unit"];

pub struct Device {
    /// It writes unoptimised bitcode, with the device libraries linked, to standard output.
    pub front_end: Job,
    pub back_end: BackEnd,
}

/// What a compiler's or a linker's flags ask of the server.
pub struct BackEnd {
    pub gpu: String,
    /// The signs of `sramecc` and `xnack`.
    settings: BTreeMap<String, String>,
    pub options: Options,
}

impl Device {
    pub fn new(job: &Job) -> Result<Self, Declined> {
        let (Some("amdgcn-amd-amdhsa"), Some(gpu), Some(source)) =
            (job.value("-triple"), job.value("-target-cpu"), job.arguments.last())
        else {
            return Cause::OtherJob.decline("a device job is not for an AMD GPU");
        };
        let (mut back_end, mut level, mut unrolls) = (BackEnd::new(gpu), "0", None);
        for (flag, value) in flags::of(job) {
            match (flag, value) {
                ("-target-feature", Some(feature)) => back_end.add_feature(feature),
                ("-mllvm", Some(value)) => back_end.add_llvm_flag(value),
                (_, Some(_)) | ("-vectorize-loops" | "-vectorize-slp", _) => {}
                ("-funroll-loops" | "-fno-unroll-loops", _) => {
                    unrolls = Some(flag == "-funroll-loops")
                }
                _ if flag == source || FOR_OUTPUT.contains(&flag) || flags::is_plain(flag) => {}
                _ => {
                    if let Some(rest) = flag.strip_prefix("-O") {
                        level = rest;
                    } else if let Some(mode) = flag.strip_prefix("-ffp-contract=") {
                        // The other modes are flags on instructions.
                        back_end.options.fuse_fp = mode == "fast";
                    } else if let Some(version) = flag.strip_prefix("-mcode-object-version=")
                        && let Ok(version) = version.parse()
                    {
                        back_end.options.code_object_version = version;
                    } else if !back_end.add_compression(flag) {
                        return unsupported_flag(flag, " in device code");
                    }
                }
            }
        }
        if !job.has(INTERNALISE) {
            return Cause::OtherJob.decline("the device code is not a closed world");
        }
        let (options, level) = (&mut back_end.options, opt_level(level)?);
        options.opt_level = Some(level);
        for (flag, is_off) in [
            ("-vectorize-loops", &mut options.no_vectorize_loops),
            ("-vectorize-slp", &mut options.no_vectorize_slp),
        ] {
            if level == 1 && job.has(flag) {
                return unsupported_flag(flag, " at -O1");
            }
            *is_off = level > 1 && !job.has(flag);
        }
        options.unroll_loops = unrolls.filter(|&is_on| level > 0 && is_on != (level > 1));
        if job.has("-emit-llvm-bc") && level > 0 {
            options.set_lto(Lto::Full);
        }
        let front_end = flags::without(job, |flag| FOR_OUTPUT.contains(&flag));
        let front_end = front_end.with(&["-emit-llvm-bc", "-disable-llvm-passes", "-o", "-"]);
        Ok(Self { front_end, back_end })
    }
}

/// The server always does so.
const INTERNALISE: &str = "-amdgpu-internalize-symbols";

impl BackEnd {
    pub fn new(gpu: &str) -> Self {
        let options = Options { kernels_optional: true, ..Options::default() };
        Self { gpu: gpu.to_owned(), settings: BTreeMap::new(), options }
    }

    /// The target ID.
    pub fn target(&self) -> String {
        let settings = self.settings.iter().map(|(name, sign)| format!(":{name}{sign}"));
        self.gpu.clone() + &settings.collect::<String>()
    }

    pub fn add_feature(&mut self, feature: &str) {
        match feature.split_at_checked(1) {
            Some((sign, name @ ("sramecc" | "xnack"))) => {
                self.settings.insert(name.to_owned(), sign.to_owned());
            }
            Some(("+", "wavefrontsize32")) => self.options.wavefront_size = 32,
            Some(("+", "wavefrontsize64")) => self.options.wavefront_size = 64,
            _ => self.options.features.push(feature.to_owned()),
        }
    }

    pub fn add_llvm_flag(&mut self, flag: &str) {
        let flag = format!("-{}", flag.trim_start_matches('-'));
        // The module has a flag that says the same.
        let is_implied = flag == INTERNALISE || flag.starts_with("-amdhsa-code-object-version=");
        if !is_implied && !self.options.llvm_flags.contains(&flag) {
            self.options.llvm_flags.push(flag);
        }
    }

    /// Says whether the flag is about that.
    pub fn add_compression(&mut self, flag: &str) -> bool {
        self.options.set_compress_debug(match flag.strip_prefix("--compress-debug-sections=") {
            Some("none") => Compression::Unspecified,
            Some("zlib") => Compression::Zlib,
            Some("zstd") => Compression::Zstd,
            _ => return false,
        });
        true
    }
}

pub fn opt_level(level: &str) -> Result<u32, Declined> {
    Ok(match level {
        "0" => 0,
        "" | "1" | "g" => 1,
        // The front end marks each function `optsize` or `minsize`.
        "2" | "s" | "z" => 2,
        "3" | "fast" => 3,
        _ => return unsupported_flag(&format!("-O{level}"), ""),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(flags: &str) -> Result<Device, Declined> {
        let line = format!(
            "-cc1 -triple amdgcn-amd-amdhsa -emit-obj -mllvm -amdgpu-internalize-symbols \
             -target-cpu gfx90a {flags} -o a.o -x hip a.hip"
        );
        let arguments = line.split(' ').map(str::to_owned).collect();
        Device::new(&Job { program: "clang".to_owned(), arguments })
    }

    #[test]
    fn flags_become_options() {
        let device = device(
            "-Os -vectorize-loops -vectorize-slp -target-feature -xnack -target-feature +sramecc \
             -target-feature +cumode -target-feature +wavefrontsize64 -ffp-contract=fast \
             -mcode-object-version=5 -mllvm --amdhsa-code-object-version=5 -mllvm --some=1 -D -O0",
        )
        .unwrap();
        let expected = Options {
            opt_level: Some(2),
            kernels_optional: true,
            features: vec!["+cumode".to_owned()],
            wavefront_size: 64,
            code_object_version: 5,
            fuse_fp: true,
            llvm_flags: vec!["-some=1".to_owned()],
            ..Default::default()
        };
        assert_eq!(
            (&*device.back_end.target(), device.back_end.options),
            ("gfx90a:sramecc+:xnack-", expected)
        );
    }

    #[test]
    fn what_the_server_would_not_hear_of_is_declined() {
        for flags in [
            "-O5",
            "-O1 -vectorize-slp",
            "-flto=thin",
            "-Rpass=inline",
            "-fpass-plugin=p.so",
            "-fnew",
        ] {
            assert!(device(flags).is_err(), "{flags}");
        }
    }
}
