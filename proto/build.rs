use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=wavesmith");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_file("wavesmith/v1/compiler.proto")?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    // A second form of the server's side, whose `Compile` answers with bytes that it has kept.
    fs::create_dir_all(out.join("encoded"))?;
    tonic_prost_build::configure()
        .build_client(false)
        .codec_path("crate::frugal::Codec")
        .out_dir(out.join("encoded"))
        .extern_path(".wavesmith.v1", "crate::v1")
        .extern_path(".wavesmith.v1.CompileResponse", "crate::encoded::Encoded")
        .compile_fds(compiler.file_descriptor_set())?;
    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names();
    tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        .compile_fds_with_config(compiler.file_descriptor_set(), config)?;
    Ok(())
}
