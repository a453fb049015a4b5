// The mock driver's objects. As in real drivers, a new one takes the address of the last that was freed.

struct object {
	void **table;
	void *data;
	int kind, references, lost;
	struct object *platform, *context, *devices[4], *next_free;
	size_t size, width;
	char *bytes, name[64];
	void (*destructor)(struct object *, void *), *user_data;
};

static struct object objects[1 << 16], *platforms[4], *first_free;
static int used;
static pthread_mutex_t allocating = PTHREAD_MUTEX_INITIALIZER;

static int is_mine(word handle) { return handle - (word)objects < sizeof objects; }

static struct object *create(int kind, struct object *parent) {
	pthread_mutex_lock(&allocating);
	struct object *o = first_free;
	if (o)
		first_free = o->next_free;
	else if (!is_mine((word)(o = &objects[used++])))
		abort();
	pthread_mutex_unlock(&allocating);
	*o = parent ? (struct object){parent->platform->table, parent->platform->data, .platform = parent->platform, .context = parent->context} : (struct object){0};
	o->kind = kind, o->references = 1;
	if (kind == CONTEXT)
		o->context = o;
	if (kind > SAMPLER)
		o->table = NULL; // the objects of extensions need not have one
	ADD(state->Live[kind], 1);
	return o;
}

static void release(struct object *o) {
	if (o->kind == DEVICE || ADD(o->references, -1) > 1)
		return;
	if (o->destructor)
		o->destructor(o, o->user_data);
	free(o->bytes);
	ADD(state->Live[o->kind], -1);
	o->kind = 0;
	pthread_mutex_lock(&allocating);
	o->next_free = first_free, first_free = o;
	pthread_mutex_unlock(&allocating);
}

static int check_handle(const struct function *f, int i, word handle, int kind) {
	if (handle && !is_mine(handle))
		violation("%s: argument %d holds %p, which is another driver's", f->name, i, (void *)handle);
	else if (handle && ((struct object *)handle)->kind != kind)
		violation("%s: argument %d holds %p, which has been released or is of another kind", f->name, i, (void *)handle);
	else
		return 1;
	return 0;
}

static cl_int check_handles(const struct function *f, word *args) {
	int good = 1;
	for (int i = 0; i < f->count; i++) {
		int kind = f->params[i].object, count = f->params[i].count;
		if (!kind || !f->params[i].read)
			continue;
		if (count < 0)
			good &= check_handle(f, i, args[i], kind);
		for (word j = 0; count >= 0 && args[i] && j < args[count]; j++)
			good &= check_handle(f, i, ((word *)args[i])[j], kind);
	}
	return good ? CL_SUCCESS : CL_INVALID_VALUE;
}
