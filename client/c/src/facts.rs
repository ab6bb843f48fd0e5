//! Specialising: the kernels that a request wants, and facts about their launches.

use std::ffi::{c_char, c_void};

use wavesmith_client::proto::{Constant, Extent};

use crate::{
    Request, Status,
    arguments::{copy, text},
    request::edit,
};

/// Adds a kernel to those that the output is to have. With none, it has all. Here and below, a
/// kernel is named by its symbol or its demangled name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_add_kernel(
    request: Option<&mut Request>,
    kernel: *const c_char,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        request.options.kernels.push(unsafe { text("kernel", kernel) }?.to_owned());
        Ok(())
    })
}

/// States an argument's value, as the bytes that a launch passes. `argument` is its index from 0 in
/// decimal, or its name. Stating a fact again replaces it. A launch that breaks any fact has
/// undefined behaviour.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_argument_bytes(
    request: Option<&mut Request>,
    kernel: *const c_char,
    argument: *const c_char,
    data: *const c_void,
    size: usize,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        let (kernel, argument, data) =
            unsafe { (text("kernel", kernel)?, text("argument", argument)?, copy(data, size)?) };
        request.argument_mut(kernel, argument).value =
            Some(Constant { data, ..Constant::default() });
        Ok(())
    })
}

/// States an argument's value as text, such as "-3", "0xff", "true", "1.5e-3" or "{1, {2.5, 3}}".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_argument_text(
    request: Option<&mut Request>,
    kernel: *const c_char,
    argument: *const c_char,
    value: *const c_char,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        let (kernel, argument, text) = unsafe {
            (text("kernel", kernel)?, text("argument", argument)?, text("value", value)?.to_owned())
        };
        request.argument_mut(kernel, argument).value =
            Some(Constant { text, ..Constant::default() });
        Ok(())
    })
}

/// States that a power of two divides a pointer argument's address, unless `alignment` is 0. With
/// `no_alias`, the pointer is as if declared `restrict`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_pointer(
    request: Option<&mut Request>,
    kernel: *const c_char,
    argument: *const c_char,
    alignment: u32,
    no_alias: bool,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        let (kernel, argument) = unsafe { (text("kernel", kernel)?, text("argument", argument)?) };
        let fact = request.argument_mut(kernel, argument);
        (fact.alignment, fact.no_alias) = (alignment, no_alias);
        Ok(())
    })
}

/// States the work-items in a work-group. A `y` or `z` of 0 counts as 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_work_group_size(
    request: Option<&mut Request>,
    kernel: *const c_char,
    x: u32,
    y: u32,
    z: u32,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        let kernel = unsafe { text("kernel", kernel) }?;
        request.specialization_mut(kernel).work_group_size = Some(Extent { x, y, z });
        Ok(())
    })
}

/// States the work-groups in the grid. A `y` or `z` of 0 counts as 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_group_count(
    request: Option<&mut Request>,
    kernel: *const c_char,
    x: u32,
    y: u32,
    z: u32,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        let kernel = unsafe { text("kernel", kernel) }?;
        request.specialization_mut(kernel).group_count = Some(Extent { x, y, z });
        Ok(())
    })
}

/// States the bytes that a variable holds throughout a launch. `variable` is its symbol or its
/// demangled name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_variable_bytes(
    request: Option<&mut Request>,
    kernel: *const c_char,
    variable: *const c_char,
    data: *const c_void,
    size: usize,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        let (kernel, variable, data) =
            unsafe { (text("kernel", kernel)?, text("variable", variable)?, copy(data, size)?) };
        request.variable_mut(kernel, variable).value =
            Some(Constant { data, ..Constant::default() });
        Ok(())
    })
}

/// States a variable's value as text, in the form of an argument's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_request_set_variable_text(
    request: Option<&mut Request>,
    kernel: *const c_char,
    variable: *const c_char,
    value: *const c_char,
) -> Status {
    edit(request, |request| {
        // SAFETY: The crate's contract.
        let (kernel, variable, text) = unsafe {
            (text("kernel", kernel)?, text("variable", variable)?, text("value", value)?.to_owned())
        };
        request.variable_mut(kernel, variable).value =
            Some(Constant { text, ..Constant::default() });
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use wavesmith_client::{Module, set_field_json};

    use super::*;

    #[test]
    fn each_fact_has_one_place() {
        let mut request = Request(wavesmith_client::Request::new(Module::new("", ""), "gfx942"));
        let mut expected = request.0.options.clone();
        let [k, n, p, v, w] = [c"k", c"n", c"1", c"v", c"w"].map(|name| name.as_ptr());
        let bytes = b"abc".as_ptr().cast();
        // SAFETY: The strings are literals, and there are three bytes.
        let statuses = unsafe {
            [
                wavesmith_request_set_argument_text(Some(&mut request), k, n, c"7".as_ptr()),
                wavesmith_request_set_argument_bytes(Some(&mut request), k, n, bytes, 3),
                wavesmith_request_set_pointer(Some(&mut request), k, p, 16, true),
                wavesmith_request_set_work_group_size(Some(&mut request), k, 1, 2, 3),
                wavesmith_request_set_group_count(Some(&mut request), k, 4, 5, 6),
                wavesmith_request_set_variable_text(Some(&mut request), k, v, c"8".as_ptr()),
                wavesmith_request_set_variable_bytes(Some(&mut request), k, w, bytes, 3),
            ]
        };
        assert_eq!(statuses, [Status::Ok; 7]);
        let json = r#"[{
            "kernel": "k",
            "arguments": [
                {"argument": "n", "value": {"data": "YWJj"}},
                {"argument": "1", "alignment": 16, "no_alias": true}
            ],
            "work_group_size": {"x": 1, "y": 2, "z": 3},
            "group_count": {"x": 4, "y": 5, "z": 6},
            "variables": [
                {"variable": "v", "value": {"text": "8"}},
                {"variable": "w", "value": {"data": "YWJj"}}
            ]
        }]"#;
        set_field_json(&mut expected, "specializations", json).unwrap();
        assert_eq!(request.0.options, expected);
    }
}
