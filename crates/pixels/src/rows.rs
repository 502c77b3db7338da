//! Pixels in rows, as a GPU gives and takes them.

/// Pixels to read.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    /// At least `height` rows.
    pub bytes: &'a [u8],
    /// From one row to the next, in bytes.
    pub stride: usize,
    /// In pixels, at least one.
    pub width: u32,
    /// In pixels, at least one.
    pub height: u32,
}

impl Rows<'_> {
    /// A row of pixels of `N` bytes.
    pub fn row<const N: usize>(&self, y: u32) -> &[[u8; N]] {
        self.bytes[y as usize * self.stride..][..self.width as usize * N].as_chunks().0
    }
}

/// Pixels to write. The fields are those of [`Rows`].
#[derive(Debug)]
#[expect(missing_docs)]
pub struct RowsMut<'a> {
    pub bytes: &'a mut [u8],
    pub stride: usize,
    pub width: u32,
    pub height: u32,
}

impl<'a> RowsMut<'a> {
    /// Rows of `width` pixels with nothing between them.
    pub fn tight<const N: usize>(pixels: &'a mut [[u8; N]], width: u32) -> Self {
        let height = pixels.len() as u32 / width;
        Self { bytes: pixels.as_flattened_mut(), stride: width as usize * N, width, height }
    }

    /// A row of pixels of `N` bytes.
    pub fn row<const N: usize>(&mut self, y: u32) -> &mut [[u8; N]] {
        self.bytes[y as usize * self.stride..][..self.width as usize * N].as_chunks_mut().0
    }
}
