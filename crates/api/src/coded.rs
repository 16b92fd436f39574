//! Enums that are stored as numbers.

/// Defines an enum, and `from_code` to undo `as`.
#[macro_export]
macro_rules! coded {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident $(= $code:literal)?,)* }) => {
        $(#[$meta])*
        pub enum $name { $($(#[$doc])* $variant $(= $code)?,)* }

        impl $name {
            #[inline(always)]
            pub const fn from_code(code: u64) -> Option<Self> {
                match code {
                    $(_ if code == Self::$variant as u64 => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
