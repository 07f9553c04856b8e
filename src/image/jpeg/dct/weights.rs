//! libjpeg's accurate integer transform rounds only at the end of each pass. So its steps can be
//! multiplied out into these matrices, which give the same bits.

/// The weights have 13 fractional bits.
const ONE: i16 = 8192;
/// From the frequencies 0 and 4, and from 2 and 6.
pub(super) const EVEN: [[i16; 2]; 4] = [[ONE, ONE], [ONE, -ONE], [10703, 4433], [4433, -10704]];
/// From the frequencies 1, 3, 5 and 7. It is its own transpose.
pub(super) const ODD: [[i16; 4]; 4] = [
    [11363, 9633, 6437, 2260],
    [9633, -2259, -11362, -6436],
    [6437, -11362, 2261, 9633],
    [2260, -6436, 9633, -11363],
];
