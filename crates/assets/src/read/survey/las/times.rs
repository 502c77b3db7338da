//! Passing over the GPS times in point formats 1 to 5, as version 2 of LASzip codes them (Isenburg 2013).
//!
//! The times share one stream with the other attributes, so they must be decoded though they are not used. The decoder of
//! the `laz` crate calls itself for each switch to another sequence of times, and overflows the stack on damaged data.

use std::io::{self, ErrorKind, Read};

use laz::decoders::ArithmeticDecoder;
use laz::decompressors::{IntegerDecompressor, IntegerDecompressorBuilder};
use laz::models::{ArithmeticModel, ArithmeticModelBuilder};
use laz::record::FieldDecompressor;

/// A file may interleave the times of this many flight lines.
const SEQUENCES: usize = 4;
/// The symbols from 0 to this one say how many of the sequence's usual steps the time has moved on.
const MAX_MULTIPLE: i32 = 500;
/// The symbols after that, up to this one, stand for the multiples -1 to -10.
const LAST_MULTIPLE: i32 = 510;
const UNCHANGED: i32 = 511;
/// A whole time follows, which begins a sequence. The symbols after this one switch to another sequence.
const WHOLE_TIME: i32 = 512;
/// The contexts in which a sequence's first step and the upper half of a whole time are coded.
const FIRST_STEP_CONTEXT: u32 = 0;
const WHOLE_TIME_CONTEXT: u32 = 8;
/// A step becomes the usual one once more than this many have been far from that.
const MAX_OUTLIERS: u32 = 3;

pub(super) struct TimeSkipper {
    symbols: ArithmeticModel,
    /// For a sequence without a usual step: no change, a first step, a whole time, or a switch.
    first_symbols: ArithmeticModel,
    integers: IntegerDecompressor,
    sequences: [Sequence; SEQUENCES],
    current: usize,
    newest: usize,
}

#[derive(Clone, Copy, Default)]
struct Sequence {
    usual_step: i32,
    outliers: u32,
}

impl TimeSkipper {
    pub fn new() -> Self {
        Self {
            symbols: ArithmeticModelBuilder::new(WHOLE_TIME as u32 + SEQUENCES as u32).build(),
            first_symbols: ArithmeticModelBuilder::new(2 + SEQUENCES as u32).build(),
            integers: IntegerDecompressorBuilder::new().bits(32).contexts(WHOLE_TIME_CONTEXT + 1).build_initialized(),
            sequences: Default::default(),
            current: 0,
            newest: 0,
        }
    }

    fn skip_step<R: Read>(&mut self, decoder: &mut ArithmeticDecoder<R>, symbol: i32) -> io::Result<()> {
        let multiple = if symbol > MAX_MULTIPLE { MAX_MULTIPLE - symbol } else { symbol };
        let context = match multiple {
            1 => 1,
            2..10 => 2,
            10..MAX_MULTIPLE => 3,
            MAX_MULTIPLE => 4,
            -9..0 => 5,
            0 => 7,
            _ => 6,
        };
        let sequence = &mut self.sequences[self.current];
        let step = self.integers.decompress(decoder, multiple.wrapping_mul(sequence.usual_step), context)?;
        match symbol {
            1 => sequence.outliers = 0,
            0 | MAX_MULTIPLE | LAST_MULTIPLE => sequence.outliers += 1,
            _ => {}
        }
        if sequence.outliers > MAX_OUTLIERS {
            *sequence = Sequence { usual_step: step, outliers: 0 };
        }
        Ok(())
    }

    fn skip_whole_time<R: Read>(&mut self, decoder: &mut ArithmeticDecoder<R>) -> io::Result<()> {
        self.integers.decompress(decoder, 0, WHOLE_TIME_CONTEXT)?;
        decoder.read_int()?;
        self.newest = (self.newest + 1) % SEQUENCES;
        self.current = self.newest;
        self.sequences[self.current] = Sequence::default();
        Ok(())
    }
}

impl<R: Read> FieldDecompressor<R> for TimeSkipper {
    fn size_of_field(&self) -> usize {
        size_of::<f64>()
    }

    fn decompress_first(&mut self, source: &mut R, time: &mut [u8]) -> io::Result<()> {
        source.read_exact(time)
    }

    fn decompress_with(&mut self, decoder: &mut ArithmeticDecoder<R>, _time: &mut [u8]) -> io::Result<()> {
        // An encoder switches at most once for a point.
        for _ in 0..SEQUENCES {
            let switch = if self.sequences[self.current].usual_step == 0 {
                match decoder.decode_symbol(&mut self.first_symbols)? {
                    0 => return Ok(()),
                    1 => {
                        let usual_step = self.integers.decompress(decoder, 0, FIRST_STEP_CONTEXT)?;
                        self.sequences[self.current] = Sequence { usual_step, outliers: 0 };
                        return Ok(());
                    }
                    2 => return self.skip_whole_time(decoder),
                    symbol => symbol as usize - 2,
                }
            } else {
                match decoder.decode_symbol(&mut self.symbols)? as i32 {
                    symbol @ ..=LAST_MULTIPLE => return self.skip_step(decoder, symbol),
                    UNCHANGED => return Ok(()),
                    WHOLE_TIME => return self.skip_whole_time(decoder),
                    symbol => (symbol - WHOLE_TIME) as usize,
                }
            };
            self.current = (self.current + switch) % SEQUENCES;
        }
        Err(ErrorKind::InvalidData.into())
    }
}
