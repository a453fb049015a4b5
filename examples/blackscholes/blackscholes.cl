typedef struct { float spot, strike, years; } option;

float normal(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

// It writes the prices of a call and of a put for each option.
kernel void price(global const option *options, global float2 *prices, float rate, float volatility) {
	option o = options[get_global_id(0)];
	float spread = volatility * sqrt(o.years), discounted = o.strike * exp(-rate * o.years);
	float d = log(o.spot / discounted) / spread + spread / 2;
	float call = o.spot * normal(d) - discounted * normal(d - spread);
	prices[get_global_id(0)] = (float2)(call, call - o.spot + discounted);
}
