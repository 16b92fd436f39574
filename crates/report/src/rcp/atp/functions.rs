//! The numbers by which an `.atp` file knows functions and commands.

use clscope_api::cl::*;

/// In the order of their numbers, without `cl`. RCP's parser goes by the number, not the name.
const FUNCTIONS: &str = "GetPlatformIDs GetPlatformInfo GetDeviceIDs GetDeviceInfo CreateContext
    CreateContextFromType RetainContext ReleaseContext GetContextInfo CreateCommandQueue
    RetainCommandQueue ReleaseCommandQueue GetCommandQueueInfo CreateBuffer CreateSubBuffer
    CreateImage2D CreateImage3D RetainMemObject ReleaseMemObject GetSupportedImageFormats
    GetMemObjectInfo GetImageInfo SetMemObjectDestructorCallback CreateSampler RetainSampler
    ReleaseSampler GetSamplerInfo CreateProgramWithSource CreateProgramWithBinary RetainProgram
    ReleaseProgram BuildProgram UnloadCompiler GetProgramInfo GetProgramBuildInfo CreateKernel
    CreateKernelsInProgram RetainKernel ReleaseKernel SetKernelArg GetKernelInfo
    GetKernelWorkGroupInfo WaitForEvents GetEventInfo CreateUserEvent RetainEvent ReleaseEvent
    SetUserEventStatus SetEventCallback GetEventProfilingInfo Flush Finish EnqueueReadBuffer
    EnqueueReadBufferRect EnqueueWriteBuffer EnqueueWriteBufferRect EnqueueCopyBuffer
    EnqueueCopyBufferRect EnqueueReadImage EnqueueWriteImage EnqueueCopyImage
    EnqueueCopyImageToBuffer EnqueueCopyBufferToImage EnqueueMapBuffer EnqueueMapImage
    EnqueueUnmapMemObject EnqueueNDRangeKernel EnqueueTask EnqueueNativeKernel
    EnqueueAcquireD3D10ObjectsKHR EnqueueReleaseD3D10ObjectsKHR EnqueueAcquireGLObjects
    EnqueueReleaseGLObjects EnqueueMarker EnqueueWaitForEvents EnqueueBarrier CreateFromGLBuffer
    CreateFromGLTexture2D CreateFromGLTexture3D CreateFromGLRenderbuffer GetGLObjectInfo
    GetGLTextureInfo CreateEventFromGLsyncKHR GetGLContextInfoKHR CreateSubDevicesEXT
    RetainDeviceEXT ReleaseDeviceEXT GetDeviceIDsFromD3D10KHR CreateFromD3D10BufferKHR
    CreateFromD3D10Texture2DKHR CreateFromD3D10Texture3DKHR SetCommandQueueProperty
    CreateSubDevices RetainDevice ReleaseDevice CreateImage CreateProgramWithBuiltInKernels
    CompileProgram LinkProgram UnloadPlatformCompiler GetKernelArgInfo EnqueueFillBuffer
    EnqueueFillImage EnqueueMigrateMemObjects EnqueueMarkerWithWaitList
    EnqueueBarrierWithWaitList GetExtensionFunctionAddressForPlatform CreateFromGLTexture
    GetExtensionFunctionAddress CreateCommandQueueWithProperties CreatePipe GetPipeInfo SVMAlloc
    SVMFree EnqueueSVMFree EnqueueSVMMemcpy EnqueueSVMMemFill EnqueueSVMMap EnqueueSVMUnmap
    CreateSamplerWithProperties SetKernelArgSVMPointer SetKernelExecInfo SVMAllocAMD SVMFreeAMD
    EnqueueSVMFreeAMD EnqueueSVMMemcpyAMD EnqueueSVMMemFillAMD EnqueueSVMMapAMD
    EnqueueSVMUnmapAMD SetKernelArgSVMPointerAMD SetKernelExecInfoAMD CreateSsgFileObjectAMD
    GetSsgFileObjectInfoAMD RetainSsgFileObjectAMD ReleaseSsgFileObjectAMD EnqueueReadSsgFileAMD
    EnqueueWriteSsgFileAMD CloneKernel CreateProgramWithIL EnqueueSVMMigrateMem
    GetDeviceAndHostTimer GetHostTimer GetKernelSubGroupInfo SetDefaultDeviceCommandQueue
    SetProgramReleaseCallback SetProgramSpecializationConstant";

/// The function's number. All those that RCP does not know share the one after the last.
pub fn number(name: &str) -> usize {
    let name = name.strip_prefix("cl");
    FUNCTIONS.split_whitespace().take_while(|known| Some(*known) != name).count()
}

/// The type of the command that a function enqueues, if RCP reads device times for it.
pub fn command_type(name: &str) -> Option<u32> {
    Some(match name.strip_prefix("clEnqueue")?.trim_end_matches("AMD") {
        "NDRangeKernel" => CL_COMMAND_NDRANGE_KERNEL,
        "Task" => CL_COMMAND_TASK,
        "NativeKernel" => CL_COMMAND_NATIVE_KERNEL,
        "ReadBuffer" => CL_COMMAND_READ_BUFFER,
        "WriteBuffer" => CL_COMMAND_WRITE_BUFFER,
        "CopyBuffer" => CL_COMMAND_COPY_BUFFER,
        "ReadBufferRect" => CL_COMMAND_READ_BUFFER_RECT,
        "WriteBufferRect" => CL_COMMAND_WRITE_BUFFER_RECT,
        "CopyBufferRect" => CL_COMMAND_COPY_BUFFER_RECT,
        "ReadImage" => CL_COMMAND_READ_IMAGE,
        "WriteImage" => CL_COMMAND_WRITE_IMAGE,
        "CopyImage" => CL_COMMAND_COPY_IMAGE,
        "CopyImageToBuffer" => CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        "CopyBufferToImage" => CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        "MapBuffer" => CL_COMMAND_MAP_BUFFER,
        "MapImage" => CL_COMMAND_MAP_IMAGE,
        "UnmapMemObject" => CL_COMMAND_UNMAP_MEM_OBJECT,
        "FillBuffer" => CL_COMMAND_FILL_BUFFER,
        "FillImage" => CL_COMMAND_FILL_IMAGE,
        "MigrateMemObjects" => CL_COMMAND_MIGRATE_MEM_OBJECTS,
        "Marker" | "MarkerWithWaitList" => CL_COMMAND_MARKER,
        "BarrierWithWaitList" => CL_COMMAND_BARRIER,
        "AcquireGLObjects" => CL_COMMAND_ACQUIRE_GL_OBJECTS,
        "ReleaseGLObjects" => CL_COMMAND_RELEASE_GL_OBJECTS,
        "SVMFree" => CL_COMMAND_SVM_FREE,
        "SVMMemcpy" => CL_COMMAND_SVM_MEMCPY,
        "SVMMemFill" => CL_COMMAND_SVM_MEMFILL,
        "SVMMap" => CL_COMMAND_SVM_MAP,
        "SVMUnmap" => CL_COMMAND_SVM_UNMAP,
        "SVMMigrateMem" => CL_COMMAND_SVM_MIGRATE_MEM,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn functions_have_rcps_numbers() {
        let names = ["clGetPlatformIDs", "clEnqueueNDRangeKernel", "clSVMAlloc", "clNewKHR"];
        assert_eq!(names.map(super::number), [0, 66, 112, 146]);
    }
}
