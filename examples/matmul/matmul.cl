#define TILE 8

// Each work-group computes one tile of c, from tiles of a and b that it keeps in local memory.
kernel void matmul(int n, global const float *a, global const float *b, global float *c) {
	local float ta[TILE][TILE], tb[TILE][TILE];
	int col = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);
	float sum = 0;
	for (int t = 0; t < n; t += TILE) {
		ta[y][x] = row < n && t + x < n ? a[row * n + t + x] : 0;
		tb[y][x] = col < n && t + y < n ? b[(t + y) * n + col] : 0;
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int k = 0; k < TILE; k++)
			sum += ta[y][k] * tb[k][x];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	if (row < n && col < n)
		c[row * n + col] = sum;
}
