//! Divides one GPU's `clang -cc1` job into a front end and the options of a request.
//!
//! A flag is either carried over to the request, or is listed below as one whose whole effect is in
//! the IR that the front end writes. Any other may set something in LLVM that the server would not
//! hear of, so it leaves the job to clang.

use wavesmith_client::proto::Options;

use super::{Declined, driver::Job, unsupported};

/// Those that take the next word as their value.
const WITH_VALUE: &str = "
    -D -U -I -F -MT -x -aux-target-cpu -aux-target-feature -aux-triple -c-isystem -cxx-isystem
    -ferror-limit -ftabstop -idirafter -imacros -include -include-pch -internal-externc-isystem
    -internal-isystem -iprefix -iquote -isysroot -isystem -ivfsoverlay -iwithprefix
    -iwithprefixbefore -main-file-name -mlink-builtin-bitcode -pic-level -resource-dir
    -stack-protector -stack-protector-buffer-size -mrelocation-model";

/// A `*` at the end stands for any text. Those that begin with `-f` stand for their `-fno-` too.
const PLAIN: &str = "
    -cc1 -D* -U* -I* -W* -w -pedantic -pedantic-errors -std=* -pthread -nostdinc++ -nostdsysteminc
    -nobuiltininc -undef -sys-header-deps -MP -MV -module-file-deps
    -clear-ast-before-backend -disable-free -disable-llvm-verifier -discard-value-names
    -fansi-escape-codes -fcaret-diagnostics -fcolor-diagnostics -fdiagnostics-absolute-paths
    -fdiagnostics-show-option -fdiagnostics-show-template-tree -felide-type -fmessage-length=*
    -fmacro-backtrace-limit=* -fshow-column -fspell-checking -ftemplate-backtrace-limit=*

    --offload-new-driver -cuid=* -fcuda-allow-variadic-functions -fcuda-host-device-constexpr
    -fcuda-is-device -fgpu-approx-transcendentals -fgpu-default-stream=* -fgpu-defer-diag
    -fgpu-exclude-wrong-side-overloads --gpu-max-threads-per-block=* -fhip-kernel-arg-name
    -fhip-fp32-correctly-rounded-divide-sqrt -fhip-new-launch-api -foffload-uniform-block
    -fatomic-fine-grained-memory -fatomic-ignore-denormal-mode -fatomic-remote-memory
    --no-offloadlib -nogpulib -munsafe-fp-atomics -mno-amdgpu-ieee -mprintf-kind=*

    -faccess-control -faligned-allocation -fautolink -fbracket-depth=* -fbuiltin -fbuiltin-*
    -fchar8_t -fconstexpr-* -fconvergent-functions -fcoroutines -fcxx-exceptions -fdeclspec
    -fdelete-null-pointer-checks -fdeprecated-macro -fexceptions -fextend-variable-liveness=*
    -ffinite-loops -fgnu-keywords -fgnuc-version=* -fimplicit-modules -finline -finline-functions
    -fms-extensions -frtti -fshort-enums -fsigned-char -fsized-deallocation
    -fskip-odr-check-in-gmf -fstrict-enums -ftemplate-depth=* -fthreadsafe-statics
    -ftrivial-auto-var-init=* -fwrapv -fwrapv-pointer -fno-unroll-loops -mconstructor-aliases
    -relaxed-aliasing -fclang-abi-compat=* -funwind-tables=*

    -complex-range=* -fapprox-func -fdenormal-fp-math* -ffast-math -ffinite-math-only -fmath-errno
    -freciprocal-math -frounding-math -fsigned-zeros -funsafe-math-optimizations
    -menable-no-infs -menable-no-nans -mreassociate

    -faddrsig -fapply-global-visibility-to-externs -fcf-protection=* -fdata-sections
    -ffunction-sections -fhalf-no-semantic-interposition -fvisibility=*
    -fvisibility-inlines-hidden -mframe-pointer=*

    -debug-info-kind=* -debugger-tuning=gdb -dwarf-version=* -fcoverage-compilation-dir=*
    -fcoverage-prefix-map=* -fdebug-compilation-dir=* -fdebug-prefix-map=* -fdwarf2-cfi-asm
    -fmacro-prefix-map=* -gkey-instructions -gno-column-info";

pub struct Device {
    /// It writes unoptimised bitcode, with the device libraries linked, to standard output.
    pub front_end: Job,
    /// The target ID.
    pub target: String,
    pub options: Options,
}

