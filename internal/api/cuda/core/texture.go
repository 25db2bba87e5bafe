package core

import (
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/internal/protocol/command"
)

// texture is a texture object or, with no sampling, a surface object.
type texture struct {
	context *context
	handle  uint64
	id      command.ID
	mem     command.ID // the allocation that the texture reads

	resource abi.CUDA_RESOURCE_DESC
	sampling *abi.CUDA_TEXTURE_DESC
	view     *abi.CUDA_RESOURCE_VIEW_DESC
}

func (t *texture) destroy() {
	t.forget()
	t.destroyInWorker()
}

// forget ends the program's handle.
func (t *texture) forget() {
	delete(t.context.owned, t)
	delete(t.context.textures, t.handle)
}

func (t *texture) destroyInWorker() {
	if s := t.context.session; s.liveTextures[t] {
		delete(s.liveTextures, t)
		s.client.Destroy(t.id)
	}
}

// destroyMemory destroys an allocation or a mapping. A program may free memory before its textures, but no worker could make those again.
func (s *session) destroyMemory(id command.ID) {
	for t := range s.liveTextures {
		if t.mem == id {
			t.destroyInWorker()
		}
	}
	s.client.Destroy(id)
}

// describeResource fills in what a texture reads. It keeps only the fields that the kind of resource uses.
func (c *call) describeResource(t *texture, given *abi.CUDA_RESOURCE_DESC, spec *op.Texture) abi.CUresult {
	t.resource = *given
	sent := abi.CUDA_RESOURCE_DESC{ResType: given.ResType, Flags: given.Flags}
	var address abi.CUdeviceptr
	switch given.ResType {
	case abi.CU_RESOURCE_TYPE_ARRAY:
		a := lookup[array](c.driver, given.Res.Array().HArray)
		if a == nil || a.context.session != t.context.session {
			return invalidHandle
		}
		t.mem, spec.Array = a.id, a.id
	case abi.CU_RESOURCE_TYPE_LINEAR:
		*sent.Res.Linear() = *given.Res.Linear()
		address = given.Res.Linear().DevPtr
	case abi.CU_RESOURCE_TYPE_PITCH2D:
		*sent.Res.Pitch2D() = *given.Res.Pitch2D()
		address = given.Res.Pitch2D().DevPtr
	default:
		return invalidValue
	}
	spec.Resource = abi.BytesOf(&sent)
	if spec.Array != 0 {
		return success
	}
	r := c.deviceRegion(uint64(address))
	switch {
	case r == nil && c.host.find(uint64(address)) != nil:
		return c.refuse("cuTexObjectCreate", hostMemoryFeature, hostMemoryRemedy)
	case r == nil || r.session != t.context.session:
		return invalidValue
	case r.mapped != nil && r.mapped.id == 0:
		return invalidValue
	case r.mapped != nil:
		t.mem = r.mapped.id
		return success
	case r.slab == nil:
		return c.refuse("cuTexObjectCreate", "a texture that reads a module's variable", "put the data in memory from cudaMalloc")
	}
	t.mem = r.mem
	return success
}

func (c *call) createTexture(t *texture, resource *abi.CUDA_RESOURCE_DESC) (result abi.CUresult) {
	if t.context, result = c.context(); result != success {
		return result
	}
	if resource == nil {
		return invalidValue
	}
	x := t.context
	spec := &op.Texture{Device: x.queue.ID()}
	if result := c.describeResource(t, resource, spec); result != success {
		return result
	}
	if t.sampling != nil {
		spec.Sampling = abi.BytesOf(t.sampling)
	}
	if t.view != nil {
		spec.View = abi.BytesOf(t.view)
	}
	for t.handle == 0 || c.textures[t.handle] != nil {
		c.made++
		t.handle = op.TextureHandle(c.made)
	}
	spec.Handle = t.handle
	if t.id, _, result = c.create(x.session, op.Spec{Texture: spec}, 0); result != success {
		return result
	}
	c.textures[t.handle] = t
	x.liveTextures[t] = true
	x.owned[t] = true
	return success
}

