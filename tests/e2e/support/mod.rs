//! What the end-to-end tests share. Everything blocks, so a test is a plain `#[test]`.
//!
//! ```ignore
//! let compiled = compile(&kernel("k", "store i32 1, ptr addrspace(1) %out"), "gfx942").accepted();
//!
//! let server = Server::with(["--workers", "1"]);
//! let call = server.begin(&request(hanging_module(), "gfx942"));
//! call.wait_for_step("emit");
//! ```

pub mod aws;
mod certificates;
mod command;
mod log;
mod modules;
mod process;
pub mod proxy;
mod replies;
mod said;
mod server;
pub mod services;
mod tools;
pub mod volume;

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use tokio::{runtime::Runtime, task::JoinHandle};
use wavesmith_client::{
    Bytes, Compiled, Module, Request,
    proto::{self, CompileRequest, module::Source},
};

pub use self::{
    certificates::*, command::*, log::*, modules::*, process::*, replies::*, said::*, server::*,
    tools::*,
};

/// Makes two tests of a function that takes the default engine's major version.
macro_rules! under_each_engine {
    ($test:ident) => {
        mod $test {
            #[test]
            fn llvm_22() {
                super::$test(22)
            }

            #[test]
            fn llvm_23_needs_conda() {
                super::$test(23)
            }
        }
    };
}
pub(crate) use under_each_engine;

/// Only a test that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(300);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Compiles a module to a code object at `-O3`, on [`Server::shared`].
pub fn compile(ir: impl AsRef<[u8]>, gpu: &str) -> Compiled {
    Server::shared().compile(&request(ir, gpu))
}

/// A request for a code object at `-O3`.
pub fn request(ir: impl AsRef<[u8]>, gpu: &str) -> Request {
    Request::new(module(ir), gpu)
}

pub fn module(ir: impl AsRef<[u8]>) -> Module {
    Module::new("test.ll", Bytes::copy_from_slice(ir.as_ref()))
}

/// The same as the bare message, for calls that go round the client library.
pub fn message(module: Source, gpu: &str) -> CompileRequest {
    CompileRequest { module: Some(source(module)), target: gpu.into(), ..Default::default() }
}

pub fn source(source: Source) -> proto::Module {
    proto::Module { source: Some(source), name: String::new() }
}

pub fn upload(ir: String) -> CompileRequest {
    message(Source::Data(ir.into()), "gfx942")
}

/// Runs one of the client's calls.
#[track_caller]
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let limited = async { tokio::time::timeout(PATIENCE, future).await };
    RUNTIME.block_on(limited).expect("the call never ended")
}

/// Runs one in the background.
pub fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    RUNTIME.spawn(future)
}

/// Polls until `what` is so.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}
