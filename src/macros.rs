//! Macros for the builders that settings are given through.

/// Defines builder methods that each set the field of their name.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.$name = $name;
            self
        }
    )*};
}

/// Makes `new` the default too.
macro_rules! defaults {
    ($($type:ty),*) => {$(
        impl Default for $type {
            fn default() -> Self {
                Self::new()
            }
        }
    )*};
}

pub(crate) use {defaults, setters};