// destroyTexture does not wait, since programs destroy a texture as soon as they have launched the kernel that reads it.
func (c *call) destroyTexture(t *texture) abi.CUresult {
	if t == nil {
		return invalidValue
	}
	t.forget()
	t.context.afterWork(t.destroyInWorker)
	return c.status(t.context.session)
}

func (c *call) texture(handle abi.CUtexObject) *texture {
	if t := c.textures[uint64(handle)]; t != nil && t.sampling != nil {
		return t
	}
	return nil
}

func (c *call) surface(handle abi.CUsurfObject) *texture {
	if t := c.textures[uint64(handle)]; t != nil && t.sampling == nil {
		return t
	}
	return nil
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	own := *p
	return &own
}

// TexObjectCreate is cuTexObjectCreate.
func (c *call) TexObjectCreate(
	handle *abi.CUtexObject, resource *abi.CUDA_RESOURCE_DESC, sampling *abi.CUDA_TEXTURE_DESC, view *abi.CUDA_RESOURCE_VIEW_DESC,
) abi.CUresult {
	if handle == nil || sampling == nil {
		return invalidValue
	}
	t := &texture{sampling: copyOf(sampling), view: copyOf(view)}
	if result := c.createTexture(t, resource); result != success {
		return result
	}
	return answer(handle, abi.CUtexObject(t.handle))
}

// SurfObjectCreate is cuSurfObjectCreate.
func (c *call) SurfObjectCreate(handle *abi.CUsurfObject, resource *abi.CUDA_RESOURCE_DESC) abi.CUresult {
	if handle == nil {
		return invalidValue
	}
	t := new(texture)
	if result := c.createTexture(t, resource); result != success {
		return result
	}
	return answer(handle, abi.CUsurfObject(t.handle))
}

// TexObjectDestroy is cuTexObjectDestroy.
func (c *call) TexObjectDestroy(handle abi.CUtexObject) abi.CUresult {
	if handle == 0 {
		return success
	}
	return c.destroyTexture(c.texture(handle))
}

// SurfObjectDestroy is cuSurfObjectDestroy.
func (c *call) SurfObjectDestroy(handle abi.CUsurfObject) abi.CUresult {
	if handle == 0 {
		return success
	}
	return c.destroyTexture(c.surface(handle))
}

// TexObjectGetResourceDesc is cuTexObjectGetResourceDesc.
func (c *call) TexObjectGetResourceDesc(to *abi.CUDA_RESOURCE_DESC, handle abi.CUtexObject) abi.CUresult {
	if t := c.texture(handle); t != nil {
		return answer(to, t.resource)
	}
	return invalidValue
}

// TexObjectGetTextureDesc is cuTexObjectGetTextureDesc.
func (c *call) TexObjectGetTextureDesc(to *abi.CUDA_TEXTURE_DESC, handle abi.CUtexObject) abi.CUresult {
	if t := c.texture(handle); t != nil {
		return answer(to, *t.sampling)
	}
	return invalidValue
}

// TexObjectGetResourceViewDesc is cuTexObjectGetResourceViewDesc.
func (c *call) TexObjectGetResourceViewDesc(to *abi.CUDA_RESOURCE_VIEW_DESC, handle abi.CUtexObject) abi.CUresult {
	if t := c.texture(handle); t != nil && t.view != nil {
		return answer(to, *t.view)
	}
	return invalidValue
}

// SurfObjectGetResourceDesc is cuSurfObjectGetResourceDesc.
func (c *call) SurfObjectGetResourceDesc(to *abi.CUDA_RESOURCE_DESC, handle abi.CUsurfObject) abi.CUresult {
	if t := c.surface(handle); t != nil {
		return answer(to, t.resource)
	}
	return invalidValue
}
