//! Reads a pickled dictionary of strings and integers. It knows what three of NumPy's and Python's
//! callables would return, and calls nothing.
//!
//! The pickle crates cannot evaluate the `REDUCE` opcode, which every NumPy integer is stored with,
//! and so every id in Geneformer's dictionaries.

use crate::error::{Error, Result};
use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

/// The limit on opcodes, each of which may make, push or memoise a value. An entry whose id is a
/// NumPy scalar takes about 14.
const MAX_VALUES: usize = 1 << 23;
/// The limit on text that is converted or returned. Without it, memo references could repeat one
/// long string until memory runs out.
const MAX_TEXT_BYTES: usize = 256 << 20;
const MAX_DEPTH: u8 = 16;

/// The opcodes that are understood, by their names in Python's `pickletools`.
mod opcode {
    pub const BINBYTES: u8 = b'B';
    pub const BINBYTES8: u8 = 0x8e;
    pub const BINFLOAT: u8 = b'G';
    pub const BINGET: u8 = b'h';
    pub const BININT: u8 = b'J';
    pub const BININT1: u8 = b'K';
    pub const BININT2: u8 = b'M';
    pub const BINPUT: u8 = b'q';
    pub const BINSTRING: u8 = b'T';
    pub const BINUNICODE: u8 = b'X';
    pub const BINUNICODE8: u8 = 0x8d;
    pub const BUILD: u8 = b'b';
    pub const EMPTY_DICT: u8 = b'}';
    pub const EMPTY_TUPLE: u8 = b')';
    pub const FRAME: u8 = 0x95;
    pub const GLOBAL: u8 = b'c';
    pub const INST: u8 = b'i';
    pub const LONG1: u8 = 0x8a;
    pub const LONG_BINGET: u8 = b'j';
    pub const LONG_BINPUT: u8 = b'r';
    pub const MARK: u8 = b'(';
    pub const MEMOIZE: u8 = 0x94;
    pub const NEWFALSE: u8 = 0x89;
    pub const NEWTRUE: u8 = 0x88;
    pub const NONE: u8 = b'N';
    pub const PROTO: u8 = 0x80;
    pub const REDUCE: u8 = b'R';
    pub const SETITEM: u8 = b's';
    pub const SETITEMS: u8 = b'u';
    pub const SHORT_BINBYTES: u8 = b'C';
    pub const SHORT_BINSTRING: u8 = b'U';
    pub const SHORT_BINUNICODE: u8 = 0x8c;
    pub const STACK_GLOBAL: u8 = 0x93;
    pub const STOP: u8 = b'.';
    pub const TUPLE: u8 = b't';
    pub const TUPLE1: u8 = 0x85;
    pub const TUPLE2: u8 = 0x86;
    pub const TUPLE3: u8 = 0x87;
}

/// An index into `Unpickler::values`.
type ValueId = u32;

#[derive(Clone, Copy)]
enum Callable {
    Scalar,
    Dtype,
    /// How protocol 2 writes bytes.
    Encode,
}

enum PyValue<'a> {
    Integer(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// Its range of `Unpickler::items`, and its nesting depth.
    Tuple(Range<u32>, u8),
    /// Alternating keys and values.
    Dictionary(Vec<ValueId>),
    Callable(Callable),
    Dtype {
        kind: u8,
        size: usize,
        is_big_endian: bool,
    },
    Other(&'static str),
}

#[derive(Default)]
struct Unpickler<'a> {
    rest: &'a [u8],
    values: Vec<PyValue<'a>>,
    items: Vec<ValueId>,
    stack: Vec<ValueId>,
    marks: Vec<usize>,
    memo: HashMap<u32, ValueId>,
    spent_values: usize,
    spent_text: usize,
}

fn damaged(what: &str) -> Error {
    Error::corrupt(format!("it is damaged: {what}"))
}

fn text(bytes: &[u8]) -> Result<PyValue<'_>> {
    str::from_utf8(bytes)
        .map(|text| PyValue::Text(text.into()))
        .map_err(|_| damaged("a string is not UTF-8"))
}

