//! A table whose rows are decoded on first use, since a function touches few of them.

use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(super) struct LazyTable<T> {
    starts: Vec<u32>,
    bytes: Vec<u8>,
    row: PhantomData<T>,
}

impl<T: DeserializeOwned> LazyTable<T> {
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn decode(&self, row: usize) -> Box<T> {
        let bytes = &self.bytes[self.starts[row] as usize..];
        postcard::from_bytes(bytes).expect("regscope encoded the row itself")
    }

    pub fn iter(&self) -> impl Iterator<Item = Box<T>> {
        (0..self.len()).map(|row| self.decode(row))
    }
}

impl<T> Serialize for LazyTable<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.starts, &self.bytes).serialize(serializer)
    }
}

/// JSON has the rows themselves, and the binary form their encoding.
impl<'de, T: Serialize + Deserialize<'de>> Deserialize<'de> for LazyTable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (mut starts, mut bytes) = (Vec::new(), Vec::new());
        if deserializer.is_human_readable() {
            for row in Vec::<T>::deserialize(deserializer)? {
                starts.push(bytes.len() as u32);
                bytes = postcard::to_extend(&row, bytes).map_err(D::Error::custom)?;
            }
        } else {
            let encoded: &[u8];
            (starts, encoded) = Deserialize::deserialize(deserializer)?;
            bytes = encoded.to_vec();
        }
        Ok(Self { starts, bytes, row: PhantomData })
    }
}
