/* The exports of a test layer. Its file defines the tables `below` and `own`, and OVERRIDES, which
 * fills the entries of `own` that differ. */
#pragma once

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *used) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
  if (used) *used = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *next, cl_uint *own_entries, const cl_icd_dispatch **table) {
  *own_entries = entries < sizeof own / sizeof(void *) ? entries : sizeof own / sizeof(void *);
  memcpy(&below, next, *own_entries * sizeof(void *));
  own = below;
  OVERRIDES;
  *table = &own;
  return CL_SUCCESS;
}
