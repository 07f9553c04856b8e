//! Reads a pickled dictionary of strings and integers. It knows what three of NumPy's and Python's
//! callables would return, and calls nothing.
//!
//! The pickle crates cannot give a meaning to a reduction, and every gene's id is one.

use crate::error::{Error, Result};
use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

/// Values that are made, stacked or remembered. A NumPy entry takes about 14.
const MOST_VALUES: usize = 1 << 23;
/// Bytes of text that are converted or returned. References could repeat one string without end.
const MOST_TEXT: usize = 256 << 20;
const MOST_DEPTH: u8 = 16;

/// A place in `Machine::values`.
type Handle = u32;

#[derive(Clone, Copy)]
enum Callable {
    Scalar,
    Dtype,
    /// How protocol 2 writes bytes.
    Encode,
}

enum Value<'a> {
    Integer(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// Its place in `Machine::items`, and its depth.
    Tuple(Range<u32>, u8),
    /// Keys and values in turn.
    Dictionary(Vec<Handle>),
    Callable(Callable),
    Dtype {
        kind: u8,
        size: usize,
        is_big_endian: bool,
    },
    Other(&'static str),
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    values: Vec<Value<'a>>,
    items: Vec<Handle>,
    stack: Vec<Handle>,
    marks: Vec<usize>,
    memo: HashMap<u32, Handle>,
    spent_values: usize,
    spent_text: usize,
}

fn damaged(what: &str) -> Error {
    Error::corrupt(format!("it is damaged: {what}"))
}

fn text(bytes: &[u8]) -> Result<Value<'_>> {
    str::from_utf8(bytes)
        .map(|text| Value::Text(text.into()))
        .map_err(|_| damaged("a string is not UTF-8"))
}

/// From little-endian bytes.
fn integer(bytes: &[u8], is_signed: bool) -> Result<Value<'static>> {
    let sign = if is_signed && bytes.last().is_some_and(|&top| top >= 0x80) { -1 } else { 0 };
    let number = (bytes.len() < 16)
        .then(|| bytes.iter().rfold(sign, |number: i128, &byte| number << 8 | i128::from(byte)));
    Ok(number
        .and_then(|number| number.try_into().ok())
        .map_or(Value::Other("an integer of more than 64 bits"), Value::Integer))
}

