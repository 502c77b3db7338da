//! The writes of one frame's edits, which reach the GPU in one submission and through recycled buffers.

use cyclorama_gpu::{Gpu, GpuInternals};

/// Shorter writes share one staging buffer. Longer ones are not worth the further copy.
const MAX_GATHERED_BYTES: usize = 64 << 10;

/// Writes to buffers, of which none may overlap another.
pub(super) struct Writes {
    gpu: Gpu,
    /// The encoder for other work, which may not depend on these writes.
    pub encoder: wgpu::CommandEncoder,
    /// The bytes of the short writes, one after another.
    gathered: Vec<u8>,
    /// The buffer and the length of each short write.
    destinations: Vec<(wgpu::Buffer, u64)>,
}

impl Writes {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), encoder: gpu.encoder(), gathered: Vec::new(), destinations: Vec::new() }
    }

    /// Writes `bytes` to the start of `buffer`.
    pub fn write(&mut self, buffer: &wgpu::Buffer, bytes: &[u8]) {
        if bytes.len() > MAX_GATHERED_BYTES {
            self.gpu.write_buffer(&mut self.encoder, buffer, 0, bytes);
        } else if !bytes.is_empty() {
            self.gathered.extend_from_slice(bytes);
            self.destinations.push((buffer.clone(), bytes.len() as u64));
        }
    }

    /// Returns an encoder whose further commands see all the writes.
    pub fn finish(mut self) -> wgpu::CommandEncoder {
        if !self.gathered.is_empty() {
            let staged = self.gpu.stage(&mut self.encoder, &self.gathered);
            let mut offset = 0;
            for (buffer, len) in self.destinations {
                self.encoder.copy_buffer_to_buffer(&staged, offset, &buffer, 0, len);
                offset += len;
            }
        }
        self.encoder
    }
}
