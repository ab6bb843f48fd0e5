use std::{env, path::Path, process::Command};

const ADVICE: &str = "Wavesmith needs the development files of LLVM 22 and lld 22. On Debian: \
    `apt-get install g++ llvm-22-dev liblld-22-dev`. Elsewhere, install them with zlib and zstd, \
    and set LLVM_CONFIG to LLVM 22's llvm-config.";

fn main() {
    println!("cargo::rerun-if-changed=src/lld.cpp");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    if let Err(problem) = build() {
        println!("cargo::error={problem}. {ADVICE}");
    }
}

fn build() -> Result<(), String> {
    let version = llvm_config(&["--version"])?;
    if !version.starts_with("22.") {
        return Err(format!("llvm-config belongs to LLVM {version}"));
    }
    let headers = llvm_config(&["--includedir"])?;
    let libraries = llvm_config(&["--libdir"])?;
    for file in [format!("{headers}/lld/Common/Driver.h"), format!("{libraries}/liblldELF.a")] {
        if !Path::new(&file).exists() {
            return Err(format!("{file} is missing"));
        }
        println!("cargo::rerun-if-changed={file}");
    }

    let mut shim = cc::Build::new();
    shim.cpp(true).file("src/lld.cpp").flag("-isystem").flag(&headers).flag("-fno-rtti");
    for flag in llvm_config(&["--cxxflags"])?.split_whitespace() {
        shim.flag(flag);
    }
    shim.try_compile("wavesmith_lld").map_err(|error| error.to_string())?;

    println!("cargo::rustc-link-search=native={libraries}");
    println!("cargo::rustc-link-lib=static:-bundle=lldELF");
    println!("cargo::rustc-link-lib=static:-bundle=lldCommon");
    let llvm = llvm_config(&["--link-shared", "--libs"])?;
    for library in llvm.split_whitespace().chain(["z", "zstd"]) {
        println!("cargo::rustc-link-lib=dylib={}", library.trim_start_matches("-l"));
    }
    Ok(())
}

fn llvm_config(arguments: &[&str]) -> Result<String, String> {
    let program = env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".to_owned());
    let output = Command::new(&program).args(arguments).output();
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("`{program} {}` failed", arguments.join(" ")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
