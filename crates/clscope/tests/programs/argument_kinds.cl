/* A kernel for each thing that a launch through CUDA must get right. Each writes what it was given. */
constant float WEIGHTS[4] = {1, 2, 3, 5};
constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t BORDER = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

typedef struct {
  char tag;
  float scale;
  long bias;
} Settings;

size_t position(void) {
  size_t at = 0;
  for (int side = 2; side >= 0; side--) at = at * get_global_size(side) + get_global_id(side) - get_global_offset(side);
  return at;
}

float describe_range(void) {
  uint sum = get_work_dim();
  for (int side = 0; side < 3; side++)
    sum = sum * 31 + get_global_id(side) * 3 + get_group_id(side) * 5 + get_num_groups(side) * 7 + get_local_size(side);
  return sum % 65521;
}

kernel void range_1d(global float *out) { out[position()] = describe_range(); }
kernel void range_2d(global float *out) { out[position()] = describe_range(); }
kernel void range_3d(global float *out) { out[position()] = describe_range(); }
kernel void tall_range(global float *out) { out[position()] = describe_range(); }
kernel void drivers_groups(global float *out) { out[position()] = describe_range(); }

kernel void locals(global float *out, local char *bytes, local float4 *vectors) {
  local short own[67];
  size_t at = get_local_id(0), other = get_local_size(0) - 1 - at;
  bytes[at] = at, vectors[at] = (float4)(at, 1, 2, 3), own[at] = at * 2;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[position()] = bytes[other] + vectors[other].x * 100 + own[other] * 10000;
}

kernel void constants(global float *out, constant float *given) {
  constant float *either = position() % 3 ? given : WEIGHTS;
  out[position()] = given[position() % 64] * WEIGHTS[position() % 4] + either[position() % 4];
}

kernel void by_value(global float *out, char small, Settings settings, float4 vector, short3 odd, ulong large) {
  out[position()] = small + settings.tag + settings.scale * settings.bias + vector.w + odd.z + (large >> 40);
}

kernel void sub_buffers(global float *out, global const float *part, global const float *nothing) {
  out[position()] = part[position() % 64] + (nothing == 0);
}

kernel void read_images(global float *out, read_only image2d_t bytes, read_only image3d_t volume, sampler_t smooth) {
  int at = position();
  float4 sum = read_imagef(bytes, NEAREST, (int2)(at % 40 - 4, at / 40)) + read_imagef(bytes, BORDER, (int2)(at % 40, 3));
  sum += read_imagef(bytes, smooth, (float2)(at * 0.013f, at * 0.007f));
  sum += read_imagef(volume, (int4)(at % 8, at / 8 % 8, at / 64 % 4, 0));
  out[at] = dot(sum, (float4)(1, 2, 3, 4)) + get_image_width(bytes) + get_image_depth(volume);
}

kernel void write_images(global float *out, write_only image2d_t bytes, write_only image2d_t numbers) {
  int2 at = (int2)(position() % 32, position() / 32);
  write_imagef(bytes, at, (float4)(at.x / 31.f, at.y / 31.f, 0.5f, 1));
  write_imageui(numbers, at, (uint4)(at.x * at.y, 0, 0, 0));
}

kernel void prints(global float *out) {
  if (position() == 5) printf("work-item %d has %.1f\n", (int)position(), 2.5f);
  out[position()] = position();
}

/* Its output differs from launch to launch. */
kernel void arrival_order(global uint *out) { out[1 + atomic_inc(out)] = get_global_id(0); }
