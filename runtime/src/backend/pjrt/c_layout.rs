//! Macros that declare C structs and constants together with their names in the C header, so that
//! `header_tests` can check every one of them.

/// A struct of the PJRT C API or of XLA's FFI.
pub trait CStruct {
    /// Where its last field ends, which is what its `struct_size` must say. The padding after that
    /// does not count, since a later version may put a field there.
    const STRUCT_SIZE: usize;
}

#[cfg(test)]
pub struct StructLayout {
    pub c_name: &'static str,
    pub struct_size: usize,
    pub fields: &'static [FieldLayout],
}

#[cfg(test)]
#[derive(Clone, Copy)]
pub struct FieldLayout {
    pub c_name: &'static str,
    pub rust_type: &'static str,
    pub offset: usize,
    pub size: usize,
}

/// Declares `Name = ("c_name") { field: Type, other as c_field: Type }`, and lists the layouts in
/// `$list` for the tests. A field that spans several of C's is named after the first.
macro_rules! c_structs {
    ($list:ident; $($(#[$meta:meta])* $name:ident = ($c_name:expr) {
        $($field:ident $(as $c_field:ident)?: $type:ty),* $(,)?
    })*) => {
        $(
            $(#[$meta])*
            #[repr(C)]
            pub struct $name {
                $(pub $field: $type),*
            }

            impl $crate::backend::pjrt::c_layout::CStruct for $name {
                const STRUCT_SIZE: usize = {
                    let [.., last] = [$(std::mem::offset_of!(Self, $field) + size_of::<$type>()),*];
                    last
                };
            }
        )*

        #[cfg(test)]
        pub const $list: &[$crate::backend::pjrt::c_layout::StructLayout] = {
            use $crate::backend::pjrt::c_layout::{CStruct, FieldLayout, StructLayout};
            &[$(StructLayout {
                c_name: $c_name,
                struct_size: $name::STRUCT_SIZE,
                fields: &[$(FieldLayout {
                    c_name: [$(stringify!($c_field),)? stringify!($field)][0],
                    rust_type: stringify!($type),
                    offset: std::mem::offset_of!($name, $field),
                    size: size_of::<$type>(),
                }),*],
            }),*]
        };
    };
}
pub(super) use c_structs;

/// Declares members of C enums as `NAME as C_NAME = value`, and lists them in `$list` for the tests.
macro_rules! c_constants {
    ($list:ident; $($name:ident as $c_name:ident = $value:literal,)*) => {
        $(pub const $name: std::ffi::c_int = $value;)*

        #[cfg(test)]
        pub const $list: &[(&str, std::ffi::c_int)] = &[$((stringify!($c_name), $name)),*];
    };
}
pub(super) use c_constants;