/// Decodes a little-endian integer.
fn integer(bytes: &[u8], is_signed: bool) -> Result<PyValue<'static>> {
    let sign = if is_signed && bytes.last().is_some_and(|&top| top >= 0x80) { -1 } else { 0 };
    let number = (bytes.len() < 16)
        .then(|| bytes.iter().rfold(sign, |number: i128, &byte| number << 8 | i128::from(byte)));
    Ok(number
        .and_then(|number| number.try_into().ok())
        .map_or(PyValue::Other("an integer of more than 64 bits"), PyValue::Integer))
}

fn callable(module: &str, name: &str) -> Result<PyValue<'static>> {
    Ok(PyValue::Callable(match (module, name) {
        ("numpy.core.multiarray" | "numpy._core.multiarray", "scalar") => Callable::Scalar,
        ("numpy", "dtype") => Callable::Dtype,
        ("_codecs", "encode") => Callable::Encode,
        _ => {
            let asked: String = module.chars().chain(['.']).chain(name.chars()).take(200).collect();
            return Err(Error::corrupt(format!(
                "it asks for the callable {asked:?}, which is refused"
            ))
            .help("save a plain `dict` of strings and integers, as a pickle or as JSON"));
        }
    }))
}

/// What `numpy.core.multiarray.scalar` would return for this dtype and these bytes.
fn scalar(kind: u8, size: usize, is_big_endian: bool, bytes: &[u8]) -> Result<PyValue<'static>> {
    match kind {
        b'i' | b'u' if bytes.len() == size && is_big_endian => {
            integer(&bytes.iter().rev().copied().collect::<Vec<_>>(), kind == b'i')
        }
        b'i' | b'u' if bytes.len() == size => integer(bytes, kind == b'i'),
        b'U' if bytes.len() == size.saturating_mul(4) => {
            let read = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
            let chars: Option<String> = bytes
                .as_chunks()
                .0
                .iter()
                .map(|&character| char::from_u32(read(character)))
                .collect();
            chars
                .map(|chars| PyValue::Text(chars.into()))
                .ok_or_else(|| damaged("a string is not Unicode"))
        }
        b'i' | b'u' | b'U' => Err(damaged("a NumPy scalar has the wrong size")),
        b'f' => Ok(PyValue::Other("a float")),
        _ => Ok(PyValue::Other("a NumPy value of another type")),
    }
}

