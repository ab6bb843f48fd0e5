//! Names the shared library.

fn main() {
    // The number changes only if a program that was linked earlier would break.
    // scripts/install-c-library and the CMake package have the same name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libwavesmith.so.0");
    // A look-up of a host's name may outlast its call, so `dlclose` must leave the code in place.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