impl Device {
    pub fn new(job: &Job) -> Result<Self, Declined> {
        let (Some("amdgcn-amd-amdhsa"), Some(gpu), Some((source, flags))) =
            (job.value("-triple"), job.value("-target-cpu"), job.arguments.split_last())
        else {
            return unsupported("a device job is not for an AMD GPU");
        };
        let mut options = Options::default();
        let (mut level, mut settings, mut internalises) = ("0", Vec::new(), false);
        let mut kept = Vec::new();

        let mut flags = flags.iter().map(String::as_str);
        while let Some(flag) = flags.next() {
            let takes_value = WITH_VALUE.split_whitespace().any(|known| known == flag)
                || [
                    "-o",
                    "-dependency-file",
                    "-triple",
                    "-target-cpu",
                    "-target-feature",
                    "-mllvm",
                ]
                .contains(&flag);
            let value = if takes_value { flags.next() } else { None };
            match (flag, value) {
                // The host's job runs last in clang, so its dependency file is the one that stays.
                ("-o" | "-dependency-file", _) => continue,
                ("-emit-obj" | "-emit-llvm-bc" | "-emit-llvm-uselists", _) => continue,
                ("-target-feature", Some(feature)) => match feature.split_at_checked(1) {
                    Some((sign, name @ ("sramecc" | "xnack"))) => settings.push((name, sign)),
                    Some(("+", "wavefrontsize32")) => options.wavefront_size = 32,
                    Some(("+", "wavefrontsize64")) => options.wavefront_size = 64,
                    _ => options.features.push(feature.to_owned()),
                },
                ("-mllvm", Some("-amdgpu-internalize-symbols")) => internalises = true,
                // The module's flag says the same.
                ("-mllvm", Some(value)) if value.starts_with("--amdhsa-code-object-version=") => {}
                ("-mllvm", Some(value)) => {
                    options.llvm_flags.push(format!("-{}", value.trim_start_matches('-')));
                }
                (_, Some(_)) => {}
                // Checked against the level below.
                ("-vectorize-loops" | "-vectorize-slp" | "-funroll-loops", _) => {}
                _ => {
                    if let Some(rest) = flag.strip_prefix("-O") {
                        level = rest;
                    } else if let Some(mode) = flag.strip_prefix("-ffp-contract=") {
                        // The other modes are flags on instructions.
                        options.fuse_fp = mode == "fast";
                    } else if let Some(version) = flag.strip_prefix("-mcode-object-version=")
                        && let Ok(version) = version.parse()
                    {
                        options.code_object_version = version;
                    } else if !is_plain(flag) {
                        return unsupported(format!("`{flag}` is not supported in device code"));
                    }
                }
            }
            kept.extend([flag].into_iter().chain(value));
        }
        if !internalises {
            return unsupported("the device code is not a closed world");
        }
        options.opt_level = Some(opt_level(level, job)?);

        kept.extend(["-emit-llvm-bc", "-disable-llvm-passes", "-o", "-", source]);
        let arguments = kept.into_iter().map(str::to_owned).collect();
        settings.sort();
        let settings: String = settings.iter().map(|(name, on)| format!(":{name}{on}")).collect();
        Ok(Self {
            front_end: Job { program: job.program.clone(), arguments },
            target: format!("{gpu}{settings}"),
            options,
        })
    }
}

/// The server vectorises and unrolls from level 2, as clang does unless it is told otherwise.
fn opt_level(level: &str, job: &Job) -> Result<u32, Declined> {
    let number = match level {
        "0" => 0,
        "" | "1" | "g" => 1,
        // The front end marks each function `optsize` or `minsize`.
        "2" | "s" | "z" => 2,
        "3" | "fast" => 3,
        _ => return unsupported(format!("`-O{level}` is not supported")),
    };
    let is_eager = number > 1;
    let is_usual = job.has("-vectorize-slp") == is_eager
        && (job.has("-vectorize-loops") == is_eager || level == "z")
        && (is_eager || !job.has("-funroll-loops"));
    if is_usual { Ok(number) } else { unsupported("vectorising or unrolling is not the level's") }
}

fn is_plain(flag: &str) -> bool {
    let positive = flag.strip_prefix("-fno-").map(|name| format!("-f{name}"));
    let is_listed = |flag: &str| {
        PLAIN.split_whitespace().any(|known| match known.strip_suffix('*') {
            Some(start) => flag.starts_with(start),
            None => flag == known,
        })
    };
    is_listed(flag) || positive.is_some_and(|flag| is_listed(&flag))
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
            features: vec!["+cumode".to_owned()],
            wavefront_size: 64,
            code_object_version: 5,
            fuse_fp: true,
            llvm_flags: vec!["-some=1".to_owned()],
            ..Default::default()
        };
        assert_eq!((&*device.target, device.options), ("gfx90a:sramecc+:xnack-", expected));
    }

    #[test]
    fn what_the_server_would_not_hear_of_is_declined() {
        for flags in ["-O3", "-funroll-loops", "-Rpass=inline", "-fpass-plugin=p.so", "-fnew"] {
            assert!(device(flags).is_err(), "{flags}");
        }
    }
}