impl<'a> Unpickler<'a> {
    fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(len).ok().and_then(|len| self.rest.split_off(..len));
        taken.ok_or_else(|| Error::corrupt("it is truncated"))
    }

    fn read_uint(&mut self, bytes: u64) -> Result<u64> {
        Ok(self.take(bytes)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Reads a length of `width` bytes, and then that many bytes.
    fn read_length_prefixed(&mut self, width: u64) -> Result<&'a [u8]> {
        self.read_uint(width).and_then(|len| self.take(len))
    }

    fn line(&mut self) -> Result<Cow<'a, str>> {
        let line =
            self.take(memchr::memchr(b'\n', self.rest).map_or(u64::MAX, |len| len as u64 + 1))?;
        Ok(String::from_utf8_lossy(&line[..line.len() - 1]))
    }

    fn charge(&mut self, values: usize, text: usize) -> Result<()> {
        (self.spent_values, self.spent_text) = (self.spent_values + values, self.spent_text + text);
        match self.spent_values <= MAX_VALUES && self.spent_text <= MAX_TEXT_BYTES {
            true => Ok(()),
            false => Err(Error::corrupt("it passes the limit of 2^23 values or 256 MiB of text")),
        }
    }

    fn get(&self, id: ValueId) -> &PyValue<'a> {
        &self.values[id as usize]
    }

    fn top(&self) -> Result<ValueId> {
        let floor = self.marks.last().copied().unwrap_or(0);
        self.stack[floor..].last().copied().ok_or_else(|| damaged("its stack runs empty"))
    }

    fn pop<const N: usize>(&mut self) -> Result<[ValueId; N]> {
        let mut popped = [0; N];
        for id in popped.iter_mut().rev() {
            *id = self.top()?;
            self.stack.pop();
        }
        Ok(popped)
    }

    fn pop_mark(&mut self) -> Result<Vec<ValueId>> {
        self.marks
            .pop()
            .map(|mark| self.stack.split_off(mark))
            .ok_or_else(|| damaged("a mark is missing"))
    }

    fn tuple(&mut self, items: &[ValueId]) -> Result<PyValue<'a>> {
        let depths = items
            .iter()
            .map(|&item| if let PyValue::Tuple(_, depth) = self.get(item) { *depth } else { 0 });
        let (depth, start) = (depths.max().unwrap_or(0) + 1, self.items.len() as u32);
        self.items.extend(items);
        check_depth(depth.into()).map(|()| PyValue::Tuple(start..self.items.len() as u32, depth))
    }

    fn tuple_items(&self, tuple: ValueId) -> Vec<&PyValue<'a>> {
        let PyValue::Tuple(range, _) = self.get(tuple) else { return vec![] };
        range.clone().take(3).map(|index| self.get(self.items[index as usize])).collect()
    }

    fn set_items(&mut self, items: &[ValueId]) -> Result<()> {
        if items.iter().any(|&item| matches!(self.get(item), PyValue::Dictionary(_))) {
            return Err(Error::corrupt("it nests one dictionary in another"));
        }
        let top = self.top()?;
        match &mut self.values[top as usize] {
            PyValue::Dictionary(entries) if items.len().is_multiple_of(2) => entries.extend(items),
            _ => return Err(damaged("its items have no dictionary")),
        }
        Ok(())
    }

    fn reduce(&mut self) -> Result<PyValue<'a>> {
        use {
            Callable::*,
            PyValue::{Bytes, Text},
        };
        let [function, arguments] = self.pop()?;
        let size = |value: &&PyValue| match value {
            Text(text) => text.len(),
            Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        self.charge(0, self.tuple_items(arguments).iter().map(size).sum())?;
        let result = match (self.get(function), &self.tuple_items(arguments)[..]) {
            (
                PyValue::Callable(Scalar),
                &[&PyValue::Dtype { kind, size, is_big_endian }, Bytes(bytes)],
            ) => Some(scalar(kind, size, is_big_endian, bytes)?),
            (PyValue::Callable(Dtype), [Text(code), ..]) => {
                (code.split_at_checked(1)).and_then(|(kind, size)| {
                    Some(PyValue::Dtype {
                        kind: kind.as_bytes()[0],
                        size: size.parse().ok()?,
                        is_big_endian: false,
                    })
                })
            }
            (PyValue::Callable(Encode), [Text(chars), Text(codec)]) if codec == "latin1" => chars
                .chars()
                .map(|character| character.try_into().ok())
                .collect::<Option<Vec<u8>>>()
                .map(|bytes| Bytes(bytes.into())),
            _ => None,
        };
        result.ok_or_else(|| damaged("a call has the wrong arguments"))
    }

    /// Gives a dtype its byte order.
    fn build(&mut self) -> Result<()> {
        let ([state], top) = (self.pop()?, self.top()?);
        let is_big =
            matches!(self.tuple_items(state)[..], [_, PyValue::Text(order), ..] if order == ">");
        match &mut self.values[top as usize] {
            PyValue::Dtype { is_big_endian, .. } => *is_big_endian = is_big,
            _ => return Err(damaged("it sets the state of something that has none")),
        }
        Ok(())
    }

    fn memo_put(&mut self, index: u64) -> Result<()> {
        self.memo.insert(index as u32, self.top()?);
        Ok(())
    }

    fn memo_get(&mut self, index: u64) -> Result<()> {
        self.stack
            .push(*self.memo.get(&(index as u32)).ok_or_else(|| damaged("it refers to nothing"))?);
        Ok(())
    }

    fn step(&mut self, opcode: u8) -> Result<()> {
        let value = match opcode {
            opcode::PROTO => {
                return match self.read_uint(1)? {
                    2..=5 => Ok(()),
                    other => Err(Error::corrupt(format!("its protocol is {other}, not 2 to 5"))),
                };
            }
            opcode::FRAME => return self.take(8).map(drop),
            opcode::MARK => {
                self.marks.push(self.stack.len());
                return check_depth(self.marks.len());
            }
            opcode::MEMOIZE => return self.memo_put(self.memo.len() as u64),
            opcode::BINPUT => return self.read_uint(1).and_then(|index| self.memo_put(index)),
            opcode::LONG_BINPUT => return self.read_uint(4).and_then(|index| self.memo_put(index)),
            opcode::BINGET => return self.read_uint(1).and_then(|index| self.memo_get(index)),
            opcode::LONG_BINGET => return self.read_uint(4).and_then(|index| self.memo_get(index)),
            opcode::SETITEM => return self.pop::<2>().and_then(|items| self.set_items(&items)),
            opcode::SETITEMS => return self.pop_mark().and_then(|items| self.set_items(&items)),
            opcode::BUILD => return self.build(),
            opcode::EMPTY_DICT => PyValue::Dictionary(vec![]),
            opcode::NONE => PyValue::Other("None"),
            opcode::NEWTRUE | opcode::NEWFALSE => PyValue::Other("a boolean"),
            opcode::BINFLOAT => self.take(8).map(|_| PyValue::Other("a float"))?,
            opcode::BININT1 => integer(self.take(1)?, false)?,
            opcode::BININT2 => integer(self.take(2)?, false)?,
            opcode::BININT => integer(self.take(4)?, true)?,
            opcode::LONG1 => integer(self.read_length_prefixed(1)?, true)?,
            opcode::SHORT_BINUNICODE | opcode::SHORT_BINSTRING => {
                text(self.read_length_prefixed(1)?)?
            }
            opcode::BINUNICODE | opcode::BINSTRING => text(self.read_length_prefixed(4)?)?,
            opcode::BINUNICODE8 => text(self.read_length_prefixed(8)?)?,
            opcode::SHORT_BINBYTES => PyValue::Bytes(self.read_length_prefixed(1)?.into()),
            opcode::BINBYTES => PyValue::Bytes(self.read_length_prefixed(4)?.into()),
            opcode::BINBYTES8 => PyValue::Bytes(self.read_length_prefixed(8)?.into()),
            opcode::EMPTY_TUPLE => self.tuple(&[])?,
            opcode::TUPLE1 => self.pop::<1>().and_then(|items| self.tuple(&items))?,
            opcode::TUPLE2 => self.pop::<2>().and_then(|items| self.tuple(&items))?,
            opcode::TUPLE3 => self.pop::<3>().and_then(|items| self.tuple(&items))?,
            opcode::TUPLE => self.pop_mark().and_then(|items| self.tuple(&items))?,
            opcode::GLOBAL | opcode::INST => callable(&self.line()?, &self.line()?)?,
            opcode::STACK_GLOBAL => match self.pop()?.map(|name| self.get(name)) {
                [PyValue::Text(module), PyValue::Text(name)] => callable(module, name)?,
                _ => return Err(damaged("a callable has no name")),
            },
            opcode::REDUCE => self.reduce()?,
            _ => {
                return Err(Error::corrupt(format!(
                    "it holds more than a dictionary of strings and integers (opcode {opcode:#04x})"
                )));
            }
        };
        self.stack.push(self.values.len() as ValueId);
        self.values.push(value);
        Ok(())
    }

    fn run(&mut self) -> Result<Vec<(String, i64)>> {
        loop {
            match self.take(1)?[0] {
                opcode::STOP => break,
                opcode => self.charge(1, 0).and_then(|()| self.step(opcode))?,
            }
        }
        let PyValue::Dictionary(entries) = self.get(self.top()?) else {
            return Err(Error::corrupt("it is not a dictionary"));
        };
        let entries: Vec<[ValueId; 2]> = entries.as_chunks().0.into();
        let entry = |ids: [ValueId; 2]| {
            let (token, id) = match ids.map(|id| self.get(id)) {
                [PyValue::Text(token), PyValue::Integer(id)] => (token.to_string(), *id),
                [PyValue::Text(token), other] => {
                    let what =
                        if let PyValue::Other(what) = other { what } else { "something else" };
                    return Err(Error::corrupt(format!(
                        "the token {token:.200?} has {what} for its id"
                    )));
                }
                _ => return Err(Error::corrupt("it has a key that is not a string")),
            };
            self.charge(0, token.len()).map(|()| (token, id))
        };
        entries.into_iter().map(entry).collect()
    }
}

fn check_depth(depth: usize) -> Result<()> {
    match depth <= MAX_DEPTH.into() {
        true => Ok(()),
        false => Err(Error::corrupt(format!("it nests deeper than the limit of {MAX_DEPTH}"))),
    }
}

pub(super) fn dictionary(pickle: &[u8]) -> Result<Vec<(String, i64)>> {
    let mut machine = Unpickler { rest: pickle, ..Unpickler::default() };
    machine.run().map_err(|error| {
        error.context(format!("the pickle, at byte {}", pickle.len() - machine.rest.len()))
    })
}
