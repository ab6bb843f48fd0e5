//! lld in-process, and the metadata of code objects.
