//! The methods of `IDirect3DDevice9` and `IDirect3DDevice9Ex`, in the order of their tables.

use super::Device;
use super::pretransformed::Source;
use super::state::{Layout, Slot, plane, sampler};
use crate::adapter::give_mode;
use crate::api::*;
use crate::com::{Object, Ref, UNKNOWN, hand, hand_bound, hand_maker};
use crate::query::Query;
use crate::real::{Real, Reals, copy};
use crate::resource::{Buffer, Surface, Texture};
use crate::shader::{Declaration, Shader, ShaderStage};

/// Makes a resource on every device with the method `$name`, whose result and sharing handle follow its arguments.
macro_rules! create {
    (
        $this:ident.$name:ident($($argument:expr),*; $out:ident, $shared:ident $(, $last:expr)?)
        in $pool:expr => $wrap:expr
    ) => {
        hand($out, || {
            $this.check_sharing($shared, $pool)?;
            $wrap($this, $this.reals.make(|real, out| real.$name($($argument,)* retyped(out), $shared $(, $last)?))?)
        })
    };
}

/// The kinds of texture are kept as their common base, and the two kinds of buffer as one.
fn retyped<I, J>(out: *mut *mut I) -> *mut *mut J {
    out.cast()
}

unsafe fn surface(device: &Object<Device>, reals: Reals<IDirect3DSurface9>) -> Result<Ref<Surface>> {
    Surface::new(device, reals).map(Ref::new)
}

pub static TABLE: IDirect3DDevice9ExVtbl = methods!(IDirect3DDevice9ExVtbl for this: Device {
    ..PLAIN,
    SetConvolutionMonoKernel(width, height, rows, columns) => {
        this.reals.all(|real| real.SetConvolutionMonoKernel(width, height, rows, columns))
    },
    ComposeRects(from, to, rects, count, places, how, x, y) => {
        let (from, to) = (Object::<Surface>::of(from)?.whole()?, Object::<Surface>::of(to)?.whole()?);
        let (rects, places) = (&Object::<Buffer>::of(rects)?.reals, &Object::<Buffer>::of(places)?.reals);
        this.reals.each(|t, real| {
            real.ComposeRects(from[t].raw(), to[t].raw(), rects[t].raw(), count, places[t].raw(), how, x, y)
        })
    },
    PresentEx(from, to, window, dirty, flags) => this.chain(0)?.present(from, to, window)?,
    GetGPUThreadPriority(out) => this.reals[0].GetGPUThreadPriority(out),
    SetGPUThreadPriority(priority) => this.reals.all(|real| real.SetGPUThreadPriority(priority)),
    WaitForVBlank(chain) => this.reals[0].WaitForVBlank(chain),
    // Residency is only a hint.
    CheckResourceResidency(resources, count) => S_OK,
    SetMaximumFrameLatency(frames) => this.reals.all(|real| real.SetMaximumFrameLatency(frames)),
    GetMaximumFrameLatency(out) => this.reals[0].GetMaximumFrameLatency(out),
    CheckDeviceState(window) => this.reals.all(|real| real.CheckDeviceState(window)),
    CreateRenderTargetEx(width, height, format, samples, quality, lockable, out, shared, usage) => create!(
        this.CreateRenderTargetEx(width, height, format, samples, quality, lockable; out, shared, usage)
        in D3DPOOL_DEFAULT => surface
    ),
    CreateOffscreenPlainSurfaceEx(width, height, format, pool, out, shared, usage) => {
        create!(this.CreateOffscreenPlainSurfaceEx(width, height, format, pool; out, shared, usage) in pool => surface)
    },
    CreateDepthStencilSurfaceEx(width, height, format, samples, quality, discard, out, shared, usage) => hand(out, || {
        this.create_depth([width, height], shared, |real, [width, height], out| {
            real.CreateDepthStencilSurfaceEx(width, height, format, samples, quality, discard, out, shared, usage)
        })
    }),
    ResetEx(wish, mode) => done(this.reset(wish)),
    GetDisplayModeEx(chain, out, rotation) => give_mode(this.chain(chain)?.mode()?, out, rotation),
});

