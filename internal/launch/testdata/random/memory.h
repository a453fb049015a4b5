// The steps that make, move and query memory.

static struct buffer any_buffer(void) { return PICK(self.buffers); }

// host_buffer chooses a buffer for the host to read or write. If that may be forbidden, it is the step's one mistake.
static struct buffer host_buffer(void) {
	struct buffer b = any_buffer();
	self.may_err &= !b.restricted;
	return b;
}

static cl_mem handle_of(struct buffer b) { return OR_NULL(OR_BAD(b.handle, shared.other_buffer)); }

struct range {
	size_t offset, size;
};

// range_within returns a range that is aligned to 16 bytes. By mistake it may end past the limit.
static struct range range_within(size_t limit) {
	size_t offset = below(limit / 16) * 16;
	return (struct range){offset, OR_BAD(16 + below((limit - offset) / 16) * 16, limit - offset + 16)};
}

static void memory_destroyed(cl_mem memory, void *due) { atomic_fetch_sub((atomic_int *)due, 1); }

static void replace_buffer(struct buffer *b) {
	static const cl_mem_flags flags[] = {0, CL_MEM_READ_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY};
	size_t size = 1024 * (1 + below(4));
	cl_mem_flags chosen = OR_BAD(PICK(flags), CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) | OR_BAD(CL_MEM_COPY_HOST_PTR, 0);
	cl_mem made = one_in(3) ? MAKE(clCreateBufferWithProperties, OR_NULL(shared.context), NULL, chosen, OR_BAD(size, 0), OR_NULL(host_block()))
	                        : MAKE(clCreateBuffer, OR_NULL(shared.context), chosen, OR_BAD(size, 0), OR_NULL(host_block()));
	if (!made)
		return;
	if (one_in(3) && CALL(clSetMemObjectDestructorCallback(made, OR_NULL(memory_destroyed), &self.callbacks_due)))
		self.callbacks_due++;
	if (b->handle) // commands that use it may still be running
		CALL(clReleaseMemObject(self.released = b->handle));
	*b = (struct buffer){made, size, chosen & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY)};
}

static void new_buffer(void) { replace_buffer(&PICK(self.buffers)); }

static void read_or_write_buffer(void) {
	struct buffer b = host_buffer();
	struct range r = range_within(b.size);
	bool blocking = one_in(2);
	void *host = host_block();
	if (one_in(2))
		ENQUEUE(clEnqueueWriteBuffer, handle_of(b), blocking, r.offset, r.size, OR_NULL(host));
	else if (ENQUEUE(clEnqueueReadBuffer, handle_of(b), blocking, r.offset, r.size, OR_NULL(host)) && blocking)
		note_bytes("read", host, BLOCK_SIZE);
}

static void move_rectangle(void) {
	struct buffer b = host_buffer();
	size_t origin[3] = {below(8), below(4), OR_BAD(0, 1000)}, host_origin[3] = {below(8), below(4), 0};
	size_t region[3] = {OR_BAD(1 + below(24), 0), 1 + below(4), 1 + below(2)};
	if (one_in(2))
		ENQUEUE(clEnqueueReadBufferRect, handle_of(b), one_in(2), origin, host_origin, region, 32, 256, 64, 512, OR_NULL(host_block()));
	else
		ENQUEUE(clEnqueueWriteBufferRect, handle_of(b), one_in(2), origin, host_origin, region, 32, 256, 64, 512, OR_NULL(host_block()));
}

// If both buffers are the same, the ranges may overlap, which is an error.
static void copy_buffer(void) {
	struct buffer from = any_buffer(), to = any_buffer();
	self.may_err &= from.handle != to.handle;
	struct range r = range_within(from.size < to.size ? from.size : to.size);
	ENQUEUE(clEnqueueCopyBuffer, handle_of(from), handle_of(to), r.offset, 0, r.size);
}

static void fill_buffer(void) {
	struct buffer b = any_buffer();
	struct range r = range_within(b.size);
	char pattern[16];
	ENQUEUE(clEnqueueFillBuffer, handle_of(b), OR_NULL(randomize(pattern, sizeof pattern)), OR_BAD(1 << below(5), 3), r.offset, r.size);
}

static void map_buffer(void) {
	struct buffer b = host_buffer();
	struct range r = range_within(b.size);
	cl_map_flags flags = one_in(2) ? CL_MAP_READ : CL_MAP_WRITE;
	struct ordering o;
	choose_ordering(&o);
	void *mapped = MAKE(clEnqueueMapBuffer, OR_NULL(self.queue), handle_of(b), CL_TRUE, flags, r.offset, r.size, o.count, o.list, o.event);
	if (!enqueued(&o, mapped))
		return;
	note_bytes("mapped", mapped, r.size);
	if (flags == CL_MAP_WRITE)
		randomize(mapped, r.size);
	if (!ENQUEUE(clEnqueueUnmapMemObject, handle_of(b), mapped))
		ENQUEUE(clEnqueueUnmapMemObject, b.handle, mapped);
}

