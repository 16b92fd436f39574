//! Every entry point, one row each: its class, origin and return value, and each parameter's role.
//!
//! A role that depends on another parameter names it. Traces carry their own signatures, but a
//! reader matches them to these rows by name, so a released row keeps its parameters as they are.
//!
//! `name = original, origin;` is an extension's spelling of another function, and is treated as that.

functions! {
    // The first `DISPATCH_ENTRIES` rows are the loaders' dispatch table, in its order.
    clGetPlatformIDs: Query, core(1, 0), Returns::Status, {
        num_entries: Value(U32), platforms: Out(PLATFORM, Filled(num_entries, num_platforms)),
        num_platforms: Out(U32, ONE),
    }
    clGetPlatformInfo: Query, core(1, 0), Returns::Status, {
        platform: Value(PLATFORM), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clGetDeviceIDs: Query, core(1, 0), Returns::Status, {
        platform: Value(PLATFORM), device_type: Value(Flags(Bits::DeviceType)),
        num_entries: Value(U32), devices: Out(DEVICE, Filled(num_entries, num_devices)),
        num_devices: Out(U32, ONE),
    }
    clGetDeviceInfo: Query, core(1, 0), Returns::Status, {
        device: Value(DEVICE), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clCreateContext: Create, core(1, 0), Returns::Value(CONTEXT), {
        properties: Properties, num_devices: Value(U32), devices: In(DEVICE, Count(num_devices)),
        pfn_notify: Value(Address), user_data: Value(Address), errcode_ret: StatusOut,
    }
    clCreateContextFromType: Create, core(1, 0), Returns::Value(CONTEXT), {
        properties: Properties, device_type: Value(Flags(Bits::DeviceType)),
        pfn_notify: Value(Address), user_data: Value(Address), errcode_ret: StatusOut,
    }
    clRetainContext: Retain, core(1, 0), Returns::Status, {
        context: Value(CONTEXT),
    }
    clReleaseContext: Release, core(1, 0), Returns::Status, {
        context: Value(CONTEXT),
    }
    clGetContextInfo: Query, core(1, 0), Returns::Status, {
        context: Value(CONTEXT), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clCreateCommandQueue: Create, core(1, 0).deprecated(2, 0), Returns::Value(QUEUE), {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Value(Flags(Bits::Queue)),
        errcode_ret: StatusOut,
    }
    clRetainCommandQueue: Retain, core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE),
    }
    clReleaseCommandQueue: Release, core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE),
    }
    clGetCommandQueueInfo: Query, core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clSetCommandQueueProperty: Other, core(1, 0).deprecated(1, 1), Returns::Status, {
        command_queue: Value(QUEUE), properties: Value(Flags(Bits::Queue)), enable: Value(Bool),
        old_properties: Out(Flags(Bits::Queue), ONE),
    }
    clCreateBuffer: Create, core(1, 0), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), size: Value(U64),
        host_ptr: Value(Address), errcode_ret: StatusOut,
    }
    clCreateImage2D: Create, core(1, 0).deprecated(1, 2), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)),
        image_format: In(ImageFormat, ONE), image_width: Value(U64), image_height: Value(U64),
        image_row_pitch: Value(U64), host_ptr: Value(Address), errcode_ret: StatusOut,
    }
    clCreateImage3D: Create, core(1, 0).deprecated(1, 2), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)),
        image_format: In(ImageFormat, ONE), image_width: Value(U64), image_height: Value(U64),
        image_depth: Value(U64), image_row_pitch: Value(U64), image_slice_pitch: Value(U64),
        host_ptr: Value(Address), errcode_ret: StatusOut,
    }
    clRetainMemObject: Retain, core(1, 0), Returns::Status, {
        memobj: Value(MEMORY),
    }
    clReleaseMemObject: Release, core(1, 0), Returns::Status, {
        memobj: Value(MEMORY),
    }
    clGetSupportedImageFormats: Query, core(1, 0), Returns::Status, {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), image_type: Value(Symbol),
        num_entries: Value(U32),
        image_formats: Out(ImageFormat, Filled(num_entries, num_image_formats)),
        num_image_formats: Out(U32, ONE),
    }
    clGetMemObjectInfo: Query, core(1, 0), Returns::Status, {
        memobj: Value(MEMORY), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clGetImageInfo: Query, core(1, 0), Returns::Status, {
        image: Value(MEMORY), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clCreateSampler: Create, core(1, 0).deprecated(2, 0), Returns::Value(SAMPLER), {
        context: Value(CONTEXT), normalized_coords: Value(Bool), addressing_mode: Value(Symbol),
        filter_mode: Value(Symbol), errcode_ret: StatusOut,
    }
    clRetainSampler: Retain, core(1, 0), Returns::Status, {
        sampler: Value(SAMPLER),
    }
    clReleaseSampler: Release, core(1, 0), Returns::Status, {
        sampler: Value(SAMPLER),
    }
    clGetSamplerInfo: Query, core(1, 0), Returns::Status, {
        sampler: Value(SAMPLER), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clCreateProgramWithSource: Create, core(1, 0), Returns::Value(PROGRAM), {
        context: Value(CONTEXT), count: Value(U32), strings: Source(count, lengths),
        lengths: In(U64, Count(count)), errcode_ret: StatusOut,
    }
    clCreateProgramWithBinary: Create, core(1, 0), Returns::Value(PROGRAM), {
        context: Value(CONTEXT), num_devices: Value(U32),
        device_list: In(DEVICE, Count(num_devices)), lengths: In(U64, Count(num_devices)),
        binaries: Binaries(num_devices, lengths), binary_status: Out(Status, Count(num_devices)),
        errcode_ret: StatusOut,
    }
    clRetainProgram: Retain, core(1, 0), Returns::Status, {
        program: Value(PROGRAM),
    }
    clReleaseProgram: Release, core(1, 0), Returns::Status, {
        program: Value(PROGRAM),
    }
    clBuildProgram: Build, core(1, 0), Returns::Status, {
        program: Value(PROGRAM), num_devices: Value(U32),
        device_list: In(DEVICE, Count(num_devices)), options: Text, pfn_notify: Value(Address),
        user_data: Value(Address),
    }
    clUnloadCompiler: Other, core(1, 0).deprecated(1, 2), Returns::Status, {}
    clGetProgramInfo: Query, core(1, 0), Returns::Status, {
        program: Value(PROGRAM), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clGetProgramBuildInfo: Query, core(1, 0), Returns::Status, {
        program: Value(PROGRAM), device: Value(DEVICE), param_name: Value(Symbol),
        param_value_size: Value(U64), param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clCreateKernel: Create, core(1, 0), Returns::Value(KERNEL), {
        program: Value(PROGRAM), kernel_name: Text, errcode_ret: StatusOut,
    }
    clCreateKernelsInProgram: Create, core(1, 0), Returns::Status, {
        program: Value(PROGRAM), num_kernels: Value(U32),
        kernels: Out(KERNEL, Filled(num_kernels, num_kernels_ret)), num_kernels_ret: Out(U32, ONE),
    }
    clRetainKernel: Retain, core(1, 0), Returns::Status, {
        kernel: Value(KERNEL),
    }
    clReleaseKernel: Release, core(1, 0), Returns::Status, {
        kernel: Value(KERNEL),
    }
    clSetKernelArg: SetArgument, core(1, 0), Returns::Status, {
        kernel: Value(KERNEL), arg_index: Value(U32), arg_size: Value(U64),
        arg_value: Bytes(arg_size),
    }
    clGetKernelInfo: Query, core(1, 0), Returns::Status, {
        kernel: Value(KERNEL), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clGetKernelWorkGroupInfo: Query, core(1, 0), Returns::Status, {
        kernel: Value(KERNEL), device: Value(DEVICE), param_name: Value(Symbol),
        param_value_size: Value(U64), param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clWaitForEvents: Wait, core(1, 0), Returns::Status, {
        num_events: Value(U32), event_list: WaitList(num_events),
    }
    clGetEventInfo: Query, core(1, 0), Returns::Status, {
        event: Value(EVENT), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clRetainEvent: Retain, core(1, 0), Returns::Status, {
        event: Value(EVENT),
    }
    clReleaseEvent: Release, core(1, 0), Returns::Status, {
        event: Value(EVENT),
    }
    clGetEventProfilingInfo: Query, core(1, 0), Returns::Status, {
        event: Value(EVENT), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clFlush: Other, core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE),
    }
    clFinish: Wait, core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE),
    }
    clEnqueueReadBuffer: Command(Work::Read), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), blocking_read: Blocking,
        offset: Value(U64), size: Value(U64), ptr: Value(Address),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueWriteBuffer: Command(Work::Write), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), blocking_write: Blocking,
        offset: Value(U64), size: Value(U64), ptr: Value(Address),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueCopyBuffer: Command(Work::Copy), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), src_buffer: Value(MEMORY), dst_buffer: Value(MEMORY),
        src_offset: Value(U64), dst_offset: Value(U64), size: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueReadImage: Command(Work::Read), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), image: Value(MEMORY), blocking_read: Blocking,
        origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)), row_pitch: Value(U64),
        slice_pitch: Value(U64), ptr: Value(Address), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueWriteImage: Command(Work::Write), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), image: Value(MEMORY), blocking_write: Blocking,
        origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)), input_row_pitch: Value(U64),
        input_slice_pitch: Value(U64), ptr: Value(Address), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueCopyImage: Command(Work::Copy), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), src_image: Value(MEMORY), dst_image: Value(MEMORY),
        src_origin: In(U64, Fixed(3)), dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueCopyImageToBuffer: Command(Work::Copy), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), src_image: Value(MEMORY), dst_buffer: Value(MEMORY),
        src_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)), dst_offset: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueCopyBufferToImage: Command(Work::Copy), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), src_buffer: Value(MEMORY), dst_image: Value(MEMORY),
        src_offset: Value(U64), dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueMapBuffer: Command(Work::Map), core(1, 0), Returns::Value(Address), {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), blocking_map: Blocking,
        map_flags: Value(Flags(Bits::Map)), offset: Value(U64), size: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut, errcode_ret: StatusOut,
    }
    clEnqueueMapImage: Command(Work::Map), core(1, 0), Returns::Value(Address), {
        command_queue: Value(QUEUE), image: Value(MEMORY), blocking_map: Blocking,
        map_flags: Value(Flags(Bits::Map)), origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        image_row_pitch: Out(U64, ONE), image_slice_pitch: Out(U64, ONE),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut, errcode_ret: StatusOut,
    }
    clEnqueueUnmapMemObject: Command(Work::Unmap), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), memobj: Value(MEMORY), mapped_ptr: Value(Address),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueNDRangeKernel: Command(Work::Kernel), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), work_dim: Value(U32),
        global_work_offset: In(U64, Count(work_dim)), global_work_size: In(U64, Count(work_dim)),
        local_work_size: In(U64, Count(work_dim)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueTask: Command(Work::Kernel), core(1, 0).deprecated(2, 0), Returns::Status, {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueNativeKernel: Command(Work::Native), core(1, 0), Returns::Status, {
        command_queue: Value(QUEUE), user_func: Value(Address), args: Value(Address),
        cb_args: Value(U64), num_mem_objects: Value(U32),
        mem_list: In(MEMORY, Count(num_mem_objects)),
        args_mem_loc: In(Address, Count(num_mem_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueMarker: Command(Work::Marker), core(1, 0).deprecated(1, 2), Returns::Status, {
        command_queue: Value(QUEUE), event: EventOut,
    }
    clEnqueueWaitForEvents: Command(Work::Barrier), core(1, 0).deprecated(1, 2), Returns::Status, {
        command_queue: Value(QUEUE), num_events: Value(U32), event_list: WaitList(num_events),
    }
    clEnqueueBarrier: Command(Work::Barrier), core(1, 0).deprecated(1, 2), Returns::Status, {
        command_queue: Value(QUEUE),
    }
    clGetExtensionFunctionAddress: Query, core(1, 0).deprecated(1, 2), Returns::Value(Address), {
        func_name: Text,
    }
    clCreateFromGLBuffer: Create, ext("cl_khr_gl_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), bufobj: Value(U32),
        errcode_ret: StatusOut,
    }
    clCreateFromGLTexture2D: Create, ext("cl_khr_gl_sharing").deprecated(1, 2), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), target: Value(U32),
        miplevel: Value(I32), texture: Value(U32), errcode_ret: StatusOut,
    }
    clCreateFromGLTexture3D: Create, ext("cl_khr_gl_sharing").deprecated(1, 2), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), target: Value(U32),
        miplevel: Value(I32), texture: Value(U32), errcode_ret: StatusOut,
    }
    clCreateFromGLRenderbuffer: Create, ext("cl_khr_gl_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), renderbuffer: Value(U32),
        errcode_ret: StatusOut,
    }
    clGetGLObjectInfo: Query, ext("cl_khr_gl_sharing"), Returns::Status, {
        memobj: Value(MEMORY), gl_object_type: Out(Symbol, ONE), gl_object_name: Out(U32, ONE),
    }
    clGetGLTextureInfo: Query, ext("cl_khr_gl_sharing"), Returns::Status, {
        memobj: Value(MEMORY), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clEnqueueAcquireGLObjects: Command(Work::Other), ext("cl_khr_gl_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseGLObjects: Command(Work::Other), ext("cl_khr_gl_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clGetGLContextInfoKHR: Query, ext("cl_khr_gl_sharing"), Returns::Status, {
        properties: Properties, param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clGetDeviceIDsFromD3D10KHR: Query, ext("cl_khr_d3d10_sharing"), Returns::Status, {
        platform: Value(PLATFORM), d3d_device_source: Value(Symbol), d3d_object: Value(Address),
        d3d_device_set: Value(Symbol), num_entries: Value(U32),
        devices: Out(DEVICE, Filled(num_entries, num_devices)), num_devices: Out(U32, ONE),
    }
    clCreateFromD3D10BufferKHR: Create, ext("cl_khr_d3d10_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), resource: Value(Address),
        errcode_ret: StatusOut,
    }
    clCreateFromD3D10Texture2DKHR: Create, ext("cl_khr_d3d10_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), resource: Value(Address),
        subresource: Value(U32), errcode_ret: StatusOut,
    }
    clCreateFromD3D10Texture3DKHR: Create, ext("cl_khr_d3d10_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), resource: Value(Address),
        subresource: Value(U32), errcode_ret: StatusOut,
    }
    clEnqueueAcquireD3D10ObjectsKHR: Command(Work::Other), ext("cl_khr_d3d10_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseD3D10ObjectsKHR: Command(Work::Other), ext("cl_khr_d3d10_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clSetEventCallback: Other, core(1, 1), Returns::Status, {
        event: Value(EVENT), command_exec_callback_type: Value(Execution),
        pfn_notify: Value(Address), user_data: Value(Address),
    }
    clCreateSubBuffer: Create, core(1, 1), Returns::Value(MEMORY), {
        buffer: Value(MEMORY), flags: Value(Flags(Bits::Memory)), buffer_create_type: Value(Symbol),
        buffer_create_info: In(U64, Fixed(2)), errcode_ret: StatusOut,
    }
    clSetMemObjectDestructorCallback: Other, core(1, 1), Returns::Status, {
        memobj: Value(MEMORY), pfn_notify: Value(Address), user_data: Value(Address),
    }
    clCreateUserEvent: Create, core(1, 1), Returns::Value(EVENT), {
        context: Value(CONTEXT), errcode_ret: StatusOut,
    }
    clSetUserEventStatus: Other, core(1, 1), Returns::Status, {
        event: Value(EVENT), execution_status: Value(Execution),
    }
    clEnqueueReadBufferRect: Command(Work::Read), core(1, 1), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), blocking_read: Blocking,
        buffer_origin: In(U64, Fixed(3)), host_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        buffer_row_pitch: Value(U64), buffer_slice_pitch: Value(U64), host_row_pitch: Value(U64),
        host_slice_pitch: Value(U64), ptr: Value(Address), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueWriteBufferRect: Command(Work::Write), core(1, 1), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), blocking_write: Blocking,
        buffer_origin: In(U64, Fixed(3)), host_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        buffer_row_pitch: Value(U64), buffer_slice_pitch: Value(U64), host_row_pitch: Value(U64),
        host_slice_pitch: Value(U64), ptr: Value(Address), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueCopyBufferRect: Command(Work::Copy), core(1, 1), Returns::Status, {
        command_queue: Value(QUEUE), src_buffer: Value(MEMORY), dst_buffer: Value(MEMORY),
        src_origin: In(U64, Fixed(3)), dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        src_row_pitch: Value(U64), src_slice_pitch: Value(U64), dst_row_pitch: Value(U64),
        dst_slice_pitch: Value(U64), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clCreateSubDevicesEXT: Create, ext("cl_ext_device_fission"), Returns::Status, {
        in_device: Value(DEVICE), properties: Properties, num_entries: Value(U32),
        out_devices: Out(DEVICE, Filled(num_entries, num_devices)), num_devices: Out(U32, ONE),
    }
    clRetainDeviceEXT = clRetainDevice, ext("cl_ext_device_fission");
    clReleaseDeviceEXT = clReleaseDevice, ext("cl_ext_device_fission");
    clCreateEventFromGLsyncKHR: Create, ext("cl_khr_gl_event"), Returns::Value(EVENT), {
        context: Value(CONTEXT), sync: Value(Address), errcode_ret: StatusOut,
    }
    clCreateSubDevices: Create, core(1, 2), Returns::Status, {
        in_device: Value(DEVICE), properties: Properties, num_devices: Value(U32),
        out_devices: Out(DEVICE, Filled(num_devices, num_devices_ret)),
        num_devices_ret: Out(U32, ONE),
    }
    clRetainDevice: Retain, core(1, 2), Returns::Status, {
        device: Value(DEVICE),
    }
    clReleaseDevice: Release, core(1, 2), Returns::Status, {
        device: Value(DEVICE),
    }
    clCreateImage: Create, core(1, 2), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)),
        image_format: In(ImageFormat, ONE), image_desc: ImageDescription, host_ptr: Value(Address),
        errcode_ret: StatusOut,
    }
    clCreateProgramWithBuiltInKernels: Create, core(1, 2), Returns::Value(PROGRAM), {
        context: Value(CONTEXT), num_devices: Value(U32),
        device_list: In(DEVICE, Count(num_devices)), kernel_names: Text, errcode_ret: StatusOut,
    }
    clCompileProgram: Build, core(1, 2), Returns::Status, {
        program: Value(PROGRAM), num_devices: Value(U32),
        device_list: In(DEVICE, Count(num_devices)), options: Text, num_input_headers: Value(U32),
        input_headers: In(PROGRAM, Count(num_input_headers)),
        header_include_names: Texts(num_input_headers), pfn_notify: Value(Address),
        user_data: Value(Address),
    }
    clLinkProgram: Build, core(1, 2), Returns::Value(PROGRAM), {
        context: Value(CONTEXT), num_devices: Value(U32),
        device_list: In(DEVICE, Count(num_devices)), options: Text, num_input_programs: Value(U32),
        input_programs: In(PROGRAM, Count(num_input_programs)), pfn_notify: Value(Address),
        user_data: Value(Address), errcode_ret: StatusOut,
    }
    clUnloadPlatformCompiler: Other, core(1, 2), Returns::Status, {
        platform: Value(PLATFORM),
    }
    clGetKernelArgInfo: Query, core(1, 2), Returns::Status, {
        kernel: Value(KERNEL), arg_index: Value(U32), param_name: Value(Symbol),
        param_value_size: Value(U64), param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clEnqueueFillBuffer: Command(Work::Fill), core(1, 2), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), pattern: Bytes(pattern_size),
        pattern_size: Value(U64), offset: Value(U64), size: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueFillImage: Command(Work::Fill), core(1, 2), Returns::Status, {
        command_queue: Value(QUEUE), image: Value(MEMORY), fill_color: Color,
        origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueMigrateMemObjects: Command(Work::Migrate), core(1, 2), Returns::Status, {
        command_queue: Value(QUEUE), num_mem_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_mem_objects)), flags: Value(Flags(Bits::Migration)),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueMarkerWithWaitList: Command(Work::Marker), core(1, 2), Returns::Status, {
        command_queue: Value(QUEUE), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueBarrierWithWaitList: Command(Work::Barrier), core(1, 2), Returns::Status, {
        command_queue: Value(QUEUE), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clGetExtensionFunctionAddressForPlatform: Query, core(1, 2), Returns::Value(Address), {
        platform: Value(PLATFORM), func_name: Text,
    }
    clCreateFromGLTexture: Create, ext("cl_khr_gl_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), target: Value(U32),
        miplevel: Value(I32), texture: Value(U32), errcode_ret: StatusOut,
    }
    clGetDeviceIDsFromD3D11KHR: Query, ext("cl_khr_d3d11_sharing"), Returns::Status, {
        platform: Value(PLATFORM), d3d_device_source: Value(Symbol), d3d_object: Value(Address),
        d3d_device_set: Value(Symbol), num_entries: Value(U32),
        devices: Out(DEVICE, Filled(num_entries, num_devices)), num_devices: Out(U32, ONE),
    }
    clCreateFromD3D11BufferKHR: Create, ext("cl_khr_d3d11_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), resource: Value(Address),
        errcode_ret: StatusOut,
    }
    clCreateFromD3D11Texture2DKHR: Create, ext("cl_khr_d3d11_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), resource: Value(Address),
        subresource: Value(U32), errcode_ret: StatusOut,
    }
    clCreateFromD3D11Texture3DKHR: Create, ext("cl_khr_d3d11_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), resource: Value(Address),
        subresource: Value(U32), errcode_ret: StatusOut,
    }
    clCreateFromDX9MediaSurfaceKHR: Create, ext("cl_khr_dx9_media_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), adapter_type: Value(Symbol),
        surface_info: Value(Address), plane: Value(U32), errcode_ret: StatusOut,
    }
    clEnqueueAcquireD3D11ObjectsKHR: Command(Work::Other), ext("cl_khr_d3d11_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseD3D11ObjectsKHR: Command(Work::Other), ext("cl_khr_d3d11_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clGetDeviceIDsFromDX9MediaAdapterKHR: Query, ext("cl_khr_dx9_media_sharing"), Returns::Status, {
        platform: Value(PLATFORM), num_media_adapters: Value(U32),
        media_adapter_type: In(Symbol, Count(num_media_adapters)), media_adapters: Value(Address),
        media_adapter_set: Value(Symbol), num_entries: Value(U32),
        devices: Out(DEVICE, Filled(num_entries, num_devices)), num_devices: Out(U32, ONE),
    }
    clEnqueueAcquireDX9MediaSurfacesKHR: Command(Work::Other), ext("cl_khr_dx9_media_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseDX9MediaSurfacesKHR: Command(Work::Other), ext("cl_khr_dx9_media_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clCreateFromEGLImageKHR: Create, ext("cl_khr_egl_image"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), egldisplay: Value(Address), eglimage: Value(Address),
        flags: Value(Flags(Bits::Memory)), properties: Properties, errcode_ret: StatusOut,
    }
    clEnqueueAcquireEGLObjectsKHR: Command(Work::Other), ext("cl_khr_egl_image"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseEGLObjectsKHR: Command(Work::Other), ext("cl_khr_egl_image"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clCreateEventFromEGLSyncKHR: Create, ext("cl_khr_egl_event"), Returns::Value(EVENT), {
        context: Value(CONTEXT), sync: Value(Address), display: Value(Address),
        errcode_ret: StatusOut,
    }
    clCreateCommandQueueWithProperties: Create, core(2, 0), Returns::Value(QUEUE), {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Properties,
        errcode_ret: StatusOut,
    }
    clCreatePipe: Create, core(2, 0), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), pipe_packet_size: Value(U32),
        pipe_max_packets: Value(U32), properties: Properties, errcode_ret: StatusOut,
    }
    clGetPipeInfo: Query, core(2, 0), Returns::Status, {
        pipe: Value(MEMORY), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clSVMAlloc: Allocate, core(2, 0), Returns::Value(Address), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), size: Value(U64),
        alignment: Value(U32),
    }
    clSVMFree: Free, core(2, 0), Returns::Nothing, {
        context: Value(CONTEXT), svm_pointer: Value(Address),
    }
    clEnqueueSVMFree: Command(Work::Free), core(2, 0), Returns::Status, {
        command_queue: Value(QUEUE), num_svm_pointers: Value(U32),
        svm_pointers: In(Address, Count(num_svm_pointers)), pfn_free_func: Value(Address),
        user_data: Value(Address), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueSVMMemcpy: Command(Work::Memcpy), core(2, 0), Returns::Status, {
        command_queue: Value(QUEUE), blocking_copy: Blocking, dst_ptr: Value(Address),
        src_ptr: Value(Address), size: Value(U64), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueSVMMemFill: Command(Work::Fill), core(2, 0), Returns::Status, {
        command_queue: Value(QUEUE), svm_ptr: Value(Address), pattern: Bytes(pattern_size),
        pattern_size: Value(U64), size: Value(U64), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueSVMMap: Command(Work::Map), core(2, 0), Returns::Status, {
        command_queue: Value(QUEUE), blocking_map: Blocking, flags: Value(Flags(Bits::Map)),
        svm_ptr: Value(Address), size: Value(U64), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueSVMUnmap: Command(Work::Unmap), core(2, 0), Returns::Status, {
        command_queue: Value(QUEUE), svm_ptr: Value(Address), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clCreateSamplerWithProperties: Create, core(2, 0), Returns::Value(SAMPLER), {
        context: Value(CONTEXT), sampler_properties: Properties, errcode_ret: StatusOut,
    }
    clSetKernelArgSVMPointer: SetArgument, core(2, 0), Returns::Status, {
        kernel: Value(KERNEL), arg_index: Value(U32), arg_value: Value(Address),
    }
    clSetKernelExecInfo: Other, core(2, 0), Returns::Status, {
        kernel: Value(KERNEL), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Bytes(param_value_size),
    }
    clGetKernelSubGroupInfoKHR: Query, ext("cl_khr_subgroups").deprecated(2, 1), Returns::Status, {
        in_kernel: Value(KERNEL), in_device: Value(DEVICE), param_name: Value(Symbol),
        input_value_size: Value(U64), input_value: Bytes(input_value_size),
        param_value_size: Value(U64), param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clCloneKernel: Create, core(2, 1), Returns::Value(KERNEL), {
        source_kernel: Value(KERNEL), errcode_ret: StatusOut,
    }
    clCreateProgramWithIL: Create, core(2, 1), Returns::Value(PROGRAM), {
        context: Value(CONTEXT), il: Il(length), length: Value(U64), errcode_ret: StatusOut,
    }
    clEnqueueSVMMigrateMem: Command(Work::Migrate), core(2, 1), Returns::Status, {
        command_queue: Value(QUEUE), num_svm_pointers: Value(U32),
        svm_pointers: In(Address, Count(num_svm_pointers)), sizes: In(U64, Count(num_svm_pointers)),
        flags: Value(Flags(Bits::Migration)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clGetDeviceAndHostTimer: Query, core(2, 1), Returns::Status, {
        device: Value(DEVICE), device_timestamp: Out(U64, ONE), host_timestamp: Out(U64, ONE),
    }
    clGetHostTimer: Query, core(2, 1), Returns::Status, {
        device: Value(DEVICE), host_timestamp: Out(U64, ONE),
    }
    clGetKernelSubGroupInfo: Query, core(2, 1), Returns::Status, {
        kernel: Value(KERNEL), device: Value(DEVICE), param_name: Value(Symbol),
        input_value_size: Value(U64), input_value: Bytes(input_value_size),
        param_value_size: Value(U64), param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clSetDefaultDeviceCommandQueue: Other, core(2, 1), Returns::Status, {
        context: Value(CONTEXT), device: Value(DEVICE), command_queue: Value(QUEUE),
    }
    clSetProgramReleaseCallback: Other, core(2, 2).deprecated(3, 0), Returns::Status, {
        program: Value(PROGRAM), pfn_notify: Value(Address), user_data: Value(Address),
    }
    clSetProgramSpecializationConstant: Other, core(2, 2), Returns::Status, {
        program: Value(PROGRAM), spec_id: Value(U32), spec_size: Value(U64),
        spec_value: Bytes(spec_size),
    }
    clCreateBufferWithProperties: Create, core(3, 0), Returns::Value(MEMORY), {
        context: Value(CONTEXT), properties: Properties, flags: Value(Flags(Bits::Memory)),
        size: Value(U64), host_ptr: Value(Address), errcode_ret: StatusOut,
    }
    clCreateImageWithProperties: Create, core(3, 0), Returns::Value(MEMORY), {
        context: Value(CONTEXT), properties: Properties, flags: Value(Flags(Bits::Memory)),
        image_format: In(ImageFormat, ONE), image_desc: ImageDescription, host_ptr: Value(Address),
        errcode_ret: StatusOut,
    }
    clSetContextDestructorCallback: Other, core(3, 0), Returns::Status, {
        context: Value(CONTEXT), pfn_notify: Value(Address), user_data: Value(Address),
    }
    clGetKernelSuggestedLocalWorkSize: Query, core(3, 1), Returns::Status, {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), work_dim: Value(U32),
        global_work_offset: In(U64, Count(work_dim)), global_work_size: In(U64, Count(work_dim)),
        suggested_local_work_size: Out(U64, Count(work_dim)),
    }

    // Extension functions, which programs look up by name.
    clGetDeviceIDsFromDX9INTEL: Query, ext("cl_intel_dx9_media_sharing"), Returns::Status, {
        platform: Value(PLATFORM), dx9_device_source: Value(Symbol), dx9_object: Value(Address),
        dx9_device_set: Value(Symbol), num_entries: Value(U32),
        devices: Out(DEVICE, Filled(num_entries, num_devices)), num_devices: Out(U32, ONE),
    }
    clCreateFromDX9MediaSurfaceINTEL: Create, ext("cl_intel_dx9_media_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), resource: Value(Address),
        sharedHandle: Value(Address), plane: Value(U32), errcode_ret: StatusOut,
    }
    clEnqueueAcquireDX9ObjectsINTEL: Command(Work::Other), ext("cl_intel_dx9_media_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseDX9ObjectsINTEL: Command(Work::Other), ext("cl_intel_dx9_media_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clLogMessagesToSystemLogAPPLE: Other, ext("cl_APPLE_ContextLoggingFunctions"), Returns::Nothing, {
        errstr: Text, private_info: Value(Address), cb: Value(U64), user_data: Value(Address),
    }
    clLogMessagesToStdoutAPPLE: Other, ext("cl_APPLE_ContextLoggingFunctions"), Returns::Nothing, {
        errstr: Text, private_info: Value(Address), cb: Value(U64), user_data: Value(Address),
    }
    clLogMessagesToStderrAPPLE: Other, ext("cl_APPLE_ContextLoggingFunctions"), Returns::Nothing, {
        errstr: Text, private_info: Value(Address), cb: Value(U64), user_data: Value(Address),
    }
    clIcdGetPlatformIDsKHR: Query, ext("cl_khr_icd"), Returns::Status, {
        num_entries: Value(U32), platforms: Out(PLATFORM, Filled(num_entries, num_platforms)),
        num_platforms: Out(U32, ONE),
    }
    clIcdGetFunctionAddressForPlatformKHR: Query, ext("cl_khr_icd"), Returns::Value(Address), {
        platform: Value(PLATFORM), func_name: Text,
    }
    clIcdSetPlatformDispatchDataKHR: Other, ext("cl_khr_icd"), Returns::Status, {
        platform: Value(PLATFORM), dispatch_data: Value(Address),
    }
    clCreateProgramWithILKHR = clCreateProgramWithIL, ext("cl_khr_il_program");
    clTerminateContextKHR: Other, ext("cl_khr_terminate_context"), Returns::Status, {
        context: Value(CONTEXT),
    }
    clCreateCommandQueueWithPropertiesKHR = clCreateCommandQueueWithProperties, ext("cl_khr_create_command_queue");
    clEnqueueMigrateMemObjectEXT = clEnqueueMigrateMemObjects, ext("cl_ext_migrate_memobject");
    clGetDeviceImageInfoQCOM: Query, ext("cl_qcom_ext_host_ptr"), Returns::Status, {
        device: Value(DEVICE), image_width: Value(U64), image_height: Value(U64),
        image_format: In(ImageFormat, ONE), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clEnqueueAcquireGrallocObjectsIMG: Command(Work::Other), ext("cl_img_use_gralloc_ptr"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueGenerateMipmapIMG: Command(Work::Other), ext("cl_img_generate_mipmap"), Returns::Status, {
        command_queue: Value(QUEUE), src_image: Value(MEMORY), dst_image: Value(MEMORY),
        mipmap_filter_mode: Value(U32), array_region: In(U64, Fixed(2)),
        mip_region: In(U64, Fixed(2)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseGrallocObjectsIMG: Command(Work::Other), ext("cl_img_use_gralloc_ptr"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clGetKernelSuggestedLocalWorkSizeKHR = clGetKernelSuggestedLocalWorkSize, ext("cl_khr_suggested_local_work_size");
    clCreateSemaphoreWithPropertiesKHR: Create, ext("cl_khr_semaphore"), Returns::Value(SEMAPHORE), {
        context: Value(CONTEXT), sema_props: Properties, errcode_ret: StatusOut,
    }
    clEnqueueWaitSemaphoresKHR: Command(Work::Other), ext("cl_khr_semaphore"), Returns::Status, {
        command_queue: Value(QUEUE), num_sema_objects: Value(U32),
        sema_objects: In(SEMAPHORE, Count(num_sema_objects)),
        sema_payload_list: In(U64, Count(num_sema_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueSignalSemaphoresKHR: Command(Work::Other), ext("cl_khr_semaphore"), Returns::Status, {
        command_queue: Value(QUEUE), num_sema_objects: Value(U32),
        sema_objects: In(SEMAPHORE, Count(num_sema_objects)),
        sema_payload_list: In(U64, Count(num_sema_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clGetSemaphoreInfoKHR: Query, ext("cl_khr_semaphore"), Returns::Status, {
        sema_object: Value(SEMAPHORE), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clReleaseSemaphoreKHR: Release, ext("cl_khr_semaphore"), Returns::Status, {
        sema_object: Value(SEMAPHORE),
    }
    clRetainSemaphoreKHR: Retain, ext("cl_khr_semaphore"), Returns::Status, {
        sema_object: Value(SEMAPHORE),
    }
    clGetSemaphoreHandleForTypeKHR: Query, ext("cl_khr_external_semaphore"), Returns::Status, {
        sema_object: Value(SEMAPHORE), device: Value(DEVICE), handle_type: Value(Symbol),
        handle_size: Value(U64), handle_ptr: Answer(handle_size, handle_size_ret),
        handle_size_ret: Out(U64, ONE),
    }
    clReImportSemaphoreSyncFdKHR: Other, ext("cl_khr_external_semaphore_sync_fd"), Returns::Status, {
        sema_object: Value(SEMAPHORE), reimport_props: Properties, fd: Value(I32),
    }
    clEnqueueAcquireExternalMemObjectsKHR: Command(Work::Other), ext("cl_khr_external_memory"), Returns::Status, {
        command_queue: Value(QUEUE), num_mem_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_mem_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseExternalMemObjectsKHR: Command(Work::Other), ext("cl_khr_external_memory"), Returns::Status, {
        command_queue: Value(QUEUE), num_mem_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_mem_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clImportMemoryARM: Create, ext("cl_arm_import_memory"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), properties: Properties,
        memory: Value(Address), size: Value(U64), errcode_ret: StatusOut,
    }
    clSVMAllocARM = clSVMAlloc, ext("cl_arm_shared_virtual_memory");
    clSVMFreeARM = clSVMFree, ext("cl_arm_shared_virtual_memory");
    clEnqueueSVMFreeARM = clEnqueueSVMFree, ext("cl_arm_shared_virtual_memory");
    clEnqueueSVMMemcpyARM = clEnqueueSVMMemcpy, ext("cl_arm_shared_virtual_memory");
    clEnqueueSVMMemFillARM = clEnqueueSVMMemFill, ext("cl_arm_shared_virtual_memory");
    clEnqueueSVMMapARM = clEnqueueSVMMap, ext("cl_arm_shared_virtual_memory");
    clEnqueueSVMUnmapARM = clEnqueueSVMUnmap, ext("cl_arm_shared_virtual_memory");
    clSetKernelArgSVMPointerARM = clSetKernelArgSVMPointer, ext("cl_arm_shared_virtual_memory");
    clSetKernelExecInfoARM = clSetKernelExecInfo, ext("cl_arm_shared_virtual_memory");
    clCreateAcceleratorINTEL: Create, ext("cl_intel_accelerator"), Returns::Value(ACCELERATOR), {
        context: Value(CONTEXT), accelerator_type: Value(U32), descriptor_size: Value(U64),
        descriptor: Bytes(descriptor_size), errcode_ret: StatusOut,
    }
    clGetAcceleratorInfoINTEL: Query, ext("cl_intel_accelerator"), Returns::Status, {
        accelerator: Value(ACCELERATOR), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clRetainAcceleratorINTEL: Retain, ext("cl_intel_accelerator"), Returns::Status, {
        accelerator: Value(ACCELERATOR),
    }
    clReleaseAcceleratorINTEL: Release, ext("cl_intel_accelerator"), Returns::Status, {
        accelerator: Value(ACCELERATOR),
    }
    clGetDeviceIDsFromVA_APIMediaAdapterINTEL: Query, ext("cl_intel_va_api_media_sharing"), Returns::Status, {
        platform: Value(PLATFORM), media_adapter_type: Value(Symbol), media_adapter: Value(Address),
        media_adapter_set: Value(Symbol), num_entries: Value(U32),
        devices: Out(DEVICE, Filled(num_entries, num_devices)), num_devices: Out(U32, ONE),
    }
    clCreateFromVA_APIMediaSurfaceINTEL: Create, ext("cl_intel_va_api_media_sharing"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), surface: In(U32, ONE),
        plane: Value(U32), errcode_ret: StatusOut,
    }
    clEnqueueAcquireVA_APIMediaSurfacesINTEL: Command(Work::Other), ext("cl_intel_va_api_media_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueReleaseVA_APIMediaSurfacesINTEL: Command(Work::Other), ext("cl_intel_va_api_media_sharing"), Returns::Status, {
        command_queue: Value(QUEUE), num_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_objects)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clHostMemAllocINTEL: Allocate, ext("cl_intel_unified_shared_memory"), Returns::Value(Address), {
        context: Value(CONTEXT), properties: Properties, size: Value(U64), alignment: Value(U32),
        errcode_ret: StatusOut,
    }
    clDeviceMemAllocINTEL: Allocate, ext("cl_intel_unified_shared_memory"), Returns::Value(Address), {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Properties, size: Value(U64),
        alignment: Value(U32), errcode_ret: StatusOut,
    }
    clSharedMemAllocINTEL: Allocate, ext("cl_intel_unified_shared_memory"), Returns::Value(Address), {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Properties, size: Value(U64),
        alignment: Value(U32), errcode_ret: StatusOut,
    }
    clMemFreeINTEL: Free, ext("cl_intel_unified_shared_memory"), Returns::Status, {
        context: Value(CONTEXT), ptr: Value(Address),
    }
    clMemBlockingFreeINTEL: Free, ext("cl_intel_unified_shared_memory"), Returns::Status, {
        context: Value(CONTEXT), ptr: Value(Address),
    }
    clGetMemAllocInfoINTEL: Query, ext("cl_intel_unified_shared_memory"), Returns::Status, {
        context: Value(CONTEXT), ptr: Value(Address), param_name: Value(Symbol),
        param_value_size: Value(U64), param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clSetKernelArgMemPointerINTEL: SetArgument, ext("cl_intel_unified_shared_memory"), Returns::Status, {
        kernel: Value(KERNEL), arg_index: Value(U32), arg_value: Value(Address),
    }
    clEnqueueMemsetINTEL: Command(Work::Fill), ext("cl_intel_unified_shared_memory"), Returns::Status, {
        command_queue: Value(QUEUE), dst_ptr: Value(Address), value: Value(I32), size: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueMemFillINTEL: Command(Work::Fill), ext("cl_intel_unified_shared_memory"), Returns::Status, {
        command_queue: Value(QUEUE), dst_ptr: Value(Address), pattern: Bytes(pattern_size),
        pattern_size: Value(U64), size: Value(U64), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueMemcpyINTEL: Command(Work::Memcpy), ext("cl_intel_unified_shared_memory"), Returns::Status, {
        command_queue: Value(QUEUE), blocking: Blocking, dst_ptr: Value(Address),
        src_ptr: Value(Address), size: Value(U64), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueMigrateMemINTEL: Command(Work::Migrate), ext("cl_intel_unified_shared_memory"), Returns::Status, {
        command_queue: Value(QUEUE), ptr: Value(Address), size: Value(U64),
        flags: Value(Flags(Bits::Migration)), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clEnqueueMemAdviseINTEL: Command(Work::Other), ext("cl_intel_unified_shared_memory"), Returns::Status, {
        command_queue: Value(QUEUE), ptr: Value(Address), size: Value(U64), advice: Value(U32),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clCreateBufferWithPropertiesINTEL = clCreateBufferWithProperties, ext("cl_intel_create_buffer_with_properties");
    clCreateCommandBufferKHR: Create, ext("cl_khr_command_buffer"), Returns::Value(COMMAND_BUFFER), {
        num_queues: Value(U32), queues: In(QUEUE, Count(num_queues)), properties: Properties,
        errcode_ret: StatusOut,
    }
    clFinalizeCommandBufferKHR: Other, ext("cl_khr_command_buffer"), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER),
    }
    clRetainCommandBufferKHR: Retain, ext("cl_khr_command_buffer"), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER),
    }
    clReleaseCommandBufferKHR: Release, ext("cl_khr_command_buffer"), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER),
    }
    clEnqueueCommandBufferKHR: Command(Work::Batch), ext("cl_khr_command_buffer"), Returns::Status, {
        num_queues: Value(U32), queues: In(QUEUE, Count(num_queues)),
        command_buffer: Value(COMMAND_BUFFER), num_events_in_wait_list: Value(U32),
        event_wait_list: WaitList(num_events_in_wait_list), event: EventOut,
    }
    clCommandBarrierWithWaitListKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyBufferKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        src_buffer: Value(MEMORY), dst_buffer: Value(MEMORY), src_offset: Value(U64),
        dst_offset: Value(U64), size: Value(U64), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyBufferRectKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        src_buffer: Value(MEMORY), dst_buffer: Value(MEMORY), src_origin: In(U64, Fixed(3)),
        dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)), src_row_pitch: Value(U64),
        src_slice_pitch: Value(U64), dst_row_pitch: Value(U64), dst_slice_pitch: Value(U64),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyBufferToImageKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        src_buffer: Value(MEMORY), dst_image: Value(MEMORY), src_offset: Value(U64),
        dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyImageKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        src_image: Value(MEMORY), dst_image: Value(MEMORY), src_origin: In(U64, Fixed(3)),
        dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyImageToBufferKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        src_image: Value(MEMORY), dst_buffer: Value(MEMORY), src_origin: In(U64, Fixed(3)),
        region: In(U64, Fixed(3)), dst_offset: Value(U64), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandFillBufferKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        buffer: Value(MEMORY), pattern: Bytes(pattern_size), pattern_size: Value(U64),
        offset: Value(U64), size: Value(U64), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandFillImageKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        image: Value(MEMORY), fill_color: Color, origin: In(U64, Fixed(3)),
        region: In(U64, Fixed(3)), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandNDRangeKernelKHR: Record, ext("cl_khr_command_buffer"), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        kernel: Value(KERNEL), work_dim: Value(U32), global_work_offset: In(U64, Count(work_dim)),
        global_work_size: In(U64, Count(work_dim)), local_work_size: In(U64, Count(work_dim)),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandSVMMemcpyKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        dst_ptr: Value(Address), src_ptr: Value(Address), size: Value(U64),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandSVMMemFillKHR: Record, ext("cl_khr_command_buffer").since(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), properties: Properties,
        svm_ptr: Value(Address), pattern: Bytes(pattern_size), pattern_size: Value(U64),
        size: Value(U64), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clGetCommandBufferInfoKHR: Query, ext("cl_khr_command_buffer"), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), param_name: Value(Symbol),
        param_value_size: Value(U64), param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clUpdateMutableCommandsKHR: Other, ext("cl_khr_command_buffer_mutable_dispatch").since(0, 9, 2), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), num_configs: Value(U32),
        config_types: In(U32, Count(num_configs)), configs: In(Address, Count(num_configs)),
    }
    clGetMutableCommandInfoKHR: Query, ext("cl_khr_command_buffer_mutable_dispatch"), Returns::Status, {
        command: Value(MUTABLE_COMMAND), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clRemapCommandBufferKHR: Create, ext("cl_khr_command_buffer_multi_device"), Returns::Value(COMMAND_BUFFER), {
        command_buffer: Value(COMMAND_BUFFER), automatic: Value(Bool), num_queues: Value(U32),
        queues: In(QUEUE, Count(num_queues)), num_handles: Value(U32),
        handles: In(MUTABLE_COMMAND, Count(num_handles)),
        handles_ret: Out(MUTABLE_COMMAND, Count(num_handles)), errcode_ret: StatusOut,
    }
    clSetContentSizeBufferPoCL: Other, ext("cl_pocl_content_size"), Returns::Status, {
        buffer: Value(MEMORY), content_size_buffer: Value(MEMORY),
    }
    clSVMAllocWithPropertiesKHR: Allocate, ext("cl_khr_unified_svm"), Returns::Value(Address), {
        context: Value(CONTEXT), properties: Properties, svm_type_index: Value(U32),
        size: Value(U64), errcode_ret: StatusOut,
    }
    clSVMFreeWithPropertiesKHR: Free, ext("cl_khr_unified_svm"), Returns::Status, {
        context: Value(CONTEXT), properties: Properties, flags: Value(U64), ptr: Value(Address),
    }
    clGetSVMPointerInfoKHR: Query, ext("cl_khr_unified_svm"), Returns::Status, {
        context: Value(CONTEXT), device: Value(DEVICE), ptr: Value(Address),
        param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clGetSVMSuggestedTypeIndexKHR: Query, ext("cl_khr_unified_svm"), Returns::Status, {
        context: Value(CONTEXT), required_capabilities: Value(Flags(Bits::SvmCapabilities)),
        desired_capabilities: Value(Flags(Bits::SvmCapabilities)), properties: Properties,
        size: Value(U64), suggested_svm_type_index: Out(U32, ONE),
    }
    clSetMemObjectDestructorAPPLE = clSetMemObjectDestructorCallback, ext("cl_APPLE_SetMemObjectDestructor");
    clSetKernelArgDevicePointerEXT: SetArgument, ext("cl_ext_buffer_device_address"), Returns::Status, {
        kernel: Value(KERNEL), arg_index: Value(U32), arg_value: Value(Address),
    }
    clGetICDLoaderInfoOCLICD: Query, ext("cl_loader_info"), Returns::Status, {
        param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clGetSupportedGLTextureFormatsINTEL: Query, ext("cl_intel_sharing_format_query_gl"), Returns::Status, {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), image_type: Value(Symbol),
        num_entries: Value(U32), gl_formats: Out(U32, Filled(num_entries, num_texture_formats)),
        num_texture_formats: Out(U32, ONE),
    }
    clGetSupportedDX9MediaSurfaceFormatsINTEL: Query, ext("cl_intel_sharing_format_query_dx9"), Returns::Status, {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), image_type: Value(Symbol),
        plane: Value(U32), num_entries: Value(U32),
        dx9_formats: Out(U32, Filled(num_entries, num_surface_formats)),
        num_surface_formats: Out(U32, ONE),
    }
    clGetSupportedD3D10TextureFormatsINTEL: Query, ext("cl_intel_sharing_format_query_d3d10"), Returns::Status, {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), image_type: Value(Symbol),
        num_entries: Value(U32), d3d10_formats: Out(U32, Filled(num_entries, num_texture_formats)),
        num_texture_formats: Out(U32, ONE),
    }
    clGetSupportedD3D11TextureFormatsINTEL: Query, ext("cl_intel_sharing_format_query_d3d11"), Returns::Status, {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), image_type: Value(Symbol),
        plane: Value(U32), num_entries: Value(U32),
        d3d11_formats: Out(U32, Filled(num_entries, num_texture_formats)),
        num_texture_formats: Out(U32, ONE),
    }
    clGetSupportedVA_APIMediaSurfaceFormatsINTEL: Query, ext("cl_intel_sharing_format_query_va_api"), Returns::Status, {
        context: Value(CONTEXT), flags: Value(Flags(Bits::Memory)), image_type: Value(Symbol),
        plane: Value(U32), num_entries: Value(U32), va_api_formats: Value(Address),
        num_surface_formats: Out(U32, ONE),
    }
    clEnqueueReadHostPipeINTEL: Command(Work::Read), ext("cl_intel_program_scope_host_pipe"), Returns::Status, {
        command_queue: Value(QUEUE), program: Value(PROGRAM), pipe_symbol: Text,
        blocking_read: Blocking, ptr: Value(Address), size: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueWriteHostPipeINTEL: Command(Work::Write), ext("cl_intel_program_scope_host_pipe"), Returns::Status, {
        command_queue: Value(QUEUE), program: Value(PROGRAM), pipe_symbol: Text,
        blocking_write: Blocking, ptr: Value(Address), size: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clGetImageRequirementsInfoEXT: Query, ext("cl_ext_image_requirements_info"), Returns::Status, {
        context: Value(CONTEXT), properties: Properties, flags: Value(Flags(Bits::Memory)),
        image_format: In(ImageFormat, ONE), image_desc: ImageDescription, param_name: Value(Symbol),
        param_value_size: Value(U64), param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clCancelCommandsIMG: Other, ext("cl_img_cancel_command"), Returns::Status, {
        event_list: In(EVENT, Count(num_events_in_list)), num_events_in_list: Value(U64),
    }
    clSetPerfHintQCOM: Other, ext("cl_qcom_perf_hint"), Returns::Status, {
        context: Value(CONTEXT), perf_hint: Value(Symbol),
    }
    clSVMAllocAMD = clSVMAlloc, ext("cl_amd_svm");
    clSVMFreeAMD = clSVMFree, ext("cl_amd_svm");
    clEnqueueSVMFreeAMD = clEnqueueSVMFree, ext("cl_amd_svm");
    clEnqueueSVMMemcpyAMD = clEnqueueSVMMemcpy, ext("cl_amd_svm");
    clEnqueueSVMMemFillAMD = clEnqueueSVMMemFill, ext("cl_amd_svm");
    clEnqueueSVMMapAMD = clEnqueueSVMMap, ext("cl_amd_svm");
    clEnqueueSVMUnmapAMD = clEnqueueSVMUnmap, ext("cl_amd_svm");
    clSetKernelArgSVMPointerAMD = clSetKernelArgSVMPointer, ext("cl_amd_svm");
    clSetKernelExecInfoAMD = clSetKernelExecInfo, ext("cl_amd_svm");
    clCreateSsgFileObjectAMD: Create, ext("cl_amd_liquid_flash"), Returns::Value(FILE), {
        context: Value(CONTEXT), flags: Value(U32), file_name: Value(Address),
        errcode_ret: StatusOut,
    }
    clGetSsgFileObjectInfoAMD: Query, ext("cl_amd_liquid_flash"), Returns::Status, {
        file: Value(FILE), param_name: Value(Symbol), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clRetainSsgFileObjectAMD: Retain, ext("cl_amd_liquid_flash"), Returns::Status, {
        file: Value(FILE),
    }
    clReleaseSsgFileObjectAMD: Release, ext("cl_amd_liquid_flash"), Returns::Status, {
        file: Value(FILE),
    }
    clEnqueueReadSsgFileAMD: Command(Work::Other), ext("cl_amd_liquid_flash"), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), blocking_read: Blocking,
        buffer_offset: Value(U64), cb: Value(U64), file: Value(FILE), file_offset: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueWriteSsgFileAMD: Command(Work::Other), ext("cl_amd_liquid_flash"), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), blocking_write: Blocking,
        buffer_offset: Value(U64), cb: Value(U64), file: Value(FILE), file_offset: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }

    // AMD's, as clr's `opencl/amdocl` defines them.
    clEnqueueCopyBufferP2PAMD = clEnqueueCopyBuffer, ext("cl_amd_copy_buffer_p2p");
    clUnloadPlatformAMD: Other, ext("cl_amd_unload_platform"), Returns::Status, {
        platform: Value(PLATFORM),
    }
    clConvertImageAMD: Create, ext("cl_amd_image_conversion"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), image: Value(MEMORY), image_format: In(ImageFormat, ONE),
        errcode_ret: StatusOut,
    }
    clCreateBufferFromImageAMD: Create, ext("cl_amd_image_conversion"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), image: Value(MEMORY), errcode_ret: StatusOut,
    }
    clGetPlaneFromImageAMD: Create, ext("cl_amd_planar_yuv"), Returns::Value(MEMORY), {
        context: Value(CONTEXT), image: Value(MEMORY), plane: Value(U32), errcode_ret: StatusOut,
    }
    clCreateProgramWithAssemblyAMD: Create, ext("cl_amd_assembly_program"), Returns::Value(PROGRAM), {
        context: Value(CONTEXT), count: Value(U32), assembly: Source(count, lengths),
        lengths: In(U64, Count(count)), errcode_ret: StatusOut,
    }
    clGetKernelInfoAMD: Query, ext("cl_amd_kernel_info"), Returns::Status, {
        kernel: Value(KERNEL), device: Value(DEVICE),
        param_name: Value(U32), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clSetDeviceClockModeAMD: Other, ext("cl_amd_profile"), Returns::Status, {
        device: Value(DEVICE), clock_mode: Value(U32), clock_ratios: Value(Address),
    }
    clEnqueueWaitSignalAMD: Command(Work::Other), ext("cl_amd_bus_addressable_memory"), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), value: Value(U32),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueWriteSignalAMD: Command(Work::Other), ext("cl_amd_bus_addressable_memory"), Returns::Status, {
        command_queue: Value(QUEUE), buffer: Value(MEMORY), value: Value(U32), offset: Value(U64),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueMakeBuffersResidentAMD: Command(Work::Other), ext("cl_amd_bus_addressable_memory"), Returns::Status, {
        command_queue: Value(QUEUE), num_mem_objects: Value(U32),
        mem_objects: In(MEMORY, Count(num_mem_objects)), blocking: Blocking,
        bus_addresses: Value(Address),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clCreatePerfCounterAMD: Other, ext("cl_amd_profile"), Returns::Value(Address), {
        device: Value(DEVICE), properties: Properties, errcode_ret: StatusOut,
    }
    clRetainPerfCounterAMD: Other, ext("cl_amd_profile"), Returns::Status, {
        perf_counter: Value(Address),
    }
    clReleasePerfCounterAMD: Other, ext("cl_amd_profile"), Returns::Status, {
        perf_counter: Value(Address),
    }
    clGetPerfCounterInfoAMD: Query, ext("cl_amd_profile"), Returns::Status, {
        perf_counter: Value(Address),
        param_name: Value(U32), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clEnqueueBeginPerfCounterAMD: Command(Work::Other), ext("cl_amd_profile"), Returns::Status, {
        command_queue: Value(QUEUE), count: Value(U32), perf_counters: In(Address, Count(count)),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueEndPerfCounterAMD: Command(Work::Other), ext("cl_amd_profile"), Returns::Status, {
        command_queue: Value(QUEUE), count: Value(U32), perf_counters: In(Address, Count(count)),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clCreateThreadTraceAMD: Other, ext("cl_amd_thread_trace"), Returns::Value(Address), {
        device: Value(DEVICE), errcode_ret: StatusOut,
    }
    clRetainThreadTraceAMD: Other, ext("cl_amd_thread_trace"), Returns::Status, {
        thread_trace: Value(Address),
    }
    clReleaseThreadTraceAMD: Other, ext("cl_amd_thread_trace"), Returns::Status, {
        thread_trace: Value(Address),
    }
    clSetThreadTraceParamAMD: Other, ext("cl_amd_thread_trace"), Returns::Status, {
        thread_trace: Value(Address), config_param: Value(U32), value: Value(U32),
    }
    clGetThreadTraceInfoAMD: Query, ext("cl_amd_thread_trace"), Returns::Status, {
        thread_trace: Value(Address),
        param_name: Value(U32), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }
    clEnqueueBindThreadTraceBufferAMD: Command(Work::Other), ext("cl_amd_thread_trace"), Returns::Status, {
        command_queue: Value(QUEUE), thread_trace: Value(Address),
        mem_objects: In(MEMORY, Count(num_mem_objects)), num_mem_objects: Value(U32),
        buffer_size: Value(U32),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clEnqueueThreadTraceCommandAMD: Command(Work::Other), ext("cl_amd_thread_trace"), Returns::Status, {
        command_queue: Value(QUEUE), thread_trace: Value(Address), command_name: Value(U32),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }

    // Intel's, as compute-runtime's `opencl/source/api` defines them.
    clCreateImageWithPropertiesINTEL = clCreateImageWithProperties, ext("cl_intel_private");
    clGetKernelSuggestedLocalWorkSizeINTEL = clGetKernelSuggestedLocalWorkSizeKHR, ext("cl_intel_private");
    clCreatePerfCountersCommandQueueINTEL: Create, ext("cl_intel_private"), Returns::Value(QUEUE), {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Value(Flags(Bits::Queue)),
        configuration: Value(U32), errcode_ret: StatusOut,
    }
    clSetPerformanceConfigurationINTEL: Other, ext("cl_intel_private"), Returns::Status, {
        device: Value(DEVICE), count: Value(U32), offsets: In(U32, Count(count)),
        values: In(U32, Count(count)),
    }
    clEnqueueNDCountKernelINTEL: Command(Work::Kernel), ext("cl_intel_private"), Returns::Status, {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), work_dim: Value(U32),
        global_work_offset: In(U64, Count(work_dim)), work_group_count: In(U64, Count(work_dim)),
        local_work_size: In(U64, Count(work_dim)),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clGetKernelMaxConcurrentWorkGroupCountINTEL: Query, ext("cl_intel_private"), Returns::Status, {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), work_dim: Value(U32),
        global_work_offset: In(U64, Count(work_dim)), local_work_size: In(U64, Count(work_dim)),
        work_group_count: Out(U64, ONE),
    }
    clEnqueueVerifyMemoryINTEL: Other, ext("cl_intel_private"), Returns::Status, {
        command_queue: Value(QUEUE), ptr: Value(Address), expected_data: Value(Address),
        size: Value(U64), comparison_mode: Value(U32),
    }
    clAddCommentINTEL: Other, ext("cl_intel_private"), Returns::Status, {
        device: Value(DEVICE), comment: Text,
    }
    clGetDeviceFunctionPointerINTEL: Query, ext("cl_intel_private"), Returns::Status, {
        device: Value(DEVICE), program: Value(PROGRAM), func_name: Text, ptr: Out(Address, ONE),
    }
    clGetDeviceGlobalVariablePointerINTEL: Query, ext("cl_intel_private"), Returns::Status, {
        device: Value(DEVICE), program: Value(PROGRAM), variable_name: Text,
        variable_size: Out(U64, ONE), ptr: Out(Address, ONE),
    }
    clCreateTracingHandleINTEL: Other, ext("cl_intel_private"), Returns::Status, {
        device: Value(DEVICE), pfn_notify: Value(Address), user_data: Value(Address),
        tracing_handle: Out(Address, ONE),
    }
    clSetTracingPointINTEL: Other, ext("cl_intel_private"), Returns::Status, {
        tracing_handle: Value(Address), function_id: Value(U32), enable: Value(Bool),
    }
    clDestroyTracingHandleINTEL: Other, ext("cl_intel_private"), Returns::Status, {
        tracing_handle: Value(Address),
    }
    clEnableTracingINTEL: Other, ext("cl_intel_private"), Returns::Status, {
        tracing_handle: Value(Address),
    }
    clDisableTracingINTEL: Other, ext("cl_intel_private"), Returns::Status, {
        tracing_handle: Value(Address),
    }
    clGetTracingStateINTEL: Query, ext("cl_intel_private"), Returns::Status, {
        tracing_handle: Value(Address), enable: Out(Bool, ONE),
    }

    // Qualcomm's, as `cl_ext_qcom.h` declares them. A recording is a kind of command buffer.
    clNewRecordingQCOM: Create, ext("cl_qcom_recordable_queues"), Returns::Value(COMMAND_BUFFER), {
        command_queue: Value(QUEUE), errcode_ret: StatusOut,
    }
    clEndRecordingQCOM: Other, ext("cl_qcom_recordable_queues"), Returns::Status, {
        recording: Value(COMMAND_BUFFER),
    }
    clRetainRecordingQCOM: Retain, ext("cl_qcom_recordable_queues"), Returns::Status, {
        recording: Value(COMMAND_BUFFER),
    }
    clReleaseRecordingQCOM: Release, ext("cl_qcom_recordable_queues"), Returns::Status, {
        recording: Value(COMMAND_BUFFER),
    }
    clEnqueueRecordingQCOM: Command(Work::Batch), ext("cl_qcom_recordable_queues"), Returns::Status, {
        command_queue: Value(QUEUE), recording: Value(COMMAND_BUFFER),
        num_args: Value(U64), args: Value(Address),
        num_global_offsets: Value(U64), global_offsets: Value(Address),
        num_global_sizes: Value(U64), global_sizes: Value(Address),
        num_local_sizes: Value(U64), local_sizes: Value(Address),
        num_events_in_wait_list: Value(U32), event_wait_list: WaitList(num_events_in_wait_list),
        event: EventOut,
    }
    clQueryImageInfoQCOM: Query, ext("cl_qcom_extended_query_image_info"), Returns::Status, {
        device: Value(DEVICE), flags: Value(Flags(Bits::Memory)), image_format: In(ImageFormat, ONE),
        image_desc: ImageDescription,
        param_name: Value(U32), param_value_size: Value(U64),
        param_value: Answer(param_value_size, param_value_size_ret),
        param_value_size_ret: Out(U64, ONE),
    }

    // Signatures that a provisional extension had in its earlier versions.
    clCommandBarrierWithWaitListKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyBufferKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE),
        src_buffer: Value(MEMORY), dst_buffer: Value(MEMORY), src_offset: Value(U64),
        dst_offset: Value(U64), size: Value(U64), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyBufferRectKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE),
        src_buffer: Value(MEMORY), dst_buffer: Value(MEMORY), src_origin: In(U64, Fixed(3)),
        dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)), src_row_pitch: Value(U64),
        src_slice_pitch: Value(U64), dst_row_pitch: Value(U64), dst_slice_pitch: Value(U64),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyBufferToImageKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE),
        src_buffer: Value(MEMORY), dst_image: Value(MEMORY), src_offset: Value(U64),
        dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyImageKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE),
        src_image: Value(MEMORY), dst_image: Value(MEMORY), src_origin: In(U64, Fixed(3)),
        dst_origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandCopyImageToBufferKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE),
        src_image: Value(MEMORY), dst_buffer: Value(MEMORY), src_origin: In(U64, Fixed(3)),
        region: In(U64, Fixed(3)), dst_offset: Value(U64), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandFillBufferKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), buffer: Value(MEMORY),
        pattern: Bytes(pattern_size), pattern_size: Value(U64), offset: Value(U64),
        size: Value(U64), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandFillImageKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), image: Value(MEMORY),
        fill_color: Color, origin: In(U64, Fixed(3)), region: In(U64, Fixed(3)),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandSVMMemcpyKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), dst_ptr: Value(Address),
        src_ptr: Value(Address), size: Value(U64), num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clCommandSVMMemFillKHR_early: Record, ext("cl_khr_command_buffer").before(0, 9, 5), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), command_queue: Value(QUEUE), svm_ptr: Value(Address),
        pattern: Bytes(pattern_size), pattern_size: Value(U64), size: Value(U64),
        num_sync_points_in_wait_list: Value(U32),
        sync_point_wait_list: In(U32, Count(num_sync_points_in_wait_list)),
        sync_point: Out(U32, ONE), mutable_handle: Out(MUTABLE_COMMAND, ONE),
    }
    clUpdateMutableCommandsKHR_early: Other, ext("cl_khr_command_buffer_mutable_dispatch").before(0, 9, 2), Returns::Status, {
        command_buffer: Value(COMMAND_BUFFER), mutable_config: Value(Address),
    }

    // The same functions on a driver that does not say which version it has.
    clCommandBarrierWithWaitListKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandCopyBufferKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandCopyBufferRectKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandCopyBufferToImageKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandCopyImageKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandCopyImageToBufferKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandFillBufferKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandFillImageKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandSVMMemcpyKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clCommandSVMMemFillKHR_any: Opaque, ext("cl_khr_command_buffer"), Returns::Status, {}
    clUpdateMutableCommandsKHR_any: Opaque, ext("cl_khr_command_buffer_mutable_dispatch"), Returns::Status, {}
}
