//! `wavesmith._native`. Messages cross as JSON, and modules and code as bytes. `_native.pyi` has the
//! signatures as Python sees them.

mod call;
mod endpoint;
mod error;
mod request;
mod waiting;

use std::{collections::HashMap, fs::File, io, path::PathBuf};

use pyo3::{exceptions::PyValueError, prelude::*};
use wavesmith_dwarf::MovedFile;

/// A file's new path, and its lines from old to new.
type Move = (Vec<u8>, HashMap<u64, u64>);

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        call::Call, digest_file, endpoint::Endpoint, loads_alike, move_positions, request::Contents,
    };
}

#[pyfunction]
fn digest_file(py: Python<'_>, path: PathBuf) -> io::Result<String> {
    py.detach(|| Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string()))
}

#[pyfunction]
fn move_positions(code: &[u8], moves: HashMap<Vec<u8>, Move>) -> PyResult<Vec<u8>> {
    let moves = moves.into_iter().map(|(old, (path, lines))| (old, MovedFile { path, lines }));
    wavesmith_dwarf::move_positions(code, &moves.collect()).map_err(value_error)
}

#[pyfunction]
fn loads_alike(one: &[u8], other: &[u8]) -> PyResult<bool> {
    wavesmith_dwarf::loads_alike(one, other).map_err(value_error)
}

fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}