fn callable(module: &str, name: &str) -> Result<Value<'static>> {
    Ok(Value::Callable(match (module, name) {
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

/// NumPy's value of these bytes.
fn scalar(kind: u8, size: usize, is_big_endian: bool, bytes: &[u8]) -> Result<Value<'static>> {
    match kind {
        b'i' | b'u' if bytes.len() == size && is_big_endian => {
            integer(&bytes.iter().rev().copied().collect::<Vec<_>>(), kind == b'i')
        }
        b'i' | b'u' if bytes.len() == size => integer(bytes, kind == b'i'),
        b'U' if bytes.len() == size.saturating_mul(4) => {
            let read = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
            let letters: Option<String> =
                bytes.as_chunks().0.iter().map(|&letter| char::from_u32(read(letter))).collect();
            letters
                .map(|letters| Value::Text(letters.into()))
                .ok_or_else(|| damaged("a string is not Unicode"))
        }
        b'i' | b'u' | b'U' => Err(damaged("a NumPy scalar has the wrong size")),
        b'f' => Ok(Value::Other("a float")),
        _ => Ok(Value::Other("a NumPy value of another type")),
    }
}

impl<'a> Machine<'a> {
    fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(len).ok().and_then(|len| self.rest.split_off(..len));
        taken.ok_or_else(|| Error::corrupt("it is truncated"))
    }

    fn number(&mut self, bytes: u64) -> Result<u64> {
        Ok(self.take(bytes)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Bytes whose number comes first, in `width` bytes.
    fn counted(&mut self, width: u64) -> Result<&'a [u8]> {
        self.number(width).and_then(|len| self.take(len))
    }

    fn line(&mut self) -> Result<Cow<'a, str>> {
        let line =
            self.take(memchr::memchr(b'\n', self.rest).map_or(u64::MAX, |len| len as u64 + 1))?;
        Ok(String::from_utf8_lossy(&line[..line.len() - 1]))
    }

    fn spend(&mut self, values: usize, text: usize) -> Result<()> {
        (self.spent_values, self.spent_text) = (self.spent_values + values, self.spent_text + text);
        match self.spent_values <= MOST_VALUES && self.spent_text <= MOST_TEXT {
            true => Ok(()),
            false => Err(Error::corrupt("it passes the limit of 2^23 values or 256 MiB of text")),
        }
    }

    fn get(&self, handle: Handle) -> &Value<'a> {
        &self.values[handle as usize]
    }

    fn top(&self) -> Result<Handle> {
        let floor = self.marks.last().copied().unwrap_or(0);
        self.stack[floor..].last().copied().ok_or_else(|| damaged("its stack runs empty"))
    }

    fn pop<const N: usize>(&mut self) -> Result<[Handle; N]> {
        let mut popped = [0; N];
        for handle in popped.iter_mut().rev() {
            *handle = self.top()?;
            self.stack.pop();
        }
        Ok(popped)
    }

    fn since_mark(&mut self) -> Result<Vec<Handle>> {
        self.marks
            .pop()
            .map(|mark| self.stack.split_off(mark))
            .ok_or_else(|| damaged("a mark is missing"))
    }

    fn tuple(&mut self, items: &[Handle]) -> Result<Value<'a>> {
        let depths = items
            .iter()
            .map(|&item| if let Value::Tuple(_, depth) = self.get(item) { *depth } else { 0 });
        let (depth, start) = (depths.max().unwrap_or(0) + 1, self.items.len() as u32);
        self.items.extend(items);
        check_depth(depth.into()).map(|()| Value::Tuple(start..self.items.len() as u32, depth))
    }

    fn members(&self, tuple: Handle) -> Vec<&Value<'a>> {
        let Value::Tuple(places, _) = self.get(tuple) else { return vec![] };
        places.clone().take(3).map(|place| self.get(self.items[place as usize])).collect()
    }

    fn set_items(&mut self, items: &[Handle]) -> Result<()> {
        if items.iter().any(|&item| matches!(self.get(item), Value::Dictionary(_))) {
            return Err(Error::corrupt("it nests one dictionary in another"));
        }
        let top = self.top()?;
        match &mut self.values[top as usize] {
            Value::Dictionary(entries) if items.len().is_multiple_of(2) => entries.extend(items),
            _ => return Err(damaged("its items have no dictionary")),
        }
        Ok(())
    }

    fn reduce(&mut self) -> Result<Value<'a>> {
        use {
            Callable::*,
            Value::{Bytes, Text},
        };
        let [function, arguments] = self.pop()?;
        let size = |value: &&Value| match value {
            Text(text) => text.len(),
            Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        self.spend(0, self.members(arguments).iter().map(size).sum())?;
        let made = match (self.get(function), &self.members(arguments)[..]) {
            (
                Value::Callable(Scalar),
                &[&Value::Dtype { kind, size, is_big_endian }, Bytes(bytes)],
            ) => Some(scalar(kind, size, is_big_endian, bytes)?),
            (Value::Callable(Dtype), [Text(code), ..]) => {
                (code.split_at_checked(1)).and_then(|(kind, size)| {
                    Some(Value::Dtype {
                        kind: kind.as_bytes()[0],
                        size: size.parse().ok()?,
                        is_big_endian: false,
                    })
                })
            }
            (Value::Callable(Encode), [Text(letters), Text(codec)]) if codec == "latin1" => letters
                .chars()
                .map(|letter| letter.try_into().ok())
                .collect::<Option<Vec<u8>>>()
                .map(|bytes| Bytes(bytes.into())),
            _ => None,
        };
        made.ok_or_else(|| damaged("a call has the wrong arguments"))
    }

    /// Gives a dtype its byte order.
    fn build(&mut self) -> Result<()> {
        let ([state], top) = (self.pop()?, self.top()?);
        let is_big = matches!(self.members(state)[..], [_, Value::Text(order), ..] if order == ">");
        match &mut self.values[top as usize] {
            Value::Dtype { is_big_endian, .. } => *is_big_endian = is_big,
            _ => return Err(damaged("it sets the state of something that has none")),
        }
        Ok(())
    }

    fn remember(&mut self, place: u64) -> Result<()> {
        self.memo.insert(place as u32, self.top()?);
        Ok(())
    }

    fn recall(&mut self, place: u64) -> Result<()> {
        self.stack
            .push(*self.memo.get(&(place as u32)).ok_or_else(|| damaged("it refers to nothing"))?);
        Ok(())
    }

    fn step(&mut self, opcode: u8) -> Result<()> {
        let value = match opcode {
            0x80 => {
                return match self.number(1)? {
                    2..=5 => Ok(()),
                    other => Err(Error::corrupt(format!("its protocol is {other}, not 2 to 5"))),
                };
            }
            0x95 => return self.take(8).map(drop), // A frame.
            b'(' => {
                self.marks.push(self.stack.len());
                return check_depth(self.marks.len());
            }
            0x94 => return self.remember(self.memo.len() as u64),
            b'q' => return self.number(1).and_then(|place| self.remember(place)),
            b'r' => return self.number(4).and_then(|place| self.remember(place)),
            b'h' => return self.number(1).and_then(|place| self.recall(place)),
            b'j' => return self.number(4).and_then(|place| self.recall(place)),
            b's' => return self.pop::<2>().and_then(|items| self.set_items(&items)),
            b'u' => return self.since_mark().and_then(|items| self.set_items(&items)),
            b'b' => return self.build(),
            b'}' => Value::Dictionary(vec![]),
            b'N' => Value::Other("None"),
            0x88 | 0x89 => Value::Other("a boolean"),
            b'G' => self.take(8).map(|_| Value::Other("a float"))?,
            b'K' => integer(self.take(1)?, false)?,
            b'M' => integer(self.take(2)?, false)?,
            b'J' => integer(self.take(4)?, true)?,
            0x8a => integer(self.counted(1)?, true)?,
            0x8c | b'U' => text(self.counted(1)?)?,
            b'X' | b'T' => text(self.counted(4)?)?,
            0x8d => text(self.counted(8)?)?,
            b'C' => Value::Bytes(self.counted(1)?.into()),
            b'B' => Value::Bytes(self.counted(4)?.into()),
            0x8e => Value::Bytes(self.counted(8)?.into()),
            b')' => self.tuple(&[])?,
            0x85 => self.pop::<1>().and_then(|items| self.tuple(&items))?,
            0x86 => self.pop::<2>().and_then(|items| self.tuple(&items))?,
            0x87 => self.pop::<3>().and_then(|items| self.tuple(&items))?,
            b't' => self.since_mark().and_then(|items| self.tuple(&items))?,
            b'c' | b'i' => callable(&self.line()?, &self.line()?)?,
            0x93 => match self.pop()?.map(|name| self.get(name)) {
                [Value::Text(module), Value::Text(name)] => callable(module, name)?,
                _ => return Err(damaged("a callable has no name")),
            },
            b'R' => self.reduce()?,
            _ => {
                return Err(Error::corrupt(format!(
                    "it holds more than a dictionary of strings and integers (opcode {opcode:#04x})"
                )));
            }
        };
        self.stack.push(self.values.len() as Handle);
        self.values.push(value);
        Ok(())
    }

    fn run(&mut self) -> Result<Vec<(String, i64)>> {
        loop {
            match self.take(1)?[0] {
                b'.' => break,
                opcode => self.spend(1, 0).and_then(|()| self.step(opcode))?,
            }
        }
        let Value::Dictionary(entries) = self.get(self.top()?) else {
            return Err(Error::corrupt("it is not a dictionary"));
        };
        let entries: Vec<[Handle; 2]> = entries.as_chunks().0.into();
        let entry = |handles: [Handle; 2]| {
            let (token, id) = match handles.map(|handle| self.get(handle)) {
                [Value::Text(token), Value::Integer(id)] => (token.to_string(), *id),
                [Value::Text(token), other] => {
                    let what = if let Value::Other(what) = other { what } else { "something else" };
                    return Err(Error::corrupt(format!(
                        "the token {token:.200?} has {what} for its id"
                    )));
                }
                _ => return Err(Error::corrupt("it has a key that is not a string")),
            };
            self.spend(0, token.len()).map(|()| (token, id))
        };
        entries.into_iter().map(entry).collect()
    }
}

fn check_depth(depth: usize) -> Result<()> {
    match depth <= MOST_DEPTH.into() {
        true => Ok(()),
        false => Err(Error::corrupt(format!("it nests deeper than the limit of {MOST_DEPTH}"))),
    }
}

pub(super) fn dictionary(pickle: &[u8]) -> Result<Vec<(String, i64)>> {
    let mut machine = Machine { rest: pickle, ..Machine::default() };
    machine.run().map_err(|error| {
        error.context(format!("the pickle, at byte {}", pickle.len() - machine.rest.len()))
    })
}
