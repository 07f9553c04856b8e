//! Files of arrays, whose first axis counts the samples.

mod headers;
mod pairing;
mod source;
mod splits;
mod stored;
mod table;

use super::index::ShardIndex;
use super::input::Input;
use super::interface::{Format, Precedence, Precedence::Containers, Table};
use super::shards::Shards;
use crate::error::Result;
use crate::record::NPY_MAGIC;
pub(crate) use pairing::split_in;
use source::ArrayTable;
use std::sync::Arc;
use stored::Container;
use table::Arrays;

pub(super) struct ArrayFormat {
    name: &'static str,
    extensions: &'static [(&'static str, Precedence)],
    recognises: fn(&[u8]) -> bool,
    containers: fn(Input) -> Result<Vec<Container>>,
}

pub(super) static NPY: ArrayFormat = ArrayFormat {
    name: "npy",
    extensions: &[(".npy", Containers)],
    recognises: |head| head.starts_with(NPY_MAGIC),
    containers: headers::npy,
};

pub(super) static NPZ: ArrayFormat = ArrayFormat {
    name: "npz",
    extensions: &[(".npz", Containers)],
    recognises: |head| match *head {
        // The name of an archive's first member follows a header of 30 bytes.
        [b'P', b'K', 3, 4, ..] if head.len() > 30 => {
            let len = usize::from(u16::from_le_bytes([head[26], head[27]]));
            head[30..].get(..len).is_some_and(|name| name.ends_with(b".npy"))
        }
        _ => false,
    },
    containers: headers::npz,
};

pub(super) static SAFETENSORS: ArrayFormat = ArrayFormat {
    name: "safetensors",
    extensions: &[(".safetensors", Containers)],
    recognises: |head| matches!(head, [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..]),
    containers: headers::safetensors,
};

pub(super) static IDX: ArrayFormat = ArrayFormat {
    name: "idx",
    extensions: &[
        ("-ubyte", Containers),
        ("_ubyte", Containers),
        (".ubyte", Containers),
        ("idx2-int", Containers),
    ],
    // Four bytes that bare numbers may begin with are too little to go by.
    recognises: |_| false,
    containers: headers::idx,
};

pub(super) static CIFAR: ArrayFormat = ArrayFormat {
    name: "cifar",
    extensions: &[
        ("data_batch_1.bin", Containers),
        ("data_batch_2.bin", Containers),
        ("data_batch_3.bin", Containers),
        ("data_batch_4.bin", Containers),
        ("data_batch_5.bin", Containers),
        ("test_batch.bin", Containers),
    ],
    recognises: |_| false,
    containers: headers::cifar,
};

impl Format for ArrayFormat {
    fn name(&self) -> &'static str {
        self.name
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        self.extensions
    }

    fn recognises(&self, head: &[u8]) -> bool {
        (self.recognises)(head)
    }

    fn index(&self, input: Input) -> Result<ShardIndex> {
        Container::index((self.containers)(input)?, xxhash_rust::xxh3::xxh3_64(&input.head()?))
    }

    fn read(&self, files: Shards) -> Result<Arc<dyn Table>> {
        let place = format!("cannot open the arrays in {}", files.store.locate(""));
        let arrays = Arrays::open(files, self.name).map_err(|error| error.context(place))?;
        Ok(Arc::new(ArrayTable::new(arrays)))
    }
}
