//! Finds what the server compiles with: its worker programs, LLVM and the device libraries.

use std::{
    env, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use object::Object;

/// The LLVMs whose C API and output are known to suit, newest first.
pub const SUPPORTED_LLVMS: &[u32] = &[23, 22];

/// In an order in which each needs only later ones.
const DEVICE_LIBRARIES: [&str; 4] = ["opencl.bc", "hip.bc", "ocml.bc", "ockl.bc"];

/// Some of the supported LLVMs, written `22,23` or `none`.
#[derive(Clone, Debug)]
pub struct Majors(pub Vec<u32>);

impl FromStr for Majors {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = text
            .split(',')
            .filter(|_| text != "none")
            .map(|major| major.trim().parse().ok().filter(|major| SUPPORTED_LLVMS.contains(major)));
        let majors = named.collect::<Option<_>>().map(Self);
        majors.ok_or_else(|| format!("expected none, or some of {SUPPORTED_LLVMS:?}"))
    }
}

/// A worker program, which is installed beside the server.
pub fn program(name: &str) -> Result<PathBuf> {
    let path =
        env::current_exe().context("cannot find the server's own file")?.with_file_name(name);
    ensure!(path.is_file(), "{} is missing; it must be beside wavesmithd", path.display());
    Ok(path)
}

/// Looks where distributions, `scripts/install-llvm`, conda and mamba put it.
pub fn find_llvm(major: u32) -> Option<PathBuf> {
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
    let folders = system.into_iter().map(PathBuf::from).chain(prefixes);
    folders.map(|folder| folder.join(format!("libLLVM.so.{major}.1"))).find(|path| path.is_file())
}

/// The active environment, then each installation with its named environments in order of name.
fn conda_environments() -> Vec<PathBuf> {
    let usual = ["micromamba", ".local/share/mamba", "miniforge3", "miniconda3", ".conda"];
    let in_home = dirs::home_dir().into_iter().flat_map(|home| usual.map(|root| home.join(root)));
    let roots = env::var_os("MAMBA_ROOT_PREFIX").map(PathBuf::from).into_iter().chain(in_home);
    let mut prefixes: Vec<_> = env::var_os("CONDA_PREFIX").map(PathBuf::from).into_iter().collect();
    for root in roots.chain(["/opt/conda".into()]) {
        let entries = fs::read_dir(root.join("envs")).into_iter().flatten().flatten();
        let mut named: Vec<_> = entries.map(|entry| entry.path()).collect();
        named.sort();
        prefixes.push(root);
        prefixes.extend(named);
    }
    prefixes
}

/// Tells one build of a library from another: its ELF build id, or a digest if it has none.
pub fn build_of(library: &Path) -> Result<String> {
    let open =
        || fs::File::open(library).with_context(|| format!("cannot open {}", library.display()));
    let reader = object::ReadCache::new(open()?);
    let elf = object::File::parse(&reader)
        .with_context(|| format!("{} is not a shared library", library.display()))?;
    let digest = match elf.build_id()? {
        Some(id) => id.to_vec(),
        None => blake3::Hasher::new().update_reader(open()?)?.finalize().as_bytes().to_vec(),
    };
    Ok(digest.iter().take(10).map(|byte| format!("{byte:02x}")).collect())
}

/// The names and contents of the device libraries in or below `folder`.
pub fn device_libraries(folder: &Path) -> Result<Vec<(String, Bytes)>> {
    let places = ["", "amdgcn/bitcode", "lib/amdgcn/bitcode"].map(|below| folder.join(below));
    let folder = (places.iter())
        .find(|place| DEVICE_LIBRARIES.iter().any(|name| place.join(name).is_file()))
        .with_context(|| format!("{} holds no ocml.bc or ockl.bc", folder.display()))?;
    let mut libraries = Vec::new();
    for name in DEVICE_LIBRARIES {
        let path = folder.join(name);
        match fs::read(&path) {
            Ok(bitcode) => libraries.push((name.to_owned(), bitcode.into())),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error).context(format!("cannot read {}", path.display())),
        }
    }
    Ok(libraries)
}
