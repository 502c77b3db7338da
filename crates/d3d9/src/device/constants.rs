//! Borrowing the program's shader constants. Each is given back before the program could tell.

use super::{Device, Stale};
use crate::api::*;
use crate::shader::ShaderStage;

/// Those that every device has in hardware. We borrow no others.
const VERTEX_CONSTANTS: usize = 256;

pub struct Constants {
    /// By stage: each borrowed register, and the program's value.
    loans: [Vec<(u32, [f32; 4])>; 2],
    /// The vertex constants that the program has ever set.
    pub set: [bool; VERTEX_CONSTANTS],
    /// Those where it last set exactly four, which is the first half of the paper's test for a projection matrix.
    pub matrices: [bool; VERTEX_CONSTANTS],
    /// Whether the vertex shader in use relies on that test.
    pub guessing: bool,
}

impl Default for Constants {
    fn default() -> Self {
        let none = [false; VERTEX_CONSTANTS];
        Self { loans: Default::default(), set: none, matrices: none, guessing: false }
    }
}

impl ShaderStage {
    pub(super) unsafe fn write(self, to: &IDirect3DDevice9, start: u32, values: *const f32, count: u32) -> HRESULT {
        match self {
            Self::Vertex => to.SetVertexShaderConstantF(start, values, count),
            Self::Pixel => to.SetPixelShaderConstantF(start, values, count),
        }
    }

    pub(super) unsafe fn read(self, from: &IDirect3DDevice9, start: u32, values: *mut f32, count: u32) -> HRESULT {
        match self {
            Self::Vertex => from.GetVertexShaderConstantF(start, values, count),
            Self::Pixel => from.GetPixelShaderConstantF(start, values, count),
        }
    }

    fn stale(self) -> Stale {
        if self == Self::Vertex { Stale::VERTEX } else { Stale::PIXEL }
    }
}

impl Device {
    /// Sets a register to what `value` gives for each tile.
    pub(super) unsafe fn borrow(&self, stage: ShaderStage, register: u32, value: impl Fn(usize) -> [f32; 4]) {
        let loans = &mut self.constants.borrow_mut().loans[stage as usize];
        if loans.iter().all(|loan| loan.0 != register) {
            let own = get(|out: *mut [f32; 4]| stage.read(&self.reals[0], register, out.cast(), 1));
            loans.push((register, own.unwrap_or_default()));
        }
        self.reals.each(|tile, real| stage.write(real, register, value(tile).as_ptr(), 1));
    }

    /// Gives back the registers that are `due`, and says whether there were any.
    pub(super) unsafe fn repay(&self, stage: ShaderStage, due: impl Fn(u32) -> bool) -> bool {
        let loans = &mut self.constants.borrow_mut().loans[stage as usize];
        let before = loans.len();
        for (register, value) in loans.extract_if(.., |loan| due(loan.0)) {
            self.reals.all(|real| stage.write(real, register, value.as_ptr(), 1));
        }
        loans.len() < before
    }

    unsafe fn reclaim(&self, stage: ShaderStage, start: u32, count: u32) {
        if self.repay(stage, |register| (start..start.saturating_add(count)).contains(&register)) {
            self.spoil(stage.stale());
        }
    }

    pub(super) unsafe fn repay_all(&self) {
        self.reclaim(ShaderStage::Vertex, 0, u32::MAX);
        self.reclaim(ShaderStage::Pixel, 0, u32::MAX);
    }

    pub(super) unsafe fn constants(&self, stage: ShaderStage, start: u32, values: *mut f32, count: u32) -> HRESULT {
        self.reclaim(stage, start, count);
        stage.read(&self.reals[0], start, values, count)
    }

    pub(super) unsafe fn set_constants(
        &self,
        stage: ShaderStage,
        start: u32,
        values: *const f32,
        count: u32,
    ) -> HRESULT {
        self.reclaim(stage, start, count);
        let result = self.reals.all(|real| stage.write(real, start, values, count));
        let [start, end] = [start, start.saturating_add(count)].map(|at| (at as usize).min(VERTEX_CONSTANTS));
        if stage == ShaderStage::Vertex && result >= 0 && start < end {
            let constants = &mut *self.constants.borrow_mut();
            constants.set[start..end].fill(true);
            constants.matrices[start.saturating_sub(3)..end].fill(false);
            constants.matrices[start] = count == 4 && end - start == 4;
            if constants.guessing {
                self.spoil(Stale::VERTEX);
            }
        }
        result
    }
}