const PLAIN: IDirect3DDevice9Vtbl = methods!(IDirect3DDevice9Vtbl for this: Device {
    ..UNKNOWN,
    TestCooperativeLevel() => if this.adapter.ex { S_OK } else { this.status() },
    GetAvailableTextureMem() => this.reals.iter().map(|real| real.GetAvailableTextureMem()).min().unwrap_or(0),
    EvictManagedResources() => this.reals.all(|real| real.EvictManagedResources()),
    GetDirect3D(out) => hand_maker(this, out),
    GetDeviceCaps(out) => give(out, this.caps),
    GetDisplayMode(chain, out) => give(out, this.chain(chain)?.mode()?),
    GetCreationParameters(out) => give(out, this.creation),
    // The desktop has one cursor.
    SetCursorProperties(x, y, image) => {
        this.reals[0].SetCursorProperties(x, y, Object::<Surface>::of(image)?.whole()?[0].raw())
    },
    SetCursorPosition(x, y, flags) => this.reals[0].SetCursorPosition(x, y, flags),
    ShowCursor(show) => this.reals[0].ShowCursor(show),
    CreateAdditionalSwapChain(wish, out) => hand(out, || this.additional_chain(wish)),
    GetSwapChain(chain, out) => hand(out, || this.chain(chain).cloned()),
    GetNumberOfSwapChains() => 1,
    Reset(wish) => done(this.reset(wish)),
    Present(from, to, window, dirty) => this.chain(0)?.present(from, to, window)?,
    GetBackBuffer(chain, index, kind, out) => hand(out, || this.chain(chain)?.back_buffer(index)),
    GetRasterStatus(chain, out) => this.reals[0].GetRasterStatus(chain, out),
    SetDialogBoxMode(enable) => S_OK,
    SetGammaRamp(chain, flags, ramp) => {
        log!("The program's gamma ramp is not applied");
        this.gamma.set(take(ramp)?)
    },
    GetGammaRamp(chain, out) => check(give(out, this.gamma.get()))?,

    CreateTexture(width, height, levels, usage, format, pool, out, shared) => {
        create!(this.CreateTexture(width, height, levels, usage, format, pool; out, shared) in pool => Texture::create)
    },
    CreateVolumeTexture(width, height, depth, levels, usage, format, pool, out, shared) => create!(
        this.CreateVolumeTexture(width, height, depth, levels, usage, format, pool; out, shared)
        in pool => Texture::create
    ),
    CreateCubeTexture(edge, levels, usage, format, pool, out, shared) => {
        create!(this.CreateCubeTexture(edge, levels, usage, format, pool; out, shared) in pool => Texture::create)
    },
    CreateVertexBuffer(bytes, usage, format, pool, out, shared) => {
        create!(this.CreateVertexBuffer(bytes, usage, format, pool; out, shared) in pool => Buffer::create)
    },
    CreateIndexBuffer(bytes, usage, format, pool, out, shared) => {
        create!(this.CreateIndexBuffer(bytes, usage, format, pool; out, shared) in pool => Buffer::create)
    },
    CreateRenderTarget(width, height, format, samples, quality, lockable, out, shared) => create!(
        this.CreateRenderTarget(width, height, format, samples, quality, lockable; out, shared)
        in D3DPOOL_DEFAULT => surface
    ),
    CreateDepthStencilSurface(width, height, format, samples, quality, discard, out, shared) => hand(out, || {
        this.create_depth([width, height], shared, |real, [width, height], out| {
            real.CreateDepthStencilSurface(width, height, format, samples, quality, discard, out, shared)
        })
    }),
    UpdateSurface(from, rect, to, corner) => done(this.update((Object::of(from)?, rect), Object::of(to)?, corner)),
    UpdateTexture(from, to) => {
        let (from, to) = (Object::<Texture>::of(from)?, Object::<Texture>::of(to)?);
        this.reals.each(|tile, real| real.UpdateTexture(from.reals[tile].raw(), to.reals[tile].raw()))
    },
    GetRenderTargetData(from, to) => done(this.read_target(Object::of(from)?, Object::of(to)?)),
    GetFrontBufferData(chain, to) => done(this.chain(chain)?.read_front(to)),
    StretchRect(from, source, to, target, filter) => {
        done(this.stretch((Object::of(from)?, source), (Object::of(to)?, target), filter))
    },
    ColorFill(to, rect, colour) => done(this.fill((Object::of(to)?, rect), colour)),
    CreateOffscreenPlainSurface(width, height, format, pool, out, shared) => {
        create!(this.CreateOffscreenPlainSurface(width, height, format, pool; out, shared) in pool => surface)
    },

    SetRenderTarget(index, surface) => done(this.set_target(index, Object::optional(surface)?)),
    GetRenderTarget(index, out) => hand(out, || this.target(index)),
    SetDepthStencilSurface(surface) => done(this.set_depth(Object::optional(surface)?)),
    GetDepthStencilSurface(out) => hand(out, || this.targets.borrow().depth.clone().ok_or(D3DERR_NOTFOUND)),
    BeginScene() => this.reals.all(|real| real.BeginScene()),
    EndScene() => this.reals.all(|real| real.EndScene()),
    Clear(count, rects, flags, colour, depth, stencil) => {
        let rects = (!rects.is_null()).then(|| std::slice::from_raw_parts(rects.cast(), count as usize));
        this.unrecorded(|| this.clear(rects, flags, colour, depth, stencil))?
    },

    SetTransform(kind, matrix) => match kind {
        D3DTS_PROJECTION => this.set(Slot::Projection, |state| &mut state.projection, take(matrix)?.m),
        _ => this.reals.all(|real| real.SetTransform(kind, matrix)),
    },
    GetTransform(kind, out) => match kind {
        D3DTS_PROJECTION => give(out, D3DMATRIX { m: this.state.borrow().projection }),
        _ => this.reals[0].GetTransform(kind, out),
    },
    MultiplyTransform(kind, matrix) => match kind {
        D3DTS_PROJECTION => this.multiply_projection(take(matrix)?.m),
        _ => this.reals.all(|real| real.MultiplyTransform(kind, matrix)),
    },
    SetViewport(viewport) => this.set(Slot::Viewport, |state| &mut state.viewport, take(viewport)?),
    GetViewport(out) => give(out, this.state.borrow().viewport),
    SetMaterial(material) => this.reals.all(|real| real.SetMaterial(material)),
    GetMaterial(out) => this.reals[0].GetMaterial(out),
    SetLight(index, light) => this.reals.all(|real| real.SetLight(index, light)),
    GetLight(index, out) => this.reals[0].GetLight(index, out),
    LightEnable(index, enable) => this.reals.all(|real| real.LightEnable(index, enable)),
    GetLightEnable(index, out) => this.reals[0].GetLightEnable(index, out),
    SetClipPlane(index, values) => {
        let index = plane(this, index);
        this.set(Slot::Plane(index), |state| &mut state.planes[index], take(values.cast())?)
    },
    GetClipPlane(index, out) => give(out.cast(), this.state.borrow().planes[plane(this, index)]),
    SetRenderState(kind, value) => this.set_render_state(kind, value),
    GetRenderState(kind, out) => this.render_state(kind, out),
    CreateStateBlock(kind, out) => hand(out, || this.create_block(kind)),
    BeginStateBlock() => done(this.begin_block()),
    EndStateBlock(out) => hand(out, || this.end_block()),
    SetClipStatus(status) => this.reals.all(|real| real.SetClipStatus(status)),
    GetClipStatus(out) => this.reals[0].GetClipStatus(out),
    GetTexture(stage, out) => hand_bound(out, sampler(stage).and_then(|at| this.state.borrow().textures[at].clone())),
    SetTexture(stage, texture) => {
        let (Some(at), texture) = (sampler(stage), Object::<Texture>::optional(texture)?) else { return Ok(S_OK) };
        check(this.reals.each(|tile, real| real.SetTexture(stage, copy(texture.as_ref().map(|of| &of.reals), tile))))?;
        this.set(Slot::Texture(at), |state| &mut state.textures[at], texture)
    },
    GetTextureStageState(stage, kind, out) => this.reals[0].GetTextureStageState(stage, kind, out),
    SetTextureStageState(stage, kind, value) => this.reals.all(|real| real.SetTextureStageState(stage, kind, value)),
    GetSamplerState(stage, kind, out) => this.reals[0].GetSamplerState(stage, kind, out),
    SetSamplerState(stage, kind, value) => this.reals.all(|real| real.SetSamplerState(stage, kind, value)),
    ValidateDevice(passes) => {
        this.unrecorded(|| this.prepare(false).map(|()| this.reals.all(|real| real.ValidateDevice(passes))))?
    },
    SetPaletteEntries(palette, entries) => this.reals.all(|real| real.SetPaletteEntries(palette, entries)),
    GetPaletteEntries(palette, out) => this.reals[0].GetPaletteEntries(palette, out),
    SetCurrentTexturePalette(palette) => this.reals.all(|real| real.SetCurrentTexturePalette(palette)),
    GetCurrentTexturePalette(out) => this.reals[0].GetCurrentTexturePalette(out),
    SetScissorRect(rect) => this.set(Slot::Scissor, |state| &mut state.scissor, take(rect.cast())?),
    GetScissorRect(out) => give(out.cast(), this.state.borrow().scissor),
    SetSoftwareVertexProcessing(enable) => this.reals.all(|real| real.SetSoftwareVertexProcessing(enable)),
    GetSoftwareVertexProcessing() => this.reals[0].GetSoftwareVertexProcessing(),
    SetNPatchMode(segments) => this.reals.all(|real| real.SetNPatchMode(segments)),
    GetNPatchMode() => this.reals[0].GetNPatchMode(),

    DrawPrimitive(kind, first, count) => this.draw_primitives(kind, count, Source::Buffer { first })?,
    DrawIndexedPrimitive(kind, base, least, vertices, first, count) => {
        this.draw_primitives(kind, count, Source::IndexedBuffer { base, least, vertices, first })?
    },
    DrawPrimitiveUP(kind, count, data, stride) => this.draw_primitives(kind, count, Source::Memory { data, stride })?,
    DrawIndexedPrimitiveUP(kind, least, vertices, count, indices, format, data, stride) => {
        this.draw_primitives(kind, count, Source::IndexedMemory { least, vertices, indices, format, data, stride })?
    },
    ProcessVertices(from, first, count, to, layout, flags) => {
        let (to, layout) = (Object::<Buffer>::of(to)?, Object::<Declaration>::optional(layout)?);
        let layout = |tile| copy(layout.as_ref().map(|of| &of.reals), tile);
        this.unrecorded(|| {
            this.process(to, |t, real| real.ProcessVertices(from, first, count, to.reals[t].raw(), layout(t), flags))
        })?
    },
    CreateVertexDeclaration(elements, out) => {
        let reals = || this.reals.make(|real, out| real.CreateVertexDeclaration(elements, out));
        hand(out, || Declaration::create(this, reals()?))
    },
    SetVertexDeclaration(layout) => {
        let layout = Object::<Declaration>::optional(layout)?;
        let reals = layout.as_ref().map(|of| &of.reals);
        check(this.reals.each(|tile, real| real.SetVertexDeclaration(copy(reals, tile))))?;
        this.set(Slot::Layout, |state| &mut state.layout, layout.map(Layout::Declared))
    },
    GetVertexDeclaration(out) => hand_bound(out, this.declaration()?),
    SetFVF(format) => {
        check(this.reals.all(|real| real.SetFVF(format)))?;
        let layout = Some(Layout::Flexible(format));
        if format == 0 { S_OK } else { this.set(Slot::Layout, |state| &mut state.layout, layout) }
    },
    GetFVF(out) => this.reals[0].GetFVF(out),

    CreateVertexShader(tokens, out) => hand(out, || Shader::create(this, ShaderStage::Vertex, tokens)),
    SetVertexShader(shader) => {
        this.set(Slot::VertexShader, |state| &mut state.vertex_shader, Object::optional(shader)?)
    },
    GetVertexShader(out) => hand_bound(out, this.state.borrow().vertex_shader.clone()),
    SetVertexShaderConstantF(start, values, count) => this.set_constants(ShaderStage::Vertex, start, values, count),
    GetVertexShaderConstantF(start, out, count) => this.constants(ShaderStage::Vertex, start, out, count),
    SetVertexShaderConstantI(at, values, n) => this.reals.all(|real| real.SetVertexShaderConstantI(at, values, n)),
    GetVertexShaderConstantI(start, out, count) => this.reals[0].GetVertexShaderConstantI(start, out, count),
    SetVertexShaderConstantB(at, values, n) => this.reals.all(|real| real.SetVertexShaderConstantB(at, values, n)),
    GetVertexShaderConstantB(start, out, count) => this.reals[0].GetVertexShaderConstantB(start, out, count),

    SetStreamSource(stream, buffer, offset, stride) => {
        let (at, buffer) = (stream as usize, Object::<Buffer>::optional(buffer)?);
        require(at < this.state.borrow().streams.len())?;
        let reals = buffer.as_ref().map(|of| &of.reals);
        check(this.reals.each(|tile, real| real.SetStreamSource(stream, copy(reals, tile), offset, stride)))?;
        this.set(Slot::Stream(at), |state| &mut state.streams[at], buffer)
    },
    GetStreamSource(stream, out, offset, stride) => {
        let real = get(|out| this.reals[0].GetStreamSource(stream, out, offset, stride))?;
        drop(Real::create(|out| give(out, real)));
        hand_bound(out, this.state.borrow().streams.get(stream as usize).cloned().flatten())
    },
    SetStreamSourceFreq(stream, divider) => this.reals.all(|real| real.SetStreamSourceFreq(stream, divider)),
    GetStreamSourceFreq(stream, out) => this.reals[0].GetStreamSourceFreq(stream, out),
    SetIndices(buffer) => {
        let buffer = Object::<Buffer>::optional(buffer)?;
        check(this.reals.each(|tile, real| real.SetIndices(copy(buffer.as_ref().map(|of| &of.reals), tile))))?;
        this.set(Slot::Indices, |state| &mut state.indices, buffer)
    },
    GetIndices(out) => hand_bound(out, this.state.borrow().indices.clone()),

    CreatePixelShader(tokens, out) => hand(out, || Shader::create(this, ShaderStage::Pixel, tokens)),
    SetPixelShader(shader) => this.set(Slot::PixelShader, |state| &mut state.pixel_shader, Object::optional(shader)?),
    GetPixelShader(out) => hand_bound(out, this.state.borrow().pixel_shader.clone()),
    SetPixelShaderConstantF(start, values, count) => this.set_constants(ShaderStage::Pixel, start, values, count),
    GetPixelShaderConstantF(start, out, count) => this.constants(ShaderStage::Pixel, start, out, count),
    SetPixelShaderConstantI(at, values, n) => this.reals.all(|real| real.SetPixelShaderConstantI(at, values, n)),
    GetPixelShaderConstantI(start, out, count) => this.reals[0].GetPixelShaderConstantI(start, out, count),
    SetPixelShaderConstantB(at, values, n) => this.reals.all(|real| real.SetPixelShaderConstantB(at, values, n)),
    GetPixelShaderConstantB(start, out, count) => this.reals[0].GetPixelShaderConstantB(start, out, count),

    DrawRectPatch(handle, segments, info) => this.draw(|_, real, _| real.DrawRectPatch(handle, segments, info)),
    DrawTriPatch(handle, segments, info) => this.draw(|_, real, _| real.DrawTriPatch(handle, segments, info)),
    DeletePatch(handle) => this.reals.all(|real| real.DeletePatch(handle)),
    CreateQuery(kind, out) => match out.is_null() {
        true => this.reals.all(|real| real.CreateQuery(kind, null_mut())),
        false => hand(out, || Query::create(this, kind)),
    },
});
