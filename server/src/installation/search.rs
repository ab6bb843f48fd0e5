//! Lists the machine's libLLVMs from the names of files alone. Nothing is run or loaded.

use std::{
    cmp::Reverse,
    collections::HashSet,
    env, fs,
    path::{Path, PathBuf},
};

/// A file that may be an LLVM of some major version.
pub struct Candidate {
    pub library: PathBuf,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Built with a profile, which makes it about a quarter faster than the others.
    Rust,
    /// The wheel, a distribution, `scripts/install-llvm`, conda or mamba.
    Package,
    /// Cut from LLVM's development branch.
    Rocm,
}

/// The most wanted first, and each file once, however many links lead to it.
pub fn candidates(major: u32) -> Vec<Candidate> {
    let places = [
        (Origin::Rust, in_rust_toolchains(major)),
        (Origin::Package, in_packages(major)),
        (Origin::Rocm, in_rocm(major)),
    ];
    let all = places.into_iter().flat_map(|(origin, libraries)| {
        libraries.into_iter().map(move |library| Candidate { library, origin })
    });
    let mut seen = HashSet::new();
    all.filter(|each| each.library.is_file())
        .filter(|each| each.library.canonicalize().is_ok_and(|file| seen.insert(file)))
        .collect()
}

/// The names are like `libLLVM.so.22.1-rust-1.95.0-stable`. Stable toolchains come first, since the
/// others change often, and each change empties the caches.
fn in_rust_toolchains(major: u32) -> Vec<PathBuf> {
    let home = variable("RUSTUP_HOME").or_else(|| Some(dirs::home_dir()?.join(".rustup")));
    let toolchains = home.into_iter().flat_map(|home| entries(&home.join("toolchains"), ""));
    let mut libraries: Vec<_> =
        toolchains.flat_map(|toolchain| libraries_in(&toolchain.join("lib"), major)).collect();
    libraries
        .sort_by_key(|library| Reverse((name(library).ends_with("-stable"), numbers(library))));
    libraries
}

fn in_packages(major: u32) -> Vec<PathBuf> {
    let system = [
        format!("/usr/lib/{}-linux-gnu", env::consts::ARCH),
        format!("/usr/lib/llvm-{major}/lib"),
        format!("/usr/lib64/llvm{major}/lib64"),
        "/usr/lib64".to_owned(),
        "/usr/lib".to_owned(),
        "/usr/local/lib".to_owned(),
    ];
    let own = dirs::data_dir().into_iter().chain(["/opt".into()]);
    let own = own.map(|root| root.join(format!("wavesmith/llvm{major}")));
    let prefixes = own.chain(conda_environments()).map(|prefix| prefix.join("lib"));
    // The wheel puts the programs in PREFIX/bin.
    let program = env::current_exe().ok();
    let prefix = program.as_deref().and_then(|program| program.ancestors().nth(2));
    let bundled = prefix.map(|prefix| prefix.join(format!("lib/wavesmith/llvm{major}")));
    let folders = bundled.into_iter().chain(system.map(PathBuf::from)).chain(prefixes);
    folders.map(|folder| folder.join(format!("libLLVM.so.{major}.1"))).collect()
}

/// The active environment, then each installation with its named environments in order of name.
fn conda_environments() -> Vec<PathBuf> {
    let usual = ["micromamba", ".local/share/mamba", "miniforge3", "miniconda3", ".conda"];
    let in_home = dirs::home_dir().into_iter().flat_map(|home| usual.map(|root| home.join(root)));
    let roots = variable("MAMBA_ROOT_PREFIX").into_iter().chain(in_home);
    let mut prefixes: Vec<_> = variable("CONDA_PREFIX").into_iter().collect();
    for root in roots.chain(["/opt/conda".into()]) {
        let named = entries(&root.join("envs"), "");
        prefixes.push(root);
        prefixes.extend(named);
    }
    prefixes
}

/// The names are like `libLLVM.so.23.0git`. The installation that `ROCM_PATH` names is the only
/// one. Otherwise `/opt/rocm` comes before those with a version, and the newest of them first.
fn in_rocm(major: u32) -> Vec<PathBuf> {
    let in_opt = || {
        let mut roots = entries(Path::new("/opt"), "rocm");
        roots.sort_by_key(|root| Reverse((name(root) == "rocm", numbers(root))));
        roots
    };
    let roots = variable("ROCM_PATH").map_or_else(in_opt, |root| vec![root]);
    let folders = roots.iter().flat_map(|root| [root.join("lib/llvm/lib"), root.join("llvm/lib")]);
    folders.flat_map(|folder| libraries_in(&folder, major)).collect()
}

fn libraries_in(folder: &Path, major: u32) -> Vec<PathBuf> {
    entries(folder, &format!("libLLVM.so.{major}."))
}

/// Those whose names start with `prefix`, in order of name.
fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = all.filter(|path| name(path).starts_with(prefix)).collect();
    paths.sort();
    paths
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Orders names by the versions in them, so that 1.100 follows 1.99.
fn numbers(path: &Path) -> Vec<u32> {
    let parts = name(path).split(|character: char| !character.is_ascii_digit());
    parts.filter_map(|digits| digits.parse().ok()).collect()
}
