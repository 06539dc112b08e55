//! Layouts and constants that other people's headers define. A test compares them with the headers.

/// Declares structures of integers, and lists their layouts for the comparison with the header.
macro_rules! mirror {
    ($(struct $name:ident = $c_name:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name { $(pub $field: $type),* }

            impl super::Plain for $name {}
        )*

        #[cfg(test)]
        pub const LAYOUTS: &[super::Layout] = &[$(super::Layout {
            name: stringify!($c_name),
            size: size_of::<$name>(),
            fields: &[$((stringify!($field), std::mem::offset_of!($name, $field), size_of::<$type>())),*],
        }),*];
    };
}

/// Declares constants, and lists them with the C expressions that they must equal.
macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr => $c_expression:expr;)*) => {
        $(pub const $name: $type = $value;)*

        #[cfg(test)]
        pub const CONSTANTS: &[(&str, u64)] = &[$((stringify!($c_expression), $name as u64)),*];
    };
}

pub mod drm;
pub mod hsa;
pub mod kfd;
#[cfg(test)]
mod tests;

/// A type for which any bytes are a value.
pub trait Plain: Copy {}

impl Plain for u32 {}

#[cfg(test)]
pub struct Layout {
    pub name: &'static str,
    pub size: usize,
    /// Name, offset and size.
    pub fields: &'static [(&'static str, usize, usize)],
}
