//! Checks the hand-written bindings against XLA's C headers. Each size, offset, table slot and
//! constant becomes a static assertion, which the C compiler judges.
//!
//! The tests need headers that `cargo test` does not fetch, so they are ignored by default.
//! `docs/testing.md` gives the command, and `.ci/run` runs it.

use super::c_layout::StructLayout;
use super::ffi;
use super::kernels::abi;
use opwright_ir::DType;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The function tables, of which the bindings declare only the start.
const PREFIXES: [&str; 2] = ["PJRT_Api", "XLA_FFI_Api"];
/// The header defines no `_STRUCT_SIZE` for this.
const UNVERSIONED: &str = "XLA_FFI_Array";

/// C conditions that hold if the header has this layout.
fn layout_claims(layout: &StructLayout) -> Vec<String> {
    let StructLayout { c_name: name, struct_size, fields } = *layout;
    let mut claims = vec![match name {
        _ if PREFIXES.contains(&name) => format!("{name}_STRUCT_SIZE >= {struct_size}"),
        UNVERSIONED => format!("sizeof({name}) == {struct_size}"),
        _ => format!("{name}_STRUCT_SIZE == {struct_size}"),
    }];
    for field in fields {
        // These span several words in C. The next offset, or the struct's size, pins the others.
        let is_group =
            ["StructHeader", "RawSlice", "["].iter().any(|t| field.rust_type.starts_with(t));
        let size = if is_group { size_of::<usize>() } else { field.size };
        let (member, offset) = (field.c_name, field.offset);
        claims.push(format!("offsetof(struct {name}, {member}) == {offset}"));
        claims.push(format!("sizeof(((struct {name}*)0)->{member}) == {size}"));
    }
    claims
}

fn claims(structs: &[StructLayout], constants: &[(&str, i32)]) -> Vec<String> {
    let constants = constants.iter().map(|(name, value)| format!("{name} == {value}"));
    structs.iter().flat_map(layout_claims).chain(constants).collect()
}

fn slot_claim(&(slot, function): &(usize, &str)) -> String {
    let offset = size_of::<ffi::Table>() + slot * size_of::<ffi::FunctionPointer>();
    format!("offsetof(PJRT_Api, PJRT_{function}) == {offset}")
}

fn element_type_claim(&(dtype, code): &(DType, i32)) -> String {
    let name = if dtype.is_bool() { "PRED".into() } else { format!("{dtype:?}").replace('I', "S") };
    format!("PJRT_Buffer_Type_{name} == {code}")
}

/// Compiles the claims against `headers`, which are in `folder`. The error is the compiler's.
fn check(folder: &Path, headers: &[&str], claims: &[String]) -> Result<(), String> {
    let includes = headers.iter().map(|header| format!("#include \"{header}\"\n"));
    let assertions = claims.iter().map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n"));
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    std::fs::write(&source, includes.chain(assertions).collect::<String>()).unwrap();
    let mut compiler = Command::new("cc");
    let output = compiler.args(["-fsyntax-only", "-I"]).args([folder, source.path()]).output();
    let output = output.expect("the C compiler `cc` should start");
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

fn path_in(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

/// The plugin's wheel has `include/pjrt_c_api.h` beside the library.
fn check_with_plugin(claims: &[String]) -> Result<(), String> {
    check(&path_in("OPWRIGHT_PJRT_PLUGIN").with_file_name("include"), &["pjrt_c_api.h"], claims)
}

#[test]
#[ignore = "needs OPWRIGHT_PJRT_PLUGIN to name the library in the installed wheel"]
fn the_pjrt_bindings_match_the_plugins_header() {
    let mut all = claims(ffi::STRUCTS, ffi::CONSTANTS);
    all.extend(claims(ffi::ARGUMENT_STRUCTS, &[]));
    all.extend(claims(abi::PJRT_STRUCTS, abi::PJRT_CONSTANTS));
    all.extend(ffi::REQUIRED.iter().map(slot_claim));
    all.extend(ffi::ELEMENT_TYPES.iter().map(element_type_claim));
    let (major, minor) = abi::KNOWN_PJRT_API.split_once('.').unwrap();
    all.push(format!("PJRT_API_MAJOR == {major} && PJRT_API_MINOR == {minor}"));
    check_with_plugin(&all).unwrap_or_else(|complaints| panic!("{complaints}"));
}

/// The wheel has no header for the FFI. TensorFlow's has one of the same version.
#[test]
#[ignore = "needs XLA_EXTENSION_DIR, from tools/xla_extension.py"]
fn the_ffi_bindings_match_xlas_headers() {
    let mut all = claims(abi::STRUCTS, abi::CONSTANTS);
    let [major, minor] = abi::VERSION;
    all.push(format!("XLA_FFI_API_MAJOR == {major} && XLA_FFI_API_MINOR == {minor}"));
    all.push(format!("sizeof(XLA_FFI_ByteSpan) == {}", size_of::<ffi::RawSlice<u8>>()));
    // One Rust struct serves for both of each pair.
    all.push("sizeof(XLA_FFI_Rets) == sizeof(XLA_FFI_Args)".into());
    all.push("offsetof(XLA_FFI_Rets, size) == offsetof(XLA_FFI_Args, size)".into());
    all.push("offsetof(XLA_FFI_Rets, rets) == offsetof(XLA_FFI_Args, args)".into());
    all.push(
        "offsetof(XLA_FFI_Extension_Base, type) == offsetof(PJRT_Extension_Base, type)".into(),
    );
    let headers = ["xla/ffi/api/c_api.h", "xla/pjrt/c/pjrt_c_api_ffi_extension.h"];
    check(&path_in("XLA_EXTENSION_DIR").join("include"), &headers, &all)
        .unwrap_or_else(|complaints| panic!("{complaints}"));
}

#[test]
#[ignore = "needs OPWRIGHT_PJRT_PLUGIN to name the library in the installed wheel"]
fn a_wrong_slot_and_swapped_fields_are_found() {
    super::c_layout::c_structs! { SWAPPED;
        #[allow(dead_code)]
        Swapped = ("PJRT_Buffer_ReadyEvent_Args") {
            header as struct_size: [usize; 2], event: usize, buffer: usize,
        }
    }
    for (wrong, count) in
        [(vec![slot_claim(&(21, "Client_Compile"))], 1), (claims(SWAPPED, &[]), 2)]
    {
        let complaints = check_with_plugin(&wrong).unwrap_err();
        assert_eq!(complaints.matches("assertion failed").count(), count, "{complaints}");
    }
}