static void migrate_buffer(void) {
	if (shared.is_fragile)
		return;
	cl_mem handle = handle_of(any_buffer());
	ENQUEUE(clEnqueueMigrateMemObjects, OR_BAD(1, 0), &handle, one_in(2) ? CL_MIGRATE_MEM_OBJECT_HOST : 0);
}

static const cl_uint memory_names[] = {CL_MEM_TYPE, CL_MEM_FLAGS, CL_MEM_SIZE, CL_MEM_OFFSET};

static void query_buffer(void) {
	QUERY(clGetMemObjectInfo, memory_names, OR_NULL(any_buffer().handle));
	QUERY_HANDLE(clGetMemObjectInfo, any_buffer().handle, CL_MEM_CONTEXT, shared.context);
}

static void use_sub_buffer(void) {
	struct buffer parent = host_buffer();
	cl_buffer_region region = {OR_BAD(512, parent.size), OR_BAD(256, 0)};
	settle();
	cl_mem part = MAKE(clCreateSubBuffer, OR_NULL(parent.handle), 0, OR_BAD(CL_BUFFER_CREATE_TYPE_REGION, 7), OR_NULL(&region));
	if (!part)
		return;
	QUERY(clGetMemObjectInfo, memory_names, part);
	QUERY_HANDLE(clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT, parent.handle);
	ENQUEUE(clEnqueueReadBuffer, part, CL_FALSE, 0, region.size, host_block());
	settle();
	CALL(clReleaseMemObject(part));
}

// The buffer is the host's own memory, and a map must lead back to it.
static void use_host_memory(void) {
	void *host = host_block();
	cl_mem buffer = MAKE(clCreateBuffer, shared.context, CL_MEM_USE_HOST_PTR, 1024, OR_NULL(host));
	if (!buffer)
		return;
	QUERY_HANDLE(clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR, host);
	ENQUEUE(clEnqueueCopyBuffer, buffer, any_buffer().handle, 0, 0, 1024);
	settle();
	CALL(clReleaseMemObject(buffer));
}

static void new_image(void) {
	cl_image_format format = {OR_BAD(CL_RGBA, 7), one_in(2) ? CL_UNSIGNED_INT8 : CL_UNSIGNED_INT32};
	cl_image_desc description = {OR_BAD(CL_MEM_OBJECT_IMAGE2D, 7), OR_BAD(IMAGE_SIDE, 0), IMAGE_SIDE};
	cl_mem made = MAKE(clCreateImage, OR_NULL(shared.context), CL_MEM_COPY_HOST_PTR, OR_NULL(&format), OR_NULL(&description), host_block());
	if (made && self.image)
		CALL(clReleaseMemObject(self.image));
	self.image = made ? made : self.image;
}

static void use_image(void) {
	static const cl_uint names[] = {CL_IMAGE_FORMAT, CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT};
	size_t origin[3] = {below(8), OR_BAD(below(8), IMAGE_SIDE), 0}, region[3] = {1 + below(8), 1 + below(8), OR_BAD(1, 2)};
	cl_uint colour[4] = {below(256), below(256), below(256), below(256)};
	cl_mem image = OR_NULL(OR_BAD(self.image, any_buffer().handle));
	switch (below(5)) {
	case 0: ENQUEUE(clEnqueueReadImage, image, one_in(2), origin, region, 0, 0, OR_NULL(host_block())); break;
	case 1: ENQUEUE(clEnqueueWriteImage, image, one_in(2), origin, region, 0, 0, OR_NULL(host_block())); break;
	case 2: ENQUEUE(clEnqueueFillImage, image, OR_NULL(colour), origin, region); break;
	case 3: ENQUEUE(clEnqueueCopyImageToBuffer, image, any_buffer().handle, origin, region, 0); break;
	case 4: QUERY(clGetImageInfo, names, image); break;
	}
}

static void use_shared_virtual_memory(void) {
	if (shared.is_fragile)
		return;
	void *memory = clSVMAlloc(shared.context, CL_MEM_READ_WRITE, OR_BAD(1024, 0), OR_BAD(0, 3));
	NOTE("clSVMAlloc returns %s\n", memory ? "memory" : "NULL");
	if (!memory)
		return;
	if (ENQUEUE(clEnqueueSVMMemFill, memory, host_block(), OR_BAD(4, 3), 1024))
		ENQUEUE(clEnqueueSVMMemcpy, one_in(2), host_block(), OR_NULL(memory), 1024);
	settle();
	clSVMFree(shared.context, memory);
}
