/* Built with different values of LINE, it has the same code on different lines. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

cl_int plugin(cl_command_queue queue) {
#line LINE
  return -clFinish(queue);
}
