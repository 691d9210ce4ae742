//! Builds arrays in Arrow's memory layout.
//!
//! A builder is given only the values that are set, each with its row, in rising order. The rows
//! between are null. So a column that is mostly null costs almost nothing.

use crate::memory::Buffer;

/// One of an array's buffers. Its type gives it the alignment that Arrow asks for.
pub enum Values {
    Bytes(Buffer<u8>),
    Int32(Buffer<i32>),
    Int64(Buffer<i64>),
    Int128(Buffer<i128>),
}

/// The members of an `ArrowArray` in Arrow's C data interface.
pub struct Array {
    pub length: usize,
    pub null_count: usize,
    /// The first is the bitmap of the rows that are not null.
    pub buffers: Buffer<Values>,
    pub children: Buffer<Array>,
}

impl Array {
    /// A struct with no nulls, which is also the form of a record batch.
    pub fn of_struct(length: usize, children: impl IntoIterator<Item = Self>) -> Self {
        Self {
            children: children.into_iter().collect(),
            ..Bits::all(length).into_array(length, [])
        }
    }

    pub fn of_booleans(length: usize, mut values: Bits) -> Self {
        pad(&mut values.bytes, length.div_ceil(8), 0);
        Bits::all(length).into_array(length, [Values::Bytes(values.bytes)])
    }
}

#[inline(always)]
fn pad<T: Copy>(buffer: &mut Buffer<T>, length: usize, filler: T) {
    if buffer.len() < length {
        buffer.resize(length, filler);
    }
}

#[derive(Default)]
pub struct Bits {
    bytes: Buffer,
    count: usize,
}

impl Bits {
    fn all(length: usize) -> Self {
        let mut bytes = Buffer::new();
        pad(&mut bytes, length.div_ceil(8), u8::MAX);
        Self { bytes, count: length }
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize) {
        pad(&mut self.bytes, row / 8 + 1, 0);
        self.bytes[row / 8] |= 1 << (row % 8);
        self.count += 1;
    }

    fn into_array<const N: usize>(mut self, length: usize, buffers: [Values; N]) -> Array {
        pad(&mut self.bytes, length.div_ceil(8), 0);
        let buffers = [Values::Bytes(self.bytes)].into_iter().chain(buffers).collect();
        Array { length, null_count: length - self.count, buffers, children: Buffer::new() }
    }
}

#[derive(Default)]
pub struct Numbers<T> {
    validity: Bits,
    values: Buffer<T>,
}

impl<T: Copy + Default> Numbers<T> {
    #[inline(always)]
    pub fn set(&mut self, row: usize, value: T) {
        pad(&mut self.values, row, T::default());
        self.values.push(value);
        self.validity.set(row);
    }

    pub fn finish(mut self, length: usize, typed: fn(Buffer<T>) -> Values) -> Array {
        pad(&mut self.values, length, T::default());
        self.validity.into_array(length, [typed(self.values)])
    }
}

/// Where each row's items or bytes start.
#[derive(Default)]
pub struct Offsets {
    validity: Bits,
    starts: Buffer<i32>,
}

impl Offsets {
    #[inline(always)]
    pub fn set(&mut self, row: usize, start: usize) {
        self.pad(row + 1, start);
        self.validity.set(row);
    }

    #[inline(always)]
    fn pad(&mut self, length: usize, position: usize) {
        pad(&mut self.starts, length, i32::try_from(position).expect("a table's size is limited"));
    }

    /// A list array over `items`.
    pub fn finish(mut self, length: usize, items: Array) -> Array {
        self.pad(length + 1, items.length);
        let list = self.validity.into_array(length, [Values::Int32(self.starts)]);
        Array { children: [items].into_iter().collect(), ..list }
    }
}

/// Strings or binary values.
#[derive(Default)]
pub struct Strings {
    offsets: Offsets,
    pub bytes: Buffer,
}

impl Strings {
    /// Start a row's value, which is what is appended to the buffer until the next one starts.
    #[inline(always)]
    pub fn open(&mut self, row: usize) -> &mut Buffer {
        self.offsets.set(row, self.bytes.len());
        &mut self.bytes
    }

    pub fn finish(mut self, length: usize) -> Array {
        self.offsets.pad(length + 1, self.bytes.len());
        let Offsets { validity, starts } = self.offsets;
        validity.into_array(length, [Values::Int32(starts), Values::Bytes(self.bytes)])
    }
}
