//! The types in which files store token ids.

use crate::record::Tokens;

/// The type of the ids in a file of tokens. They are little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenType {
    /// Unsigned 16-bit ids, as nanoGPT writes them.
    U16,
    /// Unsigned 32-bit ids.
    U32,
    /// Signed 32-bit ids, as Megatron writes those of large vocabularies.
    I32,
}

/// Any integer type that a header may state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Integer {
    /// 1, 2, 4 or 8.
    pub bytes: u64,
    pub is_signed: bool,
    pub is_big_endian: bool,
}

impl From<TokenType> for Integer {
    fn from(dtype: TokenType) -> Self {
        match dtype {
            TokenType::U16 => Self::little(2, false),
            TokenType::U32 => Self::little(4, false),
            TokenType::I32 => Self::little(4, true),
        }
    }
}

impl Integer {
    pub fn little(bytes: u64, is_signed: bool) -> Self {
        Self { bytes, is_signed, is_big_endian: false }
    }

    pub fn name(self) -> String {
        format!("{}{}", if self.is_signed { 'i' } else { 'u' }, 8 * self.bytes)
    }

    /// Copies whole values, which need not be aligned.
    pub fn decode(self, bytes: &[u8]) -> Tokens {
        macro_rules! values {
            ($type:ty) => {{
                let values = bytes.as_chunks().0.iter().copied();
                match self.is_big_endian {
                    true => Vec::from_iter(values.map(<$type>::from_be_bytes)).into(),
                    false => Vec::from_iter(values.map(<$type>::from_le_bytes)).into(),
                }
            }};
        }
        match (self.bytes, self.is_signed) {
            (1, false) => values!(u8),
            (1, true) => values!(i8),
            (2, false) => values!(u16),
            (2, true) => values!(i16),
            (4, false) => values!(u32),
            (4, true) => values!(i32),
            (_, false) => values!(u64),
            (_, true) => values!(i64),
        }
    }
}
