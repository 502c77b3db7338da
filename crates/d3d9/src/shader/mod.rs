//! Vertex and pixel shaders. Each is kept as the program made it, and patched when it first draws to the wall.

mod declaration;
mod patch;
mod tokens;

use std::cell::RefCell;
use std::rc::Rc;

pub use self::declaration::Declaration;
use self::tokens::Program;
use crate::api::*;
use crate::com::{Object, Ref, UNKNOWN, hand_maker};
use crate::device::Device;
use crate::real::Reals;

/// The two kinds of shader have the same methods.
pub type Shaders = Reals<IDirect3DVertexShader9>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShaderStage {
    Vertex,
    Pixel,
}

impl ShaderStage {
    unsafe fn compile(self, device: &Device, tokens: *const u32) -> Result<Shaders> {
        device.reals.make(|real, out| match self {
            Self::Vertex => real.CreateVertexShader(tokens, out),
            Self::Pixel => real.CreatePixelShader(tokens, out.cast()),
        })
    }
}

pub struct Shader {
    pub reals: Shaders,
    stage: ShaderStage,
    /// Once it has been asked for.
    patched: RefCell<Option<Patch>>,
}

/// `None` if the shader needs none, and the cause if it can take none.
type Patch = Result<Option<Rc<Variant>>, &'static str>;

pub struct Variant {
    pub reals: Shaders,
    /// The constant that holds each device's part.
    pub constant: u32,
    /// Whether the program would see that constant if it set it.
    pub indexes: bool,
}

impl Shader {
    pub unsafe fn create(device: &Object<Device>, stage: ShaderStage, tokens: *const u32) -> Result<Ref<Self>> {
        require(!tokens.is_null())?;
        let shader = Self { reals: stage.compile(device, tokens)?, stage, patched: RefCell::default() };
        let interfaces: &[GUID] = match stage {
            ShaderStage::Vertex => &[IID_IDirect3DVertexShader9],
            ShaderStage::Pixel => &[IID_IDirect3DPixelShader9],
        };
        Ok(Ref::new(Object::new(&TABLE, interfaces, Some(&device.header), shader)))
    }

    /// The variant for a divided back buffer, given which vertex constants the program has ever `set`.
    pub unsafe fn patched(&self, device: &Device, set: &[bool]) -> Option<Rc<Variant>> {
        let mut patched = self.patched.borrow_mut();
        patched.take_if(|made| matches!(made, Ok(Some(made)) if made.indexes && set[made.constant as usize]));
        patched.get_or_insert_with(|| self.patch(device, set)).clone().unwrap_or_else(|cause| {
            let kind = if self.stage == ShaderStage::Vertex { "vertex" } else { "pixel" };
            device.draw_whole(&format!("a {kind} shader cannot be patched, since {cause}"));
            None
        })
    }

    unsafe fn patch(&self, device: &Device, set: &[bool]) -> Patch {
        let mut bytes = get(|out| self.reals[0].GetFunction(null_mut(), out)).unwrap_or(0);
        let mut tokens = vec![0_u32; bytes.div_ceil(4) as usize];
        self.reals[0].GetFunction(tokens.as_mut_ptr().cast(), &mut bytes);
        let program = Program::parse(&tokens).ok_or("its code cannot be read")?;
        let limits = patch::Limits {
            temporaries: device.caps.VS20Caps.NumTemps.cast_unsigned(),
            constants: device.caps.MaxVertexShaderConst,
        };
        let (patched, indexes) = match self.stage {
            ShaderStage::Vertex => (patch::position(&program, limits, set)?, program.indexes_constants()),
            ShaderStage::Pixel if program.registers(&program.instructions).any(|of| of == patch::PIXEL_POSITION) => {
                (patch::pixel_position(&program)?, false)
            }
            ShaderStage::Pixel => return Ok(None),
        };
        let reals =
            self.stage.compile(device, patched.tokens.as_ptr()).map_err(|_| "a device refuses the patched code")?;
        Ok(Some(Rc::new(Variant { reals, constant: patched.constant, indexes })))
    }
}

static TABLE: IDirect3DVertexShader9Vtbl = methods!(IDirect3DVertexShader9Vtbl for this: Shader {
    ..UNKNOWN,
    GetDevice(out) => hand_maker(this, out),
    GetFunction(tokens, bytes) => this.reals[0].GetFunction(tokens, bytes),
});
