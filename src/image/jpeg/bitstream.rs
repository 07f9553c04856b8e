//! A scan's bits, without the markers and the zeros that are stuffed in among them.

/// The bytes that a block can reach: 64 symbols of 31 bits, and one load.
pub(super) const REACH: usize = 264;

#[derive(Default)]
pub(super) struct Bitstream {
    /// They end in `REACH` zeros.
    pub bytes: Vec<u8>,
    /// The bit at which each restart interval begins, and then that at which the last ends.
    pub bounds: Vec<usize>,
    /// Whether an end marker follows. If not, only decoding all of it shows whether it is whole.
    pub is_closed: bool,
}

impl Bitstream {
    /// Reads up to the first marker that is not the next restart.
    pub fn read(&mut self, mut data: &[u8]) {
        let Self { bytes, bounds, .. } = self;
        bytes.clear();
        bytes.reserve(data.len() + REACH);
        bounds.clear();
        bounds.push(0);
        self.is_closed = loop {
            let (plain, rest) = data.split_at(memchr::memchr(0xff, data).unwrap_or(data.len()));
            bytes.extend_from_slice(plain);
            // A marker may follow any number of 0xff.
            let fill = rest.iter().take_while(|&&byte| byte == 0xff).count();
            match rest.get(fill) {
                Some(0) if fill == 1 => bytes.push(0xff),
                Some(&marker) if usize::from(marker) == 0xd0 + (bounds.len() - 1) % 8 => {
                    bounds.push(8 * bytes.len())
                }
                other => break other == Some(&0xd9),
            }
            data = &rest[fill + 1..];
        };
        bounds.push(8 * bytes.len());
        bytes.extend([0; REACH]);
    }
}
