//! `libwavesmith`: the blocking Rust client, for C. cbindgen makes `include/wavesmith.h` from these
//! files, so the comments on public items are written for C.
//!
//! # Safety
//! Every function has one contract: a pointer is null or valid for what its type and size say, a
//! string ends in NUL, and a handle is neither changed nor freed while another call uses it.
#![allow(unsafe_code, reason = "this is the boundary to C")]
#![allow(clippy::missing_safety_doc, reason = "the contract is stated once, above")]

mod access;
mod arguments;
mod calls;
mod client;
mod command;
mod facts;
mod module;
mod reply;
mod report;
mod request;
mod status;

pub use crate::{
    access::*, calls::*, client::*, facts::*, module::*, reply::*, report::*, request::*, status::*,
};

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn the_header_is_current() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
        let builder = cbindgen::Builder::new().with_config(config);
        let mut header = Vec::new();
        builder.with_src(folder.join("src/lib.rs")).generate().unwrap().write(&mut header);
        expect_test::expect_file![folder.join("include/wavesmith.h")]
            .assert_eq(&String::from_utf8(header).unwrap());
    }
}
