#define GRAVITY 9.81f // in metres per second squared

// A point that falls.
typedef struct {
	float3 position, velocity;
	float mass;
} Particle;

// It moves each particle on by dt seconds.
kernel void advance(global Particle *particles, float dt) {
	global Particle *p = &particles[get_global_id(0)];
	p->position += p->velocity * dt;
	p->velocity.y -= GRAVITY * dt;
}
