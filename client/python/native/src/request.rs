//! Requests, from what Python passes.

use prost::Name;
use pyo3::{prelude::*, pybacked::PyBackedBytes};
use wavesmith_client::{Bytes, Module, Request, message_from_json, proto::Emit};

use crate::value_error;

/// A module's bytes, which stay Python's, and their digest.
#[pyclass(frozen)]
pub struct Contents(Module);

#[pymethods]
impl Contents {
    #[new]
    fn new(py: Python<'_>, data: PyBackedBytes) -> Self {
        py.detach(|| Self(Module::new("", Bytes::from_owner(data))))
    }

    #[getter]
    fn digest(&self) -> &[u8] {
        self.0.digest()
    }
}

/// The module and then its libraries, each with its name; the target; `Emit`; and `Options`.
#[derive(FromPyObject)]
pub struct Job(Vec<(Py<Contents>, String)>, String, i32, String);

impl Job {
    pub fn into_request(self) -> PyResult<Request> {
        let Self(modules, target, emit, options) = self;
        let mut modules = modules.into_iter().map(|(it, name)| it.get().0.clone().with_name(name));
        let module = modules.next().ok_or_else(|| value_error("a job needs a module"))?;
        let mut request = Request::new(module, target);
        request.libraries = modules.collect();
        request.emit = Emit::try_from(emit).map_err(value_error)?;
        request.options = message(&options)?;
        Ok(request)
    }
}

pub fn message<M: Name + Default>(json: &str) -> PyResult<M> {
    serde_json::from_str(json).and_then(message_from_json).map_err(value_error)
}
